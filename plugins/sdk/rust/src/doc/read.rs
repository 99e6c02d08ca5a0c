use std::fmt;

use super::{Decimal, head};
use crate::short;

/// The bytes are no document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Malformed;

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("malformed document")
    }
}

impl std::error::Error for Malformed {}

/// A document, or a part of one. Nothing is parsed or checked until it is asked for.
#[derive(Clone, Copy)]
pub struct Doc<'a>(&'a [u8]);

/// The top level of a [`Doc`].
#[derive(Clone, Debug)]
#[allow(missing_docs)]
#[expect(clippy::exhaustive_enums, reason = "the ABI fixes what a document holds")]
pub enum Item<'a> {
    Null,
    Bool(bool),
    /// An integer from -2^64 to 2^64-1.
    Int(i128),
    Float(f64),
    /// A larger integer, or a number that a float would print otherwise, such as `1.50`.
    Decimal(Decimal<'a>),
    Text(&'a str),
    Bytes(&'a [u8]),
    Array(Items<'a>),
    Map(Entries<'a>),
}

impl Item<'_> {
    /// What it is, for messages: "a number", "text" and so on.
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Float(_) | Self::Decimal(_) => "a number",
            Self::Text(_) => "text",
            Self::Bytes(_) => "bytes",
            Self::Array(_) => "a list",
            Self::Map(_) => "a map",
        }
    }
}

impl<'a> Doc<'a> {
    /// The document `null`.
    pub const NULL: Doc<'static> = Doc(&[head::NULL]);
    /// The document `{}`.
    pub const EMPTY_MAP: Doc<'static> = Doc(&[head::MAP << 5]);

    /// Takes the bytes of one CBOR item.
    #[inline]
    pub const fn new(cbor: &'a [u8]) -> Self {
        Self(cbor)
    }

    /// Its bytes.
    #[inline]
    pub const fn as_cbor(self) -> &'a [u8] {
        self.0
    }

    /// Reads the top level.
    #[inline]
    pub fn item(self) -> Result<Item<'a>, Malformed> {
        let mut bytes = self.0;
        loop {
            let (first, argument, rest) = head::read(bytes)?;
            // Every item takes a byte, so a length can be trusted as far as to allocate for it.
            let len = || head::take(rest, argument).map(|(items, _)| items.len());
            return Ok(match first >> 5 {
                head::UNSIGNED => Item::Int(argument.into()),
                head::NEGATIVE => Item::Int(!i128::from(argument)),
                head::BYTES => Item::Bytes(head::take(rest, argument)?.0),
                head::TEXT => {
                    Item::Text(short::utf8(head::take(rest, argument)?.0).ok_or(Malformed)?)
                }
                head::ARRAY => Item::Array(Items { remaining: len()?, rest }),
                head::MAP => Item::Map(Entries { remaining: len()?, rest }),
                head::TAG if Decimal::has_tag(argument) => Item::Decimal(Decimal::read(bytes)?.0),
                head::TAG => {
                    bytes = rest;
                    continue;
                }
                _ => match first {
                    head::FALSE | head::TRUE => Item::Bool(first == head::TRUE),
                    head::NULL => Item::Null,
                    head::FLOAT16 => Item::Float(head::half(argument as u16)),
                    head::FLOAT32 => Item::Float(f32::from_bits(argument as u32).into()),
                    head::FLOAT64 => Item::Float(f64::from_bits(argument)),
                    _ => return Err(Malformed),
                },
            });
        }
    }

    /// The first field with this name. None when there is none, or this is no map.
    pub fn get(self, name: &str) -> Result<Option<Doc<'a>>, Malformed> {
        let (first, mut remaining, mut rest) = untagged(self.0)?;
        if first >> 5 != head::MAP {
            return Ok(None);
        }
        while remaining > 0 {
            let (found, value) = split_text(rest)?;
            rest = head::skip(value)?;
            if short::equal(found, name.as_bytes()) {
                return Ok(Some(Doc(&value[..value.len() - rest.len()])));
            }
            remaining -= 1;
        }
        Ok(None)
    }

    /// The item at this index. None when there is none, or this is no array.
    pub fn at(self, index: usize) -> Result<Option<Doc<'a>>, Malformed> {
        let Item::Array(items) = self.item()? else { return Ok(None) };
        for (position, item) in items.enumerate() {
            let item = item?;
            if position == index {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    /// Whether it is `null`.
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(untagged(self.0), Ok((head::NULL, ..)))
    }

    /// The boolean, if it is one.
    pub fn as_bool(self) -> Option<bool> {
        if let Ok(Item::Bool(value)) = self.item() { Some(value) } else { None }
    }

    /// The integer, if it is one that fits. `2.0` is not.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        let (first, argument, _) = head::read(self.0).ok()?;
        match first >> 5 {
            head::UNSIGNED => argument.try_into().ok(),
            head::NEGATIVE => argument.try_into().ok().map(|value: i64| !value),
            head::TAG => self.tagged_i64(),
            _ => None,
        }
    }

    fn tagged_i64(self) -> Option<i64> {
        match self.item().ok()? {
            Item::Int(value) => value.try_into().ok(),
            Item::Decimal(value) if value.exponent() == 0 => value.mantissa()?.try_into().ok(),
            _ => None,
        }
    }

    /// The integer that this number equals, however it is written: `2`, `2.0` or `2e0`.
    #[inline]
    pub fn as_whole(self) -> Option<i64> {
        self.as_i64().or_else(|| match self.item().ok()? {
            Item::Float(value) if value.fract() == 0.0 && value.abs() < 2f64.powi(53) => {
                Some(value as i64)
            }
            Item::Decimal(value) => value.whole()?.try_into().ok(),
            _ => None,
        })
    }

    /// The nearest float, if it is a number within the range of floats.
    pub fn as_f64(self) -> Option<f64> {
        match self.item().ok()? {
            Item::Int(value) => Some(value as f64),
            Item::Float(value) => Some(value),
            Item::Decimal(value) => Some(value.to_f64()).filter(|it| it.is_finite()),
            _ => None,
        }
    }

    /// The text, if it is text.
    pub fn as_str(self) -> Option<&'a str> {
        if self.0.first()? >> 5 == head::TEXT {
            return short::utf8(split_text(self.0).ok()?.0);
        }
        if let Ok(Item::Text(value)) = self.item() { Some(value) } else { None }
    }

    /// The bytes, if it is a byte string.
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        if let Ok(Item::Bytes(value)) = self.item() { Some(value) } else { None }
    }

    /// A text field of one of the host's documents, which leave out what does not apply.
    pub(crate) fn text_field(self, name: &str) -> &'a str {
        self.get(name).ok().flatten().and_then(Doc::as_str).unwrap_or_default()
    }
}

