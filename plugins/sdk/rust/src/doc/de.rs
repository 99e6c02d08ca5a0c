//! Documents as a source for serde. Types take the shapes that they have in `serde_json`.

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeSeed, Visitor};

use super::serde_error::SerdeError;
use super::{Doc, Entries, Item, Items, MAX_DEPTH};

type Result<T> = std::result::Result<T, SerdeError>;

impl<'a> Doc<'a> {
    /// Reads the document into any type that serde can fill, borrowing text where the type does.
    /// An error names the field at fault.
    pub fn decode<T: de::Deserialize<'a>>(self) -> crate::Result<T> {
        T::deserialize(Reader { doc: self, depth: 0 }).map_err(SerdeError::into_error)
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    doc: Doc<'a>,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn deeper(self) -> Result<usize> {
        if self.depth == MAX_DEPTH {
            return Err(SerdeError::new(format_args!("nested more than {MAX_DEPTH} deep")));
        }
        Ok(self.depth + 1)
    }

    fn fields(self, entries: Entries<'a>) -> Result<Fields<'a>> {
        Ok(Fields { entries, current: ("", Doc::NULL), depth: self.deeper()? })
    }
}

/// JSON does not tell `2.0` from `2`, so an integer field takes both.
macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
            match self.doc.as_whole() {
                Some(value) => visitor.visit_i64(value),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'a> de::Deserializer<'a> for Reader<'a> {
    type Error = SerdeError;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.doc.item()? {
            Item::Null => visitor.visit_unit(),
            Item::Bool(value) => visitor.visit_bool(value),
            Item::Int(value) => visit_integer(value, visitor),
            Item::Float(value) => visitor.visit_f64(value),
            Item::Decimal(value) => match (value.exponent(), value.mantissa()) {
                (0, Some(integer)) => visit_integer(integer, visitor),
                _ => match self.doc.as_f64() {
                    Some(nearest) => visitor.visit_f64(nearest),
                    None => Err(de::Error::custom("the number does not fit in an f64")),
                },
            },
            Item::Text(value) => visitor.visit_borrowed_str(value),
            Item::Bytes(value) => visitor.visit_borrowed_bytes(value),
            Item::Map(entries) => visitor.visit_map(self.fields(entries)?),
            Item::Array(items) => {
                let mut elements = Elements { items, index: 0, depth: self.deeper()? };
                let value = visitor.visit_seq(&mut elements)?;
                match elements.items.len() {
                    0 => Ok(value),
                    extra => Err(de::Error::invalid_length(elements.index + extra, &"fewer items")),
                }
            }
        }
    }

    integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    fn deserialize_i128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.doc.item()? {
            Item::Int(value) => visitor.visit_i128(value),
            Item::Decimal(value) => match (value.exponent(), value.mantissa()) {
                (0, Some(integer)) => visitor.visit_i128(integer),
                _ => self.deserialize_i64(visitor),
            },
            _ => self.deserialize_i64(visitor),
        }
    }

    fn deserialize_u128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.doc.item()? {
            Item::Decimal(value) => match value.to_string().parse() {
                Ok(integer) => visitor.visit_u128(integer),
                Err(_) => self.deserialize_u64(visitor),
            },
            _ => self.deserialize_u64(visitor),
        }
    }

    fn deserialize_f32<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.doc.as_f64() {
            Some(value) => visitor.visit_f64(value),
            None => self.deserialize_any(visitor),
        }
    }

    /// A `Vec<u8>` asks for a sequence.
    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.doc.item()? {
            Item::Bytes(bytes) => visitor.visit_seq(SeqDeserializer::new(bytes.iter().copied())),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.doc.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match self.doc.item()? {
            Item::Text(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            Item::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(self.fields(entries)?))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool char str string bytes byte_buf unit unit_struct tuple tuple_struct map struct identifier
    }
}

fn visit_integer<'a, V: Visitor<'a>>(value: i128, visitor: V) -> Result<V::Value> {
    match (u64::try_from(value), i64::try_from(value)) {
        (Ok(value), _) => visitor.visit_u64(value),
        (_, Ok(value)) => visitor.visit_i64(value),
        // As in serde_json: most types that take any value have no room for 128 bits.
        _ => visitor.visit_f64(value as f64),
    }
}

struct Elements<'a> {
    items: Items<'a>,
    index: usize,
    depth: usize,
}

impl<'a> de::SeqAccess<'a> for Elements<'a> {
    type Error = SerdeError;

    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(doc) = self.items.next().transpose()? else { return Ok(None) };
        self.index += 1;
        let element = seed.deserialize(Reader { doc, depth: self.depth });
        element.map(Some).map_err(|error| error.within(self.index - 1))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.items.len())
    }
}

struct Fields<'a> {
    entries: Entries<'a>,
    current: (&'a str, Doc<'a>),
    depth: usize,
}

impl<'a> de::MapAccess<'a> for Fields<'a> {
    type Error = SerdeError;

    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        let Some(entry) = self.entries.next().transpose()? else { return Ok(None) };
        self.current = entry;
        seed.deserialize(Name(entry.0)).map(Some).map_err(|error| error.within(entry.0))
    }

    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Result<V::Value> {
        let (name, doc) = self.current;
        seed.deserialize(Reader { doc, depth: self.depth }).map_err(|error| error.within(name))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.entries.len())
    }
}

/// The name of a field, which a map with integer or boolean keys parses.
struct Name<'a>(&'a str);

macro_rules! parsed {
    ($visit:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
            match self.0.parse() {
                Ok(value) => visitor.$visit(value),
                Err(_) => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'a> de::Deserializer<'a> for Name<'a> {
    type Error = SerdeError;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.0)
    }

    parsed!(visit_i64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    parsed!(visit_u64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    parsed!(visit_i128: deserialize_i128);
    parsed!(visit_u128: deserialize_u128);
    parsed!(visit_bool: deserialize_bool);

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct map
        struct identifier ignored_any
    }
}
