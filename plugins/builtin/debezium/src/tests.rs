//! What the recording of real Debezium, in tests/formats, does not have.

use common::testing::problems;
use wasmstreams::Value;
use wasmstreams::testing::{Data, Input, Running, Setup};

use super::Debezium;

fn start(config: &str) -> Running<Debezium> {
    Setup::new().config(config).deserializer().unwrap()
}

fn event(json: &str) -> Input {
    Input::bytes(json).key("1")
}

/// The row of an event whose one column has this schema and value.
fn column(schema: &str, value: &str) -> wasmstreams::Result<Data> {
    start("{}").deserialize(event(&format!(
        r#"{{"schema":{{"type":"struct","fields":[{{"type":"struct","field":"after",
            "fields":[{{"field":"c",{schema}}}]}}]}},
            "payload":{{"op":"c","after":{{"c":{value}}}}}}}"#
    )))
}

#[test]
fn converts_the_types_of_other_connectors_and_settings() {
    let decimal = |scale: i32| {
        let name = "org.apache.kafka.connect.data.Decimal";
        format!(r#""type":"bytes","name":"{name}","parameters":{{"scale":"{scale}"}}"#)
    };
    let time = |name: &str| format!(r#""type":"int64","name":"{name}""#);
    for (schema, value, want) in [
        (decimal(2), "19.90", "19.90"),
        (decimal(-2), r#""BQ==""#, "5e2"),
        (time("org.apache.kafka.connect.data.Date"), "1", r#""1970-01-02""#),
        (time("org.apache.kafka.connect.data.Time"), "1", r#""00:00:00.001""#),
        (time("org.apache.kafka.connect.data.Timestamp"), "1", r#""1970-01-01T00:00:00.001Z""#),
        (time("io.debezium.time.NanoTime"), "1", r#""00:00:00.000000001""#),
        (time("io.debezium.time.NanoTimestamp"), "-1", r#""1969-12-31T23:59:59.999999999""#),
        // MySQL's TIME is also a span.
        (time("io.debezium.time.MicroTime"), "-5", "-5"),
        (time("io.debezium.time.Year"), "2024", "2024"),
    ] {
        assert_eq!(column(&schema, value).unwrap().json(), format!(r#"{{"c":{want}}}"#));
    }
    assert_eq!(
        problems(column(&decimal(2), r#""19.90""#)),
        ["c: expected bytes, found text that is not base64"]
    );
}

#[test]
fn an_empty_envelope_is_a_tombstone() {
    let read = start("{}").deserialize(event(r#"{"schema":null,"payload":null}"#));
    assert!(read.unwrap().value().is_null());
}

#[test]
fn refuses_what_is_no_change_to_a_row() {
    for (json, reason) in [
        (r#"{"id":1,"name":"flattened"}"#, "expected a change event"),
        (r#"{"id":1,"op":"c"}"#, "expected a change event"),
        ("[1]", "expected a change event"),
        (r#"{"op":"x","after":{}}"#, r#"the op "x""#),
        (r#"{"op":"u","after":null}"#, "expected the columns of a row, found null"),
        (r#"{"op":"c","after":"{\"_id\": 1}"}"#, "expected the columns of a row, found text"),
        (r#"{"op":"c""#, "unexpected end of input at byte 9"),
        ("\0\0\0\0\x07", "add the setting schema.registry.url"),
    ] {
        let said = problems(start("{}").deserialize(event(json))).concat();
        assert!(said.contains(reason), "{json}: {said}");
    }
}

#[test]
fn knows_the_placeholder_that_it_is_told() {
    let mut debezium = start(r#"{"placeholder":"gone"}"#);
    let mut read = |value: &str| {
        debezium.deserialize(event(&format!(r#"{{"op":"c","after":{{"c":{value}}}}}"#)))
    };
    for value in [r#""gone""#, r#"{"gone":"gone"}"#, "[103,111,110,101]"] {
        assert!(problems(read(value))[0].contains(r#"lacks the value of column "c""#));
    }
    for value in [r#""__debezium_unavailable_value""#, r#"["gone","gone"]"#, "[103,111,110,0]"] {
        assert_eq!(read(value).unwrap().json(), format!(r#"{{"c":{value}}}"#));
    }
}

#[test]
fn reads_keys_that_the_connector_has_changed() {
    let mut keys = Setup::new().for_keys().deserializer::<Debezium>().unwrap();
    let mut read = |key: &str| keys.deserialize(Input::bytes(key));
    assert!(matches!(read("ana").unwrap().value(), Value::Bytes(b"ana")));
    assert_eq!(read(r#""ana""#).unwrap().json(), r#""ana""#);
    assert_eq!(read(r#"{"schema":{"type":"int32"},"payload":7}"#).unwrap().json(), "7");
    let columns = r#"{"schema":"a","payload":"b"}"#;
    assert_eq!(read(columns).unwrap().json(), columns);
    assert!(problems(read("Struct{id=1}"))[0].contains("StringConverter"));
}

#[test]
fn mistakes_in_columns_say_what_to_write() {
    let config = r#"{"columns":{"a":"decimal(10,2)","b":"date"}}"#;
    assert_eq!(
        problems(Setup::new().config(config).deserializer::<Debezium>()),
        [
            "columns.a: expected Decimal and the digits after its point, as in Decimal(2)",
            r#"columns.b: unknown type "date" (did you mean "Date"?)"#
        ]
    );
}
