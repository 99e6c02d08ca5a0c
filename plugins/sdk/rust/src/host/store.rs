use super::{fetch, sys};
use crate::Value;
use crate::abi::Span;

/// Entries whose keys begin with this are a plugin's bookkeeping. Queries do not list them, and
/// migrations leave them as they are.
pub const PRIVATE_PREFIX: &[u8] = b"\xffprivate/";

/// A global or a store, to read. Keys are ordered bytewise.
#[derive(Clone, Copy, Debug)]
pub struct Table {
    index: u32,
    global: bool,
}

impl Table {
    pub(crate) fn global(index: usize) -> Self {
        Self { index: index as u32, global: true }
    }

    /// The value of `key`, or [`Value::Null`]. It lies in `buffer`, which is worth using again.
    #[inline]
    pub fn get<'a>(&self, key: &[u8], buffer: &'a mut Vec<u8>) -> Value<'a> {
        let found = fetch(buffer, |buffer, limit| unsafe {
            if self.global {
                sys::global_get(self.index, key.as_ptr(), key.len(), buffer, limit)
            } else {
                sys::store_get(self.index, key.as_ptr(), key.len(), buffer, limit)
            }
        });
        match (found, buffer.split_first()) {
            (Ok(()), Some((&kind, bytes))) => Value::from_parts(kind, bytes),
            _ => Value::Null,
        }
    }

    /// The document under `key`, read with serde.
    #[cfg(feature = "serde")]
    pub fn load<T: serde::de::DeserializeOwned>(&self, key: &[u8]) -> crate::Result<Option<T>> {
        thread_local!(static BUFFER: std::cell::RefCell<Vec<u8>> = const { std::cell::RefCell::new(Vec::new()) });
        BUFFER.with_borrow_mut(|buffer| match self.get(key, buffer) {
            Value::Null => Ok(None),
            value => value.decode().map(Some),
        })
    }

    /// The entries with `from <= key < to`, or with no upper bound.
    pub fn scan(&self, from: &[u8], to: Option<&[u8]>) -> Scan {
        Scan {
            table: *self,
            from: from.to_vec(),
            to: to.map(<[u8]>::to_vec),
            reverse: false,
            remaining: usize::MAX,
            page: Vec::with_capacity(4096),
            page_entries: 16,
            position: 0,
        }
    }

    /// The entries whose keys begin with `prefix`.
    pub fn scan_prefix(&self, prefix: &[u8]) -> Scan {
        let end = prefix.iter().rposition(|&byte| byte != 0xff).map(|last| {
            let mut end = prefix[..=last].to_vec();
            end[last] += 1;
            end
        });
        self.scan(prefix, end.as_deref())
    }
}

/// A store of the current task. It reads as a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Store(Table);

impl std::ops::Deref for Store {
    type Target = Table;

    #[inline]
    fn deref(&self) -> &Table {
        &self.0
    }
}

impl Store {
    pub(crate) fn new(index: usize) -> Self {
        Self(Table { index: index as u32, global: false })
    }

    /// Sets the value of `key`. [`Value::Null`] deletes.
    #[inline]
    pub fn put<'a>(&self, key: &[u8], value: impl Into<Value<'a>>) {
        let (kind, value) = value.into().parts();
        unsafe {
            sys::store_put(
                self.index,
                key.as_ptr(),
                key.len(),
                kind.into(),
                value.as_ptr(),
                value.len(),
            );
        }
    }

    /// Sets the value of `key` to a document made with serde.
    #[cfg(feature = "serde")]
    pub fn save<T: serde::Serialize + ?Sized>(&self, key: &[u8], value: &T) -> crate::Result<()> {
        use crate::Builder;
        thread_local!(static DOC: std::cell::RefCell<Builder> = const { std::cell::RefCell::new(Builder::new()) });
        DOC.with_borrow_mut(|doc| doc.encode(value).map(|doc| self.put(key, doc)))
    }

    /// Deletes `key`.
    #[inline]
    pub fn delete(&self, key: &[u8]) {
        unsafe { sys::store_delete(self.index, key.as_ptr(), key.len()) }
    }
}

/// Walks a range of keys, a page at a time. The store may be written meanwhile, but entries of the
/// current page are then seen as they were.
#[derive(Debug)]
pub struct Scan {
    table: Table,
    from: Vec<u8>,
    to: Option<Vec<u8>>,
    reverse: bool,
    remaining: usize,
    page: Vec<u8>,
    /// Starts small and doubles, since the host pays for entries that the caller may never want.
    page_entries: usize,
    position: usize,
}

impl Scan {
    /// Goes from the highest key to the lowest.
    #[must_use]
    pub fn reverse(self) -> Self {
        Self { reverse: true, ..self }
    }

    /// Stops after this many entries, and spares the host from reading more.
    #[must_use]
    pub fn limit(self, entries: usize) -> Self {
        Self { remaining: entries, ..self }
    }

    /// The next key and its value.
    pub fn next_entry(&mut self) -> Option<(&[u8], Value<'_>)> {
        if self.remaining == 0 {
            return None;
        }
        if self.position == self.page.len() {
            self.read_page();
        }
        let (key_len, rest) = self.page[self.position..].split_first_chunk()?;
        let (value_len, rest) = rest.split_first_chunk()?;
        let (&kind, rest) = rest.split_first()?;
        let (key, rest) = rest.split_at(u32::from_le_bytes(*key_len) as usize);
        let (value, rest) = rest.split_at(u32::from_le_bytes(*value_len) as usize);
        self.position = self.page.len() - rest.len();
        self.remaining -= 1;
        if rest.is_empty() && self.reverse {
            self.to = Some(key.to_vec());
        } else if rest.is_empty() {
            self.from = [key, &[0]].concat();
        }
        Some((key, Value::from_parts(kind, value)))
    }

    fn read_page(&mut self) {
        let Table { index, global } = self.table;
        let (from, to) = (&self.from, self.to.as_deref().map_or(Span::NULL, Span::of));
        let (reverse, max) = (self.reverse.into(), self.page_entries.min(self.remaining) as u32);
        let read = fetch(&mut self.page, |page, limit| unsafe {
            let (from, from_len) = (from.as_ptr(), from.len());
            if global {
                sys::global_scan(
                    index, from, from_len, to.address, to.len, reverse, max, page, limit,
                )
            } else {
                sys::store_scan(
                    index, from, from_len, to.address, to.len, reverse, max, page, limit,
                )
            }
        });
        if read.is_err() || self.page.is_empty() {
            self.remaining = 0;
        }
        self.position = 0;
        self.page_entries = (self.page_entries * 2).min(1024);
    }
}
