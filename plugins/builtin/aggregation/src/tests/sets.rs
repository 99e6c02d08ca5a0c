use common::testing::lines;
use wasmstreams::host::PRIVATE_PREFIX;
use wasmstreams::testing::{Input, Running};

use crate::Aggregate;

const DISTINCT: &str = r#""n":"count(distinct $value)""#;

fn start(fields: &str, settings: &str) -> Running<Aggregate> {
    super::start(&format!(r#"{{"fields":{{{fields}}}{settings}}}"#)).unwrap()
}

fn send(aggregate: &mut Running<Aggregate>, value: impl ToString, time: i64) -> Vec<String> {
    lines(aggregate.send(Input::json(&value.to_string()).key("k").at(time)))
}

fn private_entries(aggregate: &mut Running<Aggregate>) -> usize {
    aggregate.store("s").keys().filter(|key| key.starts_with(PRIVATE_PREFIX)).count()
}

#[test]
fn large_sessions_merge_in_steps_and_give_one_update() {
    let mut aggregate = start(DISTINCT, r#","window":{"gap":"10ms","grace":"1s"}"#);
    for value in 0..3500 {
        send(&mut aggregate, value, 0);
        send(&mut aggregate, value + 2000, 20);
    }
    assert_eq!(
        send(&mut aggregate, -1, 10),
        [
            "k tombstone @0",
            "k tombstone @20",
            r#"k {"n":5501,"window_start":0,"window_end":20} @20"#
        ]
    );
    assert_eq!(private_entries(&mut aggregate), 5501);
    send(&mut aggregate, 0, 9999);
    assert_eq!([private_entries(&mut aggregate), aggregate.timers().len()], [1, 1]);
}

#[test]
fn a_removed_field_takes_its_set_along() {
    // With the first two, each whole number here shares its entry with one other.
    for (window, entries) in [
        ("", 1250),
        (r#","window":{"size":"1s"}"#, 1250),
        (r#","window":{"gap":"1s"}"#, 2500),
        (r#","window":{"size":"1s","sliding":true}"#, 5000),
    ] {
        let mut aggregate = start(DISTINCT, window);
        for value in 0..2500 {
            send(&mut aggregate, value * 32, 5);
        }
        assert_eq!(private_entries(&mut aggregate), entries);
        aggregate = start(r#""rows":"count""#, window).with_state_of(aggregate);
        send(&mut aggregate, 0, 5);
        assert_eq!(private_entries(&mut aggregate), 0);
        aggregate = start(DISTINCT, window).with_state_of(aggregate);
        assert!(send(&mut aggregate, 0, 5)[0].starts_with(r#"k {"n":1"#));
    }
}

#[test]
fn long_keys_and_values_stay_apart() {
    let mut aggregate = start(DISTINCT, "");
    let long = "x".repeat(32_000);
    for key in ["a", "b"] {
        for (value, count) in [("a", 1), ("b", 2), ("a", 2)] {
            let input = Input::json(&format!("\"{long}{long}{value}\"")).key(long.clone() + key);
            assert_eq!(aggregate.send(input).unwrap()[0].json(), format!(r#"{{"n":{count}}}"#));
        }
    }
}

#[test]
fn a_member_that_outlived_its_count_is_counted_again() {
    for member in ["2", "2.5"] {
        let mut aggregate = start(DISTINCT, "");
        send(&mut aggregate, 1, 0);
        let before_crash = aggregate.store("s")[&b"k"[..]].clone();
        send(&mut aggregate, member, 0);
        aggregate.store("s").insert("k".into(), before_crash);
        assert_eq!(send(&mut aggregate, member, 0), [r#"k {"n":2} @0"#]);
        assert_eq!(send(&mut aggregate, member, 0), [r#"k {"n":2} @0"#]);
    }
}

#[test]
fn a_whole_number_is_one_member_however_it_is_written() {
    let long_one = format!("1.{}", "0".repeat(60));
    let numbers: [&[&str]; 12] = [
        &["0", "-0", "0.00", "0e50"],
        &["1", "1.0", "10e-1", &long_one],
        &["-1", "-1.0"],
        &["63"],
        &["64", "6.4e1"],
        &["-64"],
        &["-65"],
        &[r#""1""#],
        &["1000000000000000000", "1e18", "1e+18", "1000000000000000000.0"],
        &["9223372036854775807", "9223372036854775807.0"],
        &["9223372036854775808", "9223372036854775808.0"],
        &["-9223372036854775808", "-9223372036854775808.00"],
    ];
    let mut aggregate = start(DISTINCT, "");
    for (index, spellings) in numbers.into_iter().enumerate() {
        for spelling in spellings {
            let want = format!(r#"k {{"n":{}}} @0"#, index + 1);
            assert_eq!(send(&mut aggregate, spelling, 0), [want], "{spelling}");
        }
    }
}
