//! `lookup`: adds to each value what a global or a store holds for it.

#[cfg(test)]
mod tests;

use common::{Config, Found, Key, Path, Tombstones, config};
use wasmstreams::{
    Builder, Doc, Init, Item, Output, Processor, Record, Result, Table, Value, bail, host,
};

wasmstreams::export!(processor: Lookup);

const DEFAULT_HISTORY: i64 = 3_600_000;

struct Lookup {
    table: Table,
    key: Key,
    into: String,
    keep_missing: bool,
    tombstones: Tombstones,
    key_buffer: Vec<u8>,
    found_buffer: Vec<u8>,
    doc: Builder,
}

impl Processor for Lookup {
    fn new(init: &Init) -> Result<Self> {
        let mut config = Config::new(init.config);
        let table = config.check(only_table(init));
        let key =
            config.optional("key", Key::read).unwrap_or_else(|| Key::Single(Path::record_key()));
        let into = config.required("into", "customer", config::text);
        let keep_missing = config
            .optional("missing", |doc| config::choice(doc, &[("keep", true), ("drop", false)]));
        let tombstones = Tombstones::read(&mut config, Tombstones::Pass);
        let latest = config
            .optional("as_of", |doc| config::choice(doc, &[("record", false), ("latest", true)]));
        let history = config.optional("history", config::positive_span).unwrap_or(DEFAULT_HISTORY);
        for name in ["as_of", "history"] {
            if config.has(name) && init.stores.is_empty() {
                config.refuse(name, "a global has only its latest values");
            }
        }
        let manifest =
            tombstones.manifest().keeps_keys().keeps_time(0).outputs(&[]).fills_no_global();
        if init.stores.is_empty() {
            init.declare(&manifest);
        } else {
            let history = if latest == Some(true) { 0 } else { history };
            init.declare(&manifest.store(key.store_use().read_only().as_of(history)));
        }
        config.finish(|| {
            Some(Self {
                table: table?,
                key,
                into: into?.into(),
                keep_missing: keep_missing.unwrap_or(true),
                tombstones,
                key_buffer: Vec::new(),
                found_buffer: Vec::new(),
                doc: Builder::new(),
            })
        })
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        if self.tombstones.handle(record, out) {
            return Ok(());
        }
        let value = if record.value().is_null() { Doc::EMPTY_MAP } else { record.value().doc()? };
        let found = match self.key.find(record, &mut self.key_buffer)? {
            Found::Key(Some(key)) if key.len() <= common::MAX_KEY => {
                self.table.get(key, &mut self.found_buffer)
            }
            _ => Value::Null,
        };
        if found.is_null() {
            host::counter_add("misses", 1);
            if !self.keep_missing {
                host::counter_add("dropped_misses", 1);
                return Ok(());
            }
        }
        set_field(value, &self.into, found, self.doc.clear())?;
        out.emit(record.with_value(self.doc.finish()));
        Ok(())
    }
}

fn only_table(init: &Init) -> Result<Table> {
    match (&init.globals[..], &init.stores[..]) {
        ([global], []) => init.global(global),
        ([], [store]) => init.store(store).map(|store| *store),
        ([], []) => bail!(
            "needs something to look in: add globals: [NAME] or stores: [NAME] to this processor"
        ),
        _ => bail!(
            "looks in one global or one store, and this processor names several: use a lookup for each"
        ),
    }
}

/// Copies `map` with one field added at the end, or replaced where it is.
fn set_field(map: Doc, name: &str, value: Value, out: &mut Builder) -> Result<()> {
    let fields = match map.item()? {
        Item::Map(fields) => fields,
        other => {
            bail!("cannot add the field \"{name}\": the value is {}, not a map", other.describe())
        }
    };
    if map.get(name)?.is_none() {
        out.map(fields.len() + 1).raw(fields.as_cbor()).text(name).value(value);
        return Ok(());
    }
    out.map(fields.len());
    for field in fields {
        let (other, old) = field?;
        out.text(other).value(if other == name { value } else { old.into() });
    }
    Ok(())
}
