//! `join`: pairs the records of two streams that share a key and lie close in time.
//!
//! Every stored chunk has at least one timer with the same key. Each timer emits the records that
//! have waited long enough, and then deletes the chunk or sets a timer for when it can.

mod chunk;
mod rules;
#[cfg(test)]
mod tests;

use std::ops::Range;

use common::{Config, LATE, config, slots};
use wasmstreams::{
    Builder, Clock, Doc, Init, Manifest, Message, Output, Processor, Record, Result, Store,
    StoreUse, Timer, Value, host,
};

use chunk::{Chunk, Entry};
use rules::{Rules, Side};

wasmstreams::export!(processor: Join);

struct Join {
    rules: Rules,
    store: Store,
    name: Vec<u8>,
    first_chunk: Vec<u8>,
    other_chunk: Vec<u8>,
    doc: Builder,
    /// The results for the current record, one after another.
    results: Builder,
    /// For each of those, the partner's timestamp and where it lies.
    matches: Vec<(i64, Range<usize>)>,
}

impl Processor for Join {
    fn new(init: &Init) -> Result<Self> {
        let mut config = Config::new(init.config);
        let store = config.check(init.first_store());
        let rules = Rules::read(&mut config, init);
        if let Some(after) = config.optional("idle", config::positive_span) {
            init.advance_watermark_when_idle(after);
        }
        // Only the host acts on this, when it checks what lies upstream.
        config.optional("input", |doc| config::choice(doc, &[("events", ())]));
        if store.is_some() {
            let manifest = Manifest::new().keeps_keys().takes_events().gives_events();
            let mut manifest = manifest.keeps_time(rules.as_ref().map_or(0, Rules::delay));
            let mut waiting = StoreUse::new()
                .exclusive()
                .layout("records that wait for a partner")
                .meaning("plugin", "join");
            if let Some(rules) = &rules {
                manifest = manifest.grace(rules.grace);
                waiting = rules.describe(waiting, &init.parents);
            }
            init.declare(&manifest.outputs(&[LATE]).fills_no_global().store(waiting));
        }
        config.finish(|| {
            Some(Self {
                rules: rules?,
                store: store?,
                name: Vec::new(),
                first_chunk: Vec::new(),
                other_chunk: Vec::new(),
                doc: Builder::new(),
                results: Builder::new(),
                matches: Vec::new(),
            })
        })
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        let (side, time) = (self.rules.side_of(record.parent()), record.timestamp());
        // As in Kafka Streams, and unlike in an aggregate, records that are dropped move time too.
        let watermark = host::advance_watermark(time);
        let keeps_unmatched = self.rules.keeps_unmatched(side);
        if keeps_unmatched && record.key().is_none() && !record.value().is_null() {
            out.emit(record.with_value(pair(self.doc.clear(), side, record.value(), Value::Null)));
            return Ok(());
        }
        let Some(key) = common::event_key_or_count(record) else { return Ok(()) };

        self.find_matches(key, side, record, watermark)?;
        self.matches.sort_unstable_by_key(|(time, place)| (*time, place.start));
        for (partner_time, place) in &self.matches {
            let result = Doc::new(&self.results.finish().as_cbor()[place.clone()]);
            out.emit(record.with_value(result).with_timestamp(time.max(*partner_time)));
        }

        let mut waits = keeps_unmatched && self.matches.is_empty();
        if waits && self.rules.closing_time(side, time) <= watermark {
            out.emit(record.with_value(pair(self.doc.clear(), side, record.value(), Value::Null)));
            waits = false;
        }
        if self.rules.expiry(side, time) > watermark {
            let waiting = waits.then(|| record.headers());
            self.keep(key, side, Entry { timestamp: time, value: record.value(), waiting })?;
        } else if self.matches.is_empty() {
            out.emit(record.to(LATE));
        }
        Ok(())
    }

