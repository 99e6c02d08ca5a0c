use super::Mask;
use wasmstreams::testing::{Input, Running, Setup};

fn mask() -> Running<Mask> {
    let config =
        r#"{"fields": {"email": "email", "card": "last4", "phone": "redact", "pin": "remove"}}"#;
    Setup::new().config(config).processor().unwrap()
}

#[test]
fn masks_by_name_at_any_depth() {
    for (input, want) in [
        (
            r#"{"email":"a@b@example.com","n":12345678901234567890123}"#,
            r#"{"email":"***@example.com","n":12345678901234567890123}"#,
        ),
        (
            r#"{"card":"4111111111111234","pin":1}"#,
            r#"{"card":"***1234"}"#,
        ),
        (r#"[{"a":{"phone":"555"}}]"#, r#"[{"a":{"phone":"***"}}]"#),
        (r#"{"email":null}"#, r#"{"email":null}"#),
    ] {
        assert_eq!(mask().send(Input::json(input)).unwrap()[0].json(), want);
    }
}

#[test]
fn hides_all_of_an_unexpected_value() {
    let input = Input::json(r#"{"email":"nobody","card":"12345","phone":{"home":1}}"#);
    let want = r#"{"email":"***","card":"***","phone":"***"}"#;
    assert_eq!(mask().send(input).unwrap()[0].json(), want);
}

#[test]
fn passes_tombstones_but_not_raw_bytes() {
    let out = mask().send(Input::tombstone()).unwrap();
    assert!(out[0].value.value().is_null());
    assert!(mask().send(Input::bytes(r#"{"pin":1}"#)).is_err());
}
