//! `int64`: Kafka's long, which is eight bytes, big-endian.

#[cfg(test)]
mod tests;

use wasmstreams::{
    Builder, Deserializer, Doc, Init, Item, Record, Result, Serializer, Value, bail,
};

wasmstreams::export!(deserializer: Int64, serializer: Int64);

struct Int64 {
    is_key: bool,
}

impl Deserializer for Int64 {
    fn new(init: &Init) -> Result<Self> {
        common::config::none(init).map(|()| Self { is_key: init.is_key })
    }

    fn deserialize<'a>(
        &mut self,
        data: &'a [u8],
        _: Record,
        doc: &'a mut Builder,
    ) -> Result<Value<'a>> {
        match data.try_into() {
            Ok(bytes) => Ok(doc.int(i64::from_be_bytes(bytes)).finish().into()),
            Err(_) => bail!("expected the 8 bytes of a big-endian long, found {}", data.len()),
        }
    }
}

impl Serializer for Int64 {
    fn new(init: &Init) -> Result<Self> {
        Deserializer::new(init)
    }

    fn serialize<'a>(
        &mut self,
        value: Value<'a>,
        _: Record,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>> {
        let number = match value {
            Value::Bytes(key) if self.is_key => from_key(key)?,
            Value::Doc(doc) if doc.is_null() => return Ok(None),
            value => from_document(value.doc()?)?,
        };
        buffer.extend_from_slice(&number.to_be_bytes());
        Ok(Some(buffer))
    }
}

fn from_key(key: &[u8]) -> Result<i64> {
    // `+7` and `07` are other keys than `7` in a store, so they must not become it on the wire.
    let is_plain = matches!(key, [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    match std::str::from_utf8(key).map(str::parse) {
        Ok(Ok(number)) if is_plain => Ok(number),
        _ => bail!("the key \"{}\" is no 64-bit integer", key[..key.len().min(64)].escape_ascii()),
    }
}

fn from_document(doc: Doc) -> Result<i64> {
    if let Some(number) = doc.as_whole() {
        return Ok(number);
    }
    match doc.item()? {
        Item::Int(_) | Item::Float(_) | Item::Decimal(_) => {
            bail!("the number is no 64-bit integer")
        }
        other => bail!("expected an integer, found {}", other.describe()),
    }
}
