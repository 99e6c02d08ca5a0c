//! What Debezium writes in place of a value that the database has left out of its log.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use wasmstreams::{Builder, Doc, Item};

pub const DEFAULT: &str = "__debezium_unavailable_value";

/// The placeholder has a form for each type of column.
pub struct Placeholder {
    text: String,
    /// For bytes in JSON.
    base64: String,
    /// For `hstore`.
    json: String,
    /// For a list of UUIDs.
    uuid: String,
}

impl Placeholder {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.into(),
            base64: STANDARD.encode(text),
            json: Builder::new().map(1).text(text).text(text).finish().to_string(),
            uuid: uuid::Builder::from_md5_bytes(md5::compute(text).0).into_uuid().to_string(),
        }
    }

    pub fn matches(&self, value: Doc) -> bool {
        match value.item() {
            Ok(Item::Text(text)) => {
                [&self.text, &self.base64, &self.json, &self.uuid].iter().any(|form| *form == text)
            }
            Ok(Item::Bytes(bytes)) => bytes == self.text.as_bytes(),
            Ok(Item::Map(mut fields)) => fields.next_if_named(&self.text).is_some(),
            Ok(Item::Array(items)) if items.len() == 1 => items.flatten().any(|i| self.matches(i)),
            // A list of integers has one for each byte.
            Ok(Item::Array(items)) if items.len() == self.text.len() => {
                let bytes = self.text.bytes().map(|byte| Some(byte.cast_signed().into()));
                items.flatten().map(Doc::as_i64).eq(bytes)
            }
            _ => false,
        }
    }
}
