//! Updates that wait in the store, for `emit: {every: SPAN}`.
//!
//! A key's first update sets a timer on the wall clock. When that fires, the latest update of each
//! of the key's results goes out. An entry is `[timestamp, fields, value]`, where the fields are
//! those of the result that was last emitted, or null, and a tombstone has no value.

use wasmstreams::{Builder, Clock, Doc, Result, Store, Timer, Value};

use crate::private::{self, Kind};
use crate::results::Update;
use crate::totals::Bounds;

/// One call emits about this much at most, and a timer is set for the rest.
const BYTES_IN_A_CALL: usize = 1 << 20;
/// What an update counts for beyond its entry.
const OVERHEAD: usize = 1024;

pub struct Held {
    store: Store,
    name: Vec<u8>,
    found: Vec<u8>,
    entry: Builder,
}

/// Names a window among those of its key. A session sorts after those that it has replaced.
pub fn row_name((start, end): Bounds) -> [u8; 16] {
    (u128::from(end as u64) << 64 | u128::from(!start as u64)).to_be_bytes()
}

fn window_of(row: &[u8]) -> Option<Bounds> {
    let row = u128::from_be_bytes(row.try_into().ok()?);
    Some((!row as i64, (row >> 64) as i64))
}

impl Held {
    pub fn new(store: Store) -> Self {
        Self { store, name: Vec::new(), found: Vec::new(), entry: Builder::new() }
    }

    /// Keeps the update until `due`, or until the key's earlier ones go. `before` is what it replaces.
    pub fn hold(&mut self, update: Update, before: Option<&[u8]>, due: i64) -> Result<()> {
        let name = private::name(Kind::Held, &[update.key], &mut self.name);
        name.extend(update.window.map(row_name).into_iter().flatten());
        let (is_first, emitted) = match self.store.get(name, &mut self.found) {
            Value::Null => (true, before),
            entry => (false, entry.doc()?.at(1)?.and_then(Doc::as_bytes)),
        };
        if emitted == update.fields {
            self.store.delete(name);
            return Ok(());
        }
        let has_value = !update.value.is_null();
        let entry = self.entry.clear().array(2 + usize::from(has_value)).int(update.timestamp);
        match emitted {
            Some(fields) => entry.bytes(fields),
            None => entry.null(),
        };
        if has_value {
            entry.value(update.value);
        }
        self.store.put(name, entry.finish());

        if is_first && !self.is_waiting(update.key) {
            let mark = private::name(Kind::Waiting, &[update.key], &mut self.name);
            self.store.put(mark, Doc::NULL);
            Clock::Wall.set_timer(due, update.key);
        }
        Ok(())
    }

    pub fn is_waiting(&mut self, key: &[u8]) -> bool {
        let mark = private::name(Kind::Waiting, &[key], &mut self.name);
        !self.store.get(mark, &mut self.found).is_null()
    }

    /// Sends the updates of the timer's key.
    pub fn release(&mut self, timer: Timer, send: impl FnMut(Update) -> Result<()>) -> Result<()> {
        if self.send_some(timer.key, [0xff; 16], BYTES_IN_A_CALL, send)? {
            self.store.delete(private::name(Kind::Waiting, &[timer.key], &mut self.name));
        } else {
            Clock::Wall.set_timer(timer.due, timer.key);
        }
        Ok(())
    }

    /// Sends the update of a window, after those of any sessions that it has replaced.
    pub fn release_up_to(
        &mut self,
        key: &[u8],
        window: Bounds,
        send: impl FnMut(Update) -> Result<()>,
    ) -> Result<()> {
        if self.is_waiting(key) {
            self.send_some(key, row_name(window), usize::MAX, send)?;
        }
        Ok(())
    }

    /// Sends a key's updates up to the row `last`, and says whether `budget` was enough for all.
    fn send_some(
        &mut self,
        key: &[u8],
        last: [u8; 16],
        mut budget: usize,
        mut send: impl FnMut(Update) -> Result<()>,
    ) -> Result<bool> {
        let store = self.store;
        let prefix = private::name(Kind::Held, &[key], &mut self.name);
        let mut take = |name: &[u8], entry: Doc| {
            let timestamp = entry.at(0)?.and_then(Doc::as_i64).ok_or_else(common::foreign_entry)?;
            let value = entry.at(2)?.map_or(Value::Null, Value::Doc);
            store.delete(name);
            send(Update {
                value,
                ..Update::tombstone(key, window_of(&name[prefix.len()..]), timestamp)
            })
        };
        // With no window a key has one result, and a get is cheaper than a scan.
        if let Value::Doc(entry) = store.get(prefix, &mut self.found) {
            return take(prefix, entry).map(|()| true);
        }
        let mut entries = store.scan(prefix, Some(&[prefix, &last[..], &[0]].concat()));
        while let Some((name, entry)) = entries.next_entry() {
            if budget == 0 {
                return Ok(false);
            }
            budget = budget.saturating_sub(OVERHEAD + entry.doc()?.as_cbor().len());
            take(name, entry.doc()?)?;
        }
        Ok(true)
    }
}
