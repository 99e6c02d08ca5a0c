mod edits;
mod frames;
mod functions_model;
mod held;
mod model;
mod order;
mod sets;
mod syntax;
mod tables;
mod top;
mod windows;

use common::testing::{lines, problems, stored};
use wasmstreams::testing::{Input, Running, Setup};
use wasmstreams::{Builder, Result};

use crate::Aggregate;

fn start(config: &str) -> Result<Running<Aggregate>> {
    Setup::new().stores(["s"]).config(config).processor()
}

/// The last result of one function over values given as JSON.
fn total(function: &str, values: &[&str]) -> Result<String> {
    let mut aggregate = start(&format!(r#"{{"fields":{{"f":"{function}($value)"}}}}"#))?;
    let mut last = String::new();
    for value in values {
        last = aggregate.send(Input::json(value).key("k"))?[0].json();
    }
    Ok(last["{\"f\":".len()..last.len() - 1].into())
}

const ALL: &str = r#"{"fields":{"n":"count","xs":"count(x)","sum":"sum(x)","min":"min(x)","max":"max(x)","avg":"avg(x)"},"input":"events"}"#;

#[test]
fn passes_over_null_and_absent_inputs() {
    let mut aggregate = start(ALL).unwrap();
    let mut send = |json, time| lines(aggregate.send(Input::json(json).key("k").at(time)));
    assert_eq!(
        send("{}", 5),
        [r#"k {"n":1,"xs":0,"sum":null,"min":null,"max":null,"avg":null} @5"#]
    );
    send(r#"{"x":-2}"#, 9);
    send(r#"{"x":null}"#, 1);
    assert_eq!(
        send(r#"{"x":5}"#, 2),
        [r#"k {"n":4,"xs":2,"sum":3,"min":-2,"max":5,"avg":1.5} @9"#]
    );
    assert_eq!(
        stored(&mut aggregate, "s"),
        [
            r#"k {"n":4,"xs":2,"sum":3,"min":-2,"max":5,"avg":1.5,"$timestamp":9,"$sums":{"avg":{"sum":3,"count":2}}}"#
        ]
    );
}

#[test]
fn drops_and_counts_null_keys_and_tombstones() {
    let mut aggregate = start(ALL).unwrap();
    assert!(lines(aggregate.send(Input::json("{}"))).is_empty());
    assert!(lines(aggregate.send(Input::tombstone().key("k"))).is_empty());
    assert_eq!(
        ["dropped_null_keys", "dropped_tombstones"].map(|name| aggregate.counter(name)),
        [1, 1]
    );
}

#[test]
fn sums_are_exact_or_fail() {
    assert_eq!(total("sum", &["9223372036854775807"; 3]).unwrap(), "27670116110564327421");
    assert_eq!(total("sum", &["0.10000000000000000001", "2"]).unwrap(), "2.10000000000000000001");
    assert_eq!(total("sum", &["1", "0.5"]).unwrap(), "1.5");
    assert_eq!(total("sum", &["0.10", "0.20"]).unwrap(), "0.30");
    assert_eq!(total("sum", &["0.1", "0.2"]).unwrap(), "0.3");
    assert_eq!(total("sum", &["19.99"; 100]).unwrap(), "1999.00");
    assert_eq!(total("sum", &["19.99", "0.07", "-19.99", "-0.07"]).unwrap(), "0.00");
    assert_eq!(
        total("sum", &[&i128::MAX.to_string(), "1"]).unwrap(),
        "170141183460469231731687303715884105728"
    );
    assert_eq!(
        problems(total("sum", &[r#""1""#])),
        [r#"field "f": $value: expected a number, found text"#]
    );
}

#[test]
fn an_odd_term_fails_its_own_record_and_no_other() {
    let far = "the number has more than 4990 digits before or after its point";
    let large = "the number is too large for an average, which may have to be a 64-bit float";
    let long = "7".repeat(9999);
    let terms = ["1e-20000", "1e-4991", "1e9999", "1e4990", &long].map(|term| ("sum", term, far));
    for (function, term, problem) in terms.into_iter().chain([("avg", "1e400", large)]) {
        for values in [[term].as_slice(), &["0.01", term]] {
            let want = format!(r#"field "f": $value: {problem}"#);
            assert_eq!(problems(total(function, values)), [want]);
        }
    }
    assert_eq!(total("sum", &["0e-20000", "1", "0e20000", "2"]).unwrap(), "3");
    let widest = ["9e4989", "9e4989", "1e-4990", "-9e4989", "-9e4989"];
    assert_eq!(total("sum", &widest).unwrap(), "1e-4990");
}

#[test]
fn extreme_floats_sum_alike_in_any_order() {
    for (terms, sum) in [
        (["1e+308", "1e+308", "0"], "2e308".to_owned()),
        (["5e-324", "5e-324", "5e-324"], "1.5e-323".into()),
        (["1e+308", "1e-308", "-1e+308"], "1e-308".into()),
        (["1e+308", "1e+30", "-1e+308"], format!("1{}", "0".repeat(30))),
        (["1e+308", "1e-308", "0"], format!("1{}1e-308", "0".repeat(615))),
    ] {
        for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            assert_eq!(total("sum", &order.map(|index| terms[index])).unwrap(), sum);
        }
    }
}

#[test]
fn an_average_is_exact_where_it_ends() {
    assert_eq!(total("avg", &["0.1", "0.2"]).unwrap(), "0.15");
    assert_eq!(
        total("avg", &["9007199254740993", "9007199254740994"]).unwrap(),
        "9007199254740993.5"
    );
    assert_eq!(total("avg", &["1", "0", "0"]).unwrap(), "0.3333333333333333");
    assert_eq!(total("avg", &["1e+308", "1e+308"]).unwrap(), "1e+308");
}

#[test]
fn a_float_that_is_not_finite_fails_its_record() {
    for function in ["sum", "avg", "min", "max"] {
        let mut aggregate =
            start(&format!(r#"{{"fields":{{"f":"{function}($value)"}}}}"#)).unwrap();
        assert_eq!(
            problems(aggregate.send(Input::new(Builder::new().float(f64::NAN).finish()).key("k"))),
            [r#"field "f": $value: the number is not finite"#]
        );
    }
}

#[test]
fn extremes_compare_numbers_or_text() {
    assert_eq!(
        total("max", &["9007199254740992", "9007199254740993", "1.5"]).unwrap(),
        "9007199254740993"
    );
    assert_eq!(total("min", &["1e400", "1", "-1e-400"]).unwrap(), "-1e-400");
    assert_eq!(total("min", &[r#""b""#, r#""ab""#, "null", r#""c""#]).unwrap(), r#""ab""#);
}

#[test]
fn a_number_beats_stray_text_in_any_order() {
    const STRAY: &str = r#""N/A""#;
    for values in [[STRAY, "1", "2.5"], ["1", STRAY, "2.5"], ["2.5", "1", STRAY]] {
        assert_eq!(total("min", &values).unwrap(), "1");
        assert_eq!(total("max", &values).unwrap(), "2.5");
    }
    for text in [r#""100""#, r#""2024-01-31""#] {
        for values in [[text, "1"], ["1", text]] {
            let problem = &problems(total("max", &values))[0];
            assert!(problem.contains(&format!("the text {text} with a number")), "{problem}");
        }
    }
}

#[test]
fn fields_may_be_added_and_reordered() {
    let mut aggregate = start(r#"{"fields":{"new":"count","b":"count","a":"count"}}"#).unwrap();
    let mut old = Builder::new();
    old.json(br#"{"a":1,"gone":7,"b":2,"$timestamp":8}"#).unwrap();
    aggregate.store("s").insert("k".into(), old.finish().into());
    assert_eq!(
        lines(aggregate.send(Input::json("{}").key("k"))),
        [r#"k {"new":1,"b":3,"a":2} @8"#]
    );
}

#[test]
fn reports_all_mistakes() {
    assert_eq!(
        problems(start(
            r#"{"fields":{"a.b":"summ(x)","c":"min"},"window":{"size":5,"grase":"1s"},"emit":"last"}"#
        )),
        [
            r#"fields.a\.b: unknown function "summ" (did you mean "sum"?)"#,
            "fields.c: min needs a path, such as min(amount)",
            r#"emit: unknown value "last" (expected one of: updates, final)"#,
            "window.size: expected a span of time such as 500ms, 30s, 10m, 1h30m or 7d, found a number",
            r#"window.grase: unknown setting "grase" (did you mean "grace"?)"#,
        ]
    );
    let refusals = [
        (r#""emit":"final""#, "emit: emit: final needs a window"),
        (r#""idle":"1s""#, "idle: idle needs a window"),
        (r#""window":"1h""#, "window: expected a map"),
        (r#""window":{}"#, "window: a window needs a size"),
        (r#""window":{"size":"0s"}"#, "window.size: expected a span of time longer than 0"),
        (r#""window":{"size":"1s","gap":"1s"}"#, "window.gap: a window has a size or a gap"),
        (r#""window":{"size":"1s","advance":"2s"}"#, "window.advance: advance is longer than size"),
        (
            r#""window":{"size":"1d","advance":"1s"}"#,
            "window.advance: each record would be in more than",
        ),
    ];
    for (setting, refusal) in refusals {
        let found = problems(start(&format!(r#"{{"fields":{{"n":"count"}},{setting}}}"#)));
        assert!(found.len() == 1 && found[0].starts_with(refusal), "{found:?}");
    }
}
