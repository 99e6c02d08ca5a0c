use common::testing::{lines, problems};
use wasmstreams::testing::{Data, Input, Running, Setup};

use super::Lookup;

fn start(config: &str) -> Running<Lookup> {
    Setup::new().global("g", [("7", r#"{"n":"x"}"#)]).config(config).processor().unwrap()
}

#[test]
fn adds_or_replaces_a_field() {
    let mut lookup = start(r#"{"key":"id","into":"c"}"#);
    assert_eq!(lines(lookup.send(Input::json(r#"{"id":7}"#))), [r#"- {"id":7,"c":{"n":"x"}} @0"#]);
    assert_eq!(
        lines(lookup.send(Input::json(r#"{"c":1,"id":"7"}"#))),
        [r#"- {"c":{"n":"x"},"id":"7"} @0"#]
    );
    assert_eq!(
        problems(lookup.send(Input::json("[]"))),
        [r#"cannot add the field "c": the value is a list, not a map"#]
    );
    assert!(problems(lookup.send(Input::bytes("{}")))[0].contains("give its source a format"));
}

#[test]
fn misses_are_counted_and_kept_or_dropped() {
    let mut keep = start(r#"{"into":"c"}"#);
    let mut drop = start(r#"{"into":"c","missing":"drop"}"#);
    for input in
        [Input::json("{}"), Input::json("{}").key("8"), Input::json("{}").key([b'k'; 40_000])]
    {
        assert_eq!(keep.send(input.clone()).unwrap()[0].json(), r#"{"c":null}"#);
        assert!(lines(drop.send(input)).is_empty());
    }
    assert_eq!([keep.counter("misses"), drop.counter("misses")], [3, 3]);
}

#[test]
fn tombstones_follow_their_setting() {
    let send = |config| lines(start(config).send(Input::tombstone().key("7")));
    assert_eq!(send(r#"{"into":"c"}"#), ["7 tombstone @0"]);
    assert!(send(r#"{"into":"c","tombstones":"drop"}"#).is_empty());
    assert_eq!(send(r#"{"into":"c","tombstones":"process"}"#), [r#"7 {"c":{"n":"x"}} @0"#]);
}

#[test]
fn reads_a_store_too() {
    let mut lookup =
        Setup::new().stores(["s"]).config(r#"{"into":"c"}"#).processor::<Lookup>().unwrap();
    lookup.store("s").insert("a".into(), Data::from_json("1"));
    assert_eq!(lines(lookup.send(Input::json("{}").key("a"))), [r#"a {"c":1} @0"#]);
}

#[test]
fn takes_a_structured_key() {
    let config = r#"{"key":{"sku":"item.sku","region":"region"},"into":"c"}"#;
    let mut lookup = Setup::new().stores(["s"]).config(config).processor::<Lookup>().unwrap();
    let fields = r#""fields":{"region":["region"],"sku":["item","sku"]}"#;
    assert!(lookup.manifest().json().contains(fields));
    lookup.store("s").insert(r#"{"region":"eu","sku":7}"#.into(), Data::from_json("1"));
    let mut send = |json| lookup.send(Input::json(json)).unwrap()[0].json();
    assert!(send(r#"{"region":"eu","item":{"sku":7}}"#).ends_with(r#""c":1}"#));
    assert!(send(r#"{"region":"us","item":{"sku":7}}"#).ends_with(r#""c":null}"#));
    assert!(send(r#"{"region":"eu"}"#).ends_with(r#""c":null}"#));
}

#[test]
fn reports_all_mistakes() {
    assert_eq!(
        problems(
            Setup::new().config(r#"{"key":[],"missing":"dorp","int":"c"}"#).processor::<Lookup>()
        ),
        [
            "needs something to look in: add globals: [NAME] or stores: [NAME] to this processor",
            "key: expected text, found a list",
            r#"missing setting "into" (such as into: customer)"#,
            r#"missing: unknown value "dorp" (did you mean "drop"?)"#,
            r#"int: unknown setting "int" (did you mean "into"?)"#,
        ]
    );
}
