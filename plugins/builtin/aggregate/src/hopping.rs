//! Windows of a fixed size. Each is stored under its key and its start.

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
            let name = slots::name(&mut self.name, key, start.max(0));
            if state.add((key, name), Some((start, end)), record, out)? {
                Clock::Watermark.set_timer(closing_time, name);
            }
        }
        if open == 0 {
            out.emit(record.to(LATE));
        } else if closed > 0 {
            crate::window::count_partly_late();
        }
        Ok(())
    }
}
