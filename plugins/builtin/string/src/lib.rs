//! `string`: UTF-8 text.

#[cfg(test)]
mod tests;

use wasmstreams::{Builder, Deserializer, Init, Item, Record, Result, Serializer, Value, bail};

wasmstreams::export!(deserializer: Text, serializer: Text);

struct Text {
    is_key: bool,
}

impl Deserializer for Text {
    fn new(init: &Init) -> Result<Self> {
        common::config::none(init).map(|()| Self { is_key: init.is_key })
    }

    fn deserialize<'a>(
        &mut self,
        data: &'a [u8],
        _: Record,
        doc: &'a mut Builder,
    ) -> Result<Value<'a>> {
        match std::str::from_utf8(data) {
            Err(error) => bail!("invalid UTF-8 at byte {}", error.valid_up_to()),
            Ok(_) if self.is_key => Ok(data.into()),
            Ok(text) => Ok(doc.text(text).finish().into()),
        }
    }
}

impl Serializer for Text {
    fn new(init: &Init) -> Result<Self> {
        Deserializer::new(init)
    }

    fn serialize<'a>(
        &mut self,
        value: Value<'a>,
        _: Record,
        _: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>> {
        if let Value::Bytes(bytes) = value {
            return Ok(Some(bytes));
        }
        match value.doc()?.item()? {
            Item::Text(text) => Ok(Some(text.as_bytes())),
            Item::Bytes(bytes) => Ok(Some(bytes)),
            Item::Null => Ok(None),
            other => {
                bail!("expected text, found {}: the format json writes any value", other.describe())
            }
        }
    }
}
