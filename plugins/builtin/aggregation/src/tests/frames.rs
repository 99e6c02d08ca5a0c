//! Frames of many records, whose totals wait in memory, against one record at a time.

use common::testing::{Random, lines, problems};
use wasmstreams::testing::Input;

use super::start;

const FIELDS: &str = r#""fields":{"n":"count","small":"count where x < 20","mean":"avg(x)",
    "least":"min(x)","latest":"last(text)","kinds":"count(distinct x)","texts":"count(distinct text)",
    "small_kinds":"count(distinct x) where x < 20","first":"collect(text, 20)"}"#;

fn input(random: &mut Random, keys: i64, time: i64) -> Input {
    // The long texts make totals that are too large to wait.
    let text =
        "t".repeat([1, 9, 40, 3000][random.below(4) as usize]) + &random.below(9).to_string();
    let json = format!(r#"{{"x":{},"text":"{text}"}}"#, random.below(60) * 7 - 100);
    Input::json(&json).key(format!("k{}", random.below(keys as _))).at(time)
}

#[test]
fn the_size_of_frames_changes_nothing() {
    let settings = [
        r#""emit":{"every":"1s"}"#,
        r#""emit":{"every":"1s"},"window":{"size":"1h","advance":"30m"}"#,
        r#""emit":"final","window":{"size":"40ms","advance":"20ms","grace":"10ms"}"#,
    ];
    for (seed, settings) in (0..6).zip(settings.into_iter().cycle()) {
        let config = format!("{{{FIELDS},{settings}}}");
        let (mut whole, mut singly) = (start(&config).unwrap(), start(&config).unwrap());
        let mut random = Random(seed);
        let keys = if seed < 3 { 3 } else { 300 };
        let inputs: Vec<_> =
            random.times(600).into_iter().map(|time| input(&mut random, keys, time)).collect();
        for frame in inputs.chunks(200) {
            let mut got = lines(whole.send_frame(frame));
            let mut want: Vec<_> =
                frame.iter().flat_map(|it| lines(singly.send(it.clone()))).collect();
            assert!(whole.store("s") == singly.store("s"), "seed {seed}");
            assert_eq!(whole.timers(), singly.timers(), "seed {seed}");
            got.extend(lines(whole.advance_wall_clock(600)));
            want.extend(lines(singly.advance_wall_clock(600)));
            // Here timers fire only between frames, and so after the late records.
            got.sort();
            want.sort();
            assert_eq!(got, want, "seed {seed}");
        }
    }
}

#[test]
fn a_frame_that_fails_leaves_nothing_in_memory() {
    let config = r#"{"fields":{"sum":"sum(x)","kinds":"count(distinct x)"},"emit":{"every":"1s"}}"#;
    let mut aggregate = start(config).unwrap();
    let [one, two, bad] =
        ["1", "2", "[]"].map(|x| Input::json(&format!(r#"{{"x":{x}}}"#)).key("k"));
    assert_eq!(
        problems(aggregate.send_frame(&[one.clone(), two.clone(), bad])),
        [r#"field "sum": x: expected a number, found a list"#]
    );
    lines(aggregate.send_frame(&[one.clone(), two, one]));
    assert_eq!(lines(aggregate.advance_wall_clock(1000)), [r#"k {"sum":4,"kinds":2} @0"#]);
}

#[test]
fn a_merged_update_has_the_time_of_its_last_change_in_frames_of_any_size() {
    let functions = [
        "max(x)",
        "last(x)",
        "arg_max(x, y)",
        "collect(x, 2)",
        "count(distinct x)",
        "count where y = 0",
        "sum(x)",
        "avg(x)",
    ];
    let numbers = ["null", "0", "0.00", "1", "1", "1.0", "-1", "2", "1e30", "-1e30"];
    for seed in 0..2000 {
        let mut random = Random(seed);
        let [f, g] = [(); 2].map(|()| functions[random.below(functions.len() as _) as usize]);
        let config = format!(r#"{{"fields":{{"f":"{f}","g":"{g}"}},"emit":{{"every":"1s"}}}}"#);
        let (mut whole, mut singly) = (start(&config).unwrap(), start(&config).unwrap());
        let mut input = |time| {
            let (x, y) = (numbers[random.below(numbers.len() as _) as usize], random.below(4));
            Input::json(&format!(r#"{{"x":{x},"y":{y}}}"#)).key("k").at(time)
        };
        let inputs: Vec<_> = (0..16).map(&mut input).collect();
        for frame in inputs.chunks(4) {
            lines(whole.send_frame(frame));
            frame.iter().for_each(|it| drop(lines(singly.send(it.clone()))));
            let [got, want] = [&mut whole, &mut singly].map(|it| lines(it.advance_wall_clock(500)));
            assert_eq!(got, want, "seed {seed}: {config}");
            assert!(whole.store("s") == singly.store("s"), "seed {seed}: {config}");
        }
    }
}

#[test]
fn a_result_that_only_an_edit_has_changed_is_emitted_from_a_frame() {
    let start =
        |fields| start(&format!(r#"{{"fields":{fields},"emit":{{"every":"1s"}}}}"#)).unwrap();
    let input = |x: i64, time| Input::json(&format!(r#"{{"x":{x}}}"#)).key("k").at(time);
    let mut old = start(r#"{"most":"max(x)","n":"count"}"#);
    lines(old.send(input(9, 1)));
    // This instance has met the key in another task, so its first record waits.
    let mut new = start(r#"{"most":"max(x)"}"#);
    lines(new.send_frame(&[input(1, 1), input(1, 1)]));
    new = new.with_state_of(old);
    lines(new.send_frame(&[input(1, 2), input(2, 3)]));
    assert_eq!(lines(new.advance_wall_clock(1000)), [r#"k {"most":9} @2"#]);
}
