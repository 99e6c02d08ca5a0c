//! The conformance guest for the Rust SDK. ../../../doc.go says what it must do.

use serde::{Deserialize, Serialize};
use wasmstreams::host::{self, Level, SchemaRequest};
use wasmstreams::{
    Builder, Clock, Decision, Deserializer, Doc, Error, Failure, Handler, HeadersBuilder, Init,
    Item, Manifest, Message, Migration, OldEntry, Output, Processor, Punctuation, Record, Result,
    Schedule, Serializer, Store, StoreUse, Table, Timer, Value, bail, json,
};

wasmstreams::export!(processor: Guest, deserializer: Format, serializer: Format, handler: Judge, migration: Upgrade);

const CLOCKS: [Clock; 3] = [Clock::Stream, Clock::Wall, Clock::Watermark];
const LEVELS: [Level; 4] = [Level::Debug, Level::Info, Level::Warning, Level::Error];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    limits: Limits,
    every: Option<i64>,
    idle: Option<i64>,
    declare: bool,
    table: bool,
}

#[derive(Default, Deserialize)]
struct Limits {
    max: i64,
}

fn read_config(init: &Init) -> Result<Config> {
    let config: Config = init.config()?;
    if config.limits.max < 0 {
        return Err(Error::at("limits.max", "must not be negative"));
    }
    Ok(config)
}

#[derive(Serialize)]
struct Description<'a> {
    parent: &'a str,
    topic: &'a str,
    partition: i32,
    offset: i64,
    stream_time: i64,
    wall_time: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments<'a> {
    count: u32,
    output: &'a str,
    topic: &'a str,
    from: Option<&'a str>,
    to: Option<&'a str>,
    reverse: bool,
    clock: usize,
    due: i64,
    time: i64,
    schedule: usize,
    level: usize,
    text: &'a str,
    counter: u64,
    gauge: f64,
    id: u32,
}

struct Guest {
    setup: Builder,
    parents: Vec<String>,
    notes: Store,
    rates: Table,
    schedules: Vec<Schedule>,
    doc: Builder,
    buffer: Vec<u8>,
}

fn answer<'a>(record: Record<'a>, value: impl Into<Value<'a>>) -> Message<'a> {
    Message::new(record.key(), value, record.timestamp())
}

impl Processor for Guest {
    fn new(init: &Init) -> Result<Self> {
        let config = read_config(init)?;
        let mut setup = Builder::new();
        setup.map(3).text("plugin").text(init.plugin).text("node").text(init.node);
        setup.text("config").doc(init.config);
        let schedules = config.every.map(|every| {
            vec![init.schedule(Clock::Stream, every), init.schedule(Clock::Wall, every)]
        });
        if config.table {
            let manifest = Manifest::new().takes_changes().gives_table().named_rows();
            init.declare(&manifest.keeps_table().needs_values());
        }
        if config.declare {
            let notes = StoreUse::new().by_path(&["id"]).exclusive().layout("notes").as_of(7);
            let notes = notes.meaning("window", "none").meaning("window", "size 1h");
            let notes = notes.meaning("field größe", "max(größe)");
            let manifest =
                Manifest::new().takes_keys_from(&["a", "b"]).takes_events().gives_table();
            let manifest =
                manifest.keeps_time(5).any_order().silent_timers().key_from("a.b, in capitals");
            init.declare(
                &manifest
                    .outputs(&[])
                    .fills_global_with_results()
                    .store(notes)
                    .store(StoreUse::new().by_path(&[""; 0])),
            );
        }
        if let Some(idle) = config.idle {
            init.advance_watermark_when_idle(idle);
        }
        Ok(Self {
            setup,
            parents: init.parents.iter().map(ToString::to_string).collect(),
            notes: init.store("notes")?,
            rates: init.global("rates")?,
            schedules: schedules.unwrap_or_default(),
            doc: Builder::new(),
            buffer: Vec::new(),
        })
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        let key = record.key().unwrap_or_default();
        let value = record.value();
        self.doc.clear();
        self.buffer.clear();
        match std::str::from_utf8(record.headers().get("op").unwrap_or_default())? {
            "" => out.emit(record),
            "describe" => {
                let description = Description {
                    parent: &self.parents[record.parent()],
                    topic: record.topic(),
                    partition: record.partition(),
                    offset: record.offset(),
                    stream_time: record.stream_time().unwrap_or(-1),
                    wall_time: record.wall_time(),
                };
                out.emit(answer(record, self.doc.encode(&description)?));
            }
            "setup" => out.emit(answer(record, self.setup.finish())),
            "copy" => copy(record, out),
            "put" => self.notes.put(key, value),
            "delete" => self.notes.delete(key),
            "get" => out.emit(answer(record, self.notes.get(key, &mut self.buffer))),
            "global_get" => out.emit(answer(record, self.rates.get(key, &mut self.buffer))),
            "fail" => {
                self.notes.put(key, value);
                out.emit(record);
                bail!("{}", text(value));
            }
            "panic" => panic!("{}", text(value)),
            "bug" => out.emit(record.to(&key[99].to_string())),
            "old" => match record.old() {
                Some(old) => out.emit(old),
                None if record.is_change() => out.emit(answer(record, &b"new"[..])),
                None => out.emit(answer(record, &b"event"[..])),
            },
            "row" => {
                let row = text(value);
                out.emit(Message::from(record).with_row(row.as_bytes()));
                out.settle(key, row.as_bytes());
            }
            "resume" => {
                out.emit(answer(record, record.resumed_at().map_or(Value::Null, Value::Bytes)));
                let Value::Bytes(position) = value else { bail!("expected raw bytes") };
                out.resume_at(position);
            }
            "json" => {
                json::write(value.doc()?, &mut self.buffer)?;
                out.emit(answer(record, &self.buffer[..]));
            }
            "key" => {
                let key = json::key_text(value.doc()?, &mut self.buffer)?;
                out.emit(Message::new(key, Value::Null, record.timestamp()));
            }
            "rebuild" => {
                rebuild(value.doc()?, &mut self.doc)?;
                out.emit(answer(record, self.doc.finish()));
            }
            "pick" => {
                let Some(price) = pick(value.doc()?) else { bail!("expected a number") };
                out.emit(answer(record, self.doc.float(price).finish()));
            }
            op => self.run_with_arguments(record, op, value.decode()?, out)?,
        }
        Ok(())
    }

