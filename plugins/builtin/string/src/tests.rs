use common::testing::problems;
use wasmstreams::testing::{Input, Setup};

use super::Text;

#[test]
fn reads_only_utf8() {
    let mut text = Setup::new().deserializer::<Text>().unwrap();
    assert_eq!(text.deserialize(Input::bytes("é")).unwrap().json(), r#""é""#);
    assert_eq!(problems(text.deserialize(Input::bytes(b"ab\xff"))), ["invalid UTF-8 at byte 2"]);
}

#[test]
fn writes_text_or_bytes() {
    let mut text = Setup::new().serializer::<Text>().unwrap();
    assert_eq!(text.serialize(Input::json(r#""""#)), Ok(Some(vec![])));
    assert_eq!(text.serialize(Input::bytes(b"\xff")), Ok(Some(vec![0xff])));
    assert_eq!(text.serialize(Input::json("null")), Ok(None));
    assert!(
        problems(text.serialize(Input::json("{}")))[0].starts_with("expected text, found a map")
    );
}
