use wasmstreams::testing::{Data, Input};

use super::{start, total};
use crate::order::{append_sort_key, compare};

/// Each line is above the one before. What shares a line is equal.
const ASCENDING: &str = r#"null
false
true
-1e99999999999
-2e9999999999
-1e400
-100000000000000000000
-12.5 | -12.50
-12
-1.2
-5e-324
-1e-9999999999
0 | -0 | 0.00 | 0e9 | 0e9999999999
1e-99999999999
1e-9999999999
5e-324
0.1 | 0.10
1 | 1.0 | 10e-1
1.0000000000000000000001
9007199254740992
9007199254740993
1e+21 | 1000000000000000000000
10e999999999 | 1e1000000000
2e9999999999 | 20e9999999998
1e99999999999
""
"-10s"
"-1.500s"
"-1s"
"0000-01-01T00:00:00+01:00"
"0s"
"1s"
"1.000001s"
"1.500s"
"9s"
"10s"
"10:00:00+02:00"
"09:00:00Z"
"09:00:00.5Z"
"2023"
"2024-01-01T00:30:00+01:00"
"2023-12-31T23:45:00Z"
"2024-01-01"
"2024-01-01T00:00:00Z"
"2024-01-01T00:00:00.000001Z"
"2024-01-01 01:00:00,25+01"
"2024-01-01T00:00:00.500Z"
"2024-01-01T00:00:01"
"20240101T0001Z"
"2024-01-01 10:00:00 +0500"
"2024-01-01 11:00:00 +0500 PKT"
"2024-01-01 09:00:00 +0000"
"2024-01-01 09:00:00.5 UTC"
"2024-01-01T11:30+02:00[Europe/Athens]"
"2024-01-01T10:00:00Z[UTC]"
"2024-01-01T10:00:00.5Z[UTC]"
"2024-03-01T00:30:00+01:00"
"2024-02-29T23:45:00Z"
"2024-02-30"
"2024-02-29T23:00:00-02:00"
"9999-12-31T23:59:59.999999999Z"
"9999-12-31T23:00:00-02:00"
"a"
"a\u0000"
"a\u0001"
"é"
[]
[null]
[1] | [1.0]
[1,2]
[2]
["a","b"]
["a\u0000"]
{}
{"a":1,"b":2} | {"b":2,"a":1}
{"a":2}"#;

#[test]
fn comparisons_and_sort_keys_agree_on_one_order() {
    let values = ASCENDING.lines().enumerate().flat_map(|(place, line)| {
        line.split(" | ").map(move |json| {
            let (data, mut key) = (Data::from_json(json), Vec::new());
            append_sort_key(data.value().doc().unwrap(), &mut key).unwrap();
            (place, data, key)
        })
    });
    let values: Vec<_> = values.collect();
    for (a_place, a, a_key) in &values {
        for (b_place, b, b_key) in &values {
            let compared = compare(a.value().doc().unwrap(), b.value().doc().unwrap()).unwrap();
            assert_eq!([compared, a_key.cmp(b_key)], [a_place.cmp(b_place); 2], "{a:?} {b:?}");
            assert!(a_key == b_key || !a_key.starts_with(b_key), "{a:?} {b:?}");
        }
    }
}

#[test]
fn a_number_beyond_arithmetic_fails_no_later_record() {
    for values in [["1e9999999999", "1"], ["1", "1e9999999999"]] {
        let mut aggregate = start(r#"{"fields":{"all":"collect(distinct $value, 9)"}}"#).unwrap();
        let results = values.map(|value| aggregate.send(Input::json(value).key("k")).unwrap());
        assert_eq!(results[1][0].json(), r#"{"all":[1,1e9999999999]}"#);
    }
}

#[test]
fn extremes_of_times_keep_their_spelling() {
    let times = [r#""2024-01-01T00:00:00.500Z""#, r#""2024-01-01T00:00:00Z""#];
    assert_eq!([total("max", &times).unwrap(), total("min", &times).unwrap()], times);
    assert_eq!(total("max", &[r#""10s""#, r#""9.500s""#]).unwrap(), r#""10s""#);
}

#[test]
fn a_tie_does_not_depend_on_the_order() {
    for function in ["min", "max"] {
        for [a, b] in [["1", "1.0"], [r#""1s""#, r#""1.0s""#]] {
            assert_eq!(total(function, &[a, b]).unwrap(), total(function, &[b, a]).unwrap());
        }
    }
}

#[test]
fn equal_times_go_by_position_in_the_input_and_then_by_value() {
    let config =
        r#"{"fields":{"first":"first($value)","last":"last($value)","all":"collect($value, 9)"}}"#;
    let mut records = [
        (4, Some((9, 9)), "9"),
        (5, None, "7"),
        (5, None, "8"),
        (5, Some((0, 23)), "6"),
        (5, Some((0, 256)), "5"),
        (5, Some((0, 1 << 40)), "4"),
        (5, Some((1, 0)), "1"),
        (5, Some((1, 0)), "1.0"),
    ];
    for _ in 0..records.len() {
        let (mut aggregate, mut result) = (start(config).unwrap(), String::new());
        for (time, position, value) in records {
            let input = Input::json(value).key("k").at(time).source_position(position);
            result = aggregate.send(input).unwrap()[0].json();
        }
        assert_eq!(result, r#"{"first":9,"last":1.0,"all":[9,7,8,6,5,4,1,1.0]}"#);
        records.rotate_left(3);
    }
}
