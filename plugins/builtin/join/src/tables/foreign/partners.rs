//! The second stage. Its store has each right row under its key, as a [`Pair`] with no left. Each
//! reference is an empty entry under the [`link`] of the right key and the left one.

use wasmstreams::{Builder, Message, Output, Record, Result, Store};

use super::{Answer, Reference, TABLE, link};
use crate::tables::row::{self, Pair, Row};
use crate::{INSTALMENT_BYTES, INSTALMENT_RESULTS};

pub struct Partners {
    store: Store,
    name: Vec<u8>,
    stored: Vec<u8>,
    scratch: Builder,
    doc: Builder,
}

impl Partners {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            name: Vec::new(),
            stored: Vec::new(),
            scratch: Builder::new(),
            doc: Builder::new(),
        }
    }

    pub fn process(&mut self, key: &[u8], record: Record, out: &mut Output) -> Result<()> {
        if record.parent() == TABLE {
            return self.change_row(key, record, out);
        }
        let Reference { left_key, begins } = Reference::read(record.value())?;
        let (name, mut right) = (link(&mut self.name, key, left_key), None);
        if begins {
            self.store.put(name, &b""[..]);
            right = Pair::read(self.store.get(key, &mut self.stored))?.right;
        } else {
            self.store.delete(name);
        }
        let answer = Answer { foreign_key: key, holds: begins, right }.write(&mut self.doc);
        out.emit(Message::new(Some(left_key), answer, record.timestamp()));
        Ok(())
    }

    /// Stores a right row, and tells all that refer to it. A position is a zero byte, and the left key to go on from.
    fn change_row(&mut self, key: &[u8], record: Record, out: &mut Output) -> Result<()> {
        let right = Row::of(record, &mut self.scratch);
        if record.resumed_at().is_none() {
            let before = Pair::read(self.store.get(key, &mut self.stored))?.right;
            if right.is_some() {
                self.store.put(key, Pair { left: None, right }.write(0, &mut self.doc).finish());
            } else if before.is_some() {
                self.store.delete(key);
            }
            if row::same(before, right) {
                return Ok(());
            }
        }

        let answer = Answer { foreign_key: key, holds: true, right }.write(&mut self.doc);
        let prefix = link(&mut self.name, key, b"");
        let from = [prefix, record.resumed_at().map_or(b"", |position| &position[1..])].concat();
        let mut references =
            self.store.scan(&from, Some(&end_of(prefix))).limit(INSTALMENT_RESULTS + 1);
        let (mut count, mut bytes) = (0, 0);
        while let Some((name, _)) = references.next_entry() {
            let left_key = &name[prefix.len()..];
            if count == INSTALMENT_RESULTS || bytes >= INSTALMENT_BYTES {
                out.resume_at(&[&[0], left_key].concat());
                break;
            }
            out.emit(Message::new(Some(left_key), answer, record.timestamp()));
            (count, bytes) = (count + 1, bytes + left_key.len() + answer.as_cbor().len());
        }
        Ok(())
    }
}

/// The first key after all that begin with a [`link`].
fn end_of(prefix: &[u8]) -> Vec<u8> {
    let last = prefix.iter().rposition(|&byte| byte != 0xff).expect("a link begins with letters");
    [&prefix[..last], &[prefix[last] + 1]].concat()
}
