use common::testing::problems;
use wasmstreams::testing::{Data, Input, Setup};
use wasmstreams::{Doc, json};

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
    assert_eq!(json.serialize(Input::json("[ 1.0 ]")).unwrap().unwrap(), b"[1.0]");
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
fn refuses_an_unknown_setting() {
    let started = Setup::new().config(r#"{"pretty":true}"#).serializer::<Json>();
    assert_eq!(
        problems(started),
        [
            r#"pretty: unknown setting "pretty" (expected one of: schema, subject, register, framed)"#
        ]
    );
}

fn vectors(section: &str) -> Vec<serde_json::Value> {
    let all: serde_json::Value =
        serde_json::from_str(include_str!("../../../../abi/vectors.json")).unwrap();
    let cases = all[section].as_array().unwrap().clone();
    assert!(!cases.is_empty());
    cases
}

fn document(case: &serde_json::Value) -> Data {
    let hex = case["cbor"].as_str().unwrap();
    let bytes =
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
    Doc::new(&bytes.collect::<Vec<_>>()).into()
}

#[test]
fn agrees_with_the_vectors_of_the_abi() {
    let mut writer = Setup::new().serializer::<Json>().unwrap();
    let key = |data: &Data| {
        json::key_text(data.value().doc()?, &mut Vec::new()).map(|key| key.map(Vec::from))
    };
    for case in vectors("documents") {
        let (doc, text) = (document(&case), case["json"].as_str().unwrap());
        assert_eq!(key(&doc).unwrap(), case["key"].as_str().map(Vec::from), "{case}");
        assert_eq!(writer.serialize(Input::new(doc)).unwrap().unwrap(), text.as_bytes(), "{case}");
        if case["round_trip"] == true {
            assert_eq!(Data::from_json(text).json(), text, "{case}");
        }
    }
    for case in vectors("json_input") {
        assert_eq!(
            Data::from_json(case["json"].as_str().unwrap()).json(),
            case["printed"],
            "{case}"
        );
    }
    for case in vectors("not_json") {
        assert!(key(&document(&case)).is_err(), "{case}");
    }
    for case in [vectors("not_json"), vectors("malformed")].concat() {
        assert!(writer.serialize(Input::new(document(&case))).is_err(), "{case}");
    }
}