    fn on_timer(&mut self, timer: Timer, out: &mut Output) -> Result<()> {
        let Some(chunk) = Chunk::read(self.store.get(timer.key, &mut self.first_chunk))? else {
            return Ok(());
        };
        let (key, side) = chunk::parse_name(timer.key).ok_or_else(common::foreign_entry)?;
        let is_closed = |time| self.rules.closing_time(side, time) <= timer.due;
        let (mut latest, mut emitted) = (0, false);
        let mut first_waiting = None;
        for entry in chunk.entries() {
            let Entry { timestamp, value, waiting } = entry?;
            latest = latest.max(timestamp);
            if let Some(headers) = waiting.filter(|_| is_closed(timestamp)) {
                let result = pair(self.doc.clear(), side, value, Value::Null);
                out.emit(Message::new(Some(key), result, timestamp).with_headers(headers));
                emitted = true;
            } else if waiting.is_some() && first_waiting.is_none_or(|first| timestamp < first) {
                first_waiting = Some(timestamp);
            }
        }
        if let Some(timestamp) = first_waiting {
            // It has this timer already, unless the grace was raised before the host had committed one.
            Clock::Watermark.set_timer(self.rules.closing_time(side, timestamp), timer.key);
        }

        // Chunk 0 says how many there are, so it must outlast the others.
        let slot = slots::floor(latest, self.rules.slot_width());
        for number in (1..=chunk.last).rev() {
            if self.rules.expiry(side, latest) > timer.due {
                break;
            }
            let name = chunk::name(&mut self.name, key, slot, side, number);
            if let Some(later) = Chunk::read(self.store.get(name, &mut self.other_chunk))? {
                latest = latest.max(later.latest()?);
            }
        }

        let expiry = self.rules.expiry(side, latest);
        if expiry <= timer.due {
            self.store.delete(timer.key);
            return Ok(());
        }
        Clock::Watermark.set_timer(expiry, timer.key);
        if emitted {
            self.store.put(timer.key, chunk.settle(is_closed, &mut self.doc)?);
        }
        Ok(())
    }
}

impl Join {
    /// Fills `results` and `matches`, and ends the wait of the partners that it finds.
    fn find_matches(
        &mut self,
        key: &[u8],
        side: Side,
        record: Record,
        watermark: i64,
    ) -> Result<()> {
        self.results.clear();
        self.matches.clear();
        let (from, to) = self.rules.partners(side, record.timestamp());
        let is_partner =
            |time| (from..=to).contains(&time) && self.rules.expiry(side.other(), time) > watermark;
        for slot in slots::covering(from, to.min(host::highest_time()), self.rules.slot_width()) {
            let (mut number, mut last) = (0, 0);
            while number <= last {
                let name = chunk::name(&mut self.name, key, slot, side.other(), number);
                number += 1;
                let Some(chunk) = Chunk::read(self.store.get(name, &mut self.other_chunk))? else {
                    continue;
                };
                last = last.max(chunk.last);
                let mut any_waited = false;
                for entry in chunk.entries() {
                    let entry = entry?;
                    if is_partner(entry.timestamp) {
                        let start = self.results.finish().as_cbor().len();
                        let end = pair(&mut self.results, side, record.value(), entry.value)
                            .as_cbor()
                            .len();
                        self.matches.push((entry.timestamp, start..end));
                        any_waited |= entry.waiting.is_some();
                    }
                }
                if any_waited {
                    self.store.put(name, chunk.settle(is_partner, &mut self.doc)?);
                }
            }
        }
        Ok(())
    }

    /// Adds a record to the last chunk of its slot, or to a new one.
    fn keep(&mut self, key: &[u8], side: Side, entry: Entry) -> Result<()> {
        let slot = slots::floor(entry.timestamp, self.rules.slot_width());
        let mut name = chunk::name(&mut self.name, key, slot, side, 0);
        let first = Chunk::read(self.store.get(name, &mut self.first_chunk))?;
        let mut target = first.clone();
        if let Some(first) = first {
            if first.last > 0 {
                name = chunk::name(&mut self.name, key, slot, side, first.last);
                target = Chunk::read(self.store.get(name, &mut self.other_chunk))?;
            }
            if target.take_if(|chunk| !chunk.has_room_for(entry)).is_some() {
                let first_name = chunk::name(&mut self.name, key, slot, side, 0);
                self.store.put(first_name, first.with_last(first.last + 1, &mut self.doc));
                name = chunk::name(&mut self.name, key, slot, side, first.last + 1);
            }
        }

        if entry.waiting.is_some() {
            Clock::Watermark.set_timer(self.rules.closing_time(side, entry.timestamp), name);
        } else if target.is_none() {
            Clock::Watermark.set_timer(self.rules.expiry(side, entry.timestamp), name);
        }
        match target {
            Some(chunk) => self.store.put(name, chunk.with(entry, &mut self.doc)),
            None => self.store.put(name, Chunk::starting_with(entry, &mut self.doc)),
        }
        Ok(())
    }
}

/// Appends a result, and returns all that `out` holds.
fn pair<'a>(out: &'a mut Builder, side: Side, own: Value, partner: Value) -> Doc<'a> {
    let (left, right) = if side == Side::Left { (own, partner) } else { (partner, own) };
    out.map(2).text("left").value(left).text("right").value(right).finish()
}
