//! Sessions: runs of records that lie at most a gap apart.
//!
//! The ends of a key's sessions are more than a gap apart, so each slot of one gap plus a
//! millisecond holds at most one. A session is stored under the slot of its end, where a get finds
//! it. It moves by a put and a delete, and the host writes puts first, so no crash loses it.

use common::{LATE, slots};
use wasmstreams::{Clock, Output, Record, Result, Value, host};

use crate::results::{SOME_FIELDS, Update};
use crate::state::State;
use crate::totals::{self, Bounds, Totals};

/// Up to this many slots, gets are cheaper than a scan.
const MAX_GETS: i64 = 8;

pub struct Sessions {
    pub gap: i64,
    pub grace: i64,
    /// The sessions that the current record joins.
    joined: Vec<Bounds>,
    name: Vec<u8>,
}

impl Sessions {
    pub fn new(gap: i64, grace: i64) -> Self {
        Self { gap, grace, joined: Vec::new(), name: Vec::new() }
    }

    pub fn closing_time(&self, end: i64) -> i64 {
        end.saturating_add(self.gap + self.grace + 1)
    }

    fn slot(&self, time: i64) -> i64 {
        slots::floor(time, self.gap + 1)
    }

    /// Merges the measured record with the sessions within a gap of it.
    pub fn add(
        &mut self,
        state: &mut State,
        key: &[u8],
        record: Record,
        out: &mut Output,
    ) -> Result<()> {
        let time = record.timestamp();
        let watermark = host::advance_watermark(time);
        self.gather(state, key, time, host::highest_time())?;
        let (start, end) =
            self.joined.iter().fold((time, time), |a, b| (a.0.min(b.0), a.1.max(b.1)));
        if self.closing_time(end) <= watermark {
            out.emit(record.to(LATE));
            return Ok(());
        }

        if state.totals.was_held {
            state.results.release_left_over(key, out)?;
        }
        let slot = self.slot(end);
        for &(old_start, old_end) in &self.joined {
            if (old_start, old_end) != (start, end)
                || start != end && state.results.always_retracts()
            {
                let retraction = Update::tombstone(key, Some((old_start, old_end)), old_end);
                state.results.update(
                    retraction.with_headers(record.headers()),
                    SOME_FIELDS,
                    out,
                )?;
            }
            if old_end != end {
                let (old_slot, old_closing_time) = (self.slot(old_end), self.closing_time(old_end));
                let name = slots::name(&mut self.name, key, old_slot);
                Clock::Watermark.cancel_timer(old_closing_time, name);
                if old_slot != slot {
                    state.store.delete(name);
                }
            }
        }
        let closing_time = self.closing_time(end);
        let name = slots::name(&mut self.name, key, slot);
        if self.joined.iter().all(|&(_, old_end)| old_end != end) {
            Clock::Watermark.set_timer(closing_time, name);
        }
        let before = if state.results.skips_unchanged && self.joined == [(start, end)] {
            totals::fields_of(state.store.get(name, &mut state.buffer))?.map(<[u8]>::to_vec)
        } else {
            None
        };
        state.totals.add_input(key, time)?;
        state.save_session((name, (start, end)), 0, (before.as_deref(), record.headers()), out)
    }

    /// Loads the sum of the sessions within a gap of `time`, and lists them in `joined`.
    ///
    /// One that holds `time` may end anywhere up to the latest record, so this looks on until it meets
    /// a session that reaches past the gap. For a record in order, that is two slots.
    fn gather(&mut self, state: &mut State, key: &[u8], time: i64, latest: i64) -> Result<()> {
        self.joined.clear();
        state.totals.load(Value::Null)?;
        let reach = (time - self.gap, time.saturating_add(self.gap));
        let width = self.gap + 1;
        if (latest - time) / width + 2 <= MAX_GETS {
            for slot in slots::covering(reach.0, latest, width) {
                let stored =
                    state.store.get(slots::name(&mut self.name, key, slot), &mut state.buffer);
                if !stored.is_null() && !self.consider(stored, reach, &mut state.totals)? {
                    break;
                }
            }
            return Ok(());
        }
        let first = self.slot(reach.0);
        let from = slots::name(&mut self.name, key, first).clone();
        let to = slots::name(&mut self.name, key, latest);
        to.push(0);
        let mut scan = state.store.scan(&from, Some(to));
        while let Some((name, stored)) = scan.next_entry() {
            if slots::key_of(name) == key && !self.consider(stored, reach, &mut state.totals)? {
                break;
            }
        }
        Ok(())
    }

    /// Takes in a stored session if it is within `reach`, and says whether a later one still could be.
    fn consider(&mut self, stored: Value, reach: Bounds, totals: &mut Totals) -> Result<bool> {
        let (start, end) = totals::bounds(stored)?;
        if end >= reach.0 && start <= reach.1 {
            totals.add_stored(stored)?;
            self.joined.push((start, end));
        }
        Ok(end < reach.1)
    }
}
