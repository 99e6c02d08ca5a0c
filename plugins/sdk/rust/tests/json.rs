//! JSON and documents, against `serde_json` and `ciborium`.

use proptest::prelude::*;
use serde_json::Value as Json;
use wasmstreams::{Builder, Doc, Item, json};

fn parse(text: impl AsRef<[u8]>) -> Result<Vec<u8>, String> {
    let mut doc = Builder::new();
    doc.json(text.as_ref())
        .map(|doc| doc.finish().as_cbor().to_vec())
        .map_err(|error| error.to_string())
}

fn print(cbor: &[u8]) -> Result<String, String> {
    let mut text = Vec::new();
    json::write(Doc::new(cbor), &mut text).map_err(|error| error.to_string())?;
    Ok(String::from_utf8(text).expect("JSON is UTF-8"))
}

fn round_trip(text: &str) -> String {
    print(&parse(text).unwrap()).unwrap()
}

#[test]
fn numbers_keep_their_value() {
    let unchanged = "0 -0 23 24 -24 -25 99999999 100000000 9999999999999998 9999999999999999 -10000000000000000
        18446744073709551615 18446744073709551616 -18446744073709551616 -18446744073709551617
        340282366920938463463374607431768211456 1000000000000000000000000000 0.1 -1.5 19.99 0.000001 1e-7
        99999999.999999 0.30000000000000004 0.30000000000000005 1e+21 5e-324 1.7976931348623157e+308
        3.14159265358979323846264338327950288 -0.050000000000000000001 1e400 1e-400 3e-324
        1.0 1.50 -0.10 0.0 0.0000001 12345678.00000000 100000000000000.0";
    for text in unchanged.split_whitespace() {
        assert_eq!(round_trip(text), text);
    }
    for (text, printed) in
        [("1E2", "1e2"), ("1e-5", "0.00001"), ("-0.0", "-0"), ("1.5e400", "15e399")]
    {
        assert_eq!(round_trip(text), printed);
    }
    let longest = "9".repeat(10_000);
    assert_eq!(round_trip(&longest), longest);
}

#[test]
fn numbers_take_the_forms_of_the_abi() {
    assert_eq!(parse("-18446744073709551616").unwrap(), b"\x3b\xff\xff\xff\xff\xff\xff\xff\xff");
    assert_eq!(parse("18446744073709551616").unwrap(), b"\xc2\x49\x01\0\0\0\0\0\0\0\0");
    assert_eq!(parse("1e400").unwrap(), b"\xc4\x82\x19\x01\x90\x01");
    assert_eq!(print(b"\xc4\x82\x22\x18\x32").unwrap(), "0.050");
    assert_eq!(
        print(b"\x83\xf9\x3e\0\xfa\x3f\xc0\0\0\xc1\x43\x01\x02\x03").unwrap(),
        r#"[1.5,1.5,"AQID"]"#
    );
    assert_eq!(print(b"\xf9\x7c\0").unwrap_err(), "JSON has no number Infinity");
}

#[test]
fn text_and_order_are_kept() {
    let text = "\u{feff} {\"z\" : \"\\ud83d\\ude00\\/\\u00e9\\u0000\\b\u{7f}\",\r\n\t\"a\":[ ],\"z\":{ }} ";
    assert_eq!(round_trip(text), "{\"z\":\"😀/é\\u0000\\b\u{7f}\",\"a\":[],\"z\":{}}");
    for len in [15, 16, 17, 255, 256, 65_535, 65_536] {
        let text = format!("[\"{}\",[{}0]]", "x".repeat(len), "0.5,".repeat(len));
        assert_eq!(round_trip(&text), text);
    }
}

