//! `rekey`: gives each record a key taken from it.

#[cfg(test)]
mod tests;

use common::{Config, Path, Tombstones, config};
use wasmstreams::{Error, Init, Item, Manifest, Output, Processor, Record, Result, json};

wasmstreams::export!(processor: Rekey);

struct Rekey {
    key: Key,
    tombstones: Tombstones,
    buffer: Vec<u8>,
}

enum Key {
    Single(Path),
    /// Sorted by name, as the text form of a key is.
    Structure(Vec<(String, Path)>),
}

impl Key {
    /// What the manifest says that keys are made from.
    fn canonical(&self) -> String {
        match self {
            Self::Single(path) => path.canonical(),
            Self::Structure(fields) => {
                let field = |(name, path): &(String, Path)| format!("{name}: {}", path.canonical());
                format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl Processor for Rekey {
    fn new(init: &Init) -> Result<Self> {
        let mut config = Config::new(init.config);
        let key = config.required("key", "customer.country", |doc| {
            let Item::Map(_) = doc.item()? else { return Path::read(doc).map(Key::Single) };
            let mut fields =
                config::named(doc, |name, path| Ok((name.to_owned(), Path::read(path)?)))?;
            fields.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            Ok(Key::Structure(fields))
        });
        let tombstones = Tombstones::read(&mut config, Tombstones::Process);
        let mut manifest =
            Manifest::new().changes_keys().keeps_time(0).outputs(&[]).fills_global_with_results();
        if let Some(Key::Single(path)) = &key
            && let Some(steps) = path.within_value()
        {
            manifest = manifest.takes_keys_from(steps);
        }
        init.declare(&manifest.key_from(&key.as_ref().map(Key::canonical).unwrap_or_default()));
        config.finish(|| Some(Self { key: key?, tombstones, buffer: Vec::new() }))
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        if self.tombstones.handle(record, out) {
            return Ok(());
        }
        let buffer = &mut self.buffer;
        match &mut self.key {
            Key::Single(path) => match path.find(record)? {
                Some(found) => out.emit(record.with_key(json::key_text(found, buffer)?)),
                None => return Err(absent(path, record)),
            },
            Key::Structure(fields) => {
                buffer.clear();
                for (name, path) in fields {
                    let Some(found) = path.find(record)? else { return Err(absent(path, record)) };
                    buffer.push(if buffer.is_empty() { b'{' } else { b',' });
                    json::write_text(name, buffer);
                    buffer.push(b':');
                    json::write_sorted(found, buffer)?;
                }
                buffer.push(b'}');
                out.emit(record.with_key(Some(buffer)));
            }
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
