use crate::{Doc, Headers, Message, Result, abi, bail};

/// The value of a record or of a store's entry.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::exhaustive_enums, reason = "the ABI fixes the kinds")]
pub enum Value<'a> {
    /// A tombstone, or nothing found.
    #[default]
    Null,
    /// Bytes that no format has read.
    Bytes(&'a [u8]),
    /// A document.
    Doc(Doc<'a>),
}

impl<'a> Value<'a> {
    /// Whether this is [`Value::Null`]. The document `null` is not.
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    /// The document, or an error that says why there is none.
    #[inline]
    pub fn doc(self) -> Result<Doc<'a>> {
        match self {
            Self::Doc(doc) => Ok(doc),
            Self::Null => bail!("expected a document, but the value is a tombstone"),
            Self::Bytes(_) => bail!(
                "expected a document, but the value is raw bytes: give its source a format, such as value: json"
            ),
        }
    }

    /// Reads the document into any type that serde can fill, borrowing text where the type does.
    #[cfg(feature = "serde")]
    pub fn decode<T: serde::Deserialize<'a>>(self) -> Result<T> {
        self.doc()?.decode()
    }

    #[inline]
    pub(crate) fn from_parts(kind: u8, bytes: &'a [u8]) -> Self {
        match kind {
            abi::NULL => Self::Null,
            abi::DOCUMENT => Self::Doc(Doc::new(bytes)),
            _ => Self::Bytes(bytes),
        }
    }

    #[inline]
    pub(crate) fn parts(self) -> (u8, &'a [u8]) {
        match self {
            Self::Null => (abi::NULL, &[]),
            Self::Bytes(bytes) => (abi::BYTES, bytes),
            Self::Doc(doc) => (abi::DOCUMENT, doc.as_cbor()),
        }
    }
}

impl<'a> From<Doc<'a>> for Value<'a> {
    #[inline]
    fn from(doc: Doc<'a>) -> Self {
        Self::Doc(doc)
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes)
    }
}

/// A record, read in place from the host's frame.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub(crate) raw: &'a abi::Record,
    pub(crate) old: Option<&'a abi::Record>,
    pub(crate) sourced: Option<&'a abi::Sourced>,
    pub(crate) wall_time: i64,
}

impl<'a> Record<'a> {
    #[inline]
    fn bytes(self, span: abi::Span) -> &'a [u8] {
        // SAFETY: what a frame points to lasts as long as the frame.
        unsafe { span.bytes() }
    }

    /// The key in text form, unless it is null.
    #[inline]
    pub fn key(self) -> Option<&'a [u8]> {
        (self.raw.key.len >= 0).then(|| self.bytes(self.raw.key))
    }

    /// The value.
    #[inline]
    pub fn value(self) -> Value<'a> {
        match self.raw.kind {
            abi::NULL => Value::Null,
            kind => Value::from_parts(kind, self.bytes(self.raw.value)),
        }
    }

    /// The headers.
    #[inline]
    pub fn headers(self) -> Headers<'a> {
        Headers::from_encoded(self.bytes(self.raw.headers))
    }

    /// The event time, in epoch milliseconds.
    #[inline]
    pub fn timestamp(self) -> i64 {
        self.raw.timestamp
    }

    /// The index in [`Init::parents`](crate::Init::parents) of the node that sent it.
    #[inline]
    pub fn parent(self) -> usize {
        self.raw.origin.into()
    }

    /// The topic of the input record that caused this one. In a serializer, where it is going.
    pub fn topic(self) -> &'a str {
        std::str::from_utf8(self.bytes(self.raw.topic)).unwrap_or_default()
    }

    /// The partition of that input record.
    pub fn partition(self) -> i32 {
        self.raw.partition
    }

    /// The offset of that input record.
    pub fn offset(self) -> i64 {
        self.raw.offset
    }

    /// The partition and offset of the record in the application's input that caused this one, also
    /// behind a repartition. They never depend on timing, so they can break ties. None for the rows
    /// of a table, and for what a timer or a join has given.
    #[inline]
    pub fn source_position(self) -> Option<(i32, i64)> {
        let source = self.sourced.filter(|it| it.offset >= 0 && it.old.is_null())?;
        Some((source.partition, source.offset))
    }

    /// The highest timestamp that the task has taken, this record's included.
    pub fn stream_time(self) -> Option<i64> {
        (self.raw.stream_time >= 0).then_some(self.raw.stream_time)
    }

    /// The host's clock when it made the frame.
    pub fn wall_time(self) -> i64 {
        self.wall_time
    }

    /// Whether it is a change of a table's row. Only a processor that
    /// [takes changes](crate::Manifest::takes_changes) gets those.
    #[inline]
    pub fn is_change(self) -> bool {
        self.old.is_some()
    }

    /// The row that this change replaces or deletes, exactly as the processor got it: with its
    /// value, timestamp and headers. None for a new row, and for an event.
    #[inline]
    pub fn old(self) -> Option<Self> {
        let raw = self.old.filter(|old| old.kind != abi::NULL)?;
        Some(Self { raw, old: None, ..self })
    }

    /// What the processor gave to [`Output::resume_at`](crate::Output::resume_at) when it last had
    /// this record. None at first.
    #[inline]
    pub fn resumed_at(self) -> Option<&'a [u8]> {
        Some(self.bytes(self.raw.detail)).filter(|position| !position.is_empty())
    }

    /// This record with another key, ready to emit.
    #[inline]
    pub fn with_key(self, key: Option<&'a [u8]>) -> Message<'a> {
        Message { key, ..self.into() }
    }

    /// This record with another value, ready to emit.
    #[inline]
    pub fn with_value(self, value: impl Into<Value<'a>>) -> Message<'a> {
        Message { value: value.into(), ..self.into() }
    }

    /// This record, ready to emit to a named output.
    #[inline]
    pub fn to(self, output: &'a str) -> Message<'a> {
        Message { output, ..self.into() }
    }

    pub(crate) fn detail(self) -> Doc<'a> {
        Doc::new(self.bytes(self.raw.detail))
    }
}
