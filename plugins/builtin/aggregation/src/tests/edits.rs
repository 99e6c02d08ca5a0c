//! Edits over existing state. The host stores the texts of `meaning`, so no release may change them.

use common::testing::{lines, meaning};
use wasmstreams::testing::{Data, Input};

use super::start;

#[test]
fn declares_each_field() {
    let fields = r#"{"n":"count( * )","m":"count","xs":"count(x)","s":" sum( $value.a.b )","lo":"min($key)","hi":"max(x)","a":"avg($value)"}"#;
    assert_eq!(
        meaning(&start(&format!(r#"{{"fields":{fields}}}"#)).unwrap()),
        r#"{"plugin":"aggregate","window":"none","field n":"count","field m":"count","field xs":"count(x)","field s":"sum(a.b)","field lo":"min($key)","field hi":"max(x)","field a":"avg($value)"}"#
    );
}

#[test]
fn declares_its_window() {
    for (window, emit, text, grace) in [
        (r#""size":"1h""#, "updates", "size 1h", 60_000),
        (r#""size":"60m","advance":"1h","offset":"2h","zone":"UTC""#, "final", "size 1h", 0),
        (
            r#""size":"1.5h","advance":"5m","grace":"90s""#,
            "final",
            "size 1h30m, advance 5m",
            90_000,
        ),
        (r#""size":"24h","offset":"29h""#, "updates", "size 1d, offset 5h", 60_000),
        (r#""size":"1500ms","sliding":true"#, "updates", "size 1s500ms, sliding", 60_000),
        (r#""gap":"30m""#, "final", "gap 30m", 0),
    ] {
        let config = format!(
            r#"{{"fields":{{"n":"count"}},"window":{{{window}}},"emit":"{emit}","idle":"1s"}}"#
        );
        let aggregate = start(&config).unwrap();
        assert!(aggregate.manifest().json().contains(&format!(r#""grace":{grace},"#)));
        assert_eq!(
            meaning(&aggregate),
            format!(
                r#"{{"plugin":"aggregate","window":"{text}","emit":"{emit}","field n":"count"}}"#
            )
        );
    }
}

#[test]
fn a_field_that_comes_back_goes_on_only_where_it_has_missed_nothing() {
    let both = r#"{"fields":{"n":"count","avg":"avg($value)"}}"#;
    let record = |key, value| Input::json(value).key(key);
    let mut aggregate = start(both).unwrap();
    lines(aggregate.send(record("quiet", "10")));
    lines(aggregate.send(record("busy", "10")));
    aggregate = start(r#"{"fields":{"n":"count"}}"#).unwrap().with_state_of(aggregate);
    assert_eq!(lines(aggregate.send(record("busy", "99"))), [r#"busy {"n":2} @0"#]);
    aggregate = start(both).unwrap().with_state_of(aggregate);
    assert_eq!(lines(aggregate.send(record("quiet", "1"))), [r#"quiet {"n":2,"avg":5.5} @0"#]);
    assert_eq!(lines(aggregate.send(record("busy", "1.5"))), [r#"busy {"n":3,"avg":1.5} @0"#]);
}

#[test]
fn open_windows_of_each_kind_take_other_fields() {
    for (window, bounds) in [
        (r#""size":"10ms""#, r#""window_start":0,"window_end":10"#),
        (r#""size":"10ms","sliding":true"#, r#""window_start":0,"window_end":10"#),
        (r#""gap":"10ms""#, r#""window_start":1,"window_end":2"#),
    ] {
        let with = |fields| {
            start(&format!(r#"{{"fields":{{{fields}}},"window":{{{window}}},"emit":"final"}}"#))
                .unwrap()
        };
        let mut aggregate = with(r#""gone":"avg($value)","n":"count","sum":"sum($value)""#);
        lines(aggregate.send(Input::json("7").key("k").at(1)));
        aggregate =
            with(r#""sum":"sum($value)","new":"avg($value)","n":"count""#).with_state_of(aggregate);
        lines(aggregate.send(Input::json("1.5").key("k").at(2)));
        let closed = lines(aggregate.send(Input::json("0").key("other").at(99)));
        assert_eq!(closed[0], format!(r#"k {{"sum":8.5,"new":1.5,"n":2,{bounds}}} @2"#));
    }
}

#[test]
fn sums_that_were_stored_as_floats_go_on_from_their_digits() {
    let mut aggregate = start(r#"{"fields":{"s":"sum($value)","a":"avg($value)"}}"#).unwrap();
    let stored = r#"{"s":0.30000000000000004,"a":0.15000000000000002,"$timestamp":8,"$sums":{"a":{"sum":0.30000000000000004,"count":2}}}"#;
    aggregate.store("s").insert("k".into(), Data::from_json(stored));
    assert_eq!(
        lines(aggregate.send(Input::json("0.6").key("k"))),
        [r#"k {"s":0.90000000000000004,"a":0.3} @8"#]
    );
}
