//! Windows of a fixed size. Each is stored under its key and its start.

use common::{LATE, slots};
use wasmstreams::{Clock, Output, Record, Result, host};

use crate::state::State;

pub struct Hopping {
    size: i64,
    advance: i64,
    grace: i64,
    name: Vec<u8>,
}

impl Hopping {
    pub fn new(size: i64, advance: i64, grace: i64) -> Self {
        Self { size, advance, grace, name: Vec::new() }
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
        for start in slots::covering(time - self.size + self.advance, time, self.advance) {
            let end = start.saturating_add(self.size);
            let closing_time = self.closing_time(end);
            if closing_time <= watermark {
                closed += 1;
                continue;
            }
            open += 1;
            let name = slots::name(&mut self.name, key, start);
            if state.add(name, Some((start, end)), record, out)? {
                Clock::Watermark.set_timer(closing_time, name);
            }
        }
        if open == 0 {
            out.emit(record.to(LATE));
        } else if closed > 0 {
            host::counter_add("partly_late", 1);
        }
        Ok(())
    }
}
