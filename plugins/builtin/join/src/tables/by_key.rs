//! A join of two tables by their keys.

use wasmstreams::{Builder, Output, Record, Result, Store};

use super::row::{Pair, Row};
use crate::sides::{Side, Sides};

pub struct ByKey {
    store: Store,
    sides: Sides,
    stored: Vec<u8>,
    scratch: Builder,
    doc: Builder,
}

impl ByKey {
    pub fn new(store: Store, sides: Sides) -> Self {
        Self { store, sides, stored: Vec::new(), scratch: Builder::new(), doc: Builder::new() }
    }

    pub fn process(&mut self, key: &[u8], record: Record, out: &mut Output) -> Result<()> {
        let stored = self.store.get(key, &mut self.stored);
        let (before, row) = (Pair::read(stored)?, Row::of(record, &mut self.scratch));
        let after = match self.sides.side_of(record.parent()) {
            Side::Left => Pair { left: row, ..before },
            Side::Right => Pair { right: row, ..before },
        };
        if after.left.is_some() || after.right.is_some() {
            self.store.put(key, after.write(0, &mut self.doc).finish());
        } else if !stored.is_null() {
            self.store.delete(key);
        }
        if !after.same_as(before) {
            after.emit(self.sides, before.has_result(self.sides), record, &mut self.doc, out);
        }
        Ok(())
    }
}
