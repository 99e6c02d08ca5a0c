//! The last stage. Under each left row's key, its store has a [`Pair`] with three more fields:
//!
//! - `$foreign_key` is what the row refers to, or null;
//! - `$waiting` says that the answer to that has not come;
//! - `$shown` says that the last result for the key was no tombstone.
//!
//! An answer for another foreign key lies under the [`link`] of the two keys, until its reference ends.

use wasmstreams::{Builder, Doc, Output, Record, Result, Store, Value};

use super::{Answer, ForeignKey, TABLE, link};
use crate::sides::Sides;
use crate::tables::row::{Pair, Row};

#[derive(Clone, Copy, Default)]
struct Entry<'a> {
    pair: Pair<'a>,
    foreign_key: Option<&'a [u8]>,
    waiting: bool,
    shown: bool,
}

impl<'a> Entry<'a> {
    fn read(stored: Value<'a>) -> Result<Self> {
        let Value::Doc(doc) = stored else {
            return Ok(Self { pair: Pair::read(stored)?, ..Self::default() });
        };
        let field = |name| doc.get(name)?.ok_or_else(common::foreign_entry);
        let key: Doc = field("$foreign_key")?;
        Ok(Self {
            pair: Pair::read(stored)?,
            foreign_key: key.as_str().map(str::as_bytes).or(key.as_bytes()),
            waiting: field("$waiting")?.as_bool() == Some(true),
            shown: field("$shown")?.as_bool() == Some(true),
        })
    }

    fn write(self, out: &mut Builder) -> Doc<'_> {
        self.pair.write(3, out).text("$foreign_key");
        match self.foreign_key {
            Some(key) => out.text_or_bytes(key),
            None => out.null(),
        };
        out.text("$waiting").bool(self.waiting).text("$shown").bool(self.shown).finish()
    }
}

pub struct Pairs {
    store: Store,
    sides: Sides,
    foreign_key: ForeignKey,
    name: Vec<u8>,
    stored: Vec<u8>,
    stored_answer: Vec<u8>,
    scratch: Builder,
    doc: Builder,
}

impl Pairs {
    pub fn new(store: Store, sides: Sides, foreign_key: ForeignKey) -> Self {
        Self {
            store,
            sides,
            foreign_key,
            name: Vec::new(),
            stored: Vec::new(),
            stored_answer: Vec::new(),
            scratch: Builder::new(),
            doc: Builder::new(),
        }
    }

    pub fn process(&mut self, key: &[u8], record: Record, out: &mut Output) -> Result<()> {
        let before = Entry::read(self.store.get(key, &mut self.stored))?;
        let mut after = before;
        if record.parent() == TABLE {
            after.pair.left = Row::of(record, &mut self.scratch);
            after.foreign_key = self.foreign_key.of(record)?;
        } else {
            let answer = Answer::read(record.value())?;
            if before.foreign_key != Some(answer.foreign_key) {
                let kept = if answer.holds { record.value() } else { Value::Null };
                self.store.put(link(&mut self.name, key, answer.foreign_key), kept);
                return Ok(());
            }
            (after.pair.right, after.waiting) = (answer.right, !answer.holds);
        }

        if after.foreign_key != before.foreign_key {
            if let Some(foreign_key) = before.foreign_key.filter(|_| !before.waiting) {
                let answer = Answer { foreign_key, holds: true, right: before.pair.right };
                self.store.put(link(&mut self.name, key, foreign_key), answer.write(&mut self.doc));
            }
            (after.pair.right, after.waiting) = (None, after.foreign_key.is_some());
            if let Some(foreign_key) = after.foreign_key {
                let name = link(&mut self.name, key, foreign_key);
                let early = self.store.get(name, &mut self.stored_answer);
                if !early.is_null() {
                    (after.pair.right, after.waiting) = (Answer::read(early)?.right, false);
                    self.store.delete(name);
                }
            }
        }

        if !after.waiting && (before.waiting || !after.pair.same_as(before.pair)) {
            after.pair.emit(self.sides, before.shown, record, &mut self.doc, out);
            after.shown = after.pair.has_result(self.sides);
        }
        if after.pair.left.is_some() {
            self.store.put(key, after.write(&mut self.doc));
        } else if before.pair.left.is_some() {
            self.store.delete(key);
        }
        Ok(())
    }
}
