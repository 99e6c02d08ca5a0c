//! Totals in the store.
//!
//! Every stored window has a timer with the same key, at its closing time. The host writes timers
//! before data and deletes them after it, so a crash can leave a timer without its window, but
//! never the reverse.

use common::slots;
use wasmstreams::{Clock, Message, Output, Record, Result, Store, Timer};

use crate::totals::{self, Bounds, Totals};

pub struct State {
    pub store: Store,
    pub totals: Totals,
    pub only_final: bool,
    pub buffer: Vec<u8>,
}

impl State {
    pub fn new(store: Store, totals: Totals, only_final: bool) -> Self {
        Self { store, totals, only_final, buffer: Vec::new() }
    }

    /// Adds the measured record to the totals stored under `name`, and says whether it is their first.
    #[inline]
    pub fn add(
        &mut self,
        name: &[u8],
        window: Option<Bounds>,
        record: Record,
        out: &mut Output,
    ) -> Result<bool> {
        let stored = self.store.get(name, &mut self.buffer);
        let is_first = stored.is_null();
        self.totals.load(stored)?;
        self.update(name, window, record, out)?;
        Ok(is_first)
    }

    /// Adds the measured record to the loaded totals, and stores them under `name`.
    pub fn update(
        &mut self,
        name: &[u8],
        window: Option<Bounds>,
        record: Record,
        out: &mut Output,
    ) -> Result<()> {
        self.totals.add_input()?;
        let written = self.totals.write(window);
        self.store.put(name, written.stored);
        if !self.only_final {
            out.emit(record.with_value(written.result).with_timestamp(written.timestamp));
        }
        Ok(())
    }

    /// Deletes the timer's window, after emitting it if results are final.
    pub fn close(
        &mut self,
        timer: Timer,
        closing_time: impl Fn(i64) -> i64,
        out: &mut Output,
    ) -> Result<()> {
        let stored = self.store.get(timer.key, &mut self.buffer);
        if stored.is_null() {
            return Ok(());
        }
        let (start, end) = totals::bounds(stored)?;
        if closing_time(end) > timer.due {
            // A crash kept the timer from before a session grew, or the grace was raised before
            // the host had committed one.
            Clock::Watermark.set_timer(closing_time(end), timer.key);
            return Ok(());
        }
        if self.only_final {
            self.totals.load(stored)?;
            let written = self.totals.write(Some((start, end)));
            out.emit(Message::new(
                Some(slots::key_of(timer.key)),
                written.result,
                written.timestamp,
            ));
        }
        self.store.delete(timer.key);
        Ok(())
    }
}
