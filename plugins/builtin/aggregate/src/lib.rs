//! `aggregate`: counts, sums and extremes for each key.

mod field;
mod number;
mod totals;

use common::{Config, config};
use wasmstreams::{Init, Output, Processor, Record, Result, Store};

use field::Field;
use totals::Totals;

wasmstreams::export!(processor: Aggregate);

struct Aggregate {
    store: Store,
    totals: Totals,
    buffer: Vec<u8>,
}

impl Processor for Aggregate {
    fn new(init: &Init) -> Result<Self> {
        let mut config = Config::new(init.config);
        let store = config.check(init.first_store());
        let fields = config.required("fields", "{orders: count, revenue: sum(amount)}", |doc| {
            config::named(doc, Field::read)
        });
        // Only the host acts on this, when it checks what lies upstream.
        config.optional("input", |doc| config::choice(doc, &[("events", ())]));
        config.optional("emit", |doc| config::choice(doc, &[("updates", ())]));
        config.finish(|| {
            Some(Self { store: store?, totals: Totals::new(fields?), buffer: Vec::new() })
        })
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        let Some(key) = common::event_key_or_count(record) else { return Ok(()) };
        self.totals.measure(record)?;
        self.totals.load(self.store.get(key, &mut self.buffer))?;
        self.totals.add_input()?;
        let written = self.totals.write(None);
        self.store.put(key, written.stored);
        out.emit(record.with_value(written.result).with_timestamp(written.timestamp));
        Ok(())
    }
}