    fn on_timer(&mut self, timer: Timer, out: &mut Output) -> Result<()> {
        let doc = self.doc.clear().map(1).text("clock").int(timer.clock as u8).finish();
        out.emit(Message::new(Some(timer.key), doc, timer.due));
        Ok(())
    }

    fn on_punctuation(&mut self, tick: Punctuation, out: &mut Output) -> Result<()> {
        let number = self.schedules.iter().take_while(|each| **each != tick.schedule).count();
        let doc = self.doc.clear().map(1).text("schedule").int(number as u64).finish();
        out.emit(Message::new(None, doc, tick.time));
        Ok(())
    }
}

impl Guest {
    fn run_with_arguments(
        &mut self,
        record: Record,
        op: &str,
        a: Arguments,
        out: &mut Output,
    ) -> Result<()> {
        let key = record.key().unwrap_or_default();
        match op {
            "fan_out" => {
                for i in 0..a.count {
                    out.emit(answer(record, self.doc.encode(&i)?));
                }
            }
            "route" => out.emit(record.to(a.output).with_topic(a.topic)),
            "scan" => scan(&self.notes, &a, record, out),
            "global_scan" => scan(&self.rates, &a, record, out),
            "timer_set" => CLOCKS[a.clock].set_timer(a.due, key),
            "timer_cancel" => CLOCKS[a.clock].cancel_timer(a.due, key),
            "highest" => out.emit(answer(record, self.doc.encode(&host::highest_time())?)),
            "zone" => {
                let zone = String::from_utf8_lossy(record.key().unwrap_or_default());
                let offset = host::zone_offset(&zone, a.time).unwrap_or(-1);
                out.emit(answer(record, self.doc.encode(&offset)?));
            }
            "watermark" => {
                out.emit(answer(record, self.doc.encode(&host::advance_watermark(a.time))?));
            }
            "schedule_cancel" => self.schedules[a.schedule].cancel(),
            "log" => host::log(LEVELS[a.level], a.text),
            "measure" => {
                host::counter_add("seen", a.counter);
                host::gauge_set("level", a.gauge);
            }
            "schema" => {
                let schema = host::schema(SchemaRequest::Id(a.id))?;
                out.emit(answer(record, schema.text.as_bytes()));
            }
            _ => bail!("unknown op {op}"),
        }
        Ok(())
    }
}

fn text(value: Value<'_>) -> &str {
    match value {
        Value::Bytes(bytes) => std::str::from_utf8(bytes).unwrap_or_default(),
        _ => "",
    }
}

fn copy(record: Record, out: &mut Output) {
    let mut headers = HeadersBuilder::new();
    for (name, value) in record.headers().into_iter().filter(|(name, _)| name != b"op") {
        headers.push(name, value);
    }
    headers.push("copied", Some(b"yes"));
    let key = record.key().map(<[u8]>::to_vec);
    let data;
    let value = match record.value() {
        Value::Null => Value::Null,
        Value::Bytes(bytes) => {
            data = bytes.to_vec();
            Value::Bytes(&data)
        }
        Value::Doc(doc) => {
            data = doc.as_cbor().to_vec();
            Value::Doc(Doc::new(&data))
        }
    };
    let message = Message::new(key.as_deref(), value, record.timestamp() + 1);
    out.emit(message.with_headers(headers.finish()));
}

