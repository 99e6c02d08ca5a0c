use common::testing::Random;
use wasmstreams::{Builder, Doc, Value};

use super::Verdict;
use crate::eval::Program;
use crate::syntax;
use crate::value::{document, json};

/// Each `#` takes a program, `N` one that gives a number, `S` a string and `P` a path.
const PROGRAMS: &[&str] = &[
    "N",
    "S",
    "P",
    "# | #",
    "select(#) | #",
    "select(N > N) | #",
    "# == #",
    "# < #",
    "N <= N",
    "S != S",
    "S >= S",
    "# and #",
    "# or #",
    "# // #",
    "if # then # else # end",
    "{a: #, b: N}",
    "{n, s, o: #, long_name_of_a_field: S}",
    "[#, #]",
    "[N]",
    ".n = N | .n // #",
    "P = #",
    "P += N",
    "P |= #",
    "P //= #",
    "del(P)",
    "del(P, P)",
    "P = N | #",
    "{n: N, m: N, s, o} | #",
    "# as $x | #",
    "def f(g): # | g; f(#)",
    "try # catch 7",
    "#?",
    "#.a",
    "#.a?",
    "#[0]",
    "#[N]",
    "[#, N, S][N]",
    "{a: #, abc: N}[S]",
    r#"# | split("a")"#,
    r#"S | split(" ") | .[N]"#,
    r#"S | capture("(?<x>b)|(?<y>,)")"#,
    ".[S]",
    "# + #",
    "# | values",
    "first(#)",
    "# | keys",
    "# | length",
    "# | has(\"a\")",
    "# | to_entries",
    "[N, N] | max",
    "# | not",
];
const NUMBERS: &[&str] = &[
    "N + N",
    "N - N",
    "N * N",
    "N / N",
    "N % N",
    "-N",
    "N | round(1)",
    "N | floor",
    "N | sqrt",
    "-N | log",
    "N | round(8)",
    "N | abs",
    "pow(N; 2)",
    "{n: N} | .n",
    "[N][0]",
    "S | length",
    "N | tostring | tonumber",
];
const STRINGS: &[&str] = &[
    r#""\(#)-\(N)""#,
    r#""\(S)\(S)""#,
    "S + S",
    "S | ascii_upcase",
    "# | tojson",
    "N | tostring",
    "S[1:]",
    "S * 90",
];

