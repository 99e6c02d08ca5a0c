use super::{Doc, decimal, head};
use crate::{Value, short};

/// Writes a document, item by item. Keep one in the plugin, and it allocates only while it grows.
///
/// ```
/// let mut doc = wasmstreams::Builder::new();
/// doc.map(2).text("id").int(7).text("tags").array(1).text("new");
/// assert_eq!(doc.finish().to_string(), r#"{"id":7,"tags":["new"]}"#);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Builder {
    pub(crate) bytes: Vec<u8>,
}

/// An array or a map whose length is not known yet.
#[must_use = "close it with Builder::close"]
#[derive(Debug)]
pub struct Open {
    at: usize,
    major: u8,
}

impl Builder {
    /// An empty builder.
    pub const fn new() -> Self {
        Self { bytes: Vec::new() }
    }

    /// Starts a new document, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) -> &mut Self {
        self.bytes.clear();
        self
    }

    /// What has been written, which should be one whole item.
    #[inline]
    pub fn finish(&self) -> Doc<'_> {
        Doc::new(&self.bytes)
    }

    #[inline(always)]
    fn head(&mut self, major: u8, argument: u64) -> &mut Self {
        self.bytes.reserve(head::MAX_LEN);
        // SAFETY: there is room for a head, and `write` says how much of it is written.
        unsafe {
            let len = self.bytes.len();
            let written = head::write(self.bytes.as_mut_ptr().add(len), major, argument);
            self.bytes.set_len(len + written);
        }
        self
    }

    /// Writes `null`.
    #[inline]
    pub fn null(&mut self) -> &mut Self {
        self.bytes.push(head::NULL);
        self
    }

    /// Writes a boolean.
    #[inline]
    pub fn bool(&mut self, value: bool) -> &mut Self {
        self.bytes.push(if value { head::TRUE } else { head::FALSE });
        self
    }

    /// Writes an integer.
    #[inline]
    pub fn int(&mut self, value: impl Into<i128>) -> &mut Self {
        let value = value.into();
        let magnitude = if value < 0 { !value } else { value };
        match u64::try_from(magnitude) {
            Ok(small) => self.head((value < 0).into(), small),
            Err(_) => self.big_int(value < 0, &magnitude.to_be_bytes()),
        }
    }

    /// Writes an integer of any size from big-endian bytes. As in CBOR, a negative one is -1 minus
    /// `magnitude`.
    #[cold]
    pub fn big_int(&mut self, negative: bool, magnitude: &[u8]) -> &mut Self {
        let magnitude = &magnitude[magnitude.iter().take_while(|&&byte| byte == 0).count()..];
        if magnitude.len() <= 8 {
            let small = magnitude.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
            return self.head(negative.into(), small);
        }
        self.tag(head::TAG_BIG + u64::from(negative)).bytes(magnitude)
    }

    /// Begins an exact decimal. Write its mantissa next, as an integer.
    pub fn decimal(&mut self, exponent: i64) -> &mut Self {
        self.tag(head::TAG_DECIMAL).array(2).int(exponent)
    }

    /// Puts a CBOR tag on the next item. Readers see through all but the tags of numbers.
    pub fn tag(&mut self, tag: u64) -> &mut Self {
        self.head(head::TAG, tag)
    }

    pub(crate) fn digits(&mut self, negative: bool, digits: &[u8]) -> &mut Self {
        let (negative, magnitude) = decimal::magnitude(negative, digits);
        self.big_int(negative, &magnitude)
    }

    /// Writes a float.
    #[inline]
    pub fn float(&mut self, value: f64) -> &mut Self {
        self.bytes.push(head::FLOAT64);
        self.bytes.extend_from_slice(&value.to_be_bytes());
        self
    }

    /// Writes text, or the name of a field.
    #[inline]
    pub fn text(&mut self, value: &str) -> &mut Self {
        self.string(head::TEXT, value.as_bytes())
    }

    /// Writes a byte string.
    #[inline]
    pub fn bytes(&mut self, value: &[u8]) -> &mut Self {
        self.string(head::BYTES, value)
    }

    #[inline(never)]
    fn string(&mut self, major: u8, content: &[u8]) -> &mut Self {
        self.bytes.reserve(head::MAX_LEN + content.len());
        // SAFETY: there is room for a head and the content, and both are written.
        unsafe {
            let (start, mut len) = (self.bytes.as_mut_ptr(), self.bytes.len());
            len += head::write(start.add(len), major, content.len() as u64);
            self.bytes.set_len(len + content.len());
            short::copy(content, start.add(len));
        }
        self
    }

    /// Writes text if `value` is UTF-8, else a byte string. Keys and headers are shown this way.
    pub fn text_or_bytes(&mut self, value: &[u8]) -> &mut Self {
        match short::utf8(value) {
            Some(text) => self.text(text),
            None => self.bytes(value),
        }
    }

    /// Copies a document.
    #[inline]
    pub fn doc(&mut self, doc: Doc) -> &mut Self {
        self.raw(doc.as_cbor())
    }

    /// Writes a document as it is, raw bytes as a byte string, and a tombstone as `null`.
    #[inline]
    pub fn value(&mut self, value: Value) -> &mut Self {
        match value {
            Value::Null => self.null(),
            Value::Bytes(bytes) => self.bytes(bytes),
            Value::Doc(doc) => self.doc(doc),
        }
    }

    /// Copies items that are CBOR already.
    #[inline]
    pub fn raw(&mut self, cbor: &[u8]) -> &mut Self {
        short::append(&mut self.bytes, cbor);
        self
    }

    /// Begins an array. Write `len` items next.
    #[inline]
    pub fn array(&mut self, len: usize) -> &mut Self {
        self.head(head::ARRAY, len as u64)
    }

    /// Begins a map. Write `len` fields next, each as its name and then its value.
    #[inline]
    pub fn map(&mut self, len: usize) -> &mut Self {
        self.head(head::MAP, len as u64)
    }

    /// Begins an array whose length is given to [`Builder::close`].
    pub fn open_array(&mut self) -> Open {
        self.open(head::ARRAY)
    }

    /// Begins a map whose length is given to [`Builder::close`].
    pub fn open_map(&mut self) -> Open {
        self.open(head::MAP)
    }

    fn open(&mut self, major: u8) -> Open {
        self.bytes.push(major << 5);
        Open { at: self.bytes.len() - 1, major }
    }

    /// Ends the array or map that was opened last, which has `len` items or fields.
    pub fn close(&mut self, Open { at, major }: Open, len: usize) -> &mut Self {
        self.bytes[at] = major << 5 | len as u8 & 31;
        if len >= 24 {
            self.bytes.reserve(head::MAX_LEN);
            // SAFETY: `at` was just indexed, and there is room for a longer head.
            unsafe {
                let start = self.bytes.as_mut_ptr();
                let end =
                    head::rewrite(start.add(at), 1, start.add(self.bytes.len()), major, len as u64);
                self.bytes.set_len(end.offset_from_unsigned(start));
            }
        }
        self
    }
}
