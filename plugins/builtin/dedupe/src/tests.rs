use common::testing::{lines, meaning, stored};
use wasmstreams::testing::{Input, Running, Setup};

use super::Dedupe;

fn start() -> Running<Dedupe> {
    Setup::new().stores(["s"]).config(r#"{"key":"id","within":"10ms"}"#).processor().unwrap()
}

fn passes(dedupe: &mut Running<Dedupe>, id: u8, time: i64) -> bool {
    !lines(dedupe.send(Input::json(&format!(r#"{{"id":{id}}}"#)).at(time))).is_empty()
}

#[test]
fn drops_repeats_on_either_side_in_time() {
    let mut dedupe = start();
    let passed = [50, 50, 60, 40, 39, 61, 71].map(|time| passes(&mut dedupe, 1, time));
    assert_eq!(passed, [true, false, false, false, true, true, false]);
    assert_eq!(dedupe.counter("duplicates"), 4);
    assert_eq!(stored(&mut dedupe, "s"), [r#"1 {"timestamp":61,"expires":72}"#]);
}

#[test]
fn remembers_a_late_record_and_then_forgets_it() {
    let mut dedupe = start();
    let passed =
        [(1, 100), (2, 5), (2, 5), (3, 111)].map(|(id, time)| passes(&mut dedupe, id, time));
    assert_eq!(passed, [true, true, false, true]);
    assert_eq!((dedupe.store("s").len(), dedupe.timers().len()), (1, 1));
}

#[test]
fn an_entry_that_outlasts_its_time_counts_for_nothing() {
    let mut dedupe = start();
    passes(&mut dedupe, 1, 0);
    let mut lingering = dedupe.store("s").clone();
    passes(&mut dedupe, 2, 11);
    dedupe.store("s").append(&mut lingering);
    assert!(passes(&mut dedupe, 1, 5));
}

#[test]
fn passes_what_it_cannot_judge() {
    let mut dedupe = start();
    for input in [Input::json("{}"), Input::json("{}"), Input::tombstone(), Input::tombstone()] {
        assert_eq!(lines(dedupe.send(input.key("k"))).len(), 1);
    }
}

#[test]
fn a_timer_without_its_entry_is_harmless() {
    let mut dedupe = start();
    passes(&mut dedupe, 1, 0);
    dedupe.store("s").clear();
    assert!(passes(&mut dedupe, 2, 100));
    assert_eq!(dedupe.timers().len(), 1);
}

// The host stores these texts, so no release may change them.
#[test]
fn declares_what_its_entries_mean() {
    assert_eq!(meaning(&start()), r#"{"plugin":"dedupe","key":"id"}"#);
    let by_key = Setup::new().stores(["s"]).config(r#"{"within":"1h"}"#).processor::<Dedupe>();
    assert_eq!(meaning(&by_key.unwrap()), r#"{"plugin":"dedupe","key":"$key"}"#);
}

#[test]
fn a_raised_within_holds_for_the_keys_that_it_remembers() {
    let mut dedupe = start();
    assert!(passes(&mut dedupe, 1, 0));
    let edited = Setup::new().stores(["s"]).config(r#"{"key":"id","within":"50ms"}"#);
    let mut dedupe = edited.processor::<Dedupe>().unwrap().with_state_of(dedupe);
    let passed = [(2, 20), (1, 30), (3, 200)].map(|(id, time)| passes(&mut dedupe, id, time));
    assert_eq!(passed, [true, false, true]);
    assert_eq!((dedupe.store("s").len(), dedupe.timers().len()), (1, 1));
}
