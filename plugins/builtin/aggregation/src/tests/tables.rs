//! Changes of a table, against a model that works each result out from the rows that there are.

use std::collections::BTreeMap;

use common::testing::{Random, lines, problems};
use wasmstreams::Processor;
use wasmstreams::testing::{Emitted, Input, Running};

use super::functions_model::{FIELDS, Row, expected, parse};
use super::start;

/// A table of a few rows that are set and deleted at random. Half of the updates keep the row's time.
pub struct Table {
    random: Random,
    pub rows: BTreeMap<i64, Row>,
    now: i64,
}

impl Table {
    pub fn new(seed: u64) -> Self {
        Self { random: Random(seed), rows: BTreeMap::new(), now: 0 }
    }

    /// Changes one row, and sends that as the host would. `check` gets what each record brings.
    pub fn change<P: Processor>(
        &mut self,
        plugin: &mut Running<P>,
        mut check: impl FnMut(&Self, &str, Vec<Emitted>),
    ) {
        let id = self.random.below(24);
        self.now += self.random.below(3);
        let mut old = self.rows.remove(&id);
        let time =
            old.as_ref().filter(|_| self.random.below(2) == 0).map_or(self.now, |it| it.time);
        let new = (self.random.below(4) > 0).then(|| Row::random(&mut self.random, time));
        if let Some(gone) = old.take_if(|old| new.as_ref().is_none_or(|new| new.key != old.key)) {
            let delete =
                Input::tombstone().key(gone.key).at(self.now).replacing(Some(gone.input()));
            check(self, gone.key, plugin.send(delete).unwrap());
        }
        if let Some(new) = new {
            let (key, input) = (new.key, new.input().replacing(old.map(|old| old.input())));
            self.rows.insert(id, new);
            check(self, key, plugin.send(input).unwrap());
        }
    }

    pub fn group(&self, key: &str) -> Vec<&Row> {
        self.rows.values().filter(|row| row.key == key).collect()
    }

    pub fn delete_all<P: Processor>(&mut self, plugin: &mut Running<P>) {
        for row in std::mem::take(&mut self.rows).into_values() {
            plugin.send(Input::tombstone().key(row.key).replacing(Some(row.input()))).unwrap();
        }
    }
}

