//! The entry that a join of tables keeps under each key. It begins like a result, for queries:
//!
//! ```text
//! {"left": VALUE, "right": VALUE, "$timestamps": [LEFT, RIGHT]}
//! ```
//!
//! A side that has no row has null for its value and its timestamp.

use wasmstreams::{Builder, Doc, Record, Result, Value};

use crate::sides::{Side, Sides, pair};

/// A row of one of the tables.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub value: Doc<'a>,
    pub timestamp: i64,
}

impl<'a> Row<'a> {
    /// None for a tombstone. Raw bytes become a document in `scratch`.
    pub fn of(record: Record<'a>, scratch: &'a mut Builder) -> Option<Self> {
        let value = match record.value() {
            Value::Null => return None,
            Value::Doc(doc) => doc,
            bytes @ Value::Bytes(_) => scratch.clear().value(bytes).finish(),
        };
        Some(Self { value, timestamp: record.timestamp() })
    }
}

/// Whether two rows, or their absence, give the same results.
pub fn same(a: Option<Row>, b: Option<Row>) -> bool {
    a.map(|row| row.value.as_cbor()) == b.map(|row| row.value.as_cbor())
}

fn value(row: Option<Row>) -> Value {
    row.map_or(Value::Null, |row| row.value.into())
}

#[derive(Clone, Copy, Default)]
pub struct Pair<'a> {
    pub left: Option<Row<'a>>,
    pub right: Option<Row<'a>>,
}

impl<'a> Pair<'a> {
    pub fn read(stored: Value<'a>) -> Result<Self> {
        let read = |doc: Doc<'a>| {
            let timestamps = doc.get("$timestamps").ok()??;
            let row = |name, index| {
                let value = doc.get(name).ok()??;
                Some(timestamps.at(index).ok()??.as_i64().map(|timestamp| Row { value, timestamp }))
            };
            Some(Self { left: row("left", 0)?, right: row("right", 1)? })
        };
        if stored.is_null() {
            return Ok(Self::default());
        }
        stored.doc().ok().and_then(read).ok_or_else(common::foreign_entry)
    }

    /// Begins an entry that is to have `more` fields.
    pub fn write(self, more: usize, out: &mut Builder) -> &mut Builder {
        out.clear().map(3 + more).text("left").value(value(self.left));
        out.text("right").value(value(self.right)).text("$timestamps").array(2);
        for row in [self.left, self.right] {
            match row {
                Some(row) => out.int(row.timestamp),
                None => out.null(),
            };
        }
        out
    }

    pub fn same_as(self, other: Self) -> bool {
        same(self.left, other.left) && same(self.right, other.right)
    }

    pub fn has_result(self, sides: Sides) -> bool {
        match (self.left, self.right) {
            (Some(_), Some(_)) => true,
            (Some(_), None) => sides.keeps_unmatched(Side::Left),
            (None, Some(_)) => sides.keeps_unmatched(Side::Right),
            (None, None) => false,
        }
    }

    pub fn result(self, out: &mut Builder) -> Doc<'_> {
        pair(out.clear(), Side::Left, value(self.left), value(self.right))
    }

    /// The latest of its rows' timestamps, and `least`.
    pub fn timestamp(self, least: i64) -> i64 {
        self.left.into_iter().chain(self.right).map(|row| row.timestamp).fold(least, i64::max)
    }
}
