//! Totals in the store.
//!
//! Every stored window has a timer with the same key, at its closing time. The host writes timers
//! before data and deletes them after it, so a crash can leave a timer without its window, but
//! never the reverse.

use common::slots;
use wasmstreams::{Clock, Headers, Output, Record, Result, Store, Timer};

use crate::chores::{self, Chore};
use crate::results::{Results, Update};
use crate::totals::{self, Bounds, MAX_PARKED_BYTES, Totals};
use crate::unwritten::Unwritten;

pub struct State {
    pub store: Store,
    pub totals: Totals,
    pub results: Results,
    pub buffer: Vec<u8>,
    pub unwritten: Unwritten,
    name: Vec<u8>,
}

impl State {
    pub fn new(store: Store, totals: Totals, results: Results) -> Self {
        let (buffer, unwritten, name) = Default::default();
        Self { store, totals, results, buffer, unwritten, name }
    }

    /// Adds the measured record to the totals of its key, or of a window of a fixed size. Says
    /// whether it is their first.
    #[inline(always)]
    pub fn add(
        &mut self,
        key: &[u8],
        window: Option<Bounds>,
        record: Record,
        out: &mut Output,
    ) -> Result<bool> {
        if out.may_defer_writes()
            && !self.results.emits_at_once()
            && let Some(place) = self.unwritten.place_if_repeated(key, window)
            && let is_there = self.unwritten.entries[place].is_of(key, window)
            && (is_there || self.results.needs_no_timer(key))
        {
            // A merged update has the time of the last record that changed its result.
            if self.results.only_final() || self.totals.foresees_change() {
                return self.add_unwritten((key, window), (place, is_there));
            }
            self.write_waiting(place)?;
        }
        let name = name_of(key, window, &mut self.name);
        let stored = self.store.get(name, &mut self.buffer);
        let before = if self.results.skips_unchanged { totals::fields_of(stored)? } else { None };
        self.totals.load(stored)?;
        if self.totals.was_held {
            self.results.release_left_over(key, out)?;
        }
        self.totals.add_input(key, totals::set_time(window))?;
        let written = self.totals.save(self.store, (key, name), window)?;
        let update = Update::new(key, window, &written).with_headers(record.headers());
        self.results.update(update, before, out)?;
        Ok(stored.is_null())
    }

    /// The same, but the totals may stay in memory until [`Self::write_all`].
    #[inline(never)]
    fn add_unwritten(
        &mut self,
        (key, window): (&[u8], Option<Bounds>),
        (place, is_there): (usize, bool),
    ) -> Result<bool> {
        let mut is_first = false;
        if is_there {
            self.totals.unpark(&mut self.unwritten.entries[place].totals);
        } else {
            self.write_waiting(place)?;
            self.unwritten.used.push(place);
            let entry = &mut self.unwritten.entries[place];
            key.clone_into(&mut entry.key);
            (entry.window, entry.is_waiting, entry.has_changed) = (window, true, false);

            let stored = self.store.get(name_of(key, window, &mut self.name), &mut self.buffer);
            self.totals.load(stored)?;
            is_first = stored.is_null();
            entry.before.clear();
            if !self.results.only_final() {
                entry.before.extend_from_slice(totals::fields_of(stored)?.unwrap_or_default());
            }
        }
        let entry = &mut self.unwritten.entries[place];
        let changes = self.totals.add_input(key, totals::set_time(window))?;
        entry.has_changed |= changes;
        if changes || !is_there {
            entry.changed_at = self.totals.timestamp;
        }
        if self.totals.may_park() && entry.before.len() <= MAX_PARKED_BYTES {
            self.totals.park(&mut entry.totals);
        } else {
            self.write_loaded(place)?;
            // It may be as large as the totals.
            self.unwritten.entries[place].before = Vec::new();
        }
        Ok(is_first)
    }

    /// Stores the totals that wait in memory.
    pub fn write_all(&mut self) -> Result<()> {
        for index in 0..self.unwritten.used.len() {
            self.write_waiting(self.unwritten.used[index])?;
        }
        self.unwritten.used.clear();
        Ok(())
    }

    #[inline]
    fn write_waiting(&mut self, place: usize) -> Result<()> {
        let entry = &mut self.unwritten.entries[place];
        if !entry.is_waiting {
            return Ok(());
        }
        self.totals.unpark(&mut entry.totals);
        self.write_loaded(place)
    }

