use common::testing::{lines, meaning, problems, stored};
use wasmstreams::testing::{Input, Setup};

use super::Table;

#[test]
fn keeps_the_latest_value_by_arrival() {
    let mut table = Setup::new().stores(["s"]).processor::<Table>().unwrap();
    assert_eq!(lines(table.send(Input::json("1").key("a").at(9))), ["a 1 @9"]);
    assert_eq!(lines(table.send(Input::json("2").key("a").at(3))), ["a 2 @3"]);
    assert!(lines(table.send(Input::json("3"))).is_empty());
    assert_eq!(stored(&mut table, "s"), ["a 2"]);
    assert_eq!(table.counter("dropped_null_keys"), 1);
    assert_eq!(lines(table.send(Input::tombstone().key("a"))), ["a tombstone @0"]);
    assert!(table.store("s").is_empty());
}

#[test]
fn needs_a_store() {
    assert_eq!(
        problems(Setup::new().processor::<Table>()),
        ["needs a store: add stores: [node] to this processor"]
    );
}

// The host stores these texts, so no release may change them.
#[test]
fn declares_what_its_entries_mean() {
    let table = Setup::new().stores(["s"]).processor::<Table>().unwrap();
    assert_eq!(meaning(&table), r#"{"plugin":"table"}"#);
}
