use super::print::{too_deep, write, write_text};
use crate::doc::{MAX_DEPTH, Malformed, head};
use crate::{Doc, Item, Result};

/// The text form of a key: text and bytes as they are, `null` as the null key, and anything else
/// as JSON with sorted fields, for which `buffer` is cleared and used.
#[inline]
pub fn key_text<'a>(doc: Doc<'a>, buffer: &'a mut Vec<u8>) -> Result<Option<&'a [u8]>> {
    if !head::skip(doc.as_cbor())?.is_empty() {
        return Err(Malformed.into());
    }
    Ok(match doc.item()? {
        Item::Null => None,
        Item::Text(text) => Some(text.as_bytes()),
        Item::Bytes(bytes) => Some(bytes),
        _ => {
            buffer.clear();
            write_sorted(doc, buffer)?;
            Some(buffer)
        }
    })
}

/// Appends the document as JSON, with the fields of every map sorted bytewise.
pub fn write_sorted(doc: Doc, out: &mut Vec<u8>) -> Result<()> {
    sorted(doc, out, 0)
}

fn sorted(doc: Doc, out: &mut Vec<u8>, depth: usize) -> Result<()> {
    match doc.item()? {
        Item::Array(_) | Item::Map(_) if depth == MAX_DEPTH => return Err(too_deep()),
        Item::Array(items) => {
            out.push(b'[');
            for (index, item) in items.enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                sorted(item?, out, depth + 1)?;
            }
            out.push(b']');
        }
        Item::Map(entries) => {
            let mut fields = entries.collect::<Result<Vec<_>, _>>()?;
            // A name that repeats keeps its order, which is that of the addresses.
            fields.sort_unstable_by_key(|(name, _)| (*name, name.as_ptr()));
            out.push(b'{');
            for (index, (name, value)) in fields.into_iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write_text(name, out);
                out.push(b':');
                sorted(value, out, depth + 1)?;
            }
            out.push(b'}');
        }
        _ => write(doc, out)?,
    }
    Ok(())
}
