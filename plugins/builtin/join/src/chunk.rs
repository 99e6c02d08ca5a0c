//! The store's layout.
//!
//! The records of one key and side that fall in one slot of time are kept in chunks, in the order
//! of their arrival, under `KEY@SLOT/left/0`, `KEY@SLOT/left/1` and so on. A chunk is the document
//!
//! ```text
//! {"last": NUMBER, "records": [[TIMESTAMP, VALUE, WAITING], …]}
//! ```
//!
//! In chunk 0, `last` is the number of the slot's last chunk. WAITING is null or, while the record
//! is still owed a result, its headers as bytes.
//!
//! A record never moves to another chunk, because a crash may fall between any two puts. A reader
//! takes a chunk that is missing as empty.

use common::slots;
use wasmstreams::doc::Items;
use wasmstreams::{Builder, Doc, Headers, Item, Result, Value};

use crate::sides::Side;

/// A chunk takes no record that would bring it past this, which bounds the cost of adding one.
const FULL: usize = 1024;

/// The text "records" in CBOR.
const RECORDS_NAME: &[u8] = b"\x67records";

/// Sets `buffer` to the store key of a chunk.
pub fn name<'a>(
    buffer: &'a mut Vec<u8>,
    key: &[u8],
    slot: i64,
    side: Side,
    number: i64,
) -> &'a [u8] {
    let name = slots::name(buffer, key, slot);
    // A copy whose length is known at compile time needs no call.
    match side {
        Side::Left => name.extend_from_slice(b"/left/"),
        Side::Right => name.extend_from_slice(b"/right/"),
    }
    match number {
        0..10 => name.push(b'0' + number as u8),
        _ => name.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
    }
    name
}

/// The record's key and the side in a chunk's store key.
pub fn parse_name(name: &[u8]) -> Option<(&[u8], Side)> {
    let mut parts = name.rsplitn(3, |&byte| byte == b'/').skip(1);
    let side = if parts.next()? == b"left" { Side::Left } else { Side::Right };
    Some((slots::key_of(parts.next()?), side))
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub timestamp: i64,
    pub value: Value<'a>,
    pub waiting: Option<Headers<'a>>,
}

impl<'a> Entry<'a> {
    /// Reads the first entry in `cbor`, and moves that past it.
    fn take(cbor: &mut &'a [u8]) -> Option<Self> {
        let Item::Array(mut items) = Doc::new(cbor).item().ok()? else { return None };
        let mut next = || items.next()?.ok();
        let entry = Self {
            timestamp: next()?.as_i64()?,
            value: next()?.into(),
            waiting: next()?.as_bytes().map(Headers::from_encoded),
        };
        *cbor = items.as_cbor();
        Some(entry)
    }

    /// Whether a chunk with these records may take this one too.
    pub fn fits_after(self, records: &[u8]) -> bool {
        let value = match self.value {
            Value::Null => 0,
            Value::Bytes(bytes) => bytes.len(),
            Value::Doc(doc) => doc.as_cbor().len(),
        };
        records.len() + value + self.waiting.unwrap_or_default().encoded().len() <= FULL
    }

    fn write(self, out: &mut Builder) {
        let waiting = self.waiting.map_or(Value::Null, |headers| headers.encoded().into());
        out.array(3).int(self.timestamp).value(self.value).value(waiting);
    }
}

#[derive(Clone)]
pub struct Chunk<'a> {
    pub last: i64,
    records: Items<'a>,
}

impl<'a> Chunk<'a> {
    pub fn read(stored: Value<'a>) -> Result<Option<Self>> {
        let read = || {
            let Item::Map(mut fields) = stored.doc().ok()?.item().ok()? else { return None };
            let last = fields.next_if_named("last")?.as_i64()?;
            // The last field ends with the chunk, so there is no need to pass over its records.
            let records = Doc::new(fields.as_cbor().strip_prefix(RECORDS_NAME)?);
            let Item::Array(records) = records.item().ok()? else { return None };
            Some(Self { last, records })
        };
        if stored.is_null() { Ok(None) } else { read().map(Some).ok_or_else(common::foreign_entry) }
    }

    pub fn entries(&self) -> impl Iterator<Item = Result<Entry<'a>>> {
        let mut rest = self.records.as_cbor();
        (0..self.records.len())
            .map(move |_| Entry::take(&mut rest).ok_or_else(common::foreign_entry))
    }

    /// The highest timestamp in it.
    pub fn latest(&self) -> Result<i64> {
        self.entries().try_fold(0, |latest, entry| Ok(entry?.timestamp.max(latest)))
    }

    pub fn has_room_for(&self, entry: Entry) -> bool {
        entry.fits_after(self.records.as_cbor())
    }

    /// A chunk with one record.
    pub fn starting_with<'b>(entry: Entry, out: &'b mut Builder) -> Doc<'b> {
        entry.write(begin(out, 0, 1));
        out.finish()
    }

    /// This chunk with one more record.
    pub fn with<'b>(&self, entry: Entry, out: &'b mut Builder) -> Doc<'b> {
        entry.write(begin(out, self.last, self.records.len() + 1).raw(self.records.as_cbor()));
        out.finish()
    }

    /// This chunk with another `last`.
    pub fn with_last<'b>(&self, last: i64, out: &'b mut Builder) -> Doc<'b> {
        begin(out, last, self.records.len()).raw(self.records.as_cbor()).finish()
    }

    /// This chunk with the records whose timestamps `settled` accepts no longer waiting.
    pub fn settle<'b>(
        &self,
        settled: impl Fn(i64) -> bool,
        out: &'b mut Builder,
    ) -> Result<Doc<'b>> {
        begin(out, self.last, self.records.len());
        for entry in self.entries() {
            let entry = entry?;
            Entry { waiting: entry.waiting.filter(|_| !settled(entry.timestamp)), ..entry }
                .write(out);
        }
        Ok(out.finish())
    }
}

/// A chunk in memory, to which a record can be added without copying the others.
#[derive(Default)]
pub struct Growing {
    last: i64,
    count: usize,
    records: Builder,
}

impl Growing {
    /// Makes it a copy of a stored chunk, or empty.
    pub fn start_from(&mut self, chunk: Option<Chunk>) {
        self.records.clear();
        (self.last, self.count) = (0, 0);
        if let Some(chunk) = chunk {
            self.records.raw(chunk.records.as_cbor());
            (self.last, self.count) = (chunk.last, chunk.records.len());
        }
    }

    pub fn has_room_for(&self, entry: Entry) -> bool {
        entry.fits_after(self.records.finish().as_cbor())
    }

    pub fn push(&mut self, entry: Entry) {
        entry.write(&mut self.records);
        self.count += 1;
    }

    pub fn write<'b>(&self, out: &'b mut Builder) -> Doc<'b> {
        begin(out, self.last, self.count).raw(self.records.finish().as_cbor()).finish()
    }
}

fn begin(out: &mut Builder, last: i64, records: usize) -> &mut Builder {
    out.clear().map(2).text("last").int(last).text("records").array(records)
}
