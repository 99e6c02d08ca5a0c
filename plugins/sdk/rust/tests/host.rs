//! The roles and host calls, on the in-memory host.

use serde::Deserialize;
use wasmstreams::host::{self, Level, SchemaRequest};
use wasmstreams::testing::{Emitted, Input, Running, Setup};
use wasmstreams::{
    Clock, Decision, Failure, Handler, HeadersBuilder, Init, Message, Output, Processor,
    Punctuation, Record, Result, Store, Table, Timer, Value, bail,
};

/// Does what each record's value says.
struct Script {
    store: Store,
    global: Table,
}

#[derive(Deserialize)]
enum Step {
    Put(String, usize),
    Delete(String),
    Scan { prefix: String, reverse: bool, limit: usize },
    Global(String),
    Timers(i64),
    Watermark(i64),
    Report,
    FanOut(usize),
    Schema(u32),
    Fail,
}

impl Processor for Script {
    fn new(init: &Init) -> Result<Self> {
        #[derive(Deserialize)]
        struct Config {
            every: Option<i64>,
        }
        if let Some(interval) = init.config::<Config>()?.every {
            init.schedule(Clock::Stream, interval);
            init.schedule(Clock::Wall, interval);
        }
        Ok(Self { store: init.store("store")?, global: init.global("global")? })
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        for step in record.value().decode::<Vec<Step>>()? {
            match step {
                Step::Put(key, len) => self.store.put(key.as_bytes(), &vec![b'x'; len][..]),
                Step::Delete(key) => self.store.delete(key.as_bytes()),
                Step::Scan { prefix, reverse, limit } => {
                    let scan = self.store.scan_prefix(prefix.as_bytes()).limit(limit);
                    let mut scan = if reverse { scan.reverse() } else { scan };
                    while let Some((key, value)) = scan.next_entry() {
                        out.emit(Message::new(Some(key), value, 0));
                    }
                }
                Step::Global(key) => {
                    out.emit(record.with_value(self.global.get(key.as_bytes(), &mut Vec::new())))
                }
                Step::Timers(due) => {
                    Clock::Stream.set_timer(due, b"stream");
                    Clock::Wall.set_timer(due, b"wall");
                    Clock::Watermark.set_timer(due, b"watermark");
                    Clock::Stream.set_timer(due, b"cancelled");
                    Clock::Stream.cancel_timer(due, b"cancelled");
                }
                Step::Watermark(time) => _ = host::advance_watermark(time),
                Step::Report => {
                    host::counter_add("reports", 2);
                    host::gauge_set("level", 0.5);
                    host::log(Level::Warning, "reported");
                }
                Step::FanOut(count) => {
                    for index in 0..count {
                        let name = index.to_string();
                        let mut headers = HeadersBuilder::new();
                        headers
                            .extend(record.headers())
                            .push("n", Some(name.repeat(index).as_bytes()));
                        out.emit(record.to(&name).with_topic(&name).with_headers(headers.finish()));
                    }
                }
                Step::Schema(id) => {
                    let schema = host::schema(SchemaRequest::Id(id))?;
                    out.emit(record.with_value(
                        format!("{} {}", schema.text, schema.references[0].1).as_bytes(),
                    ));
                }
                Step::Fail => bail!("as asked"),
            }
        }
        Ok(())
    }

    fn on_timer(&mut self, timer: Timer, out: &mut Output) -> Result<()> {
        out.emit(Message::new(Some(timer.key), Value::Null, timer.due));
        Ok(())
    }

    fn on_punctuation(&mut self, tick: Punctuation, out: &mut Output) -> Result<()> {
        if tick.time >= 100 {
            tick.schedule.cancel();
        }
        out.emit(Message::new(None, Value::Null, tick.time));
        Ok(())
    }
}

impl Handler for Script {
    fn new(init: &Init) -> Result<Self> {
        Processor::new(init)
    }

    fn handle(&mut self, _: Record, failure: Failure) -> Decision {
        if (failure.stage, failure.kind) == ("process", "trap") {
            Decision::DeadLetter
        } else {
            Decision::Skip
        }
    }
}

wasmstreams::export!(processor: Script, handler: Script);

fn setup() -> Setup {
    Setup::new().stores(["other", "store"]).global("global", [("k", "[1]")])
}

fn run(script: &mut Running<Script>, steps: &str) -> Vec<Emitted> {
    script.send(Input::json(steps)).unwrap()
}

fn lines(emitted: Result<Vec<Emitted>>) -> Vec<String> {
    emitted.unwrap().iter().map(Emitted::to_string).collect()
}

