//! Keeps a join's entries so that queries see its results, and nothing else.
//!
//! Under each key lies the entry that gave its last result. One that gives none, or none yet, lies
//! under a private key, and then counts in place of the other.

use wasmstreams::host::PRIVATE_PREFIX;
use wasmstreams::{Builder, Doc, Output, Record, Result, Store, Value};

use super::row::Pair;
use crate::sides::Sides;

/// Follows the private prefix. No length of a key is that large, so no link begins with it.
const HIDDEN: [u8; 2] = [0xff, 0xff];

pub struct Results {
    store: Store,
    sides: Sides,
    hidden_key: Vec<u8>,
    shown: Vec<u8>,
    hidden: Vec<u8>,
    doc: Builder,
}

/// What is stored for one key.
pub struct Stored<'a> {
    store: Store,
    sides: Sides,
    key: &'a [u8],
    hidden_key: &'a [u8],
    shown: Value<'a>,
    hidden: Value<'a>,
    doc: &'a mut Builder,
}

impl Results {
    pub fn new(store: Store, sides: Sides) -> Self {
        Self {
            store,
            sides,
            hidden_key: Vec::new(),
            shown: Vec::new(),
            hidden: Vec::new(),
            doc: Builder::new(),
        }
    }

    pub fn load<'a>(&'a mut self, key: &'a [u8]) -> Stored<'a> {
        let Self { store, sides, hidden_key, shown, hidden, doc } = self;
        hidden_key.clear();
        for part in [PRIVATE_PREFIX, &HIDDEN, key] {
            hidden_key.extend_from_slice(part);
        }
        let (shown, hidden) = (store.get(key, shown), store.get(hidden_key, hidden));
        Stored { store: *store, sides: *sides, key, hidden_key, shown, hidden, doc }
    }
}

impl<'a> Stored<'a> {
    pub fn entry(&self) -> Value<'a> {
        if self.hidden.is_null() { self.shown } else { self.hidden }
    }

    /// Keeps an entry whose result is not known yet. The last one stands meanwhile.
    pub fn postpone(self, entry: Doc) {
        self.store.put(self.hidden_key, entry);
    }

    /// Keeps the entry that holds `pair`, if there is any, and emits its result if that has changed.
    pub fn update(
        self,
        pair: Pair,
        entry: Option<Doc>,
        cause: Record,
        out: &mut Output,
    ) -> Result<()> {
        let (has_result, had_result) = (pair.has_result(self.sides), !self.shown.is_null());
        let (shown, hidden) = if has_result { (entry, None) } else { (None, entry) };
        for (key, before, after) in
            [(self.key, self.shown, shown), (self.hidden_key, self.hidden, hidden)]
        {
            if after.is_some() || !before.is_null() {
                self.store.put(key, after.map_or(Value::Null, Value::Doc));
            }
        }
        let result = match (had_result, has_result) {
            (false, false) => return Ok(()),
            (true, true) if pair.same_as(Pair::read(self.shown)?) => return Ok(()),
            (true, false) => Value::Null,
            (_, true) => pair.result(self.doc).into(),
        };
        out.emit(cause.with_value(result).with_timestamp(pair.timestamp(cause.timestamp())));
        Ok(())
    }
}
