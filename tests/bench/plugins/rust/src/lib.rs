//! The benchmark's Rust processor, written as a user would: with serde.

use serde::{Deserialize, Serialize};
use wasmstreams::{Builder, Init, Output, Processor, Record, Result};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Pass,
    Filter,
}

#[derive(Deserialize)]
struct Config {
    mode: Mode,
}

#[derive(Deserialize)]
struct Order<'a> {
    id: i64,
    product: &'a str,
    amount: i64,
    quantity: i64,
    currency: &'a str,
}

#[derive(Serialize)]
struct Line<'a> {
    order: i64,
    product: &'a str,
    total: i64,
    currency: &'a str,
}

struct Bench {
    mode: Mode,
    doc: Builder,
}

impl Processor for Bench {
    fn new(init: &Init) -> Result<Self> {
        Ok(Self {
            mode: init.config::<Config>()?.mode,
            doc: Builder::new(),
        })
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        if let Mode::Pass = self.mode {
            out.emit(record);
            return Ok(());
        }
        let order: Order = record.value().doc()?.decode()?;
        if order.quantity > 2 {
            out.emit(record.with_value(self.doc.encode(&Line {
                order: order.id,
                product: order.product,
                total: order.amount * order.quantity,
                currency: order.currency,
            })?));
        }
        Ok(())
    }
}

wasmstreams::export!(processor: Bench);
