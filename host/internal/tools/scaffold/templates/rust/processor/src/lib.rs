//! This processor counts the records of each key.

use serde::{Deserialize, Serialize};
use wasmstreams::{Builder, Error, Init, Output, Processor, Record, Result, Store};

#[derive(Default, Deserialize, Serialize)]
struct Tally {
    count: u64,
}

struct Count {
    counts: Store,
    doc: Builder,
}

impl Processor for Count {
    /// Runs once for each instance. Read a config here with `init.config()`.
    fn new(init: &Init) -> Result<Self> {
        Ok(Self {
            counts: init.store("counts")?,
            doc: Builder::new(),
        })
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        let Some(key) = record.key() else {
            return Err(Error::msg("the record has no key"));
        };
        let mut tally: Tally = self.counts.load(key)?.unwrap_or_default();
        tally.count += 1;
        let updated = self.doc.encode(&tally)?;
        self.counts.put(key, updated);
        out.emit(record.with_value(updated));
        Ok(())
    }
}

wasmstreams::export!(processor: Count);

#[cfg(test)]
mod tests {
    use super::*;
    use wasmstreams::testing::{Input, Setup};

    #[test]
    fn counts_each_key() -> Result<()> {
        let mut plugin = Setup::new().stores(["counts"]).processor::<Count>()?;
        plugin.send(Input::json("{}").key("a"))?;
        plugin.send(Input::json("{}").key("b"))?;
        let out = plugin.send(Input::json("{}").key("a"))?;
        assert_eq!(out[0].json(), r#"{"count":2}"#);
        Ok(())
    }
}
