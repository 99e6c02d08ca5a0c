//! Between documents and values.

use wasmstreams::doc::MAX_DEPTH;
use wasmstreams::{Builder, Doc, Item, Result, Value, bail, json};

use super::{Array, Bytes, Number, Object, Shared, Text, Val};
use crate::stop::{Outcome, fail};

pub fn read_value(value: Value) -> Outcome<Val> {
    match value {
        Value::Null => Ok(Val::Null),
        Value::Bytes(bytes) => Ok(Val::Bytes(Bytes::Borrowed(bytes))),
        Value::Doc(doc) => read(doc),
    }
}

pub fn read(doc: Doc) -> Outcome<Val> {
    Ok(match doc.item()? {
        Item::Null => Val::Null,
        Item::Bool(value) => Val::Bool(value),
        Item::Text(text) => text.into(),
        Item::Bytes(bytes) => Val::Bytes(Bytes::Borrowed(bytes)),
        Item::Array(_) => Val::ArrayInPlace(doc),
        Item::Map(_) => Val::ObjectInPlace(doc),
        Item::Float(value) => Number::Printed(value).into(),
        Item::Int(value) if value == (value as i64).into() => (value as i64).into(),
        number => match exact::Decimal::from_item(&number) {
            Some(decimal) => Number::literal(decimal).into(),
            None => fail!("the number {doc} has more digits, or a larger exponent, than jq takes"),
        },
    })
}

pub fn unfold_array(doc: Doc) -> Outcome<Array> {
    let mut array = Array::new();
    if let Item::Array(items) = doc.item()? {
        let array = array.edit();
        for item in items {
            array.push(read(item?)?);
        }
    }
    Ok(array)
}

pub fn unfold_object(doc: Doc) -> Outcome<Shared<Object>> {
    let mut object = Shared::<Object>::new();
    if let Item::Map(entries) = doc.item()? {
        let object = object.edit();
        for entry in entries {
            let (name, value) = entry?;
            object.insert(Text::Borrowed(name), read(value)?);
        }
    }
    Ok(object)
}

/// `null` is a tombstone, and bytes are raw bytes.
#[inline]
pub fn to_value<'a>(value: &'a Val, out: &'a mut Builder) -> Result<Value<'a>> {
    Ok(match value {
        Val::Null => Value::Null,
        Val::Bytes(bytes) => Value::Bytes(bytes),
        Val::ArrayInPlace(doc) | Val::ObjectInPlace(doc) => Value::Doc(*doc),
        _ => {
            write(value, out.clear(), 0)?;
            out.finish().into()
        }
    })
}

/// The text form of a key, which also serves for the value of a header.
pub fn to_key<'a>(
    value: &'a Val,
    doc: &'a mut Builder,
    buffer: &'a mut Vec<u8>,
) -> Result<Option<&'a [u8]>> {
    if let Some(bytes) = value.as_bytes() {
        return Ok(Some(bytes));
    }
    write(value, doc.clear(), 0)?;
    json::key_text(doc.finish(), buffer)
}

/// Whether reading what `write` makes of it gives a value that acts the same.
pub fn reads_back(value: &Val) -> bool {
    match value {
        Val::Number(number) => number.reads_back(),
        Val::Array(items) => items.iter().all(reads_back),
        Val::Object(object) => object.iter().all(|(_, value)| reads_back(value)),
        _ => true,
    }
}

/// The value lies within `depth` arrays and objects.
pub fn write(value: &Val, out: &mut Builder, depth: usize) -> Result<()> {
    match value {
        Val::Null => out.null(),
        Val::Bool(value) => out.bool(*value),
        Val::Number(number) => number.write(out),
        Val::Text(text) => out.text(text),
        Val::Bytes(bytes) => out.bytes(bytes),
        _ if depth == MAX_DEPTH => bail!("the result is nested more than {MAX_DEPTH} deep"),
        Val::ArrayInPlace(doc) | Val::ObjectInPlace(doc) => out.doc(*doc),
        Val::Array(items) => {
            out.array(items.len());
            return items.iter().try_for_each(|item| write(item, out, depth + 1));
        }
        Val::Object(object) => {
            out.map(object.len());
            return object
                .iter()
                .try_for_each(|(name, value)| write(value, out.text(name), depth + 1));
        }
    };
    Ok(())
}
