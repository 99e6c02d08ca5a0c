//! The first stage. Under each left row's key, its store has the foreign key as bytes.

use wasmstreams::{Builder, Message, Output, Record, Result, Store, Value};

use super::{ForeignKey, Reference};

pub struct References {
    store: Store,
    foreign_key: ForeignKey,
    stored: Vec<u8>,
    doc: Builder,
}

impl References {
    pub fn new(store: Store, foreign_key: ForeignKey) -> Self {
        Self { store, foreign_key, stored: Vec::new(), doc: Builder::new() }
    }

    pub fn process(&mut self, left_key: &[u8], record: Record, out: &mut Output) -> Result<()> {
        let before = match self.store.get(left_key, &mut self.stored) {
            Value::Null => None,
            Value::Bytes(key) => Some(key),
            Value::Doc(_) => return Err(common::foreign_entry()),
        };
        let after = self.foreign_key.of(record)?;
        if before == after {
            return Ok(());
        }
        self.store.put(left_key, after.map_or(Value::Null, Value::Bytes));
        for (key, begins) in [(before, false), (after, true)] {
            if key.is_some() {
                let reference = Reference { left_key, begins }.write(&mut self.doc);
                out.emit(Message::new(key, reference, record.timestamp()));
            }
        }
        Ok(())
    }
}
