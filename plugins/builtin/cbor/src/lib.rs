//! `cbor`: any well-formed CBOR (RFC 8949) in, and documents with the shortest heads out.

mod normalise;
#[cfg(test)]
mod tests;

use wasmstreams::{Builder, Deserializer, Init, Record, Result, Serializer, Value, bail};

use normalise::normalise;

wasmstreams::export!(deserializer: Cbor, serializer: Cbor);

struct Cbor {
    is_key: bool,
    key: Builder,
    doc: Builder,
}

impl Deserializer for Cbor {
    fn new(init: &Init) -> Result<Self> {
        common::config::none(init)?;
        Ok(Self { is_key: init.is_key, key: Builder::new(), doc: Builder::new() })
    }

    fn deserialize<'a>(
        &mut self,
        data: &'a [u8],
        _: Record,
        doc: &'a mut Builder,
    ) -> Result<Value<'a>> {
        normalise(data, doc)?;
        Ok(doc.finish().into())
    }
}

impl Serializer for Cbor {
    fn new(init: &Init) -> Result<Self> {
        Deserializer::new(init)
    }

    fn serialize<'a>(
        &mut self,
        value: Value<'a>,
        _: Record,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>> {
        let doc = match value {
            Value::Bytes(key) if self.is_key => common::key_document(key, &mut self.key),
            Value::Bytes(bytes) => match normalise(bytes, self.doc.clear()) {
                Ok(()) => return Ok(Some(bytes)),
                Err(error) => bail!("the value is raw bytes that are not CBOR: {error}"),
            },
            value => value.doc()?,
        };
        // Equal keys must give equal bytes, whatever heads their documents have.
        normalise(doc.as_cbor(), self.doc.clear())?;
        buffer.extend_from_slice(self.doc.finish().as_cbor());
        Ok(Some(buffer))
    }
}
