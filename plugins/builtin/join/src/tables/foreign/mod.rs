//! A join by foreign key, in three stages with a repartition between each two.
//!
//! 1. [`References`] reads the left table. It tells the right row that a left row refers to when
//!    that begins, and when it ends.
//! 2. [`Partners`] reads that and the right table. It answers each reference, and again whenever
//!    the right row changes.
//! 3. [`Pairs`] reads the answers and the left table, and gives the results.
//!
//! When a row's foreign key changes, the change and the answers from two tasks may reach the last
//! stage in any order. But the answers for one foreign key keep theirs, and the last says that the
//! reference has ended. So the last stage keeps each answer until then, and uses the one that the row refers to.

mod pairs;
mod partners;
mod references;

use common::{Found, Key};
use wasmstreams::host::PRIVATE_PREFIX;
use wasmstreams::{Builder, Doc, Error, Record, Result, Value, bail};

use super::row::Row;
pub use {pairs::Pairs, partners::Partners, references::References};

/// The index of the parent that is a table, in the last two stages.
const TABLE: usize = 0;

pub struct ForeignKey {
    key: Key,
    buffer: Vec<u8>,
}

impl ForeignKey {
    pub fn new(key: Key) -> Self {
        Self { key, buffer: Vec::new() }
    }

    /// The key that a left row refers to. None for a tombstone, and where it is absent or null.
    fn of<'a>(&'a mut self, left: Record<'a>) -> Result<Option<&'a [u8]>> {
        if left.value().is_null() {
            return Ok(None);
        }
        let Found::Key(Some(key)) = self.key.find(left, &mut self.buffer)? else { return Ok(None) };
        let (size, most) = (key.len() + left.key().map_or(0, <[u8]>::len), common::MAX_KEY - 16);
        if size > most {
            bail!(
                "the row's key and its foreign key take {size} bytes together, and may take {most}"
            );
        }
        Ok(Some(key))
    }
}

/// Sets `buffer` to the store key for two keys. With an empty `second`, it is the prefix of all for `first`.
fn link<'a>(buffer: &'a mut Vec<u8>, first: &[u8], second: &[u8]) -> &'a [u8] {
    buffer.clear();
    for part in [PRIVATE_PREFIX, &(first.len() as u16).to_be_bytes(), first, second] {
        buffer.extend_from_slice(part);
    }
    buffer
}

#[cold]
fn foreign_message() -> Error {
    Error::msg("the record is no message of this join's stages")
}

/// What the first stage sends under a foreign key: `[LEFT KEY, BEGINS]`.
struct Reference<'a> {
    left_key: &'a [u8],
    begins: bool,
}

impl<'a> Reference<'a> {
    fn read(value: Value<'a>) -> Result<Self> {
        let item = |index| value.doc().ok()?.at(index).ok()?;
        let read = || Some(Self { left_key: item(0)?.as_bytes()?, begins: item(1)?.as_bool()? });
        read().ok_or_else(foreign_message)
    }

    fn write(self, out: &mut Builder) -> Doc<'_> {
        out.clear().array(2).bytes(self.left_key).bool(self.begins).finish()
    }
}

/// What the second stage sends under a left row's key: `[FOREIGN KEY, HOLDS]`, and then the right
/// row's timestamp and value if there is one.
#[derive(Clone, Copy)]
struct Answer<'a> {
    foreign_key: &'a [u8],
    /// False in the last answer to a reference that has ended.
    holds: bool,
    right: Option<Row<'a>>,
}

impl<'a> Answer<'a> {
    fn read(value: Value<'a>) -> Result<Self> {
        let item = |index| value.doc().ok()?.at(index).ok()?;
        let right = || Some(Row { timestamp: item(2)?.as_i64()?, value: item(3)? });
        let read = || {
            Some(Self {
                foreign_key: item(0)?.as_bytes()?,
                holds: item(1)?.as_bool()?,
                right: right(),
            })
        };
        read().ok_or_else(foreign_message)
    }

    fn write(self, out: &mut Builder) -> Doc<'_> {
        out.clear().array(if self.right.is_some() { 4 } else { 2 });
        out.bytes(self.foreign_key).bool(self.holds);
        if let Some(row) = self.right {
            out.int(row.timestamp).doc(row.value);
        }
        out.finish()
    }
}