/// Text is copied and checked in blocks, so each length and place takes its own way.
#[test]
fn text_of_any_length_is_kept_with_any_character_at_any_place() {
    for len in 0..70 {
        for (at, odd) in (0..=len).flat_map(|at| ["", "\"", "\n", "é"].map(|odd| (at, odd))) {
            let mut text: String = ('0'..='9').cycle().take(len).collect();
            text.insert_str(at, odd);
            let want = serde_json::json!({ &text: [&text, &text] }).to_string();
            let mut doc = Builder::new();
            doc.map(1).text(&text).array(2).text(&text).doc(Builder::new().text(&text).finish());
            assert_eq!(print(doc.finish().as_cbor()).unwrap(), want);
            assert_eq!(round_trip(&want), want);

            let mut bytes = text.clone().into_bytes();
            assert_eq!(wasmstreams::doc::utf8(&bytes), Some(&*text));
            bytes.insert(at, 0xff);
            assert_eq!(wasmstreams::doc::utf8(&bytes), None);
        }
    }
}

#[test]
fn errors_say_where() {
    let cases: [(&[u8], &str); 15] = [
        (b"", "unexpected end of input at byte 0"),
        (b"{\"a\":\"bc", "unexpected end of input at byte 8"),
        (b"{} x", "trailing bytes at byte 3"),
        (b"1\0", "trailing bytes at byte 1"),
        (b"[1,]", "expected a JSON value at byte 3"),
        (b"[1}", "expected ',' or ']' at byte 2"),
        (b"{a:1}", "expected a field name in double quotes at byte 1"),
        (b"{\"a\" 1}", "expected ':' at byte 5"),
        (b"[01]", "number with a leading zero at byte 1"),
        (b"[1.]", "expected a digit at byte 3"),
        (b"\"\xc3\xa9\xff\"", "invalid UTF-8 at byte 3"),
        (b"\"a\\ud800b\"", "unpaired surrogate at byte 2"),
        (b"\"\\x\"", "invalid escape at byte 1"),
        (b"\"\n\"", "unescaped control character in a string at byte 1"),
        (b"1e1234567890123456789", "exponent with more than 18 digits at byte 2"),
    ];
    for (text, error) in cases {
        assert_eq!(parse(text).unwrap_err(), error);
    }
    assert_eq!(
        parse("9".repeat(10_001)).unwrap_err(),
        "number with more than 10000 digits at byte 0"
    );
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(round_trip(&nested(128)), nested(128));
    assert_eq!(parse(nested(129)).unwrap_err(), "nested more than 128 deep at byte 128");
    let deep = [vec![0x81; 128], vec![0x80]].concat();
    assert_eq!(print(&deep).unwrap_err(), "the document is nested more than 128 deep");
    assert!(json::write_sorted(Doc::new(&deep), &mut Vec::new()).is_err());
    assert!(Doc::new(&deep).decode::<Json>().is_err());
}

#[test]
fn keys_have_one_text_form() {
    let key = |text: &str| {
        let cbor = parse(text).unwrap();
        json::key_text(Doc::new(&cbor), &mut Vec::new())
            .unwrap()
            .map(|key| String::from_utf8_lossy(key).into_owned())
    };
    assert_eq!(key("null"), None);
    assert_eq!(key(r#""a\"b""#).unwrap(), "a\"b");
    assert_eq!(key("42").unwrap(), "42");
    assert_eq!(
        key(r#"{"b":[{"y":1,"x":2}],"a":"é","B":null}"#).unwrap(),
        r#"{"B":null,"a":"é","b":[{"x":2,"y":1}]}"#
    );
}

fn any_json() -> impl Strategy<Value = Json> {
    let text = || prop_oneof!["[ -~]{0,40}", "(?s).{0,20}"];
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        (any::<i64>(), 0..64).prop_map(|(value, shift)| Json::from(value >> shift)),
        any::<u64>().prop_map(Json::from),
        (any::<i32>(), 1..9)
            .prop_map(|(value, scale)| Json::from(f64::from(value | 1) / 10f64.powi(scale))),
        text().prop_map(Json::from),
    ];
    leaf.prop_recursive(4, 100, 30, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..30).prop_map(Json::from),
            prop::collection::vec((text(), inner), 0..30).prop_map(Json::from_iter),
        ]
    })
}

