//! A join of streams: it pairs the records that share a key and lie close in time.
//!
//! Every stored chunk has at least one timer with the same key. Each timer emits the records that
//! have waited long enough, and then deletes the chunk or sets a timer for when it can.

use std::ops::Range;

use common::{Config, LATE, config, slots};
use wasmstreams::{
    Builder, Clock, Doc, Init, Manifest, Message, Output, Record, Result, Store, StoreUse, Timer,
    Value, host,
};

use crate::chunk::{self, Chunk, Entry};
use crate::rules::Rules;
use crate::sides::{Side, pair};
use crate::tails::Tails;
use crate::{INSTALMENT_BYTES, INSTALMENT_RESULTS};

/// One call reads no more chunks than this, since they may hold no partner.
const INSTALMENT_CHUNKS: usize = 1024;

/// How far the search for one record's partners has come.
#[derive(Clone, Copy)]
struct Search {
    /// As it was when the record came.
    watermark: i64,
    matched: bool,
    slot: i64,
    chunk: i64,
    last_chunk: i64,
    entry: i64,
}

impl Search {
    fn new(watermark: i64) -> Self {
        Self { watermark, matched: false, slot: -1, chunk: 0, last_chunk: 0, entry: 0 }
    }

    fn read(position: &[u8]) -> Option<Self> {
        let ([watermark, matched, slot, chunk, last_chunk, entry], []) = position.as_chunks()
        else {
            return None;
        };
        let [watermark, matched, slot, chunk, last_chunk, entry] =
            [watermark, matched, slot, chunk, last_chunk, entry]
                .map(|bytes| i64::from_le_bytes(*bytes));
        Some(Self { watermark, matched: matched != 0, slot, chunk, last_chunk, entry })
    }

    fn position(self) -> Vec<u8> {
        let Self { watermark, matched, slot, chunk, last_chunk, entry } = self;
        [watermark, matched.into(), slot, chunk, last_chunk, entry].map(i64::to_le_bytes).concat()
    }
}

pub struct Windowed {
    rules: Rules,
    store: Store,
    tails: Tails,
    name: Vec<u8>,
    first_chunk: Vec<u8>,
    other_chunk: Vec<u8>,
    doc: Builder,
    /// The results for the current record, one after another.
    results: Builder,
    /// For each of those, the partner's timestamp and where it lies.
    matches: Vec<(i64, Range<usize>)>,
}

impl Windowed {
    pub fn new(mut config: Config, init: &Init) -> Result<Self> {
        let store = config.check(init.first_store());
        let rules = Rules::read(&mut config, init);
        if let Some(after) = config.optional("idle", config::positive_span) {
            init.advance_watermark_when_idle(after);
        }
        // Only the host acts on this, when it checks what lies upstream.
        config.optional("input", |doc| config::choice(doc, &[("events", ())]));
        config.optional("foreign_key", |_| -> Result<()> {
            wasmstreams::bail!("a join by foreign key is one of tables: remove before and after")
        });
        if store.is_some() {
            let manifest = Manifest::new().keeps_keys().takes_events().gives_events();
            let mut manifest = manifest.keeps_time(rules.as_ref().map_or(0, Rules::delay));
            let mut waiting = StoreUse::new()
                .exclusive()
                .layout("records that wait for a partner")
                .meaning("plugin", "join");
            if let Some(rules) = &rules {
                manifest = manifest.grace(rules.grace);
                if !rules.sides.keeps_unmatched(Side::Left) {
                    // No record waits, and a search passes over those that have expired.
                    manifest = manifest.silent_timers().lazy_timers();
                }
                waiting = rules.describe(waiting, &init.parents);
            }
            init.declare(&manifest.outputs(&[LATE]).fills_no_global().store(waiting));
        }
        config.finish(|| {
            Some(Self {
                rules: rules?,
                store: store?,
                tails: Tails::new(),
                name: Vec::new(),
                first_chunk: Vec::new(),
                other_chunk: Vec::new(),
                doc: Builder::new(),
                results: Builder::new(),
                matches: Vec::new(),
            })
        })
    }

    pub fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        let (side, time) = (self.rules.sides.side_of(record.parent()), record.timestamp());
        // As in Kafka Streams, and unlike in an aggregate, records that are dropped move time too.
        let mut search = match record.resumed_at() {
            None => Search::new(host::advance_watermark(time)),
            Some(position) => Search::read(position).ok_or_else(common::foreign_entry)?,
        };
        let keeps_unmatched = self.rules.sides.keeps_unmatched(side);
        if keeps_unmatched && record.key().is_none() && !record.value().is_null() {
            out.emit(record.with_value(pair(self.doc.clear(), side, record.value(), Value::Null)));
            return Ok(());
        }
        let Some(key) = common::event_key_or_count(record) else { return Ok(()) };

        let place = if out.may_defer_writes() { self.tails.place_if_repeated(key) } else { None };
        if let Some(tail) = place.map(|place| &mut self.tails.places[place])
            && tail.hides_partners_of(key, side)
        {
            tail.write(self.store, &mut self.doc);
        }
        let is_last = self.find_matches(key, side, record, &mut search)?;
        self.matches.sort_unstable_by_key(|(time, place)| (*time, place.start));
        for (partner_time, place) in &self.matches {
            let result = Doc::new(&self.results.finish().as_cbor()[place.clone()]);
            out.emit(record.with_value(result).with_timestamp(time.max(*partner_time)));
        }
        search.matched |= !self.matches.is_empty();
        if !is_last {
            out.resume_at(&search.position());
            return Ok(());
        }

