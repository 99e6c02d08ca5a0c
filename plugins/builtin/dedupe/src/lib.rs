//! `dedupe`: drops a record whose key was passed on a short time before or after it.
//!
//! The store has, under each key, `{"timestamp": …, "expires": …}`: the time of the record that was
//! passed on, and the watermark at which it is forgotten. A timer with the same key then deletes the
//! entry, which may be a little later.

#[cfg(test)]
mod tests;

use common::{Config, Path, Tombstones, config};
use wasmstreams::{
    Builder, Clock, Init, Manifest, Output, Processor, Record, Result, Store, Timer, Value, host,
};

wasmstreams::export!(processor: Dedupe);

struct Dedupe {
    store: Store,
    key: Path,
    within: i64,
    tombstones: Tombstones,
    key_buffer: Vec<u8>,
    seen_buffer: Vec<u8>,
    doc: Builder,
}

struct Seen {
    timestamp: i64,
    expires: i64,
}

impl Seen {
    fn read(stored: Value) -> Result<Option<Self>> {
        if stored.is_null() {
            return Ok(None);
        }
        let field = |name| stored.doc().ok()?.get(name).ok()??.as_i64();
        let (timestamp, expires) =
            field("timestamp").zip(field("expires")).ok_or_else(common::foreign_entry)?;
        Ok(Some(Self { timestamp, expires }))
    }

    /// Later than `expires` if `within` has been raised.
    fn forgotten_at(&self, within: i64) -> i64 {
        self.expires.max(self.timestamp.saturating_add(within + 1))
    }
}

impl Processor for Dedupe {
    fn new(init: &Init) -> Result<Self> {
        let mut config = Config::new(init.config);
        let store = config.check(init.first_store());
        let key = config.optional("key", Path::read).unwrap_or_else(Path::record_key);
        let within = config.required("within", "1h", config::span);
        let tombstones = Tombstones::read(&mut config, Tombstones::Pass);
        if store.is_some() {
            let manifest =
                Manifest::new().keeps_keys().keeps_time(0).outputs(&[]).fills_no_global();
            let seen = key.store_use().exclusive().meaning("plugin", "dedupe");
            let manifest = manifest.silent_timers().lazy_timers();
            init.declare(&manifest.store(seen.meaning("key", &key.canonical())));
        }
        config.finish(|| {
            Some(Self {
                store: store?,
                key,
                within: within?,
                tombstones,
                key_buffer: Vec::new(),
                seen_buffer: Vec::new(),
                doc: Builder::new(),
            })
        })
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        if self.tombstones.handle(record, out) {
            return Ok(());
        }
        let Some(key) = self.key.key(record, &mut self.key_buffer)? else {
            host::counter_add("passed_without_key", 1);
            out.emit(record);
            return Ok(());
        };
        let time = record.timestamp();
        let watermark = host::advance_watermark(time);
        let seen = Seen::read(self.store.get(key, &mut self.seen_buffer))?;
        let seen = seen.filter(|seen| seen.forgotten_at(self.within) > watermark);
        if seen.as_ref().is_some_and(|seen| (time - seen.timestamp).abs() <= self.within) {
            host::counter_add("duplicates", 1);
            host::counter_add("dropped_duplicates", 1);
            return Ok(());
        }
        if seen.is_none_or(|seen| seen.timestamp < time) {
            // Counted from the watermark, so that the repeats of a late record are caught too.
            let expires = watermark.max(time).saturating_add(self.within + 1);
            Clock::Watermark.set_timer(expires, key);
            self.doc.clear().map(2).text("timestamp").int(time).text("expires").int(expires);
            self.store.put(key, self.doc.finish());
        }
        out.emit(record);
        Ok(())
    }

    fn on_timer(&mut self, timer: Timer, _: &mut Output) -> Result<()> {
        let seen = Seen::read(self.store.get(timer.key, &mut self.seen_buffer))?;
        let Some(seen) = seen.filter(|seen| seen.expires <= timer.due) else { return Ok(()) };
        let needed_until = seen.forgotten_at(self.within);
        if needed_until > timer.due {
            Clock::Watermark.set_timer(needed_until, timer.key);
        } else {
            self.store.delete(timer.key);
        }
        Ok(())
    }
}
