//! A join of two tables by their keys.

use wasmstreams::{Builder, Output, Record, Result, Store};

use super::results::Results;
use super::row::{Pair, Row};
use crate::sides::{Side, Sides};

pub struct ByKey {
    results: Results,
    sides: Sides,
    scratch: Builder,
    doc: Builder,
}

impl ByKey {
    pub fn new(store: Store, sides: Sides) -> Self {
        Self {
            results: Results::new(store, sides),
            sides,
            scratch: Builder::new(),
            doc: Builder::new(),
        }
    }

    pub fn process(&mut self, key: &[u8], record: Record, out: &mut Output) -> Result<()> {
        let stored = self.results.load(key);
        let (mut pair, row) = (Pair::read(stored.entry())?, Row::of(record, &mut self.scratch));
        match self.sides.side_of(record.parent()) {
            Side::Left => pair.left = row,
            Side::Right => pair.right = row,
        }
        let entry = pair.left.or(pair.right).map(|_| pair.write(0, &mut self.doc).finish());
        stored.update(pair, entry, record, out)
    }
}