        let Search { watermark, matched, .. } = search;
        let mut waits = keeps_unmatched && !matched;
        if waits && self.rules.closing_time(side, time) <= watermark {
            out.emit(record.with_value(pair(self.doc.clear(), side, record.value(), Value::Null)));
            waits = false;
        }
        if self.rules.expiry(side, time) > watermark {
            let waiting = waits.then(|| record.headers());
            self.keep(key, side, Entry { timestamp: time, value: record.value(), waiting }, place)?;
        } else if !matched {
            out.emit(record.to(LATE));
        }
        Ok(())
    }

    pub fn end_frame(&mut self) {
        self.tails.write_all(self.store, &mut self.doc);
    }

    pub fn forget_frame(&mut self) {
        self.tails.forget();
    }

    pub fn on_timer(&mut self, timer: Timer, out: &mut Output) -> Result<()> {
        self.end_frame();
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
        let unchecked = (chunk.last - INSTALMENT_CHUNKS as i64).max(0);
        for number in (unchecked + 1..=chunk.last).rev() {
            if self.rules.expiry(side, latest) > timer.due {
                break;
            }
            let name = chunk::name(&mut self.name, key, slot, side, number);
            if let Some(later) = Chunk::read(self.store.get(name, &mut self.other_chunk))? {
                latest = latest.max(later.latest()?);
            }
        }

        let expiry = self.rules.expiry(side, latest);
        if expiry <= timer.due && unchecked > 0 {
            // The last chunks have expired, and their own timers delete them. The rest are for the next call.
            let settled = Chunk::read(chunk.settle(is_closed, &mut self.results)?.into())?;
            let settled = settled.ok_or_else(common::foreign_entry)?;
            self.store.put(timer.key, settled.with_last(unchecked, &mut self.doc));
            Clock::Watermark.set_timer(timer.due, timer.key);
            return Ok(());
        }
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

    /// Fills `results` and `matches` with one instalment, and ends the wait of the partners that
    /// it finds. It says whether that was the last, and otherwise moves `at` to the next.
    fn find_matches(
        &mut self,
        key: &[u8],
        side: Side,
        record: Record,
        at: &mut Search,
    ) -> Result<bool> {
        self.results.clear();
        self.matches.clear();
        let ((from, to), watermark) = (self.rules.partners(side, record.timestamp()), at.watermark);
        let is_partner =
            |time| (from..=to).contains(&time) && self.rules.expiry(side.other(), time) > watermark;
        let mut chunks_left = INSTALMENT_CHUNKS;
        for slot in slots::covering(
            from.max(at.slot),
            to.min(host::highest_time()),
            self.rules.slot_width(),
        ) {
            if slot != at.slot {
                *at = Search { slot, chunk: 0, last_chunk: 0, entry: 0, ..*at };
            }
            while at.chunk <= at.last_chunk {
                if chunks_left == 0 {
                    return Ok(false);
                }
                chunks_left -= 1;
                let name = chunk::name(&mut self.name, key, slot, side.other(), at.chunk);
                let chunk = Chunk::read(self.store.get(name, &mut self.other_chunk))?;
                if let Some(chunk) = chunk {
                    at.last_chunk = at.last_chunk.max(chunk.last);
                    let mut any_waited = false;
                    for (index, entry) in (0..).zip(chunk.entries()) {
                        let entry = entry?;
                        if !is_partner(entry.timestamp) {
                            continue;
                        }
                        any_waited |= entry.waiting.is_some();
                        if index < at.entry {
                            continue;
                        }
                        let start = self.results.finish().as_cbor().len();
                        if start >= INSTALMENT_BYTES || self.matches.len() == INSTALMENT_RESULTS {
                            at.entry = index;
                            return Ok(false);
                        }
                        let results = pair(&mut self.results, side, record.value(), entry.value);
                        self.matches.push((entry.timestamp, start..results.as_cbor().len()));
                    }
                    if any_waited {
                        self.store.put(name, chunk.settle(is_partner, &mut self.doc)?);
                    }
                }
                (at.chunk, at.entry) = (at.chunk + 1, 0);
            }
        }
        Ok(true)
    }

    /// Adds a record to the last chunk of its slot, or to a new one. With a place among the tails,
    /// that chunk may wait there for the end of the frame.
    fn keep(&mut self, key: &[u8], side: Side, entry: Entry, place: Option<usize>) -> Result<()> {
        let slot = slots::floor(entry.timestamp, self.rules.slot_width());
        let closing_time = self.rules.closing_time(side, entry.timestamp);
        if let Some(tail) = place.map(|place| &mut self.tails.places[place]) {
            if tail.takes(key, (side, slot), entry) {
                if entry.waiting.is_some() {
                    Clock::Watermark.set_timer(closing_time, &tail.name);
                }
                tail.chunk.push(entry);
                return Ok(());
            }
            tail.write(self.store, &mut self.doc);
        }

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
            Clock::Watermark.set_timer(closing_time, name);
        } else if target.is_none() {
            Clock::Watermark.set_timer(self.rules.expiry(side, entry.timestamp), name);
        }
        // A record that fills a chunk alone is written at once, which bounds the memory of the tails.
        if let Some(place) = place.filter(|_| entry.fits_after(&[])) {
            self.tails.used.push(place);
            let tail = &mut self.tails.places[place];
            key.clone_into(&mut tail.key);
            name.clone_into(&mut tail.name);
            tail.owner = Some((side, slot));
            tail.chunk.start_from(target);
            tail.chunk.push(entry);
            return Ok(());
        }
        match target {
            Some(chunk) => self.store.put(name, chunk.with(entry, &mut self.doc)),
            None => self.store.put(name, Chunk::starting_with(entry, &mut self.doc)),
        }
        Ok(())
    }
}
