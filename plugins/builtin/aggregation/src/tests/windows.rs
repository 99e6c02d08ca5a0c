use common::testing::{lines, stored};
use wasmstreams::testing::{Input, Running};

use crate::Aggregate;

fn start(settings: &str) -> Running<Aggregate> {
    super::start(&format!(r#"{{"fields":{{"n":"count"}},{settings}}}"#)).unwrap()
}

fn send(aggregate: &mut Running<Aggregate>, key: &str, time: i64) -> Vec<String> {
    lines(aggregate.send(Input::json("0").key(key).at(time)))
}

#[test]
fn a_window_is_stored_under_its_key_and_start() {
    let mut aggregate = start(r#""window":{"size":"10ms"}"#);
    assert_eq!(
        send(&mut aggregate, "a", 19),
        [r#"a {"n":1,"window_start":10,"window_end":20} @19"#]
    );
    let entry =
        r#"a@0000000000000000010 {"n":1,"window_start":10,"window_end":20,"$timestamp":19}"#;
    assert_eq!(stored(&mut aggregate, "s"), [entry]);
}

#[test]
fn a_replaced_session_is_retracted_with_its_bounds() {
    let mut aggregate = start(r#""window":{"gap":"10ms"}"#);
    send(&mut aggregate, "a", 5);
    let emitted = aggregate.send(Input::json("0").key("a").at(15)).unwrap();
    let header = |name: &str| (name.into(), Some(b"5".into()));
    assert_eq!(emitted[0].headers, [header("window_start"), header("window_end")]);
    assert_eq!(
        lines(Ok(emitted)),
        ["a tombstone @5", r#"a {"n":2,"window_start":5,"window_end":15} @15"#]
    );
    let entry = r#"a@0000000000000000011 {"n":2,"window_start":5,"window_end":15,"$timestamp":15}"#;
    assert_eq!(stored(&mut aggregate, "s"), [entry]);
}

#[test]
fn dropped_records_close_nothing() {
    let mut aggregate = start(r#""window":{"size":"10ms"},"emit":"final""#);
    send(&mut aggregate, "a", 0);
    assert!(lines(aggregate.send(Input::tombstone().key("a").at(99))).is_empty());
    assert!(lines(aggregate.send(Input::json("0").at(99))).is_empty());
    assert_eq!(send(&mut aggregate, "b", 10), [r#"a {"n":1,"window_start":0,"window_end":10} @0"#]);
}

#[test]
fn idle_closes_the_last_windows() {
    let mut aggregate =
        start(r#""window":{"size":"10ms","grace":"5ms"},"emit":"final","idle":"1s""#);
    send(&mut aggregate, "a", 3);
    assert!(lines(aggregate.stay_idle(999)).is_empty());
    assert_eq!(lines(aggregate.stay_idle(1)), [r#"a {"n":1,"window_start":0,"window_end":10} @3"#]);
    assert_eq!(send(&mut aggregate, "a", 4), ["late: a 0 @4"]);
}

#[test]
fn a_timer_without_its_window_is_harmless() {
    for window in ["size", "gap"] {
        let mut aggregate = start(&format!(r#""window":{{"{window}":"10ms"}},"emit":"final""#));
        send(&mut aggregate, "a", 3);
        aggregate.store("s").clear();
        assert!(send(&mut aggregate, "b", 99).is_empty());
    }
}

#[test]
fn a_session_that_outgrew_its_timer_still_closes_on_time() {
    let mut ahead = start(r#""window":{"gap":"10ms"},"emit":"final""#);
    let mut behind = start(r#""window":{"gap":"10ms"},"emit":"final""#);
    send(&mut behind, "a", 1);
    send(&mut ahead, "a", 1);
    send(&mut ahead, "a", 9);
    *behind.store("s") = ahead.store("s").clone();
    assert!(send(&mut behind, "b", 19).is_empty());
    assert_eq!(send(&mut behind, "b", 20), [r#"a {"n":2,"window_start":1,"window_end":9} @9"#]);
}
