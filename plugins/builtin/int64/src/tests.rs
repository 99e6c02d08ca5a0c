use common::testing::problems;
use wasmstreams::testing::{Input, Setup};

use super::Int64;

#[test]
fn keys_and_values_round_trip() {
    let mut reader = Setup::new().deserializer::<Int64>().unwrap();
    let mut values = Setup::new().serializer::<Int64>().unwrap();
    let mut keys = Setup::new().for_keys().serializer::<Int64>().unwrap();
    for number in [i64::MIN, -1, 0, 42, i64::MAX] {
        let (wire, text) = (number.to_be_bytes(), number.to_string());
        assert_eq!(reader.deserialize(Input::bytes(wire)).unwrap().json(), text);
        assert_eq!(values.serialize(Input::json(&text)).unwrap().unwrap(), wire);
        assert_eq!(keys.serialize(Input::bytes(&text)).unwrap().unwrap(), wire);
    }
    assert_eq!(
        problems(reader.deserialize(Input::bytes("42"))),
        ["expected the 8 bytes of a big-endian long, found 2"]
    );
    assert_eq!(values.serialize(Input::json("2.0")).unwrap().unwrap(), 2i64.to_be_bytes());
    for text in ["1.5", "1.50", "9223372036854775808", r#""1""#] {
        assert!(values.serialize(Input::json(text)).is_err(), "{text}");
    }
    for text in ["", "07", "+7", "-0", "9223372036854775808"] {
        assert!(keys.serialize(Input::bytes(text)).is_err(), "{text}");
    }
}