#[test]
fn each_change_gives_the_new_result_or_nothing() {
    let config = format!(r#"{{"fields":{FIELDS}}}"#);
    for seed in 0..8 {
        let (mut table, mut aggregate) = (Table::new(seed), start(&config).unwrap());
        let mut last = BTreeMap::<String, Emitted>::new();
        for _ in 0..150 {
            table.change(&mut aggregate, |table, key, mut emitted| {
                assert!(emitted.len() <= 1, "seed {seed}");
                if let Some(update) = emitted.pop() {
                    let before = last.insert(key.into(), update).map(|before| before.json());
                    assert_ne!(before, Some(last[key].json()), "seed {seed}");
                }
                match &table.group(key)[..] {
                    [] => assert_eq!(last[key].json(), "tombstone", "seed {seed}"),
                    rows => assert_eq!(parse(&last[key]).0, expected(rows), "seed {seed}"),
                }
            });
        }

        // Not even the spelling of a result shows the rows that have gone.
        let mut fresh = start(&config).unwrap();
        let results = table.rows.values().map(|row| (row.key, fresh.send(row.input()).unwrap()));
        for (key, emitted) in results.collect::<BTreeMap<_, _>>() {
            assert_eq!(last[key].json(), emitted[0].json(), "seed {seed}");
        }
        table.delete_all(&mut aggregate);
        assert!(aggregate.store("s").is_empty(), "seed {seed}");
    }
}

#[test]
fn a_row_leaves_the_windows_of_its_old_time() {
    for seed in 0..4 {
        let window = r#"{"size":"40ms","advance":"20ms","grace":"1s"}"#;
        let mut aggregate = start(&format!(r#"{{"fields":{FIELDS},"window":{window}}}"#)).unwrap();
        let (mut table, mut results) = (Table::new(seed), BTreeMap::new());
        for _ in 0..120 {
            table.change(&mut aggregate, |table, key, emitted| {
                for update in emitted {
                    let id = (key.to_owned(), update.row.clone());
                    if update.json() == "tombstone" {
                        assert!(results.remove(&id).is_some(), "seed {seed}");
                    } else {
                        results.insert(id, parse(&update));
                    }
                }
                let want = (0..400).step_by(20).filter_map(|start| {
                    let mut rows = table.group(key);
                    rows.retain(|row| (start..start + 40).contains(&row.time));
                    (!rows.is_empty()).then(|| (expected(&rows), Some((start, start + 40))))
                });
                let got = results.iter().filter(|(id, _)| id.0 == key).map(|(_, it)| it.clone());
                assert!(got.eq(want), "seed {seed}");
            });
        }

        // Closing settles every result, also in a new instance, and leaves nothing in the store.
        let config = format!(r#"{{"fields":{FIELDS},"window":{window},"idle":"1s"}}"#);
        aggregate = start(&config).unwrap().with_state_of(aggregate);
        assert!(lines(aggregate.stay_idle(1000)).is_empty());
        let mut settled: Vec<_> = aggregate.settled().to_vec();
        settled.sort();
        assert!(settled.into_iter().eq(results.into_keys().map(|(key, row)| (key.into(), row))));
        assert!(aggregate.store("s").is_empty(), "seed {seed}");
    }
}

fn row(value: &str, time: i64) -> Input {
    Input::json(value).key("k").at(time)
}

#[test]
fn a_change_that_no_open_window_takes_is_late() {
    let config = r#"{"fields":{"s":"sum($value)"},"window":{"size":"10ms","grace":"0s"}}"#;
    let mut aggregate = start(config).unwrap();
    let mut send = |input: Input, old| lines(aggregate.send(input.replacing(old)));
    send(row("1", 1), None);
    send(row("2", 2), None);
    assert_eq!(
        send(row("3", 11), Some(row("1", 1))),
        [r#"k {"s":3,"window_start":10,"window_end":20} @11"#]
    );
    assert_eq!(
        send(Input::tombstone().key("k").at(99), Some(row("2", 2))),
        ["late: k tombstone @99"]
    );
    assert_eq!(send(row("4", 4), Some(row("3", 11))), ["k tombstone @11", "late: k 4 @4"]);
    assert_eq!(aggregate.counter("partly_late"), 1);
}

#[test]
fn text_comes_back_only_after_the_last_number() {
    let mut aggregate = start(r#"{"fields":{"low":"min($value)","high":"max($value)"}}"#).unwrap();
    for value in [r#""none""#, "1", r#""N/A""#, "2", "3"] {
        lines(aggregate.send(row(value, 0).replacing(None)));
    }
    for (gone, want) in [
        ("3", r#"{"low":1,"high":2}"#),
        ("1", r#"{"low":2,"high":2}"#),
        ("2", r#"{"low":"N/A","high":"none"}"#),
        (r#""none""#, r#"{"low":"N/A","high":"N/A"}"#),
    ] {
        let delete = Input::tombstone().key("k").replacing(Some(row(gone, 0)));
        assert_eq!(aggregate.send(delete).unwrap()[0].json(), want);
    }
}

#[test]
fn long_values_that_begin_alike_come_back_in_order() {
    let mut aggregate = start(r#"{"fields":{"low":"min($value)","high":"max($value)"}}"#).unwrap();
    let text = |n: i64| format!("\"{}{n:02}\"", "x".repeat(2000));
    for n in 0..20 {
        lines(aggregate.send(row(&text(n * 7 % 20), 0).replacing(None)));
    }
    for n in 0..9 {
        let mut delete =
            |n| aggregate.send(Input::tombstone().key("k").replacing(Some(row(&text(n), 0))));
        lines(delete(n));
        let want = format!(r#"{{"low":{},"high":{}}}"#, text(n + 1), text(18 - n));
        assert_eq!(delete(19 - n).unwrap()[0].json(), want);
    }
}

#[test]
fn refuses_what_it_could_not_take_back() {
    let mut aggregate = start(r#"{"fields":{"n":"count"}}"#).unwrap();
    lines(aggregate.send(row("1", 0).replacing(None)));
    aggregate =
        start(r#"{"fields":{"n":"count","s":"sum($value)"}}"#).unwrap().with_state_of(aggregate);
    let found = problems(aggregate.send(row("2", 0).replacing(Some(row("1", 0)))));
    assert!(found[0].starts_with(r#"field "s": it has not seen the rows"#), "{found:?}");

    aggregate = start(r#"{"fields":{"n":"count where $topic = 'a'"}}"#).unwrap();
    assert!(problems(aggregate.send(row("1", 0).replacing(None)))[0].contains("no $topic"));
}
