//! The values that a program works on.
//!
//! An array or object of the input stays in its document until a program changes it. Even then only
//! that one level is unfolded, and what lies below it is still read in place.

pub mod document;
pub mod json;
mod lookup;
mod number;
mod number_text;
mod object;
pub mod operators;
pub mod order;
pub mod path;
mod shared;

use std::ops::Deref;
use std::rc::Rc;

use wasmstreams::Doc;

pub use lookup::forget_documents;
pub use number::Number;
pub use object::Object;
pub use shared::{Pool, Recycled, Shared};

use crate::stop::{Outcome, fail};

pub type Array<'a> = Shared<Vec<Val<'a>>>;

#[derive(Clone, Default)]
pub enum Val<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Text<'a>),
    /// jq has no bytes. They act as a string wherever they can.
    Bytes(Bytes<'a>),
    Array(Array<'a>),
    Object(Shared<Object<'a>>),
    ArrayInPlace(Doc<'a>),
    ObjectInPlace(Doc<'a>),
}

/// jq's types, in the order that they sort.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

#[derive(Clone)]
pub enum Text<'a> {
    Borrowed(&'a str),
    Owned(Shared<String>),
}

#[derive(Clone)]
pub enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Owned(Rc<Vec<u8>>),
}

impl Type {
    pub fn name(self) -> &'static str {
        ["null", "boolean", "number", "string", "array", "object"][self as usize]
    }
}

impl<'a> Val<'a> {
    #[inline]
    pub fn type_of(&self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool(_) => Type::Boolean,
            Self::Number(_) => Type::Number,
            Self::Text(_) | Self::Bytes(_) => Type::String,
            Self::Array(_) | Self::ArrayInPlace(_) => Type::Array,
            Self::Object(_) | Self::ObjectInPlace(_) => Type::Object,
        }
    }

    #[inline]
    pub fn is_true(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    #[inline]
    pub fn as_number(&self) -> Option<&Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// Text, or bytes that are UTF-8.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Bytes(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// The same, to keep.
    #[inline]
    pub fn to_text(&self) -> Option<Text<'a>> {
        match self {
            Self::Text(text) => Some(text.clone()),
            other => other.as_str().map(Text::copy),
        }
    }

    /// The name of a field.
    pub fn to_name(&self) -> Outcome<'a, Text<'a>> {
        match self.to_text() {
            Some(name) => Ok(name),
            None => fail!("Cannot use {self} as object key"),
        }
    }

    /// A copy that borrows its text.
    #[inline]
    pub fn borrowed(&'a self) -> Self {
        if let Self::Text(text) = self { Text::Borrowed(text).into() } else { self.clone() }
    }

    /// Bytes, or those of text.
    #[inline]
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn text_or_bytes(bytes: &'a [u8]) -> Self {
        str::from_utf8(bytes).map_or(Self::Bytes(Bytes::Borrowed(bytes)), Self::from)
    }

    /// The items of an array, or the values of an object.
    #[inline]
    pub fn into_items(self) -> Outcome<'a, Array<'a>> {
        match self {
            Self::Array(items) => Ok(items),
            Self::ArrayInPlace(doc) => document::unfold_array(doc),
            Self::Object(_) | Self::ObjectInPlace(_) => {
                Ok(self.into_object()?.iter().map(|(_, value)| value.clone()).collect())
            }
            other => fail!("Cannot iterate over {other}"),
        }
    }

    #[inline]
    pub fn into_object(self) -> Outcome<'a, Shared<Object<'a>>> {
        match self {
            Self::Object(object) => Ok(object),
            Self::ObjectInPlace(doc) => document::unfold_object(doc),
            other => fail!("{other} has no keys"),
        }
    }

    /// Whether the two are one value, and not merely equal.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a.compare(b).is_none_or(|order| order.is_eq()),
            (Self::Array(a), Self::Array(b)) => a.is(b),
            (Self::Object(a), Self::Object(b)) => a.is(b),
            (Self::ArrayInPlace(a), Self::ArrayInPlace(b))
            | (Self::ObjectInPlace(a), Self::ObjectInPlace(b)) => {
                std::ptr::eq(a.as_cbor(), b.as_cbor())
            }
            _ => self.as_bytes().zip(other.as_bytes()).is_some_and(|(a, b)| std::ptr::eq(a, b)),
        }
    }

    pub fn object<const N: usize>(fields: [(&'a str, Self); N]) -> Self {
        let mut object = Shared::<Object>::new();
        for (name, value) in fields {
            object.edit().push(Text::Borrowed(name), value);
        }
        Self::Object(object)
    }
}

impl Text<'_> {
    pub fn copy(text: &str) -> Self {
        Self::build(|out| out.push_str(text))
    }

    #[inline]
    pub fn build(write: impl FnOnce(&mut String)) -> Self {
        let mut text = Shared::<String>::new();
        write(text.edit());
        Self::Owned(text)
    }

    /// The part between two byte offsets.
    pub fn slice(&self, range: std::ops::Range<usize>) -> Self {
        match self {
            _ if range.len() == self.len() => self.clone(),
            Self::Borrowed(text) => Self::Borrowed(&text[range]),
            Self::Owned(text) => Self::copy(&text[range]),
        }
    }
}

impl Deref for Text<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Owned(text) => text,
        }
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Owned(bytes) => bytes,
        }
    }
}

// SAFETY: only arrays name this pool, and an empty one borrows nothing.
unsafe impl Recycled for Vec<Val<'_>> {
    const POOL: Pool = Pool::Arrays;

    fn empty(&mut self) -> usize {
        self.clear();
        self.capacity() * size_of::<Val>()
    }
}

impl<'a, T: Into<Val<'a>>> FromIterator<T> for Array<'a> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut array = Self::new();
        array.edit().extend(items.into_iter().map(Into::into));
        array
    }
}

impl<'a, T: Into<Val<'a>>> FromIterator<T> for Val<'a> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().collect())
    }
}

macro_rules! from {
    ($($type:ty => $convert:expr,)*) => {$(
        impl<'a> From<$type> for Val<'a> {
            #[inline]
            fn from(value: $type) -> Self {
                $convert(value)
            }
        }
    )*};
}

from! {
    bool => Self::Bool,
    Number => Self::Number,
    Text<'a> => Self::Text,
    &'a str => |text| Self::Text(Text::Borrowed(text)),
    Vec<u8> => |bytes| Self::Bytes(Bytes::Owned(Rc::new(bytes))),
    i64 => |value| Self::Number(Number::Integer(value)),
    usize => |value| Self::Number(Number::Integer(value as i64)),
    f64 => |value| Self::Number(Number::rounded(value)),
}

impl<'a, T: Into<Val<'a>>> From<Option<T>> for Val<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
