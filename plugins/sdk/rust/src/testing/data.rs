use crate::abi::{self, Span};
use crate::{Builder, Doc, Headers, HeadersBuilder, Value};

/// A [`Value`] that owns its bytes.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Data {
    pub(super) kind: u8,
    pub(super) bytes: Vec<u8>,
}

impl Data {
    /// The document that this JSON text holds. Panics if it is not JSON.
    #[track_caller]
    pub fn from_json(text: &str) -> Self {
        Builder::new().json(text.as_bytes()).expect("the test's JSON").finish().into()
    }

    /// The value.
    pub fn value(&self) -> Value<'_> {
        Value::from_parts(self.kind, &self.bytes)
    }

    /// A document as JSON, raw bytes as an escaped `b"…"`, and null as `tombstone`.
    pub fn json(&self) -> String {
        match self.value() {
            Value::Null => "tombstone".into(),
            Value::Bytes(bytes) => format!("b\"{}\"", bytes.escape_ascii()),
            Value::Doc(doc) => doc.to_string(),
        }
    }
}

impl std::fmt::Debug for Data {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.json())
    }
}

impl From<Value<'_>> for Data {
    fn from(value: Value) -> Self {
        let (kind, bytes) = value.parts();
        Self { kind, bytes: bytes.into() }
    }
}

impl From<Doc<'_>> for Data {
    fn from(doc: Doc) -> Self {
        Value::Doc(doc).into()
    }
}

impl From<&[u8]> for Data {
    fn from(bytes: &[u8]) -> Self {
        Value::Bytes(bytes).into()
    }
}

/// A record for a plugin under test. It starts with a null key, at time 0, from the topic `input`.
#[derive(Clone, Debug)]
pub struct Input {
    pub(super) key: Option<Vec<u8>>,
    pub(super) value: Data,
    pub(super) headers: HeadersBuilder,
    pub(super) timestamp: i64,
    pub(super) event: u8,
    pub(super) origin: u16,
    pub(super) topic: String,
    pub(super) detail: Vec<u8>,
    /// None stands for partition 0 and the next offset.
    pub(super) source: Option<(i32, i64)>,
    /// Present in a change, and a tombstone for a new row.
    pub(super) old: Option<Box<Input>>,
}

impl Input {
    /// A record with this value.
    pub fn new(value: impl Into<Data>) -> Self {
        Self {
            key: None,
            value: value.into(),
            headers: HeadersBuilder::new(),
            timestamp: 0,
            event: abi::RECORD,
            origin: 0,
            topic: "input".into(),
            detail: Vec::new(),
            source: None,
            old: None,
        }
    }

    /// A record whose value is the document in this JSON text.
    #[track_caller]
    pub fn json(text: &str) -> Self {
        Self::new(Data::from_json(text))
    }

    /// A record whose value is raw bytes.
    pub fn bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self::new(bytes.as_ref())
    }

    /// A record whose value is null.
    pub fn tombstone() -> Self {
        Self::new(Value::Null)
    }

    /// Sets the key.
    #[must_use]
    pub fn key(self, key: impl AsRef<[u8]>) -> Self {
        Self { key: Some(key.as_ref().into()), ..self }
    }

    /// Sets the timestamp.
    #[must_use]
    pub fn at(self, timestamp: i64) -> Self {
        Self { timestamp, ..self }
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: &str, value: Option<&[u8]>) -> Self {
        self.headers.push(name, value);
        self
    }

    /// Sets the index of the parent that sends it.
    #[must_use]
    pub fn parent(self, index: u16) -> Self {
        Self { origin: index, ..self }
    }

    /// Sets the topic.
    #[must_use]
    pub fn topic(self, topic: &str) -> Self {
        Self { topic: topic.into(), ..self }
    }

    /// Sets its partition and offset in the application's input. By default they are 0 and the next.
    #[must_use]
    pub fn source_position(self, position: Option<(i32, i64)>) -> Self {
        Self { source: Some(position.unwrap_or((-1, -1))), ..self }
    }

    /// Makes it a change of a table's row: one that replaces `old`, or a new one.
    #[must_use]
    pub fn replacing(self, old: Option<Self>) -> Self {
        Self { old: Some(Box::new(old.unwrap_or_else(Self::tombstone))), ..self }
    }

    pub(super) fn event(event: u8, origin: u16, timestamp: i64) -> Self {
        Self { event, origin, timestamp, topic: String::new(), ..Self::tombstone() }
    }
}

/// A record that a plugin under test has emitted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Emitted {
    /// The key.
    pub key: Option<Vec<u8>>,
    /// The value.
    pub value: Data,
    /// The name and value of each header.
    pub headers: Vec<(String, Option<Vec<u8>>)>,
    /// The timestamp.
    pub timestamp: i64,
    /// The name of the output. Empty for the main one.
    pub output: String,
    /// The chosen topic, or empty.
    pub topic: String,
    /// The name of its row, or empty.
    pub row: Vec<u8>,
}

impl Emitted {
    /// The value, as [`Data::json`] shows it.
    pub fn json(&self) -> String {
        self.value.json()
    }

    /// # Safety
    /// The entry's spans must still be valid.
    pub(super) unsafe fn copy(entry: &abi::Entry) -> Self {
        let bytes = |span: Span| unsafe { span.bytes() };
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let headers = Headers::from_encoded(bytes(entry.headers)).into_iter();
        Self {
            key: (entry.key.len >= 0).then(|| bytes(entry.key).into()),
            value: Value::from_parts(entry.kind, bytes(entry.value)).into(),
            headers: headers.map(|(name, value)| (text(name), value.map(Vec::from))).collect(),
            timestamp: entry.timestamp,
            output: text(bytes(entry.output)),
            topic: text(bytes(entry.topic)),
            row: bytes(entry.row).into(),
        }
    }
}

/// One line for assertions: `KEY VALUE @TIMESTAMP`, after `OUTPUT: ` for a named output.
/// A null key is `-`.
impl std::fmt::Display for Emitted {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if !self.output.is_empty() {
            write!(f, "{}: ", self.output)?;
        }
        let key = String::from_utf8_lossy(self.key.as_deref().unwrap_or(b"-"));
        write!(f, "{key} {} @{}", self.json(), self.timestamp)
    }
}
