//! Sliding windows: one for each different set of a key's records that lie within a span.
//!
//! A record gives two, with both ends included: the one that ends with it, and the one that begins
//! right after it, if that holds any record. The store has the totals of each millisecond, from
//! which a window's are added up. Those of a millisecond go when the window after it closes.

use common::{LATE, slots};
use wasmstreams::{Clock, Doc, Output, Record, Result, Timer, Value, host};

use crate::functions::SETS;
use crate::repeats::{Links, Repeats};
use crate::results::{SOME_FIELDS, Update};
use crate::state::State;
use crate::totals::{self, Totals, Written};

pub struct Sliding {
    pub size: i64,
    pub grace: i64,
    name: Vec<u8>,
}

/// The stored totals of one millisecond, or of several.
type Part = (i64, Vec<u8>);

fn value(part: &Part) -> Value<'_> {
    Doc::new(&part.1).into()
}

impl Sliding {
    pub fn new(size: i64, grace: i64) -> Self {
        Self { size, grace, name: Vec::new() }
    }

    /// The watermark from which the window with this start takes no more records.
    pub fn closing_time(&self, start: i64) -> i64 {
        start.saturating_add(self.size + self.grace + 1)
    }

    /// The start of the window that ends with a record. None begins before 1970.
    fn start_before(&self, time: i64) -> i64 {
        (time - self.size).max(0)
    }

    pub fn add(
        &mut self,
        state: &mut State,
        key: &[u8],
        record: Record,
        out: &mut Output,
    ) -> Result<()> {
        let time = record.timestamp();
        let watermark = host::advance_watermark(time);
        let own_start = self.start_before(time);
        let own_is_open = self.closing_time(own_start) > watermark;
        if !own_is_open {
            if !self.has_open_window(state, key, time, watermark)? {
                out.emit(record.to(LATE));
                return Ok(());
            }
            crate::window::count_partly_late();
        }

        let is_first = self.add_to_part(state, key, time)?;
        if is_first {
            self.set_timer(key, time + 1);
        }
        if is_first && own_is_open {
            self.set_timer(key, own_start);
        }
        if state.results.only_final() {
            return Ok(());
        }
        state.results.release_left_over(key, out)?;
        self.emit_updates(state, key, record, (is_first, watermark), out)
    }

    /// Adds the measured record to its millisecond, and says whether it is the first there.
    fn add_to_part(&mut self, state: &mut State, key: &[u8], time: i64) -> Result<bool> {
        let name = slots::name(&mut self.name, key, time);
        let is_first = !state.load(name)?;
        let mut new_links = Vec::new();
        state.totals.add_input_noting(key, time, |sets, set, member| {
            let changes = Links::changes(self.size, sets.neighbours(set, member, self.size), time);
            new_links.extend(changes.into_iter().map(|change| (set.field.to_owned(), change)));
        })?;
        state.totals.save(state.store, (key, name), None)?;

        for (field, (time, change)) in new_links {
            let name = slots::name(&mut self.name, key, time);
            if state.load(name)? {
                for (_, distinct) in state.totals.distinct().filter(|(name, _)| *name == field) {
                    distinct.links = distinct.links.map(|links| links + change);
                }
                state.totals.save(state.store, (key, name), None)?;
            }
        }
        Ok(is_first)
    }

    fn set_timer(&mut self, key: &[u8], start: i64) {
        let due = self.closing_time(start);
        Clock::Watermark.set_timer(due, slots::name(&mut self.name, key, start));
    }

    /// The stored totals from `from` to `to`, both included.
    fn parts(&mut self, state: &State, key: &[u8], from: i64, to: i64) -> Result<Vec<Part>> {
        let first = slots::name(&mut self.name, key, from.max(0)).clone();
        let last = slots::name(&mut self.name, key, to);
        last.push(0);
        let (mut scan, mut parts) = (state.store.scan(&first, Some(last)), Vec::new());
        while let Some((name, stored)) = scan.next_entry() {
            if slots::key_of(name) == key {
                let time = slots::time_of(name).ok_or_else(common::foreign_entry)?;
                parts.push((time, stored.doc()?.as_cbor().to_vec()));
            }
        }
        Ok(parts)
    }

    /// The same, and what counts the distinct values of the windows in that span, for each such field.
    fn parts_and_repeats(
        &mut self,
        state: &mut State,
        key: &[u8],
        (from, to): (i64, i64),
    ) -> Result<(Vec<Part>, Vec<Repeats>)> {
        let beyond = if state.totals.distinct().next().is_some() { self.size } else { 0 };
        let (mut parts, mut all) = (self.parts(state, key, from, to + beyond)?, Vec::new());
        for (field, _) in state.totals.distinct() {
            let mut repeats = Repeats::default();
            for part in &parts {
                let stored = value(part).doc()?;
                let count = stored.get(field)?.and_then(Doc::as_i64).unwrap_or(0);
                repeats.push(part.0, count, Links::read(totals::details(stored, SETS, field)?)?);
            }
            all.push(repeats);
        }
        parts.truncate(parts.partition_point(|part| part.0 <= to));
        Ok((parts, all))
    }

