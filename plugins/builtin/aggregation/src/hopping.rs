//! Windows of a fixed size. Each is stored under its key and its start.

use std::collections::BTreeMap;

use common::{LATE, slots};
use wasmstreams::{Clock, Output, Record, Result, host};

use crate::grid::Grid;
use crate::state::State;
use crate::totals::Bounds;

pub struct Hopping {
    pub grid: Grid,
    pub grace: i64,
    /// Those of the current record.
    windows: Vec<Bounds>,
    name: Vec<u8>,
}

impl Hopping {
    pub fn new(grid: Grid, grace: i64) -> Self {
        Self { grid, grace, windows: Vec::new(), name: Vec::new() }
    }

    pub fn closing_time(&self, end: i64) -> i64 {
        end.saturating_add(self.grace)
    }

    /// Adds the measured record to each of its windows that is still open.
    pub fn add(
        &mut self,
        state: &mut State,
        key: &[u8],
        record: Record,
        out: &mut Output,
    ) -> Result<()> {
        let time = record.timestamp();
        let watermark = host::advance_watermark(time);
        let (mut open, mut closed) = (0, 0);
        self.grid.covering(time, &mut self.windows);
        for &(start, end) in &self.windows {
            let closing_time = self.closing_time(end);
            if closing_time <= watermark {
                closed += 1;
                continue;
            }
            open += 1;
            if state.add(key, Some((start, end)), record, out)? {
                let name = slots::name(&mut self.name, key, start.max(0));
                Clock::Watermark.set_timer(closing_time, name);
            }
        }
        report_missed(open, closed, record, out);
        Ok(())
    }

    /// Takes the old row of a table out of its open windows, and puts the new one into its own.
    pub fn change(
        &mut self,
        state: &mut State,
        key: &[u8],
        change: Record,
        out: &mut Output,
    ) -> Result<()> {
        let rows = [change.old(), Some(change).filter(|new| !new.value().is_null())];
        // A delete has no time of its own, and moves no clock.
        let Some(latest) = rows[1].or(rows[0]) else { return Ok(()) };
        let watermark = host::advance_watermark(latest.timestamp());

        let mut windows = BTreeMap::<Bounds, [Option<Record>; 2]>::new();
        for (index, row) in rows.into_iter().enumerate() {
            let Some(row) = row else { continue };
            self.grid.covering(row.timestamp(), &mut self.windows);
            for window in &self.windows {
                windows.entry(*window).or_default()[index] = Some(row);
            }
        }
        let (mut open, mut closed) = (0, 0);
        for ((start, end), [old, new]) in windows {
            let closing_time = self.closing_time(end);
            if closing_time <= watermark {
                closed += 1;
                continue;
            }
            open += usize::from(new.is_some() || rows[1].is_none());
            let name = slots::name(&mut self.name, key, start.max(0));
            match state.change((key, name), Some((start, end)), [old, new], change, out)? {
                [false, true] => Clock::Watermark.set_timer(closing_time, name),
                [true, false] => Clock::Watermark.cancel_timer(closing_time, name),
                _ => {}
            }
        }
        report_missed(open, closed, change, out);
        Ok(())
    }
}

/// A record that no open window has taken is late.
#[inline]
fn report_missed(open: usize, closed: usize, record: Record, out: &mut Output) {
    if open == 0 {
        out.emit(record.to(LATE));
    } else if closed > 0 {
        crate::window::count_partly_late();
    }
}
