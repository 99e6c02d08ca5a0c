//! Totals in the store.
//!
//! Every stored window has a timer with the same key, at its closing time. The host writes timers
//! before data and deletes them after it, so a crash can leave a timer without its window, but
//! never the reverse.

use common::slots;
use wasmstreams::{Clock, Headers, Message, Output, Record, Result, Store, Timer};

use crate::chores::{self, Chore};
use crate::totals::{self, Bounds, Totals, Written};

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
        (key, name): (&[u8], &[u8]),
        window: Option<Bounds>,
        record: Record,
        out: &mut Output,
    ) -> Result<bool> {
        let is_first = !self.load(name)?;
        self.totals.add_input(key, window.map_or(0, |(start, _)| start.max(0)))?;
        let only_final = self.only_final;
        let written = self.save((key, name), window)?;
        if !only_final {
            out.emit(record.with_value(written.result).with_timestamp(written.timestamp));
        }
        Ok(is_first)
    }

    /// Loads the totals stored under `name`, and says whether there are any.
    #[inline(always)]
    pub fn load(&mut self, name: &[u8]) -> Result<bool> {
        let stored = self.store.get(name, &mut self.buffer);
        self.totals.load(stored)?;
        Ok(!stored.is_null())
    }

    /// Stores the loaded totals of a record's key under `name`.
    #[inline(always)]
    pub fn save(
        &mut self,
        (key, name): (&[u8], &[u8]),
        window: Option<Bounds>,
    ) -> Result<Written<'_>> {
        self.totals.delete_abandoned_sets(key);
        let written = self.totals.write(window)?;
        self.store.put(name, written.stored);
        Ok(written)
    }

    /// Stores the loaded totals of a session, and emits them unless results are final.
    /// If its sets are too large to merge in this call, a chore emits them instead.
    pub fn save_session(
        &mut self,
        (name, bounds): (&[u8], Bounds),
        step: u32,
        headers: Headers,
        out: &mut Output,
    ) -> Result<()> {
        let (key, only_final) = (slots::key_of(name), self.only_final);
        let is_united = self.totals.unite_sets(key);
        let written = self.save((key, name), Some(bounds))?;
        if !is_united {
            chores::unite_soon(step + 1, name);
        } else if !only_final {
            let message = Message::new(Some(key), written.result, written.timestamp);
            out.emit(message.with_headers(headers));
        }
        Ok(())
    }

    pub fn do_chore(&mut self, chore: Chore, out: &mut Output) -> Result<()> {
        match chore {
            Chore::Delete(first) => self.totals.sets.delete_from(first),
            Chore::Unite { step, name } => {
                let stored = self.store.get(name, &mut self.buffer);
                if !stored.is_null() {
                    self.totals.load(stored)?;
                    let bounds = totals::bounds(stored)?;
                    self.save_session((name, bounds), step, Headers::default(), out)?;
                }
            }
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
            let written = self.totals.write(Some((start, end)))?;
            out.emit(Message::new(
                Some(slots::key_of(timer.key)),
                written.result,
                written.timestamp,
            ));
        }
        self.store.delete(timer.key);
        self.totals.delete_sets(slots::key_of(timer.key), stored)
    }
}