proptest! {
    #[test]
    fn agrees_with_the_references(value in any_json()) {
        let cbor = parse(format!("{value:#}")).unwrap();
        prop_assert_eq!(&ciborium::from_reader::<Json, _>(&cbor[..]).unwrap(), &value);
        prop_assert_eq!(&Doc::new(&cbor).decode::<Json>().unwrap(), &value);

        let mut theirs = Vec::new();
        ciborium::into_writer(&value, &mut theirs).unwrap();
        let printed = print(&theirs).unwrap();
        prop_assert_eq!(&serde_json::from_str::<Json>(&printed).unwrap(), &value);
        prop_assert_eq!(&print(&cbor).unwrap(), &printed);
        prop_assert_eq!(Builder::new().encode(&value).unwrap().to_string(), printed);
    }

    #[test]
    fn floats_print_as_in_ecmascript(bits: u64, digits: i64, shift in 0..64, scale in 0..12) {
        for value in [f64::from_bits(bits), (digits >> shift) as f64 / 10f64.powi(scale)] {
            if value.is_finite() && value != 0.0 {
                let printed = Builder::new().float(value).finish().to_string();
                prop_assert_eq!(&printed, &ryu_js::Buffer::new().format(value).to_owned());
                let cbor = parse(&printed).unwrap();
                prop_assert_eq!(Doc::new(&cbor).as_f64(), Some(value));
                let stays_float = matches!(Doc::new(&cbor).item(), Ok(Item::Float(_)));
                prop_assert_eq!(stays_float, printed.contains(['.', 'e']));
            }
        }
    }

    #[test]
    fn numbers_keep_their_digits(text in "-?[1-9]([0-9]{0,9}|[0-9]{0,60})(\\.[0-9]{1,9}0?|\\.[0-9]{1,60})?") {
        prop_assert_eq!(Doc::new(&parse(&text).unwrap()).as_f64(), text.parse().ok());
        prop_assert_eq!(round_trip(&text), text);
    }
}

/// Damages a sample in a few places, the same way on every run.
fn mutations(sample: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut random = move |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % below
    };
    (0..count).map(move |_| {
        let mut bytes = sample.to_vec();
        for _ in 0..=random(3) {
            let at = random(bytes.len());
            match random(8) {
                0 => bytes.truncate(at + 1),
                1 | 2 if bytes.len() > 1 => _ = bytes.remove(at),
                3 | 4 => bytes[at] = random(256) as u8,
                _ => bytes.insert(at, sample[random(sample.len())]),
            }
        }
        bytes
    })
}

const SAMPLE: &str = r#"{"id":-12,"t":[true,false,null,{}],"a name of some length":"é\n\u00e9\ud83d\ude00😀 and more",
    "n":[0,-0,1.5e3,0.25,1234567890123456789012345,0.12345678901234567890]}"#;

#[test]
fn damaged_json_is_judged_as_serde_json_does() {
    let mut accepted = 0;
    for text in mutations(SAMPLE.as_bytes(), 50_000) {
        let shown = text.escape_ascii();
        match (parse(&text), serde_json::from_slice::<Json>(&text)) {
            (Ok(cbor), Ok(_)) => {
                let printed = print(&cbor).unwrap();
                assert_eq!(round_trip(&printed), printed, "{shown}");
                accepted += 1;
            }
            (Ok(_), Err(error)) => {
                assert!(error.to_string().contains("out of range"), "{shown}: {error}")
            }
            (Err(error), Ok(_)) => assert!(error.contains("exponent"), "{shown}: {error}"),
            (Err(_), Err(_)) => {}
        }
    }
    assert!(accepted > 1000, "only {accepted} samples stayed valid");
}

#[test]
fn damaged_documents_fail_cleanly() {
    let mut printed = 0;
    for cbor in mutations(&parse(SAMPLE).unwrap(), 50_000) {
        let doc = Doc::new(&cbor);
        let field = doc.get("n");
        // It must not panic, but may refuse numbers that `serde_json` has no room for.
        _ = doc.decode::<Json>();
        let sorted = json::write_sorted(doc, &mut Vec::new());
        if let Ok(text) = print(&cbor) {
            assert!(
                parse(&text).is_ok() && field.is_ok() && sorted.is_ok(),
                "{}",
                cbor.escape_ascii()
            );
            printed += 1;
        }
    }
    assert!(printed > 1000, "only {printed} samples stayed valid");
}
