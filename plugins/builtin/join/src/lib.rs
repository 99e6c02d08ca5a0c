//! `join`: pairs the records of two streams that lie close in time, or the rows of two tables.

mod chunk;
mod rules;
mod sides;
mod tables;
mod tails;
#[cfg(test)]
mod tests;
mod windowed;

use common::Config;
use wasmstreams::{Init, Output, Processor, Record, Result, Timer};

use tables::Tables;
use windowed::Windowed;

wasmstreams::export!(processor: Join);

enum Join {
    Windowed(Windowed),
    Tables(Tables),
}

impl Processor for Join {
    fn new(init: &Init) -> Result<Self> {
        let config = Config::new(init.config);
        if config.has("before") || config.has("after") {
            Windowed::new(config, init).map(Self::Windowed)
        } else {
            Tables::new(config, init).map(Self::Tables)
        }
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        match self {
            Self::Windowed(join) => join.process(record, out).inspect_err(|_| join.forget_frame()),
            Self::Tables(join) => join.process(record, out),
        }
    }

    fn on_timer(&mut self, timer: Timer, out: &mut Output) -> Result<()> {
        match self {
            Self::Windowed(join) => join.on_timer(timer, out),
            Self::Tables(_) => Ok(()),
        }
    }

    fn end_frame(&mut self, _: &mut Output) -> Result<()> {
        if let Self::Windowed(join) = self {
            join.end_frame();
        }
        Ok(())
    }
}

/// One instalment of a record's results ends with this many, or once they have this many bytes.
/// That leaves the nodes below room within their own limits.
const INSTALMENT_RESULTS: usize = 1000;
const INSTALMENT_BYTES: usize = 1 << 20;
