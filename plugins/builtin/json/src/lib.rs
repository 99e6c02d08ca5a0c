//! `json`: RFC 8259, with every number's value and every object's order kept.

#[cfg(test)]
mod tests;

use common::Config;
use schemas::{Cache, Source};
use wasmstreams::{Builder, Deserializer, Init, Record, Result, Serializer, Value, bail, json};

wasmstreams::export!(deserializer: Json, serializer: Json);

struct Json {
    is_key: bool,
    /// Takes what is parsed only to check it.
    scratch: Builder,
    source: Source,
    /// The bytes that go before each record, by topic.
    frames: Cache<String, Vec<u8>>,
}

impl Deserializer for Json {
    fn new(init: &Init) -> Result<Self> {
        let mut config = Config::new(init.config);
        let source = Source::optional(&mut config, init, "JSON");
        source.parse_file(&mut config, |file| {
            Ok(Builder::new().json(file.text.as_bytes()).map(drop)?)
        });
        let (scratch, frames) = Default::default();
        config.finish(|| Some(Self { is_key: init.is_key, scratch, source, frames }))
    }

    fn deserialize<'a>(
        &mut self,
        data: &'a [u8],
        _: Record,
        doc: &'a mut Builder,
    ) -> Result<Value<'a>> {
        let frame = frame_len(data);
        doc.json(&data[frame..]).map(|doc| doc.finish().into()).map_err(|mut error| {
            error.position += frame;
            error.into()
        })
    }
}

/// The length of the zero byte and schema id that a schema registry's serializer puts first.
///
/// No JSON text begins with a zero. UTF-16 does, but it would make an id past any that is in use.
fn frame_len(data: &[u8]) -> usize {
    if let [0, 0..b'\t', _, _, _, ..] = data { 5 } else { 0 }
}

impl Serializer for Json {
    fn new(init: &Init) -> Result<Self> {
        Deserializer::new(init)
    }

    fn serialize<'a>(
        &mut self,
        value: Value<'a>,
        record: Record,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>> {
        if self.source.framed {
            return self.framed(value, record.topic(), buffer);
        }
        self.plain(value, buffer)
    }
}

impl Json {
    #[inline(never)]
    fn framed<'a>(
        &mut self,
        value: Value,
        topic: &str,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>> {
        let mut text = Vec::new();
        let Some(text) = self.plain(value, &mut text)? else { return Ok(None) };
        buffer.clone_from(self.frames.get(topic, || Ok(self.source.for_topic(topic)?.1))?);
        buffer.extend_from_slice(text);
        Ok(Some(buffer))
    }

    #[inline(always)]
    fn plain<'a>(&mut self, value: Value<'a>, buffer: &'a mut Vec<u8>) -> Result<Option<&'a [u8]>> {
        match value {
            Value::Null => return Ok(None),
            Value::Doc(doc) => json::write(doc, buffer)?,
            Value::Bytes(key) if self.is_key => return self.key(key, buffer).map(Some),
            Value::Bytes(bytes) => match self.scratch.clear().json(bytes) {
                Ok(_) => return Ok(Some(bytes)),
                Err(error) => bail!("the value is raw bytes that are not JSON: {error}"),
            },
        }
        Ok(Some(buffer))
    }

    fn key<'a>(&mut self, key: &'a [u8], buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        json::write(common::key_document(key, &mut self.scratch), buffer)?;
        Ok(if buffer.starts_with(b"\"") { buffer } else { key })
    }
}
