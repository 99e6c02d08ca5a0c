use ciborium::Value as Reference;
use common::testing::{Random, problems};
use proptest::prelude::*;
use wasmstreams::Result;
use wasmstreams::testing::{Data, Input, Setup};

use super::Cbor;

fn read(wire: &[u8]) -> Result<Data> {
    Setup::new().deserializer::<Cbor>()?.deserialize(Input::bytes(wire))
}

fn write(setup: Setup, input: Input) -> Result<Vec<u8>> {
    Ok(setup.serializer::<Cbor>()?.serialize(input)?.expect("not a tombstone"))
}

/// Indefinite lengths of every kind, keys of every kind, and tags.
const SAMPLE: &[u8] = b"\xbf\x7f\x61a\x62\xc3\xa9\xff\x9f\x5f\x41\x01\x42\x02\x03\xff\xf7\xf9\x3e\x00\xff\
    \x20\xc1\x05\x41\xff\xc4\x9f\x21\xc2\x42\x6a\xb3\xff\xf6\xc3\x49\x01\0\0\0\0\0\0\0\0\xa1\x01\x02\xf5\xff";

#[test]
fn brings_cbor_into_the_profile() {
    let expected = r#"{"aé":["AQID",null,1.5],"-1":5,"/w==":273.15,"null":-18446744073709551617,"{\"1\":2}":true}"#;
    assert_eq!(read(SAMPLE).unwrap().json(), expected);
}

#[test]
fn errors_say_where() {
    let deep = [0x81; 129];
    let cases: [(&[u8], &str); 11] = [
        (b"", "unexpected end of input at byte 0"),
        (b"\x9b\0\0\0\0\xff\xff\xff\xff\x01", "unexpected end of input at byte 10"),
        (b"\x01\x02", "trailing bytes at byte 1"),
        (b"\x81\x1c", "invalid CBOR at byte 1"),
        (b"\xbf\x61a\xff", "unexpected break at byte 3"),
        (b"\x62a\xff", "invalid UTF-8 at byte 2"),
        (b"\x7f\x41a\xff", "invalid chunk of a string at byte 1"),
        (b"\xf0", "unassigned simple value 16 at byte 0"),
        (b"\xc2\x01", "invalid content for tag 2 at byte 1"),
        (b"\xa1\xa1\x80\x01\x02", "a structure as a key within a key at byte 2"),
        (&deep, "nested more than 128 deep at byte 128"),
    ];
    for (wire, error) in cases {
        assert_eq!(problems(read(wire)), [error]);
    }
}

#[test]
fn writes_keys_and_checks_raw_bytes() {
    let key = |text: &str| write(Setup::new().for_keys(), Input::bytes(text)).unwrap();
    assert_eq!(key("42"), b"\x18\x2a");
    assert_eq!(key("CA"), b"\x62CA");
    assert_eq!(key(r#"["sixteen letters."]"#), b"\x81\x70sixteen letters.");
    assert_eq!(write(Setup::new(), Input::bytes(SAMPLE)).unwrap(), SAMPLE);
    assert!(
        problems(write(Setup::new(), Input::bytes("{}")))[0]
            .starts_with("the value is raw bytes that are not CBOR")
    );
}

#[test]
fn damaged_input_fails_or_gives_a_document() {
    let (mut random, mut accepted) = (Random(1), 0);
    for _ in 0..20_000 {
        let mut wire = SAMPLE.to_vec();
        for _ in 0..=random.below(3) {
            wire[random.below(SAMPLE.len() as i64) as usize] = random.below(256) as u8;
        }
        if let Ok(doc) = read(&wire) {
            assert!(!doc.json().contains("malformed"), "{}", wire.escape_ascii());
            assert_eq!(read(doc.value().doc().unwrap().as_cbor()).unwrap(), doc);
            accepted += 1;
        }
    }
    assert!(accepted > 1000, "only {accepted} samples stayed valid");
}

fn any_value() -> impl Strategy<Value = Reference> {
    let leaf = prop_oneof![
        Just(Reference::Null),
        any::<bool>().prop_map(Reference::from),
        (any::<i128>(), 0..128).prop_map(|(value, shift)| Reference::from(value >> shift)),
        any::<f32>().prop_map(Reference::from),
        any::<f64>().prop_map(Reference::from),
        any::<Vec<u8>>().prop_map(Reference::from),
        ".{0,30}".prop_map(Reference::from),
    ];
    leaf.prop_recursive(4, 100, 30, |inner| {
        prop_oneof![
            (5..u64::MAX, inner.clone()).prop_map(|(tag, value)| Reference::Tag(tag, value.into())),
            prop::collection::vec(inner.clone(), 0..30).prop_map(Reference::Array),
            prop::collection::vec((".{0,9}".prop_map(Reference::from), inner), 0..30)
                .prop_map(Reference::Map),
        ]
    })
}

proptest! {
    #[test]
    fn round_trips_what_ciborium_writes(value in any_value()) {
        let mut wire = Vec::new();
        ciborium::into_writer(&value, &mut wire).unwrap();
        let written = write(Setup::new(), Input::new(read(&wire).unwrap())).unwrap();
        prop_assert_eq!(ciborium::from_reader::<Reference, _>(&written[..]).unwrap(), value);
    }
}
