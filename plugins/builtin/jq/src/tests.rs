use common::testing::{key_from, lines, problems};
use wasmstreams::Result;
use wasmstreams::testing::{Emitted, Input, Running, Setup};

use super::Jq;
use crate::eval::{OnRecord, Program};
use crate::syntax;

fn start(program: &str, settings: &str) -> Result<Running<Jq>> {
    Setup::new().config(&format!(r#"{{"program":{program:?}{settings}}}"#)).processor()
}

fn values(program: &str, json: &str) -> Vec<String> {
    start(program, "").unwrap().send(Input::json(json)).unwrap().iter().map(Emitted::json).collect()
}

fn on_record(program: &str) -> Result<Vec<Emitted>> {
    let input = Input::json(r#"{"a":1}"#).key("k").at(1_700_000_000_000);
    let input = input.header("h", Some(b"1")).header("n", None).header("h", Some(b"2"));
    start(program, r#","record":"true""#)?.send(input)
}

#[test]
fn filters_fans_out_and_deletes() {
    assert!(values("select(.a > 1)", r#"{"a":1}"#).is_empty());
    assert_eq!(values(".[]", r#"[1,null,"x"]"#), ["1", "tombstone", r#""x""#]);
    assert_eq!(
        values(r#"ascii_downcase | scan("\\w+"; "g")"#, r#""To be""#),
        [r#""to""#, r#""be""#]
    );
    assert_eq!(values("1, halt, 2", "0"), ["1"]);
}

#[test]
fn a_changed_object_is_not_taken_for_the_input() {
    for (program, result) in [
        (".a = 2", r#"{"a":2}"#),
        ("del(.a)", "{}"),
        (". + {b: 1}", r#"{"a":1,"b":1}"#),
        ("map_values(3)", r#"{"a":3}"#),
    ] {
        assert_eq!(values(program, r#"{"a":1}"#), [result]);
    }
    assert_eq!(values("., (.a = 2), .", r#"{"a":1}"#), [r#"{"a":1}"#, r#"{"a":2}"#, r#"{"a":1}"#]);
}

#[test]
fn numbers_pass_unchanged() {
    let numbers = "[9007199254740993,-123456789012345678901234567890123456789012,0.1,0.12345678901234567890123,1e400]";
    assert_eq!(values("map(.)", numbers), [numbers]);
    assert_eq!(values(".[0] + 2, 1.50", numbers), ["9007199254740995", "1.50"]);
}

#[test]
fn tombstones_follow_their_setting() {
    let send =
        |settings| lines(start("{gone: (. == null)}", settings).unwrap().send(Input::tombstone()));
    assert_eq!(send(""), ["- tombstone @0"]);
    assert!(send(r#","tombstones":"drop""#).is_empty());
    assert_eq!(send(r#","tombstones":"process""#), [r#"- {"gone":true} @0"#]);
}

#[test]
fn sees_the_whole_record() {
    let seen = r#"{"key":"k","value":{"a":1},"headers":{"h":"2","n":null},"timestamp":1700000000000,"output":null,"topic":"input","partition":0,"offset":0}"#;
    assert_eq!(on_record("{value: .}").unwrap()[0].json(), seen);
    assert_eq!(on_record("."), on_record("{}"));
}

#[test]
fn sets_the_whole_record() {
    let program = r#".key = {b: 1, a: 2} | .value.a += 1 | .timestamp += 1 | .output = "o" | .topic = "t"
        | .headers.new = 5 | del(.headers.n)"#;
    let emitted = on_record(program).unwrap().remove(0);
    assert_eq!(emitted.to_string(), r#"o: {"a":2,"b":1} {"a":2} @1700000000001"#);
    assert_eq!(emitted.topic, "t");
    assert_eq!(
        emitted.headers,
        [("h", "1"), ("h", "2"), ("new", "5")]
            .map(|(name, value)| (name.into(), Some(value.into())))
    );
    assert_eq!(lines(on_record("{key: null, value: null, timestamp: 5}")), ["- tombstone @5"]);
    assert_eq!(
        problems(on_record("{vaule: 1}")),
        [r#"unknown field of a record "vaule" (did you mean "value"?)"#]
    );
    assert_eq!(
        problems(on_record(".timestamp = -1")),
        ["timestamp must be epoch milliseconds, and not negative"]
    );
}

#[test]
fn a_whole_record_comes_out_of_the_quicker_way_as_out_of_the_evaluator() {
    let parts = [".key", ".value", ".value.a", ".value.o.b", ".output", ".timestamp"];
    let others = ["null", "7", "-1", "1.5", r#""t""#, ".timestamp / 7", "{k: .key}", "empty"];
    let mut programs = vec![".".to_string()];
    for new in parts.iter().chain(&others) {
        for place in parts {
            programs.push(format!("{place} = {new}"));
            programs.push(format!("{place} += {new} | .value.seen = {place}"));
            programs.push(format!("if .value.a > 1 then {place} = {new} else . end"));
        }
        programs.push(format!("select({new}) | {{key: {new}, value: .key}}"));
        programs.push(format!("{{timestamp: {new}, output: .key}}"));
    }
    let inputs = || {
        let object = || Input::json(r#"{"a":2,"o":{"b":"x"}}"#);
        let with_header = object().key("k").at(70).header("h", None);
        [with_header, object().key(b"\xff"), Input::json(r#"{"a":1}"#), Input::json("null")]
    };
    for program in programs {
        let term = syntax::parse(&program).unwrap();
        let in_place = Program::compile(&program, &term).unwrap().in_place();
        assert!(in_place.and_then(OnRecord::new).is_some(), "{program}");
        let [mut quick, mut slow] = [program.clone(), format!("[{program}][]")]
            .map(|program| start(&program, r#","record":true"#).unwrap());
        for (input, again) in inputs().into_iter().zip(inputs()) {
            assert_eq!(quick.send(input), slow.send(again), "{program}");
        }
    }
}

#[test]
fn a_program_that_sees_the_record_as_a_whole_misses_nothing() {
    for (program, value) in [
        (".value = length", "8"),
        (".value = (. | has(\"offset\"))", "true"),
        (". as $all | {value: $all.topic}", r#""input""#),
        (".key = 1 | {value: .key} | .value = [.key, .value]", "[null,1]"),
        (".value = .headers.h", r#""2""#),
    ] {
        assert_eq!(on_record(program).unwrap()[0].json(), value, "{program}");
    }
}

#[test]
fn captures_named_groups() {
    let capture = |arguments: &str| values(&format!("capture({arguments})"), r#""a1 b""#);
    let (first, second) = (r#"{"l":"a","d":"1"}"#, r#"{"l":"b","d":null}"#);
    assert_eq!(capture(r#""(?<l>[a-z])(?<d>[0-9])?""#), [first]);
    assert_eq!(capture(r#""(?<l>[a-z])(?<d>[0-9])?"; "g""#), [first, second]);
    assert_eq!(capture(r#"["(?<l>[a-z])(?<d>[0-9])?", "g"]"#), [first, second]);
    assert_eq!(capture(r#""(a)""#), ["{}"]);
    assert!(capture(r#""(?<x>z)""#).is_empty());
}

#[test]
fn the_host_stands_in_for_the_system() {
    let mut jq = start("debug | [now, env]", "").unwrap();
    jq.advance_wall_clock(1500).unwrap();
    assert_eq!(lines(jq.send(Input::json("7"))), ["- [1.5,{}] @0"]);
    assert_eq!(jq.logs()[0].1, "7");
}

#[test]
fn errors_say_what_and_where() {
    let refusal = |program| problems(start(program, ""));
    assert_eq!(
        refusal(".a |\n  selct(.b)"),
        ["program: undefined function selct/1 at line 2, column 3 of the program"]
    );
    assert_eq!(refusal(".a |"), ["program: expected term at the end of the program"]);
    let failure = |program| problems(start(program, "").unwrap().send(Input::json("1"))).remove(0);
    assert_eq!(failure(r#"error("no")"#), "no");
    assert_eq!(failure("halt_error"), "the program halted with an error: 1");
    assert_eq!(
        failure("reduce range(200) as $n (.; [.])"),
        "the result is nested more than 128 deep"
    );
    assert!(failure(r#"("x" * 9999) - 1"#).len() < 500);
}

fn declared_key(program: &str) -> String {
    key_from(&start(program, r#","record":true"#).unwrap())
}

// The host stores these texts, so no release may change them.
#[test]
fn declares_only_the_expression_that_makes_the_key() {
    for program in [
        ".key = .value.country | .value.amount *= 100",
        "# by country\n.key=.value .country # and no more",
        r#"select(.value.n > 1) | .["key"] = .value.country | select(.key != "x") | del(.value.a)"#,
        r#".key = .value.country | if .value.n | . > 1 then .output = "large" else empty end"#,
        ".key = .value.country | {key, value: .value.n}",
        "{value: (.value | .n, 1), key: .value.country}",
    ] {
        assert_eq!(declared_key(program), ".value.country", "{program}");
    }
    assert_eq!(
        declared_key(r#".key=("a  #\u0041\n\( .value.a+1 )"+( .value."b c" [0]?|ltrimstr ("x")))"#),
        r#"("a  #A\n\(.value.a + 1)" + (.value."b c"[0]? | ltrimstr("x")))"#
    );
    assert_eq!(declared_key(".value = {key: 1}"), ".key");
    assert_eq!(declared_key(".value.n = 1"), "");
}

#[test]
fn declares_all_else_that_may_have_a_say_in_the_key() {
    for program in [
        ".key |= ascii_upcase",
        ".value.a += 1 | .key = .value.a",
        ".value.a as $a | .key = $a",
        "def f: .value | .a; .key = f",
        ".key = .value.a | .key += .value.b",
        ".key = .value.a | del(.key)",
        ".key = .value.a | {value}",
        ".key = .value.a | .[.value.field] = 1",
        ".key = .value.a, .key = .value.b",
        "{key: .value.a, (.value.field): 1}",
        "if .value.a then .key = 1 | .value = 2 else . end",
    ] {
        assert_eq!(declared_key(program), program);
        assert_eq!(declared_key(&format!("{program} | .value.n = 1")), program);
    }
}

#[test]
fn a_long_expression_is_cut_and_still_told_from_others() {
    let [one, other] =
        ["a", "b"].map(|end| declared_key(&format!(".key = \"{}{end}\"", "x".repeat(70_000))));
    assert_ne!(one, other);
    assert_eq!(&one[4094..], "xx #50c9b31fe2ee2b2a");
}

#[test]
fn arithmetic_is_exact() {
    for (program, result) in [
        ("0.1 + 0.2", "0.3"),
        ("[range(100) | 19.99] | add", "1999"),
        ("19.99 + 5.01 + 0.07 - 19.99 - 5.01 - 0.07", "0"),
        ("[1e308, 1, -1e308] | add", "1"),
        ("0.908 * 46948765", "42629478.62"),
        ("9007199254740993 + 0.5", "9007199254740993.5"),
        ("9223372036854775807 * 10 % 1000", "70"),
        ("1700000000123456789 / 1e9", "1700000000.123456789"),
        ("1700000000 * 1e9 | tostring", r#""1700000000000000000""#),
        ("0.3 / 0.1, 10 / 5, 1 / 3, 1 / 3 * 3, 0 * -1", "3 2 0.3333333333333333 1 0"),
        (
            "1.005 | round(2), rint(2), floor(2), ceil(1), (-. | trunc(2))",
            "1.01 1.00 1.00 1.1 -1.00",
        ),
        ("7 | round(2), round(-1), (. / 3 | round(3) | tostring)", r#"7.00 10 "2.333""#),
        (r#"0, 1.2e-7 | "\(round(8))""#, r#""0.00000000" "0.00000012""#),
        ("1e-20000 + 1, nan, -infinite", "1 null -1.7976931348623157e+308"),
    ] {
        assert_eq!(values(program, "0").join(" "), result, "{program}");
    }
}

#[test]
fn differs_from_jq_where_that_is_meant() {
    let time = r#""2024-01-31T14:45:00.250+01:00""#;
    assert_eq!(values("fromdate", time), ["1706708700.25"]);
    assert_eq!(values(r#"gsub(""; "-")"#, r#""éa""#), [r#""-é-a-""#]);
    assert_eq!(values("fromdate", r#""1970-01-01 00:01Z""#), ["60"]);
    assert_eq!(values("gmtime | mktime", "-1"), ["-1"]);
    let new_year = r#""2020-01-01T00:30:00+01:00""#;
    assert_eq!(values(r#"strptime("%FT%T%z")"#, new_year), ["[2019,11,31,23,30,0,2,364]"]);
    let log = r#""10/Oct/2000:13:55:36 -0700""#;
    assert_eq!(values(r#"strptime("%d/%b/%Y:%T %z") | mktime"#, log), ["971211336"]);
    assert_eq!(values(r#"strptime("%s %z") | mktime"#, r#""60 +0200""#), ["60"]);
    for (zone, want) in [("UTC", "7200"), ("gmt", "7200"), ("+01", "3600"), ("GMT-01:00", "10800")]
    {
        let time = format!(r#""1970-01-01 02:00 {zone}""#);
        assert_eq!(values(r#"strptime("%F %R %Z") | mktime"#, &time), [want]);
    }
    let named = r#""1970-01-01 02:00 +0100 CET""#;
    assert_eq!(values(r#"strptime("%F %R %z %Z") | mktime"#, named), ["3600"]);
    let refused = r#"try strptime("%F %R %Z") catch contains("has the zone CST")"#;
    assert_eq!(values(refused, r#""1970-01-01 02:00 CST""#), ["true"]);
    for (program, problem) in [
        (
            ".a = .b // 0",
            "parentheses are needed, as in .a = (.b // 0), for the // at line 1, column 9",
        ),
        ("[inputs]", "a program sees only its record, so it cannot use inputs at line 1, column 2"),
        (
            r#"strftime("%S%.3f")"#,
            "jq has no %f, %.f or %:z (fromdate reads fractions and offsets) for the call at line 1, column 1",
        ),
        (r#"import "a" as a; ."#, "modules cannot be used at line 1, column 1"),
        (
            r#". | test("a"; "l")"#,
            "the flag l, for the longest match, is not supported at line 1, column 5",
        ),
        (".a == 'b'", "a string needs straight double quotes, not ', at line 1, column 7"),
    ] {
        assert_eq!(problems(start(program, "")), [format!("program: {problem} of the program")]);
    }
}

#[test]
fn bytes_stay_bytes() {
    let program = r#"@base64d | tobytes | ., .[1:], {n: length, first: .[0], again: @base64}"#;
    let emitted = start(program, "").unwrap().send(Input::json(r#""/2E=""#)).unwrap();
    assert!(matches!(emitted[0].value.value(), wasmstreams::Value::Bytes(b"\xffa")));
    assert!(matches!(emitted[1].value.value(), wasmstreams::Value::Bytes(b"a")));
    assert_eq!(emitted[2].json(), r#"{"n":2,"first":255,"again":"/2E="}"#);
    let mut parser = start("fromjson | .a", "").unwrap();
    assert_eq!(parser.send(Input::bytes(br#"{"a":1}"#)).unwrap()[0].json(), "1");
}
