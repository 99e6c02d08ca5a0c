//! `emit: {every: SPAN}`, and the window in the key.

use std::collections::BTreeMap;

use common::testing::{Random, lines};
use wasmstreams::testing::{Emitted, Input, Running};

use crate::Aggregate;

const EVERY: &str = r#""emit":{"every":"1s"}"#;

fn start(function: &str, settings: &str) -> Running<Aggregate> {
    super::start(&format!(r#"{{"fields":{{"v":"{function}($value)"}},{settings}}}"#)).unwrap()
}

fn row(value: i64, time: i64) -> Input {
    Input::json(&value.to_string()).key("k").at(time)
}

#[test]
fn a_key_gets_its_last_update_once_in_each_span() {
    let mut aggregate = start("max", EVERY);
    assert!(lines(aggregate.send(row(1, 1))).is_empty());
    assert!(lines(aggregate.advance_wall_clock(999)).is_empty());
    assert!(lines(aggregate.send(row(2, 2))).is_empty());
    assert_eq!(lines(aggregate.advance_wall_clock(1)), [r#"k {"v":2} @2"#]);
    lines(aggregate.send(row(0, 3)));
    assert!(lines(aggregate.advance_wall_clock(5000)).is_empty());
    assert_eq!([aggregate.store("s").len(), aggregate.timers().len()], [1, 0]);
}

#[test]
fn changes_that_cancel_out_give_nothing() {
    let mut aggregate = start("sum", EVERY);
    let mut period = |changes: &[(Option<i64>, Option<i64>)]| {
        for (old, new) in changes {
            let input = new.map_or(Input::tombstone().key("k"), |new| row(new, 0));
            lines(aggregate.send(input.replacing(old.map(|old| row(old, 0)))));
        }
        lines(aggregate.advance_wall_clock(1000))
    };
    assert!(period(&[(None, Some(1)), (Some(1), None)]).is_empty());
    assert_eq!(period(&[(None, Some(1))]), [r#"k {"v":1} @0"#]);
    assert!(period(&[(Some(1), Some(2)), (Some(2), None), (None, Some(1))]).is_empty());
    assert_eq!(period(&[(Some(1), Some(2)), (Some(2), None)]), ["k tombstone @0"]);
    assert!(aggregate.store("s").is_empty());
}

#[test]
fn no_held_update_follows_a_newer_one_after_an_edit() {
    for window in ["null", r#"{"size":"1s"}"#, r#"{"gap":"1s"}"#, r#"{"size":"1s","sliding":true}"#]
    {
        let window = format!(r#""window":{window}"#);
        let mut aggregate = start("sum", &format!("{window},{EVERY}"));
        lines(aggregate.send(row(1, 1)));
        lines(aggregate.send(row(5, 1).key("quiet")));
        aggregate = start("sum", &window).with_state_of(aggregate);
        let updates = lines(aggregate.send(row(2, 1)));
        assert!(updates[1].starts_with(r#"k {"v":3"#), "{updates:?}");
        let later = lines(aggregate.advance_wall_clock(1000));
        assert!(later.len() == 1 && later[0].starts_with(r#"quiet {"v":5"#), "{later:?}");
    }
}

#[test]
fn many_windows_of_one_key_go_out_in_steps() {
    let mut aggregate =
        start("sum", &format!(r#""window":{{"size":"3s","advance":"1ms"}},{EVERY}"#));
    lines(aggregate.send(row(1, 5000)));
    assert_eq!(lines(aggregate.advance_wall_clock(1000)).len(), 3000);
}

#[test]
fn the_window_can_be_part_of_the_key() {
    let mut aggregate = start("sum", r#""window":{"gap":"10ms","in_key":true}"#);
    let mut send = |key: &str, time| lines(aggregate.send(row(1, time).key(key)));
    let key = |key, end| format!(r#"{{"key":{key},"window_end":{end},"window_start":1}}"#);
    let result = |v, end| format!(r#"{{"v":{v},"window_start":1,"window_end":{end}}} @{end}"#);
    assert_eq!(send("k", 1), [format!("{} {}", key(r#""k""#, 1), result(1, 1))]);
    assert_eq!(
        send("k", 5),
        [
            format!("{} tombstone @1", key(r#""k""#, 1)),
            format!("{} {}", key(r#""k""#, 5), result(2, 5))
        ]
    );
    assert_eq!(send("k", 3), [format!("{} {}", key(r#""k""#, 5), result(3, 5))]);
    for (text, json) in
        [("7", "7"), (r#"{"a":1}"#, r#"{"a":1}"#), (r#"{"a": 1}"#, r#""{\"a\": 1}""#)]
    {
        assert!(send(text, 1)[0].starts_with(&key(json, 1)));
    }
}

/// What a reader of the updates has, by key and row.
#[derive(Default, Debug, PartialEq)]
struct View(BTreeMap<(Vec<u8>, Vec<u8>), String>);

impl View {
    /// Takes in the updates, and returns how many there are. None may be of a row that was settled before.
    fn apply(&mut self, emitted: Vec<Emitted>, settled: &[(Vec<u8>, Vec<u8>)]) -> usize {
        let updates: Vec<_> = emitted.into_iter().filter(|it| it.output.is_empty()).collect();
        for update in &updates {
            let id = (update.key.clone().unwrap(), update.row.clone());
            assert!(!settled.contains(&id), "{update}");
            if update.json() == "tombstone" {
                assert!(self.0.remove(&id).is_some(), "{update}");
            } else {
                self.0.insert(id, update.json());
            }
        }
        updates.len()
    }
}

#[test]
fn merged_updates_end_as_the_final_results_do() {
    let windows =
        [r#""size":"20ms","advance":"10ms""#, r#""gap":"4ms""#, r#""size":"9ms","sliding":true"#];
    for (seed, window) in (0..30).zip(windows.into_iter().cycle()) {
        let window = format!(
            r#""window":{{{window},"grace":"30ms","in_key":{}}},"idle":"1m""#,
            seed % 2 == 0
        );
        let [all, merged, finals] =
            [r#""emit":"updates""#, EVERY, r#""emit":"final""#].map(|emit| {
                let (mut aggregate, mut random) =
                    (start("sum", &format!("{window},{emit}")), Random(seed));
                let (mut view, mut count) = (View::default(), 0);
                for time in random.times(150) {
                    let settled = aggregate.settled().to_vec();
                    let input =
                        row(random.below(9), time).key(["a", "b"][random.below(2) as usize]);
                    count += view.apply(aggregate.send(input).unwrap(), &settled);
                    let settled = aggregate.settled().to_vec();
                    count += view
                        .apply(aggregate.advance_wall_clock(random.below(200)).unwrap(), &settled);
                }
                count += view.apply(aggregate.stay_idle(60_000).unwrap(), &[]);
                assert!(aggregate.store("s").is_empty(), "seed {seed}, {emit}");
                let is_settled = |id| aggregate.settled().contains(id);
                assert!(
                    emit.contains("final") || view.0.keys().all(is_settled),
                    "seed {seed}, {emit}"
                );
                (view, count)
            });
        assert_eq!([&all.0, &merged.0], [&finals.0; 2], "seed {seed}");
        assert!(merged.1 < all.1, "seed {seed}");
    }
}
