use common::testing::{meaning, problems};
use wasmstreams::testing::{Input, Running};
use wasmstreams::{Builder, Result};

use crate::Aggregate;

fn start(field: &str) -> Result<Running<Aggregate>> {
    let field = Builder::new().text(field).finish().to_string();
    super::start(&format!(r#"{{"fields":{{"f":{field}}}}}"#))
}

fn result(field: &str, record: &str) -> Result<String> {
    let json = start(field)?.send(Input::json(record).key("k"))?[0].json();
    Ok(json["{\"f\":".len()..json.len() - 1].into())
}

fn canonical(field: &str) -> String {
    let meaning = meaning(&start(field).unwrap());
    let mut doc = Builder::new();
    let doc = doc.json(meaning.as_bytes()).unwrap().finish();
    doc.get("field f").unwrap().unwrap().as_str().unwrap().into()
}

const RECORD: &str = r#"{"a":6,"b":4,"unit-price":3,"unit price":5,"km/h":7,"0":8,"null":9,"distinct":1,
    "cpu%":2,"list":[10],"paid":true,"s":"it's","at":"2024-01-01T01:00:00+01:00"}"#;

#[test]
fn works_out_arguments() {
    for (field, want) in [
        ("sum(a + b * 2)", "14"),
        ("sum((a + b) * 0.10)", "1.00"),
        ("sum(a - b - 1)", "1"),
        ("sum(a / b / -2)", "-0.75"),
        ("sum(1 / a)", "0.16666666666666666"),
        ("sum(1000 / a * a)", "1000"),
        ("sum(b / 12 * 19.95)", "6.65"),
        ("sum(1 / a + 1 / 3 - b / 8)", "0.0"),
        ("sum(1 / (1 / a) / (b / 3))", "4.5"),
        ("sum(1 - 1 / 3)", "0.6666666666666666"),
        ("sum(a / b * 1.00)", "1.500"),
        ("count where 1 / 3 * 3 = 1", "1"),
        ("sum(-a * 1e+2)", "-600"),
        ("sum(a * missing)", "null"),
        ("max(a - b)", "2"),
        ("sum(unit-price)", "3"),
        ("sum(`unit price` * `km/h`)", "35"),
        ("sum(`0` + list.0)", "18"),
        ("sum(null)", "9"),
        ("sum(cpu%)", "2"),
        ("count(distinct)", "1"),
        ("sum(distinct * 2)", "2"),
        ("arg_min(a, missing)", "null"),
        ("collect(missing, 2)", "[]"),
    ] {
        assert_eq!(result(field, RECORD).unwrap(), want, "{field}");
    }
}

#[test]
fn conditions_are_as_in_sql() {
    for (condition, holds) in [
        ("a > 5 and b <= 4", true),
        ("a = 6.0", true),
        ("(a + b) * 2 >= 20", true),
        ("a < 0 and b < 0 or paid", true),
        ("a < 0 and (b < 0 or paid)", false),
        ("not paid", false),
        ("paid = true", true),
        ("s = 'it''s' and s == \"it's\"", true),
        ("s != 6", true),
        ("a in (1, b + 2)", true),
        ("a not in (1, missing)", false),
        ("missing > 1", false),
        ("not missing > 1", false),
        ("not (missing > 1 and a < 0)", true),
        ("missing is null AND a IS NOT NULL", true),
        ("at = '2024-01-01T00:00:00.000Z' and at >= '2024-01-01'", true),
        ("at > '2024-01-01T00:30:00Z'", false),
        ("b != 4 and a / (b - 4) > 1", false),
    ] {
        let count = result(&format!("count where {condition}"), RECORD).unwrap();
        assert_eq!(count == "1", holds, "{condition}");
    }
}

#[test]
fn what_cannot_be_worked_out_fails_the_record() {
    for (field, problem) in [
        (
            "sum(a / (b - 4))",
            "a / (b - 4): division by zero; to pass over such records, add: where b - 4 != 0",
        ),
        ("sum(a * s)", "s: expected a number, found text"),
        ("count where s > 1", "s > 1: cannot compare text with a number"),
        ("count where a", "a: expected true or false, found a number"),
        ("arg_max(paid, a)", "paid: expected a number, found a boolean"),
    ] {
        assert_eq!(problems(result(field, RECORD)), [format!("field \"f\": {problem}")]);
    }
}

#[test]
fn mistakes_have_their_position() {
    for (field, column, problem) in [
        ("sum(qty * )", 11, "expected a path or a number, found \")\""),
        ("sum(a", 6, "expected \")\", found the end"),
        ("arg_max(a", 10, "expected \",\", found the end; if YAML has cut the field off"),
        ("sum(é price)", 7, "expected \")\", found \"price\"; a name with spaces"),
        ("sum(km/h)", 7, "put spaces around / for arithmetic, or backticks"),
        ("sum(a -b)", 7, "put spaces around -"),
        ("sum(-a)", 5, "-a is ambiguous: write `-a` for a name, or 0 - a for arithmetic"),
        ("count(1)", 7, "1 is ambiguous: write `1` for a name"),
        ("sum(\"a b\")", 5, "\"a b\" is ambiguous: write `a b` for a name"),
        ("sum(a > 1)", 7, "expected \")\", found \">\""),
        ("sum(a..b)", 5, "the path \"a..b\" has an empty name"),
        ("sum(distinct a)", 14, "only count and collect take distinct"),
        ("sum(a) + 1", 8, "expected where or the end, found \"+\""),
        ("collect(a)", 10, "collect needs a limit"),
        ("collect(a, 0)", 12, "expected a number from 1 to 10000, found \"0\""),
        ("count where", 12, "expected a path or a number, found the end"),
        ("count where a + 1", 18, "expected a comparison"),
        ("count where a = null", 17, "write is null, or is not null"),
        ("count where a = 'x", 17, "this quote is never closed"),
        ("count where a < b < c", 19, "expected and, or or the end, found \"<\""),
        ("count where (a < b) + 1 > 0", 13, "expected a value, found a condition"),
        (&format!("sum({}a)", "(".repeat(99)), 70, "it nests more than 64 levels deep"),
    ] {
        let found = problems(start(field));
        let want = format!("fields.f: at character {column} of \"{field}\": {problem}");
        assert!(found.len() == 1 && found[0].starts_with(&want), "{found:?}");
    }
}

/// The host stores these texts, so no release may change them.
#[test]
fn each_field_has_one_spelling() {
    for (field, want) in [
        ("sum( (`qty`) * ($value.price) )", "sum(qty * price)"),
        ("sum(`qty * price`)", "sum(`qty * price`)"),
        ("sum((a * b) + (c - d) * -1.50)", "sum(a * b + (c - d) * -1.50)"),
        ("sum(a - (b - c))", "sum(a - (b - c))"),
        ("sum($value.0)", "sum(`0`)"),
        ("count(DISTINCT user)", "count(distinct user)"),
        ("arg_max(a,b)", "arg_max(a, b)"),
        ("collect(distinct a,007)", "collect(distinct a, 7)"),
        ("count(*) WHERE (a==1) and s<>\"it's\"", "count where a = 1 and s != 'it''s'"),
        ("count where not (a or `in`) and (b or c)", "count where not (a or `in`) and (b or c)"),
        (
            "last(a) where b not in (1,2) or c is not null",
            "last(a) where not b in (1, 2) or not c is null",
        ),
    ] {
        assert_eq!(canonical(field), want);
        assert_eq!(canonical(want), want);
    }
}