fn pick(doc: Doc) -> Option<f64> {
    doc.get("items").ok()??.at(1).ok()??.get("price").ok()??.as_f64()
}

fn scan(table: &Table, a: &Arguments, record: Record, out: &mut Output) {
    let mut scan = table.scan(a.from.unwrap_or_default().as_bytes(), a.to.map(str::as_bytes));
    if a.reverse {
        scan = scan.reverse();
    }
    while let Some((key, value)) = scan.next_entry() {
        out.emit(Message::new(Some(key), value, record.timestamp()));
    }
}

fn rebuild(doc: Doc, out: &mut Builder) -> Result<()> {
    match doc.item()? {
        Item::Null => out.null(),
        Item::Bool(truth) => out.bool(truth),
        Item::Int(integer) => out.int(integer),
        Item::Float(real) => out.float(real),
        Item::Text(text) => out.text(text),
        Item::Bytes(bytes) => out.bytes(bytes),
        Item::Decimal(decimal) => match decimal.mantissa() {
            Some(mantissa) => out.decimal(decimal.exponent()).int(mantissa),
            None => out.doc(doc),
        },
        Item::Array(items) => {
            out.array(items.len());
            for item in items {
                rebuild(item?, out)?;
            }
            out
        }
        Item::Map(entries) => {
            out.map(entries.len());
            for entry in entries {
                let (name, item) = entry?;
                rebuild(item, out.text(name))?;
            }
            out
        }
    };
    Ok(())
}

struct Format {
    topic: String,
    part: &'static str,
}

impl Format {
    fn start(init: &Init) -> Result<Self> {
        read_config(init)?;
        Ok(Self { topic: init.topic.into(), part: if init.is_key { "key" } else { "value" } })
    }
}

impl Deserializer for Format {
    fn new(init: &Init) -> Result<Self> {
        Self::start(init)
    }

    fn deserialize<'a>(
        &mut self,
        data: &'a [u8],
        _: Record<'a>,
        doc: &'a mut Builder,
    ) -> Result<Value<'a>> {
        match data {
            b"bad" => bail!("cannot read that"),
            b"gone" => Ok(Value::Null),
            _ => {
                doc.map(3).text("topic").text(&self.topic).text("part").text(self.part);
                Ok(doc.text("data").bytes(data).finish().into())
            }
        }
    }
}

impl Serializer for Format {
    fn new(init: &Init) -> Result<Self> {
        Self::start(init)
    }

    fn serialize<'a>(
        &mut self,
        value: Value<'a>,
        record: Record<'a>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>> {
        buffer.extend(record.topic().bytes().chain(*b":"));
        match value {
            Value::Bytes(b"bad") => bail!("cannot write that"),
            Value::Bytes(bytes) => buffer.extend_from_slice(bytes),
            other => json::write(other.doc()?, buffer)?,
        }
        Ok(Some(buffer))
    }
}

struct Judge;

impl Handler for Judge {
    fn new(init: &Init) -> Result<Self> {
        read_config(init).map(|_| Self)
    }

    fn handle(&mut self, record: Record, failure: Failure) -> Decision {
        let Failure { stage, kind, node, plugin, message, .. } = failure;
        let offset = record.offset();
        host::log(
            Level::Info,
            &format!("handling {stage}|{kind}|{node}|{plugin}|{offset}|{message}"),
        );
        match record.key() {
            Some(b"stop") => Decision::Stop,
            Some(b"dead") => Decision::DeadLetter,
            _ => Decision::Skip,
        }
    }
}

struct Upgrade {
    store: String,
    version: i64,
}

impl Migration for Upgrade {
    fn new(init: &Init) -> Result<Self> {
        read_config(init).map(|_| Self { store: init.stores[0].into(), version: init.version })
    }

    fn migrate<'a>(&'a mut self, entry: OldEntry<'a>, doc: &'a mut Builder) -> Result<Value<'a>> {
        match (entry.key, entry.value) {
            (b"bad", _) => bail!("cannot migrate that"),
            (b"gone", _) => Ok(Value::Null),
            (key, Value::Doc(old)) => {
                doc.map(5).text("store").text(&self.store).text("key").text_or_bytes(key);
                doc.text("old").doc(old).text("from").int(entry.version);
                Ok(doc.text("to").int(self.version).finish().into())
            }
            (_, raw) => Ok(raw),
        }
    }
}