fn pick(random: &mut Random, choices: &[&'static str]) -> &'static str {
    choices[random.below(choices.len() as i64) as usize]
}

fn program(random: &mut Random, kind: char, depth: i64) -> String {
    let (rules, leaves): (&[&str], &[&str]) = match kind {
        'N' => (
            NUMBERS,
            &[
                ".n",
                ".m",
                ".o.a",
                "3",
                "0",
                "1",
                "4294967295",
                "0.1",
                "1.50",
                "1e-7",
                "1e21",
                "9223372036854775807",
            ],
        ),
        'S' => (STRINGS, &[".s", r#""a""#, r#""""#, r#""é, and more than twenty-three bytes""#]),
        'P' => (
            &[],
            &[
                ".n",
                ".s",
                ".o",
                ".o.a",
                ".x.y",
                ".v",
                ".customer_a",
                ".long_name_of_a_field",
                r#"."""#,
            ],
        ),
        _ => (
            PROGRAMS,
            &[".", ".", "$x", ".v", ".o", ".customer_b", "null", "false", "{a: [1]}", "empty"],
        ),
    };
    if depth == 0 || rules.is_empty() || random.below(6) == 0 {
        return format!("({})", pick(random, leaves));
    }
    let mut text = String::new();
    for character in pick(random, rules).chars() {
        match character {
            '#' | 'N' | 'S' | 'P' => text += &program(random, character, depth - 1),
            _ => text.push(character),
        }
    }
    format!("({text})")
}

fn input(random: &mut Random) -> Builder {
    let numbers = [
        "1",
        "-24",
        "300",
        "70000",
        "5000000000",
        "19.99",
        "0.10",
        "-0",
        "1e-9",
        "18446744073709551615",
    ];
    let mut doc = Builder::new();
    let padding = [0, 0, 14, 15, 16][random.below(5) as usize];
    doc.map(8 + padding);
    for name in ["n", "m", "customer_a", "customer_b"] {
        doc.text(name).json(pick(random, &numbers).as_bytes()).unwrap();
    }
    doc.text("s").text(pick(random, &["", "a", "abc"]));
    doc.text("o")
        .json(pick(random, &[r#"{"a":2.5}"#, r#"{"b":[{}],"a":1}"#, "{}", "null"]).as_bytes())
        .unwrap();
    doc.text("long_name_of_a_fielt").json(b"[1,{\"a\":null}]").unwrap();
    match random.below(6) {
        0 => doc.text("v").bytes(b"\xff"),
        1 => doc.text("v").tag(0).text("a"),
        2 => doc.text("v").tag(99).null(),
        3 => doc.text("v").float(f64::NAN),
        4 => doc.text("v").bool(false),
        _ => doc.text("").array(0),
    };
    for index in 0..padding {
        doc.text(&format!("p{index}")).int(index as i64);
    }
    doc
}

/// As the evaluator prints it, which is the same for all ways to encode a value.
fn shown(value: Value) -> String {
    let mut text = String::from(if let Value::Doc(_) = value { "document " } else { "" });
    assert!(json::print(&document::read_value(value).ok().unwrap(), &mut text).is_ok());
    text
}

/// None if the evaluator fails.
fn evaluated(program: &Program, doc: Doc) -> Option<Vec<String>> {
    let mut results = Vec::new();
    let outcome = program.run(document::read(doc).ok()?, |result| {
        results.push(shown(document::to_value(&result, &mut Builder::new())?));
        Ok(())
    });
    outcome.ok().map(|()| results)
}

#[test]
fn agrees_with_the_evaluator() {
    let (mut runs, mut answered) = (0, 0);
    for seed in 0..20_000 {
        let random = &mut Random(seed);
        let depth = 1 + random.below(4);
        let code = format!(".n as $x | {}", program(random, '#', depth));
        let program = Program::compile(&code, &syntax::parse(&code).unwrap()).unwrap();
        let mut in_place = program.in_place();
        for _ in 0..4 {
            runs += 1;
            let doc = input(random);
            let got = match in_place.as_mut().map_or(Verdict::GaveUp, |it| it.run(doc.finish())) {
                Verdict::GaveUp => continue,
                Verdict::NoResult => vec![],
                Verdict::Result(result) => vec![shown(result)],
            };
            assert_eq!(Some(got), evaluated(&program, doc.finish()), "seed {seed}: {code}");
            answered += 1;
        }
    }
    assert!(answered > runs / 2, "only {answered} of {runs} runs stayed in place");
}

#[test]
fn parts_of_odd_documents_are_those_that_the_evaluator_finds() {
    let programs = [
        r#".s | split(",")"#,
        r#".s | split("\u0000")"#,
        r#".s | split("-") | .[1]"#,
        r#".s | capture("(?<before>[^,]*),(?<after>é)?")"#,
        r#".s | capture("(?<none>)")"#,
        ".o[.s]",
        ".[.s]",
        ".l[.s]",
        ".l[.s - 1]",
    ];
    let values: [&[u8]; 16] = [
        b"\x60",
        b"\x61a",
        b"\x61,",
        b"\x63-,,",
        b"\x62\0\x01",
        "\x6dé,é-日本,".as_bytes(),
        b"\x6812345-7,",
        b"\x78\x01a",
        b"\x62\xff,",
        b"\x42a,",
        b"\xc0\x62a,",
        b"\xf6",
        b"\x00",
        b"\x19\0\x01",
        b"\x1a\xff\xff\xff\xff",
        b"\xf9\x3c\0",
    ];
    // Names that repeat, and one whose head is longer than it need be.
    let maps: [&[u8]; 4] =
        [b"\xa3\x61a\x01\x60\x02\x61a\x03", b"\xa1\x78\x01a\x04", b"\xa1\xc0\x61a\x05", b"\xf6"];
    for code in programs {
        let program = Program::compile(code, &syntax::parse(code).unwrap()).unwrap();
        let (mut in_place, mut answered) = (program.in_place().unwrap(), 0);
        for (value, map) in values.iter().flat_map(|value| maps.map(|map| (value, map))) {
            let bytes = [b"\xa3\x61l\x82\x80\x61x\x61o", map, b"\x61s", value].concat();
            let got = match in_place.run(Doc::new(&bytes)) {
                Verdict::GaveUp => continue,
                Verdict::NoResult => vec![],
                Verdict::Result(result) => vec![shown(result)],
            };
            assert_eq!(Some(got), evaluated(&program, Doc::new(&bytes)), "{code} on {bytes:x?}");
            answered += 1;
        }
        assert!(answered > 4, "{code}");
    }
}
