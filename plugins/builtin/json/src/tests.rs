use common::testing::problems;
use wasmstreams::testing::{Input, Setup};

use super::Json;

#[test]
fn reads_plain_and_framed_text() {
    let mut json = Setup::new().deserializer::<Json>().unwrap();
    assert_eq!(json.deserialize(Input::bytes(r#" {"a": 1}"#)).unwrap().json(), r#"{"a":1}"#);
    assert_eq!(json.deserialize(Input::bytes(b"\0\0\0\0\x07[1]")).unwrap().json(), "[1]");
    assert_eq!(
        problems(json.deserialize(Input::bytes(b"\0\0\0\0\x07[1"))),
        ["unexpected end of input at byte 7"]
    );
    assert_eq!(
        problems(json.deserialize(Input::bytes(b"\x001\x002\x003"))),
        ["expected a JSON value at byte 0"]
    );
}

#[test]
fn raw_bytes_pass_when_they_are_json() {
    let mut json = Setup::new().serializer::<Json>().unwrap();
    assert_eq!(json.serialize(Input::json("[ 1.0 ]")).unwrap().unwrap(), b"[1]");
    assert_eq!(json.serialize(Input::bytes("[ 1.0 ]")).unwrap().unwrap(), b"[ 1.0 ]");
    let refused = problems(json.serialize(Input::bytes("hello")));
    assert_eq!(
        refused,
        ["the value is raw bytes that are not JSON: expected a JSON value at byte 0"]
    );
}

#[test]
fn a_key_is_quoted_unless_it_is_json() {
    let mut json = Setup::new().for_keys().serializer::<Json>().unwrap();
    let mut wire =
        |key: &str| String::from_utf8(json.serialize(Input::bytes(key)).unwrap().unwrap()).unwrap();
    for key in ["42", "-1.50", "true", r#"{"a":1}"#, "[]"] {
        assert_eq!(wire(key), key);
    }
    for key in ["", "CA", "null", "007", "42 ", " 42", "{", "truer", "\"a\""] {
        assert_eq!(wire(key), format!("{key:?}"));
    }
}

#[test]
fn takes_no_settings() {
    let started = Setup::new().config(r#"{"pretty":true}"#).serializer::<Json>();
    assert_eq!(problems(started), [r#"pretty: unknown setting "pretty": this plugin has none"#]);
}
