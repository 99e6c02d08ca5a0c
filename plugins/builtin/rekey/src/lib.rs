//! `rekey`: gives each record a key taken from it.

#[cfg(test)]
mod tests;

use common::{Config, Found, Key, Path, Tombstones};
use wasmstreams::{Error, Init, Manifest, Output, Processor, Record, Result};

wasmstreams::export!(processor: Rekey);

struct Rekey {
    key: Key,
    tombstones: Tombstones,
    buffer: Vec<u8>,
}

impl Processor for Rekey {
    fn new(init: &Init) -> Result<Self> {
        let mut config = Config::new(init.config);
        let key = config.required("key", "customer.country", Key::read);
        let tombstones = Tombstones::read(&mut config, Tombstones::Process);
        let mut manifest =
            Manifest::new().changes_keys().keeps_time(0).outputs(&[]).fills_global_with_results();
        if let Some(Key::Single(path)) = &key
            && let Some(steps) = path.within_value()
        {
            manifest = manifest.takes_keys_from(steps);
        }
        if tombstones == Tombstones::Process {
            manifest = manifest.keeps_table();
            if key.as_ref().is_some_and(Key::reads_value) {
                manifest = manifest.needs_values();
            }
        }
        init.declare(&manifest.key_from(&key.as_ref().map(Key::canonical).unwrap_or_default()));
        config.finish(|| Some(Self { key: key?, tombstones, buffer: Vec::new() }))
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        if self.tombstones.handle(record, out) {
            return Ok(());
        }
        match self.key.find(record, &mut self.buffer)? {
            Found::Key(key) => out.emit(record.with_key(key)),
            Found::Absent(index) => return Err(absent(self.key.path(index), record)),
        }
        Ok(())
    }
}

fn absent(path: &Path, record: Record) -> Error {
    let advice = if record.value().is_null() {
        ", as it is a tombstone: set tombstones: drop to leave those out"
    } else {
        ""
    };
    Error::msg(format_args!("the record has no \"{path}\" to make a key from{advice}"))
}
