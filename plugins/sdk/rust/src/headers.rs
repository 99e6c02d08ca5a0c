/// A record's headers, in order. Iterating gives each name and its value, which may be null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Headers<'a>(&'a [u8]);

impl<'a> Headers<'a> {
    /// Headers from what [`Headers::encoded`] gave.
    pub fn from_encoded(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The headers in the ABI's layout, for keeping in a store.
    pub fn encoded(self) -> &'a [u8] {
        self.0
    }

    /// The value of the last header with this name, unless there is none or it is null.
    pub fn get(self, name: impl AsRef<[u8]>) -> Option<&'a [u8]> {
        self.into_iter().filter(|(found, _)| *found == name.as_ref()).last()?.1
    }
}

impl<'a> IntoIterator for Headers<'a> {
    type Item = (&'a [u8], Option<&'a [u8]>);
    type IntoIter = HeadersIter<'a>;

    fn into_iter(self) -> HeadersIter<'a> {
        HeadersIter(self.0)
    }
}

/// The iterator of [`Headers`].
#[derive(Clone, Debug)]
pub struct HeadersIter<'a>(&'a [u8]);

impl<'a> Iterator for HeadersIter<'a> {
    type Item = (&'a [u8], Option<&'a [u8]>);

    fn next(&mut self) -> Option<Self::Item> {
        let (name_len, rest) = self.0.split_first_chunk()?;
        let (value_len, rest) = rest.split_first_chunk()?;
        let value_len = usize::try_from(i32::from_le_bytes(*value_len)).ok();
        let (name, rest) = rest.split_at_checked(u32::from_le_bytes(*name_len) as usize)?;
        let (value, rest) = rest.split_at_checked(value_len.unwrap_or(0))?;
        self.0 = rest;
        Some((name, value_len.map(|_| value)))
    }
}

/// Builds headers. Keep one in the plugin and clear it for each record.
#[derive(Clone, Debug, Default)]
pub struct HeadersBuilder(Vec<u8>);

impl HeadersBuilder {
    /// No headers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Removes all headers, and keeps the memory.
    pub fn clear(&mut self) -> &mut Self {
        self.0.clear();
        self
    }

    /// Adds all of these.
    pub fn extend(&mut self, headers: Headers) -> &mut Self {
        self.0.extend_from_slice(headers.0);
        self
    }

    /// Adds one header, also when its name is there already.
    pub fn push(&mut self, name: impl AsRef<[u8]>, value: Option<&[u8]>) -> &mut Self {
        let name = name.as_ref();
        self.0.extend_from_slice(&(name.len() as u32).to_le_bytes());
        self.0.extend_from_slice(&value.map_or(-1, |value| value.len() as i32).to_le_bytes());
        self.0.extend_from_slice(name);
        self.0.extend_from_slice(value.unwrap_or_default());
        self
    }

    /// What has been added.
    pub fn finish(&self) -> Headers<'_> {
        Headers(&self.0)
    }
}