#[test]
fn starting_reports_what_is_wrong() {
    let error = |setup: Setup| setup.processor::<Script>().err().unwrap().to_string();
    assert_eq!(
        error(setup().config(r#"{"every":"x"}"#)),
        r#"every: invalid type: string "x", expected i64"#
    );
    assert_eq!(
        error(Setup::new()),
        r#"needs the store "store": add it to this processor's stores"#
    );
}

#[test]
fn scans_cross_pages_in_both_directions() {
    let mut script = setup().processor::<Script>().unwrap();
    let keys: Vec<_> = (100..300).map(|number| format!("b{number}")).collect();
    for (index, key) in keys.iter().map(String::as_str).chain(["a", "b0", "c"]).enumerate() {
        run(&mut script, &format!(r#"[{{"Put":["{key}",{}]}}]"#, index * 50));
    }
    run(&mut script, r#"[{"Delete":"b0"}]"#);
    let mut scan = |reverse, limit| -> Vec<_> {
        let found = run(
            &mut script,
            &format!(r#"[{{"Scan":{{"prefix":"b","reverse":{reverse},"limit":{limit}}}}}]"#),
        );
        found.into_iter().map(|entry| String::from_utf8(entry.key.unwrap()).unwrap()).collect()
    };
    assert_eq!(scan(false, 999), keys);
    assert_eq!(scan(true, 999), keys.iter().rev().cloned().collect::<Vec<_>>());
    assert_eq!(scan(true, 2), ["b299", "b298"]);
}

#[test]
fn null_and_empty_keys_differ() {
    let mut script = setup().processor::<Script>().unwrap();
    let input = Input::json(r#"[{"Global":"k"},{"Global":""}]"#);
    assert_eq!(lines(script.send(input.clone())), ["- [1] @0", "- tombstone @0"]);
    assert_eq!(lines(script.send(input.key(""))), [" [1] @0", " tombstone @0"]);
}

#[test]
fn outputs_survive_the_growth_of_their_buffer() {
    let input = Input::json(r#"[{"FanOut":300}]"#).key("k").header("n", None);
    let emitted = setup().processor::<Script>().unwrap().send(input).unwrap();
    assert_eq!(emitted.len(), 300);
    for (index, record) in emitted.iter().enumerate() {
        let name = index.to_string();
        assert_eq!(record.to_string(), format!(r#"{name}: k [{{"FanOut":300}}] @0"#));
        assert_eq!(record.topic, name);
        assert_eq!(
            record.headers,
            [("n".into(), None), ("n".into(), Some(name.repeat(index).into()))]
        );
    }
}

#[test]
fn a_failed_record_leaves_nothing() {
    let mut script = setup().processor::<Script>().unwrap();
    assert!(script.send(Input::json(r#"["Report","Fail"]"#)).is_err());
    assert_eq!((script.counter("reports"), script.gauge("level")), (0, None));
    run(&mut script, r#"[{"Put":["a",1]},"Report"]"#);
    let failing = r#"[{"Delete":"a"},{"Put":["b",1]},{"Timers":5},"Report",{"FanOut":1},"Fail"]"#;
    assert_eq!(script.send(Input::json(failing)).unwrap_err().to_string(), "as asked");
    assert_eq!(script.store("store").keys().collect::<Vec<_>>(), [b"a"]);
    assert_eq!(
        (script.timers(), script.counter("reports"), script.gauge("level")),
        (vec![], 2, Some(0.5))
    );
    assert_eq!(script.logs()[0], (Level::Warning, "reported".into()));
}

#[test]
fn each_timer_follows_its_own_clock() {
    let mut script = setup().processor::<Script>().unwrap();
    assert!(run(&mut script, r#"[{"Timers":5},{"Watermark":4}]"#).is_empty());
    assert_eq!(lines(script.send(Input::json("[]").at(9))), ["stream tombstone @5"]);
    assert_eq!(lines(script.advance_wall_clock(5)), ["wall tombstone @5"]);
    assert_eq!(lines(script.send(Input::json(r#"[{"Watermark":5}]"#))), ["watermark tombstone @5"]);
}

#[test]
fn missed_ticks_collapse() {
    let mut script = setup().config(r#"{"every":10}"#).processor::<Script>().unwrap();
    let ticks =
        [3, 9, 45, 49, 100, 200].map(|time| script.send(Input::json("[]").at(time)).unwrap().len());
    assert_eq!(ticks, [1, 0, 1, 0, 1, 0]);
    assert_eq!([9, 1, 35].map(|step| script.advance_wall_clock(step).unwrap().len()), [0, 1, 1]);
}

#[test]
fn schemas_are_found_missing_or_awaited() {
    let answer =
        r#"{"id":1,"type":"AVRO","schema":"outer","references":[{"name":"r","schema":"inner"}]}"#;
    let mut script = setup()
        .schema(r#"{"id":1}"#, Some(answer))
        .schema(r#"{"id":2}"#, None)
        .processor::<Script>()
        .unwrap();
    let mut ask = |id| script.send(Input::json(&format!(r#"[{{"Schema":{id}}}]"#)));
    assert_eq!(ask(1).unwrap()[0].json(), r#"b"outer inner""#);
    assert_eq!(ask(2).unwrap_err().to_string(), "waiting for the schema registry");
    assert_eq!(ask(3).unwrap_err().to_string(), "no such schema");
}

#[test]
fn a_handler_sees_the_failure() {
    let mut script = setup().handler::<Script>().unwrap();
    let mut decide = |kind| script.handle(Input::bytes("x"), Failure::new("process", kind, "boom"));
    assert_eq!([decide("trap"), decide("error")], [Decision::DeadLetter, Decision::Skip]);
}

#[test]
fn a_failed_record_does_not_move_stream_time() {
    let mut script = setup().processor::<Script>().unwrap();
    assert!(script.send(Input::json(r#"["Fail"]"#).at(1000)).is_err());
    assert!(lines(script.send(Input::json(r#"[{"Timers":500}]"#).at(10))).is_empty());
}

#[test]
#[should_panic(expected = "keeps setting itself")]
fn a_timer_that_sets_itself_is_stopped() {
    struct Stuck;
    impl Processor for Stuck {
        fn new(_: &Init) -> Result<Self> {
            Ok(Self)
        }
        fn process(&mut self, _: Record, _: &mut Output) -> Result<()> {
            Clock::Stream.set_timer(0, b"k");
            Ok(())
        }
        fn on_timer(&mut self, timer: Timer, _: &mut Output) -> Result<()> {
            Clock::Stream.set_timer(timer.due, b"k");
            Ok(())
        }
    }
    _ = setup().processor::<Stuck>().unwrap().send(Input::json("1"));
}