    /// The times of the records that make the windows which hold `time`.
    fn around(&self, time: i64) -> (i64, i64) {
        (time - self.size - 1, time + self.size + 1)
    }

    /// The starts of the open windows that `parts` give, and that hold `time`.
    fn open_starts(&self, parts: &[Part], time: i64, watermark: i64) -> Vec<i64> {
        let mut starts: Vec<_> = parts
            .iter()
            .flat_map(|part| [self.start_before(part.0), part.0 + 1])
            .filter(|&start| (start..=start + self.size).contains(&time))
            .filter(|&start| self.closing_time(start) > watermark)
            .collect();
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    fn has_open_window(
        &mut self,
        state: &State,
        key: &[u8],
        time: i64,
        watermark: i64,
    ) -> Result<bool> {
        if self.closing_time(time) <= watermark {
            return Ok(false);
        }
        let (from, to) = self.around(time);
        let parts = self.parts(state, key, from, to)?;
        Ok(!self.open_starts(&parts, time, watermark).is_empty())
    }

    /// Emits each window that holds the record, and the one after it if that is new.
    fn emit_updates(
        &mut self,
        state: &mut State,
        key: &[u8],
        record: Record,
        (is_first, watermark): (bool, i64),
        out: &mut Output,
    ) -> Result<()> {
        let time = record.timestamp();
        let (mut parts, repeats) = self.parts_and_repeats(state, key, self.around(time))?;
        let mut starts = self.open_starts(&parts, time, watermark);
        let later = parts.partition_point(|part| part.0 <= time);
        if is_first && parts[later..].last().is_some_and(|last| last.0 <= time + self.size) {
            starts.push(time + 1);
        }

        // With running totals from the record outwards, each window is the sum of two.
        let (before, after) = parts.split_at_mut(later);
        accumulate(state, before.iter_mut().rev())?;
        accumulate(state, after.iter_mut())?;
        for start in starts {
            let end = start + self.size;
            state.totals.load(Value::Null)?;
            let first = before.get(before.partition_point(|part| part.0 < start));
            let last = after[..after.partition_point(|part| part.0 <= end)].last();
            for part in first.into_iter().chain(last) {
                state.totals.add_stored(value(part))?;
            }
            let written = write_window(&mut state.totals, &repeats, start, end)?;
            let update = Update::new(key, Some((start, end)), &written);
            state.results.update(update.with_headers(record.headers()), SOME_FIELDS, out)?;
        }
        Ok(())
    }

    /// Emits the timer's window if results are final, and deletes what no later window holds.
    pub fn close(&mut self, state: &mut State, timer: Timer, out: &mut Output) -> Result<()> {
        let key = slots::key_of(timer.key);
        let start = slots::time_of(timer.key).ok_or_else(common::foreign_entry)?;
        if self.closing_time(start) > timer.due {
            // The grace was raised before the host had committed one.
            self.set_timer(key, start);
            return Ok(());
        }
        let end = start + self.size;
        let (parts, repeats) = if state.results.only_final() {
            self.parts_and_repeats(state, key, (start, end))?
        } else {
            state.results.settle(key, (start, end), out)?;
            Default::default()
        };
        if !parts.is_empty() {
            state.totals.load(Value::Null)?;
            for part in &parts {
                state.totals.add_stored(value(part))?;
            }
            let written = write_window(&mut state.totals, &repeats, start, end)?;
            state.results.finish(Update::new(key, Some((start, end)), &written), out)?;
        }
        if start > 0 {
            let name = slots::name(&mut self.name, key, start - 1);
            state.totals.delete_sets(key, state.store.get(name, &mut state.buffer))?;
            state.store.delete(name);
        }
        Ok(())
    }
}

/// Writes totals that are the sum of a window's parts, whose distinct values do not add up.
fn write_window<'a>(
    totals: &'a mut Totals,
    repeats: &[Repeats],
    start: i64,
    end: i64,
) -> Result<Written<'a>> {
    for ((_, distinct), repeats) in totals.distinct().zip(repeats) {
        distinct.count = repeats.distinct(start, end);
    }
    totals.write(Some((start, end)))
}

/// Replaces each part with the sum of it and those before it.
fn accumulate<'a>(state: &mut State, parts: impl Iterator<Item = &'a mut Part>) -> Result<()> {
    state.totals.load(Value::Null)?;
    for part in parts {
        state.totals.add_stored(value(part))?;
        part.1 = state.totals.write(None)?.stored.as_cbor().to_vec();
    }
    Ok(())
}