/// Shows the document as JSON.
impl fmt::Display for Doc<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = Vec::new();
        match crate::json::write(*self, &mut text) {
            Ok(()) => f.write_str(&String::from_utf8_lossy(&text)),
            Err(error) => write!(f, "<{error}>"),
        }
    }
}

impl fmt::Debug for Doc<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The first head that is no tag.
#[inline(always)]
fn untagged(bytes: &[u8]) -> Result<(u8, u64, &[u8]), Malformed> {
    let read = head::read(bytes)?;
    if read.0 >> 5 == head::TAG { behind_tag(read.2) } else { Ok(read) }
}

#[cold]
fn behind_tag(mut bytes: &[u8]) -> Result<(u8, u64, &[u8]), Malformed> {
    loop {
        let read = head::read(bytes)?;
        if read.0 >> 5 != head::TAG {
            return Ok(read);
        }
        bytes = read.2;
    }
}

/// The bytes of the text at the start, not checked as UTF-8, and what follows them.
#[inline(always)]
fn split_text(bytes: &[u8]) -> Result<(&[u8], &[u8]), Malformed> {
    if let Some((&first @ 0x60..0x78, rest)) = bytes.split_first() {
        return rest.split_at_checked(usize::from(first & 31)).ok_or(Malformed);
    }
    match untagged(bytes)? {
        (first, len, rest) if first >> 5 == head::TEXT => head::take(rest, len),
        _ => Err(Malformed),
    }
}

#[inline(always)]
fn split_item(bytes: &[u8]) -> Result<(Doc<'_>, &[u8]), Malformed> {
    let rest = head::skip(bytes)?;
    Ok((Doc(&bytes[..bytes.len() - rest.len()]), rest))
}

/// The items of an array. It ends after an error.
#[derive(Clone, Debug)]
pub struct Items<'a> {
    remaining: usize,
    rest: &'a [u8],
}

impl<'a> Items<'a> {
    /// The bytes of the items not yet read, for [`Builder::raw`](super::Builder::raw).
    #[inline]
    pub fn as_cbor(&self) -> &'a [u8] {
        self.rest
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Result<Doc<'a>, Malformed>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let remaining = std::mem::take(&mut self.remaining).checked_sub(1)?;
        Some(split_item(self.rest).map(|(item, rest)| {
            *self = Self { remaining, rest };
            item
        }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Items<'_> {}

/// The fields of a map, in order. It ends after an error.
#[derive(Clone, Debug)]
pub struct Entries<'a> {
    remaining: usize,
    rest: &'a [u8],
}

impl<'a> Entries<'a> {
    /// The bytes of the fields not yet read, for [`Builder::raw`](super::Builder::raw).
    #[inline]
    pub fn as_cbor(&self) -> &'a [u8] {
        self.rest
    }

    /// Reads the next field if it has this name. Quicker than [`Doc::get`] when the order is known.
    #[inline(always)]
    pub fn next_if_named(&mut self, name: &str) -> Option<Doc<'a>> {
        let remaining = self.remaining.checked_sub(1)?;
        let (found, value) = split_text(self.rest).ok()?;
        if !short::equal(found, name.as_bytes()) {
            return None;
        }
        let (value, rest) = split_item(value).ok()?;
        *self = Self { remaining, rest };
        Some(value)
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Result<(&'a str, Doc<'a>), Malformed>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let remaining = std::mem::take(&mut self.remaining).checked_sub(1)?;
        Some(split_text(self.rest).and_then(|(name, value)| {
            let name = short::utf8(name).ok_or(Malformed)?;
            let (value, rest) = split_item(value)?;
            *self = Self { remaining, rest };
            Ok((name, value))
        }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Entries<'_> {}
