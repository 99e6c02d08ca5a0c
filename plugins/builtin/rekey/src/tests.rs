use common::testing::{key_from, lines, problems};
use wasmstreams::Result;
use wasmstreams::testing::{Emitted, Input, Setup};

use super::Rekey;

fn send(config: &str, input: Input) -> Result<Vec<Emitted>> {
    Setup::new().config(config).processor::<Rekey>()?.send(input.key("old"))
}

#[test]
fn keys_take_the_text_form() {
    let key = |path: &str| {
        let input = Input::json(r#"{"t":"x","n":4,"m":{"b":1,"a":2},"z":null}"#);
        let key = send(&format!(r#"{{"key":{path}}}"#), input).unwrap().remove(0).key;
        key.map(|key| String::from_utf8(key).unwrap())
    };
    assert_eq!(key(r#""t""#).unwrap(), "x");
    assert_eq!(key(r#""n""#).unwrap(), "4");
    assert_eq!(key(r#""z""#), None);
    assert_eq!(key(r#"{"y":"m","x":"$key"}"#).unwrap(), r#"{"x":"old","y":{"a":2,"b":1}}"#);
}

#[test]
fn an_absent_path_is_an_error() {
    let absent = r#"the record has no "a.b" to make a key from"#;
    assert_eq!(problems(send(r#"{"key":"a.b"}"#, Input::json("{}"))), [absent]);
    assert_eq!(problems(send(r#"{"key":{"k":"a.b"}}"#, Input::json("{}"))), [absent]);
    assert!(problems(send(r#"{"key":"a"}"#, Input::tombstone()))[0].contains("tombstones: drop"));
    assert!(lines(send(r#"{"key":"a","tombstones":"drop"}"#, Input::tombstone())).is_empty());
    assert_eq!(lines(send(r#"{"key":"$topic"}"#, Input::tombstone())), ["input tombstone @0"]);
}

// The host stores these texts, so no release may change them.
#[test]
fn declares_what_its_keys_are_made_from() {
    for (key, text) in [
        (r#""a.b""#, "a.b"),
        (r#""$value.a.b""#, "a.b"),
        (r#""a\\.b""#, r"a\.b"),
        (r#""a\\b""#, r"a\\b"),
        (r#""$value""#, "$value"),
        (r#""$value.$key""#, r"\$key"),
        (r#""\\$key""#, r"\$key"),
        (r#""$key.id""#, "$key.id"),
        (r#""$headers.a\\.b""#, "$headers.a.b"),
        (r#""$headers.a.b""#, "$headers.a.b"),
        (r#"{"y":"$value.m","x":"$topic"}"#, "{x: $topic, y: m}"),
    ] {
        let rekey = Setup::new().config(&format!(r#"{{"key":{key}}}"#)).processor::<Rekey>();
        assert_eq!(key_from(&rekey.unwrap()), text);
    }
}