    /// Stores the loaded totals, which are those of this place.
    #[inline(never)]
    fn write_loaded(&mut self, place: usize) -> Result<()> {
        let entry = &mut self.unwritten.entries[place];
        entry.is_waiting = false;
        entry.totals.discard();
        let (key, name) = (&entry.key[..], name_of(&entry.key, entry.window, &mut self.name));
        let written = self.totals.save(self.store, (key, name), entry.window)?;
        // The fields also differ if the totals are new, or the config was edited.
        if !entry.has_changed && entry.before == written.fields {
            return Ok(());
        }
        let update =
            Update { timestamp: entry.changed_at, ..Update::new(key, entry.window, &written) };
        let before = Some(&entry.before[..]).filter(|fields| !fields.is_empty());
        self.results.update_merged(update, before)
    }

    /// Replaces a row of a table in the totals stored under `name`. Either row may be missing, and
    /// `change` is the record that brought them. Says whether the totals existed, and whether they do.
    pub fn change(
        &mut self,
        (key, name): (&[u8], &[u8]),
        window: Option<Bounds>,
        [old, new]: [Option<Record>; 2],
        change: Record,
        out: &mut Output,
    ) -> Result<[bool; 2]> {
        let stored = self.store.get(name, &mut self.buffer);
        self.totals.load(stored)?;
        // The new row goes first, as it may save looking for the next best.
        for (row, count) in [(new, 1), (old, -1)] {
            if let Some(row) = row {
                self.totals.count_row(row, (key, totals::set_time(window)), count)?;
            }
        }
        // A window's result keeps a time within it, and so stays in the same window further down.
        if window.is_none() || new.is_some() {
            self.totals.timestamp = self.totals.timestamp.max(change.timestamp());
        }

        let exists = self.totals.rows > Some(0);
        let update = if exists {
            Update::new(key, window, &self.totals.save(self.store, (key, name), window)?)
        } else {
            self.store.delete(name);
            Update::tombstone(key, window, self.totals.timestamp)
        };
        self.results.update(
            update.with_headers(change.headers()),
            totals::fields_of(stored)?,
            out,
        )?;
        Ok([!stored.is_null(), exists])
    }

    /// Loads the totals stored under `name`, and says whether there are any.
    #[inline(always)]
    pub fn load(&mut self, name: &[u8]) -> Result<bool> {
        let stored = self.store.get(name, &mut self.buffer);
        self.totals.load(stored)?;
        Ok(!stored.is_null())
    }

    /// Stores the loaded totals of a session, and gives their update. If its sets are too large to
    /// merge in this call, a chore gives that instead. `before` is as for [`Results::update`].
    pub fn save_session(
        &mut self,
        (name, bounds): (&[u8], Bounds),
        step: u32,
        (before, headers): (Option<&[u8]>, Headers),
        out: &mut Output,
    ) -> Result<()> {
        let key = slots::key_of(name);
        let is_united = self.totals.unite_sets(key);
        let written = self.totals.save(self.store, (key, name), Some(bounds))?;
        if !is_united {
            chores::unite_soon(step + 1, name);
            return Ok(());
        }
        self.results.update(
            Update::new(key, Some(bounds), &written).with_headers(headers),
            before,
            out,
        )
    }

    pub fn do_chore(&mut self, chore: Chore, out: &mut Output) -> Result<()> {
        match chore {
            Chore::Delete(first) => self.totals.sets.delete_from(first),
            Chore::Unite { step, name } => {
                let stored = self.store.get(name, &mut self.buffer);
                if !stored.is_null() {
                    self.totals.load(stored)?;
                    let bounds = totals::bounds(stored)?;
                    self.save_session((name, bounds), step, (None, Headers::default()), out)?;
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
        let key = slots::key_of(timer.key);
        if self.results.only_final() {
            self.totals.load(stored)?;
            let written = self.totals.write(Some((start, end)))?;
            self.results.finish(Update::new(key, Some((start, end)), &written), out)?;
        } else {
            self.results.settle(key, (start, end), out)?;
        }
        self.store.delete(timer.key);
        self.totals.delete_sets(key, stored)
    }
}

/// The key in the store of a key's totals, or of those of a window of a fixed size.
#[inline(always)]
fn name_of<'a>(key: &'a [u8], window: Option<Bounds>, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    match window {
        Some((start, _)) => slots::name(buffer, key, start.max(0)),
        None => key,
    }
}
