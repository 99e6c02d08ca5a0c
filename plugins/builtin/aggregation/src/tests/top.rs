use std::collections::BTreeMap;

use common::testing::{Random, lines, meaning, problems};
use wasmstreams::testing::{Emitted, Input, Running, Setup};
use wasmstreams::{Item, Result};

use super::functions_model::{Row, fraction};
use super::tables::Table;
use crate::Top;

fn start(settings: &str) -> Result<Running<Top>> {
    Setup::new().stores(["s"]).config(&format!("{{{settings}}}")).processor()
}

fn send(top: &mut Running<Top>, json: &str, time: i64) -> Vec<String> {
    lines(top.send(Input::json(json).key("k").at(time)))
}

#[test]
fn gives_the_best_values_when_they_change() {
    let mut top = start(r#""by":"v","n":2"#).unwrap();
    assert_eq!(send(&mut top, r#"{"v":1}"#, 1), [r#"k [{"v":1}] @1"#]);
    assert_eq!(send(&mut top, r#"{"v":3,"id":1}"#, 2), [r#"k [{"v":3,"id":1},{"v":1}] @2"#]);
    assert!(send(&mut top, r#"{"v":0}"#, 3).is_empty());
    assert!(send(&mut top, "{}", 4).is_empty());
    assert_eq!(send(&mut top, r#"{"v":3,"id":2}"#, 5), [r#"k [{"v":3,"id":2},{"v":3,"id":1}] @5"#]);
}

#[test]
fn later_paths_break_ties() {
    let mut top = start(r#""by":["v","0 - id"],"n":1"#).unwrap();
    assert_eq!(
        meaning(&top),
        r#"{"plugin":"top","window":"none","field top":"the 1 greatest by [v, 0 - id]"}"#
    );
    send(&mut top, r#"{"v":3,"id":2}"#, 0);
    assert_eq!(send(&mut top, r#"{"v":3,"id":1}"#, 0), [r#"k [{"v":3,"id":1}] @0"#]);
    assert!(send(&mut top, r#"{"v":4}"#, 0).is_empty());
}

#[test]
fn a_number_beats_stray_text_in_every_place_of_a_list() {
    let (first, second, third) = (r#"{"v":3,"w":1}"#, r#"{"v":3,"w":"?"}"#, r#"{"v":"N/A","w":1}"#);
    let row = |json: &str| Input::json(json).key("k");
    for order in ["asc", "desc"] {
        for rows in [[first, second, third], [third, second, first], [second, third, first]] {
            let mut top = start(&format!(r#""by":["v","w"],"n":1,"order":"{order}""#)).unwrap();
            let lists = rows.map(|json| top.send(row(json).replacing(None)).unwrap().pop());
            assert_eq!(lists.iter().flatten().last().unwrap().json(), format!("[{first}]"));
            for (gone, next) in [(first, second), (second, third)] {
                let delete = Input::tombstone().key("k").replacing(Some(row(gone)));
                assert_eq!(top.send(delete).unwrap()[0].json(), format!("[{next}]"), "{order}");
            }
        }
    }
}

#[test]
fn text_that_spells_a_number_is_not_passed_over_in_a_list() {
    let mut top = start(r#""by":["v","w"],"n":1"#).unwrap();
    send(&mut top, r#"{"v":3,"w":1}"#, 0);
    assert!(send(&mut top, r#"{"v":1,"w":"12"}"#, 0).is_empty());
    let problem = &problems(top.send(Input::json(r#"{"v":"100","w":1}"#).key("k")))[0];
    assert!(problem.contains(r#"the text "100" with a number"#), "{problem}");
}

#[test]
fn ties_with_the_last_place_are_kept_in_any_order() {
    for seed in 0..50 {
        let mut random = Random(seed);
        let n = 1 + seed as usize % 3;
        let mut top = start(&format!(r#""by":"v","n":{n},"ties":true"#)).unwrap();
        let (mut all, mut last) = (Vec::new(), String::new());
        for id in 0..20 {
            let v = random.below(6);
            all.push((v, id));
            last = send(&mut top, &format!(r#"{{"id":{id},"v":{v}}}"#), 0).pop().unwrap_or(last);
            all.sort_by(|a, b| b.cmp(a));
            let least = all[n.min(all.len()) - 1].0;
            let best = all.iter().filter(|(v, _)| *v >= least);
            let best: Vec<_> = best.map(|(v, id)| format!(r#"{{"id":{id},"v":{v}}}"#)).collect();
            assert_eq!(last, format!("k [{}] @0", best.join(",")), "seed {seed}");
        }
        assert!(meaning(&top).contains("greatest by v, with ties"));
        assert!(top.manifest().json().contains(r#""takes":"events""#));
    }
}

#[test]
fn works_in_every_kind_of_window() {
    for (window, bounds) in [
        (r#""size":"10ms""#, r#""window_start":0,"window_end":10"#),
        (r#""size":"10ms","sliding":true"#, r#""window_start":0,"window_end":10"#),
        (r#""gap":"4ms""#, r#""window_start":1,"window_end":9"#),
    ] {
        let window = format!(r#""window":{{{window},"grace":"9ms"}},"emit":"final""#);
        let mut top = start(&format!(r#""by":"$value","n":2,"order":"asc",{window}"#)).unwrap();
        for (value, time) in [("7", 1), ("2", 9), ("5", 5)] {
            send(&mut top, value, time);
        }
        assert_eq!(send(&mut top, "0", 99)[0], format!(r#"k {{"top":[2,5],{bounds}}} @9"#));
    }
}

#[test]
fn reports_all_mistakes() {
    assert_eq!(
        problems(start(r#""by":"a +","n":0,"order":"up""#)),
        [
            r#"by: at character 4 of "a +": expected a path or a number, found the end"#,
            "n: expected a number from 1 to 10000",
            r#"order: unknown value "up" (expected one of: desc, asc)"#,
        ]
    );
}

/// Checks that the list has the best three prices of `rows`, and that each of its values is one of them.
fn check(list: &Emitted, rows: &[&Row], order: &str, seed: u64) {
    let mut prices: Vec<_> = rows.iter().filter_map(|row| row.price.clone()).collect();
    prices.sort_by(|a, b| if order == "asc" { a.cmp(b) } else { b.cmp(a) });
    prices.truncate(3);
    let Ok(Item::Array(values)) = list.value.value().doc().unwrap().item() else {
        panic!("{list}")
    };
    let mut unused: Vec<_> = rows.iter().map(|row| row.json.as_str()).collect();
    let found = values.map(Result::unwrap).map(|value| {
        unused.swap_remove(unused.iter().position(|json| *json == value.to_string()).unwrap());
        fraction(&value.get("price").unwrap().unwrap().to_string())
    });
    assert_eq!(found.collect::<Vec<_>>(), prices, "seed {seed}");
}

#[test]
fn agrees_with_sorting_a_stream_or_a_table() {
    for (seed, order) in (0..20).zip(["asc", "desc"].into_iter().cycle()) {
        let config = format!(r#""by":"price","n":3,"order":"{order}""#);
        let (mut top, mut table) = (start(&config).unwrap(), Table::new(seed));
        let mut last = BTreeMap::new();
        for _ in 0..200 {
            table.change(&mut top, |table, key, emitted| {
                last.extend(emitted.into_iter().map(|update| (key.to_owned(), update)));
                match &table.group(key)[..] {
                    [] => assert_eq!(last[key].json(), "tombstone", "seed {seed}"),
                    rows => check(&last[key], rows, order, seed),
                }
            });
        }

        // The same rows as events, in any order, give the very same lists.
        let (mut of_stream, mut random) = (start(&config).unwrap(), Random(seed));
        let mut rows: Vec<_> = table.rows.values().collect();
        rows.sort_by_cached_key(|_| random.below(1000));
        let lists = rows
            .iter()
            .filter_map(|row| Some((row.key, of_stream.send(row.input()).unwrap().pop()?)));
        for (key, list) in lists.collect::<BTreeMap<_, _>>() {
            assert_eq!(list.json(), last[key].json(), "seed {seed}");
        }
        table.delete_all(&mut top);
        assert!(top.store("s").is_empty(), "seed {seed}");
    }
}
