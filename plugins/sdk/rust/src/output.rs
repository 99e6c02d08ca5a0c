use crate::abi::{self, Entry, Reply, Span};
use crate::{Headers, Record, Value, short};

/// A record to emit. Start from a [`Record`] to keep its other parts, or from [`Message::new`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Message<'a> {
    /// The key in text form, or null.
    pub key: Option<&'a [u8]>,
    /// The value.
    pub value: Value<'a>,
    /// The headers.
    pub headers: Headers<'a>,
    /// Epoch milliseconds, not negative.
    pub timestamp: i64,
    /// The name of the output. Empty for the main one.
    pub output: &'a str,
    /// The topic, for a sink with `topics`. Empty keeps an earlier processor's choice.
    pub topic: &'a str,
    /// Which of its key's rows it is, in a table with [named rows](crate::Manifest::named_rows).
    pub row: &'a [u8],
}

impl<'a> Message<'a> {
    /// A message without headers, for the main output.
    #[inline]
    pub fn new(key: Option<&'a [u8]>, value: impl Into<Value<'a>>, timestamp: i64) -> Self {
        Self { key, value: value.into(), timestamp, ..Self::default() }
    }

    /// The same with another key.
    #[inline]
    pub fn with_key(self, key: Option<&'a [u8]>) -> Self {
        Self { key, ..self }
    }

    /// The same with other headers.
    #[inline]
    pub fn with_headers(self, headers: Headers<'a>) -> Self {
        Self { headers, ..self }
    }

    /// The same with another timestamp.
    #[inline]
    pub fn with_timestamp(self, timestamp: i64) -> Self {
        Self { timestamp, ..self }
    }

    /// The same, for this topic.
    #[inline]
    pub fn with_topic(self, topic: &'a str) -> Self {
        Self { topic, ..self }
    }

    /// The same, for this one of its key's rows.
    #[inline]
    pub fn with_row(self, row: &'a [u8]) -> Self {
        Self { row, ..self }
    }

    /// The same, for a named output.
    #[inline]
    pub fn to(self, output: &'a str) -> Self {
        Self { output, ..self }
    }
}

impl<'a> From<Record<'a>> for Message<'a> {
    #[inline]
    fn from(record: Record<'a>) -> Self {
        Self::new(record.key(), record.value(), record.timestamp()).with_headers(record.headers())
    }
}

/// Collects what a processor emits.
pub struct Output {
    entries: Vec<Entry>,
    /// Copies of the emitted bytes that do not lie in the frame.
    arena: Vec<u8>,
    frame: Span,
    index: u32,
    reply: Reply,
    /// The current record is to come again, so the rest of the frame must wait.
    pub(crate) resumes: bool,
    pub(crate) may_defer_writes: bool,
}

impl Output {
    /// Emits a record. Parts that came with the input are passed by address, and the rest is copied.
    #[inline(always)]
    pub fn emit<'a>(&mut self, message: impl Into<Message<'a>>) {
        self.push(abi::RESULT, message.into());
    }

    /// Says that a row of the table that it gives will never change again, as when its window has
    /// closed. The row stays in all results, and the host can forget it. `row` is empty unless rows are named.
    pub fn settle(&mut self, key: &[u8], row: &[u8]) {
        self.push(abi::SETTLED, Message::new(Some(key), Value::Null, 0).with_row(row));
    }

    /// Asks for the current record again, with `position` as its [`Record::resumed_at`]. So a record
    /// with very many results is answered in instalments, and commits may fall between them. The node
    /// gets nothing else meanwhile. It must write its first store, and `position` must not be empty.
    pub fn resume_at(&mut self, position: &[u8]) {
        // SAFETY: the address and length are those of a live slice.
        unsafe { crate::host::sys::resume_at(position.as_ptr(), position.len()) };
        self.resumes = true;
    }

    /// Whether writes to stores may wait for [`Processor::end_frame`](crate::Processor::end_frame),
    /// so that an entry which many records change is written once. Forget them when you return an
    /// error: the host then undoes the earlier records of the call too, and hands them over again.
    /// Timers cannot wait: set each while handling the record that it is for.
    #[inline]
    pub fn may_defer_writes(&self) -> bool {
        self.may_defer_writes
    }

    pub(crate) const fn new() -> Self {
        let reply = Reply {
            header_size: size_of::<Reply>() as u32,
            entry_size: size_of::<Entry>() as u32,
            count: 0,
            entries: std::ptr::null(),
        };
        Self {
            entries: Vec::new(),
            arena: Vec::new(),
            frame: Span::EMPTY,
            index: 0,
            reply,
            resumes: false,
            may_defer_writes: false,
        }
    }

    /// Starts the reply to a frame that lies in `buffer`.
    pub(crate) fn begin(&mut self, buffer: Span) {
        self.entries.clear();
        self.arena.clear();
        self.frame = buffer;
        self.resumes = false;
    }

    #[inline]
    pub(crate) fn answer(&mut self, index: u32) {
        self.index = index;
    }

    /// Takes back what was emitted for the current record.
    pub(crate) fn retract(&mut self) {
        self.entries.truncate(self.entries.partition_point(|entry| entry.index < self.index));
    }

    pub(crate) fn finish(&mut self) -> &Reply {
        self.reply.count = self.entries.len() as u32;
        self.reply.entries = self.entries.as_ptr();
        &self.reply
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, status: u8, message: Message) {
        let (kind, value) = message.value.parts();
        let headers = message.headers.encoded();
        // The arena must not move between the spans of one entry.
        let most = message.key.map_or(0, <[u8]>::len)
            + if offset_in(self.frame, value.as_ptr()).is_some() { 0 } else { value.len() }
            + headers.len()
            + message.output.len()
            + message.topic.len()
            + message.row.len();
        if self.arena.capacity() - self.arena.len() < most {
            self.grow(most);
        }
        let entry = Entry {
            key: message.key.map_or(Span::NULL, |key| self.keep(key)),
            value: self.keep(value),
            headers: self.keep(headers),
            timestamp: message.timestamp,
            kind,
            status,
            zero: 0,
            index: self.index,
            output: self.keep(message.output.as_bytes()),
            topic: self.keep(message.topic.as_bytes()),
            row: self.keep(message.row),
        };
        self.entries.push(entry);
    }

    #[inline(always)]
    fn keep(&mut self, bytes: &[u8]) -> Span {
        if bytes.is_empty() {
            return Span::EMPTY;
        }
        if offset_in(self.frame, bytes.as_ptr()).is_some() {
            return Span::of(bytes);
        }
        Span { address: short::append(&mut self.arena, bytes), len: bytes.len() as isize }
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        let old = Span::of(&self.arena);
        self.arena.reserve(more);
        for entry in &mut self.entries {
            let Entry { key, value, headers, output, topic, row, .. } = entry;
            for span in [key, value, headers, output, topic, row] {
                if let Some(offset) = offset_in(old, span.address) {
                    span.address = self.arena.as_ptr().wrapping_add(offset);
                }
            }
        }
    }
}

#[inline(always)]
fn offset_in(area: Span, address: *const u8) -> Option<usize> {
    let offset = address.addr().wrapping_sub(area.address.addr());
    (offset < area.len as usize).then_some(offset)
}
