use wasmstreams::testing::{Data, Input, Setup};
use wasmstreams::{Doc, Init, Output, Processor, Record, Result, Value};

use crate::testing::problems;
use crate::{Path, config, slots};

fn read<T>(json: &str, read: fn(Doc) -> Result<T>) -> Result<T> {
    read(Data::from_json(json).value().doc()?)
}

#[test]
fn quotes_change_nothing() {
    for scalar in ["5", "1.5", "true"] {
        for json in [scalar, &format!("\"{scalar}\"")] {
            assert_eq!(read(json, |doc| config::text(doc).map(String::from)).unwrap(), scalar);
        }
    }
    for json in ["true", r#""true""#, r#""True""#] {
        assert!(read(json, config::boolean).unwrap());
    }
    assert_eq!(read(r#""0""#, config::span).unwrap(), read("0", config::span).unwrap());
}

#[test]
fn spans_are_whole_milliseconds() {
    for (json, milliseconds) in [
        ("0", 0),
        (r#""0s""#, 0),
        (r#""5ms""#, 5),
        (r#""1.5m""#, 90_000),
        (r#""1d1h30m""#, 91_800_000),
    ] {
        assert_eq!(read(json, config::span), Ok(milliseconds));
    }
    for json in [
        "5",
        r#""5""#,
        r#""""#,
        r#""-1s""#,
        r#""1 h""#,
        r#""1min""#,
        r#""0.5ms""#,
        r#""99999999999d""#,
    ] {
        assert!(
            problems(read(json, config::span))[0].starts_with("expected a span of time such as"),
            "{json}"
        );
    }
}

#[test]
fn near_misses_get_a_suggestion() {
    let message = |name| config::unknown("setting", name, &["key", "window"]).to_string();
    assert_eq!(message("widnow"), r#"unknown setting "widnow" (did you mean "window"?)"#);
    assert_eq!(message("KEY"), r#"unknown setting "KEY" (did you mean "key"?)"#);
    assert_eq!(message("size"), r#"unknown setting "size" (expected one of: key, window)"#);
}

/// Emits what its path finds, or a tombstone.
struct Find(Path);

impl Processor for Find {
    fn new(init: &Init) -> Result<Self> {
        Path::parse(init.topic).map(Self)
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        out.emit(record.with_value(self.0.find(record)?.map_or(Value::Null, Value::Doc)));
        Ok(())
    }
}

#[test]
fn paths_reach_every_part_of_a_record() {
    let input = Input::json(r#"{"a":{"b.c":[5,null]},"$x":1}"#).key(r#"{"id":7}"#).at(9);
    let input = input.header("h.1", Some(b"old")).header("h.1", Some(b"new"));
    let find = |path| {
        Setup::new().topic(path).processor::<Find>().unwrap().send(input.clone()).unwrap()[0].json()
    };
    let found = [
        ("a.b\\.c.0", "5"),
        ("$value.a.b\\.c.1", "null"),
        ("\\$x", "1"),
        ("$key", r#""{\"id\":7}""#),
        ("$key.id", "7"),
        ("$headers.h.1", r#""new""#),
        ("$topic", r#""input""#),
        ("$timestamp", "9"),
    ];
    for (path, json) in found {
        assert_eq!(find(path), json, "{path}");
    }
    for absent in ["b", "a.b", "a.b\\.c.2", "\\$x.y", "$key.name", "$headers.h"] {
        assert_eq!(find(absent), "tombstone", "{absent}");
    }
    for invalid in ["", "a..b", "$keys", "$headers", "$topic.a"] {
        assert!(Path::parse(invalid).is_err(), "{invalid}");
    }
}

#[test]
fn a_slot_begins_with_its_key() {
    let name = slots::name(&mut Vec::new(), b"a@1", 86_400_000).clone();
    assert_eq!(name, b"a@1@0000000000086400000");
    assert_eq!(slots::key_of(&name), b"a@1");
    assert_eq!(slots::covering(-5, 20, 10).collect::<Vec<_>>(), [0, 10, 20]);
    assert_eq!(slots::covering(i64::MAX, i64::MAX, 10).count(), 1);
}
