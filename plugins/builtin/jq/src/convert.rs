//! Between documents and jaq's values.

use bytes::Bytes;
use jaq_json::{Map, Num, Rc, Val};
use wasmstreams::doc::MAX_DEPTH;
use wasmstreams::{Builder, Doc, Item, Result, Value, bail, json};

pub fn text_or_bytes(bytes: &[u8]) -> Val {
    let copy = Bytes::copy_from_slice(bytes);
    if std::str::from_utf8(bytes).is_ok() { Val::utf8_str(copy) } else { Val::byte_str(copy) }
}

pub fn to_jaq(value: Value) -> Result<Val> {
    match value {
        Value::Null => Ok(Val::Null),
        Value::Bytes(bytes) => Ok(Val::byte_str(Bytes::copy_from_slice(bytes))),
        Value::Doc(doc) => {
            // One copy, which all of the document's strings share.
            let cbor = Bytes::copy_from_slice(doc.as_cbor());
            read(Doc::new(&cbor), &cbor, 0)
        }
    }
}

fn read(doc: Doc, cbor: &Bytes, depth: usize) -> Result<Val> {
    Ok(match doc.item()? {
        Item::Null => Val::Null,
        Item::Bool(value) => Val::Bool(value),
        Item::Int(value) => Val::Num(Num::from_integral(value)),
        Item::Float(value) => Val::Num(Num::Float(value)),
        Item::Decimal(value) => {
            let text = value.to_string();
            Val::Num(Num::from_str_radix(&text, 10).unwrap_or_else(|| Num::Dec(Rc::new(text))))
        }
        Item::Text(text) => Val::utf8_str(cbor.slice_ref(text.as_bytes())),
        Item::Bytes(bytes) => Val::byte_str(cbor.slice_ref(bytes)),
        Item::Array(_) | Item::Map(_) if depth == MAX_DEPTH => {
            bail!("the value is nested more than {MAX_DEPTH} deep")
        }
        Item::Array(items) => {
            items.map(|item| read(item?, cbor, depth + 1)).collect::<Result<_>>()?
        }
        Item::Map(entries) => {
            let mut map = Map::with_capacity_and_hasher(entries.len(), Default::default());
            for entry in entries {
                let (name, value) = entry?;
                map.insert(
                    Val::utf8_str(cbor.slice_ref(name.as_bytes())),
                    read(value, cbor, depth + 1)?,
                );
            }
            Val::obj(map)
        }
    })
}

/// `null` is a tombstone, and a byte string is raw bytes.
pub fn to_value<'a>(value: &'a Val, out: &'a mut Builder) -> Result<Value<'a>> {
    Ok(match value {
        Val::Null => Value::Null,
        Val::BStr(bytes) => Value::Bytes(bytes),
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
    match to_value(value, doc)? {
        Value::Null => Ok(None),
        Value::Bytes(bytes) => Ok(Some(bytes)),
        Value::Doc(doc) => json::key_text(doc, buffer),
    }
}

fn write(value: &Val, out: &mut Builder, depth: usize) -> Result<()> {
    match value {
        Val::Null => out.null(),
        Val::Bool(value) => out.bool(*value),
        Val::Num(number) => return write_number(number, out),
        Val::BStr(bytes) => out.bytes(bytes),
        Val::TStr(text) => write_text(text, out),
        Val::Arr(_) | Val::Obj(_) if depth == MAX_DEPTH => {
            bail!("the result is nested more than {MAX_DEPTH} deep")
        }
        Val::Arr(items) => {
            out.array(items.len());
            return items.iter().try_for_each(|item| write(item, out, depth + 1));
        }
        Val::Obj(fields) => {
            out.map(fields.len());
            for (name, value) in fields.iter() {
                let Val::TStr(name) = name else {
                    bail!("the result has a field whose name is not text: use tostring")
                };
                write(value, write_text(name, out), depth + 1)?;
            }
            out
        }
    };
    Ok(())
}

/// Text that a program has decoded from base64 need not be UTF-8, but a document's must.
fn write_text<'a>(text: &[u8], out: &'a mut Builder) -> &'a mut Builder {
    match std::str::from_utf8(text) {
        Ok(text) => out.text(text),
        Err(_) => out.text(&String::from_utf8_lossy(text)),
    }
}

fn write_number(number: &Num, out: &mut Builder) -> Result<()> {
    match number {
        Num::Int(value) => _ = out.int(*value as i64),
        Num::Float(value) => _ = out.float(*value),
        Num::BigInt(value) => match i128::try_from(&**value) {
            Ok(value) => _ = out.int(value),
            Err(_) => _ = out.json(value.to_string().as_bytes())?,
        },
        // A program may write a number in a way that JSON does not allow, such as `01.5`.
        Num::Dec(text) if out.json(text.as_bytes()).is_err() => _ = out.float(text.parse()?),
        Num::Dec(_) => {}
    }
    Ok(())
}
