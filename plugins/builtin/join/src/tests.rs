use common::testing::{Random, lines, meaning, problems, stored};
use wasmstreams::testing::{Data, Input, Running, Setup};

use super::Join;

const LEFT: u16 = 1;
const RIGHT: u16 = 0;

fn setup(config: &str) -> Setup {
    Setup::new().stores(["s"]).parents(["route.r", "l"]).config(config)
}

fn start(settings: &str) -> Running<Join> {
    setup(&format!(r#"{{"left":"l","right":"route.r",{settings}}}"#)).processor().unwrap()
}

fn send(join: &mut Running<Join>, side: u16, value: &str, time: i64) -> Vec<String> {
    lines(join.send(Input::json(value).key("k").parent(side).at(time)))
}

/// Moves the watermark with a record that is dropped.
fn advance(join: &mut Running<Join>, time: i64) -> Vec<String> {
    lines(join.send(Input::tombstone().at(time)))
}

#[test]
fn an_unmatched_record_waits_out_the_grace() {
    let mut join = start(r#""type":"left","after":"10ms","grace":"20ms""#);
    advance(&mut join, 25);
    assert!(
        lines(join.send(Input::json("1").key("k").parent(LEFT).at(2).header("h", None))).is_empty()
    );
    assert_eq!(
        stored(&mut join, "s"),
        [r#"k@0000000000000000000/left/0 {"last":0,"records":[[2,1,"AQAAAP////9o"]]}"#]
    );
    assert!(advance(&mut join, 32).is_empty());
    let emitted = join.send(Input::tombstone().at(33)).unwrap();
    assert_eq!(emitted[0].headers, [("h".into(), None)]);
    assert_eq!(lines(Ok(emitted)), [r#"k {"left":1,"right":null} @2"#]);
}

#[test]
fn a_null_key_matches_nothing() {
    let mut join = start(r#""type":"left","after":"10ms""#);
    assert_eq!(
        lines(join.send(Input::json("1").parent(LEFT))),
        [r#"- {"left":1,"right":null} @0"#]
    );
    assert!(lines(join.send(Input::json("2").parent(RIGHT))).is_empty());
    assert_eq!(join.counter("dropped_null_keys"), 1);
}

#[test]
fn idle_ends_the_wait_and_later_records_still_join() {
    let mut join = start(r#""type":"outer","after":"10ms","idle":"1s""#);
    send(&mut join, LEFT, "1", 0);
    assert_eq!(lines(join.stay_idle(1000)), [r#"k {"left":1,"right":null} @0"#]);
    assert!(send(&mut join, LEFT, "2", 1).is_empty());
    assert_eq!(send(&mut join, RIGHT, "3", 2), [r#"k {"left":2,"right":3} @2"#]);
}

#[test]
fn a_hot_key_is_split_into_small_entries() {
    let mut join = start(r#""after":"1h""#);
    let value = format!("\"{}\"", "x".repeat(1000));
    for time in 0..2000 {
        send(&mut join, LEFT, &value, time);
    }
    assert!(join.store("s").values().all(|chunk| chunk.json().len() < 5000));
    assert_eq!(send(&mut join, RIGHT, "0", 2000).len(), 2000);
    assert_eq!(join.instalments(), 1);
    advance(&mut join, 3_700_000);
    assert_eq!((join.store("s").len(), join.timers().len()), (0, 0));
}

#[test]
fn a_large_record_meets_each_of_many_partners_once() {
    let mut join = start(r#""type":"outer","before":"2s","after":"2s""#);
    for time in 3000..4100 {
        send(&mut join, LEFT, &time.to_string(), time);
    }
    let value = format!("\"{}\"", "x".repeat(20_000));
    let expected = (3000..4100)
        .map(|time: i64| format!(r#"k {{"left":{time},"right":{value}}} @{}"#, time.max(3500)));
    assert!(send(&mut join, RIGHT, &value, 3500).into_iter().eq(expected));
    assert_eq!(join.instalments(), 20);
    assert!(advance(&mut join, 99_000).is_empty(), "none is left unmatched");
}

#[test]
fn a_key_with_more_chunks_than_a_call_reads_is_searched_and_expires() {
    let mut join = start(r#""type":"left","after":"1h""#);
    let value = format!("\"{}\"", "x".repeat(3000));
    for time in [vec![50], vec![0; 2500]].concat() {
        send(&mut join, LEFT, &value, time + 1000);
    }
    send(&mut join, LEFT, &value, 2000);
    assert!(send(&mut join, RIGHT, "0", 999).is_empty());
    assert_eq!(join.instalments(), 2);
    assert_eq!(advance(&mut join, 3_601_051).len(), 2501);
    assert_eq!(send(&mut join, RIGHT, "0", 3_601_051).len(), 1);
    assert!(advance(&mut join, 9_000_000).is_empty());
    assert_eq!((join.store("s").len(), join.timers().len()), (0, 0));
}

#[test]
fn chunks_lost_in_a_crash_are_taken_as_empty() {
    let mut join = start(r#""type":"left","after":"10ms""#);
    let value = format!("\"{}\"", "x".repeat(3000));
    send(&mut join, LEFT, &value, 0);
    send(&mut join, LEFT, &value, 1);
    join.store("s").pop_last();
    send(&mut join, LEFT, &value, 1);
    assert_eq!(advance(&mut join, 99).len(), 2);
    send(&mut join, LEFT, "1", 99);
    join.store("s").clear();
    assert!(advance(&mut join, 999).is_empty());
}

#[test]
fn reports_all_mistakes() {
    assert_eq!(
        problems(setup(r#"{"left":"route.l","type":"full"}"#).processor::<Join>()),
        [
            r#"left: unknown node "route.l" (did you mean "route.r"?): it must be in this processor's from"#,
            r#"missing setting "right" (such as right: l)"#,
            r#"type: unknown value "full" (expected one of: inner, left, outer)"#,
        ]
    );
    let same = setup(r#"{"left":"l","right":"l","after":"1s"}"#).processor::<Join>();
    assert_eq!(problems(same), ["right: left and right name the same node"]);
}

struct Seen {
    side: u16,
    value: String,
    time: i64,
    closes: i64,
    expires: i64,
    waits: bool,
}

fn result(own: &Seen, partner: Option<&Seen>) -> String {
    let (other, time) =
        partner.map_or(("null", own.time), |partner| (&partner.value, partner.time.max(own.time)));
    let (left, right) = if own.side == LEFT { (&*own.value, other) } else { (other, &*own.value) };
    format!(r#"k {{"left":{left},"right":{right}}} @{time}"#)
}

/// The model keeps every record in one list. Some values are long, to fill chunks.
#[test]
fn random_input_agrees_with_a_model() {
    for seed in 0..300 {
        let mut random = Random(seed);
        let kind = ["inner", "left", "outer"][seed as usize % 3];
        let [before, after, grace] = [(); 3].map(|()| [0, 1, 4, 15][random.below(4) as usize]);
        let mut join = start(&format!(
            r#""type":"{kind}","before":"{before}ms","after":"{after}ms","grace":"{grace}ms""#
        ));
        let (mut seen, mut now) = (Vec::<Seen>::new(), 0);
        for (index, time) in random.times(60).into_iter().enumerate() {
            now = now.max(time);
            let side = random.below(2) as u16;
            let closes = time + if side == LEFT { after } else { before } + grace + 1;
            let mut own = Seen {
                side,
                value: format!("\"{index}{}\"", "x".repeat(1500 * usize::from(seed % 2 == 0))),
                time,
                closes,
                expires: closes.max(time + before + after + grace),
                waits: kind == "outer" || (kind == "left" && side == LEFT),
            };
            let mut expected = Vec::new();
            for other in seen.iter_mut().filter(|other| other.side != side && other.expires > now) {
                let lead = if side == LEFT { other.time - time } else { time - other.time };
                if (-before..=after).contains(&lead) {
                    (own.waits, other.waits) = (false, false);
                    expected.push(result(&own, Some(other)));
                }
            }
            if expected.is_empty() && own.expires <= now {
                expected.push(format!("late: k {} @{time}", own.value));
            }
            let mut emitted = send(&mut join, side, &own.value, time);
            seen.push(own);
            for record in seen.iter_mut().filter(|record| record.waits && record.closes <= now) {
                record.waits = false;
                expected.push(result(record, None));
            }
            emitted.sort();
            expected.sort();
            assert!(emitted == expected, "seed {seed}, record {index}");
        }
        advance(&mut join, now + 100);
        assert_eq!((join.store("s").len(), join.timers().len()), (0, 0), "seed {seed}");
    }
}

// The host stores these texts, so no release may change them.
#[test]
fn declares_what_its_entries_mean() {
    assert_eq!(
        meaning(&start(r#""after":"90m","grace":"1m""#)),
        r#"{"plugin":"join","window":"before 0s, after 1h30m","type":"inner","side for route.r":"right","side for l":"left"}"#
    );
    let exchanged = setup(r#"{"left":"route.r","right":"l","type":"outer","before":"1s"}"#);
    assert_eq!(
        meaning(&exchanged.processor::<Join>().unwrap()),
        r#"{"plugin":"join","window":"before 1s, after 0s","type":"outer","side for route.r":"left","side for l":"right"}"#
    );
}

#[test]
fn records_that_wait_go_by_a_raised_grace() {
    let window = r#""type":"left","before":"50ms","after":"10ms""#;
    let mut join = start(window);
    send(&mut join, LEFT, "1", 2);
    send(&mut join, LEFT, "2", 4);
    let mut join = start(&format!(r#"{window},"grace":"20ms""#)).with_state_of(join);
    assert!(advance(&mut join, 32).is_empty());
    assert_eq!(advance(&mut join, 33), [r#"k {"left":1,"right":null} @2"#]);
    assert_eq!(advance(&mut join, 35), [r#"k {"left":2,"right":null} @4"#]);
    assert!(advance(&mut join, 999).is_empty());
    assert!(join.store("s").is_empty());
}

/// Values of many sizes fill chunks, and there are more keys than places for their tails.
#[test]
fn a_frame_leaves_what_its_records_would_leave_one_by_one() {
    for seed in 0..27 {
        let mut random = Random(seed);
        let kind = ["inner", "left", "outer"][seed as usize % 3];
        let settings = format!(r#""type":"{kind}","before":"9ms","after":"20ms","grace":"1s""#);
        let (mut whole, mut singly) = (start(&settings), start(&settings));
        let keys = [1, 3, 600][seed as usize / 3 % 3];
        for frame in 0..4 {
            let mut inputs = Vec::new();
            for index in 0..100 {
                let size = [0, 0, 100, 300, 1100][random.below(5) as usize];
                let input = Input::json(&format!("\"{index}{}\"", "x".repeat(size)));
                let input = input.key(random.below(keys).to_string());
                let side = if random.below(8) == 0 { LEFT } else { RIGHT };
                let input = input.parent(side).at(frame * 20 + random.below(40));
                inputs.extend(vec![input; 1 + random.below(2) as usize]);
            }
            let expected: Vec<_> =
                inputs.iter().flat_map(|input| lines(singly.send(input.clone()))).collect();
            assert!(lines(whole.send_frame(&inputs)) == expected, "seed {seed}");
            assert!(stored(&mut whole, "s") == stored(&mut singly, "s"), "seed {seed}");
            assert_eq!(whole.timers(), singly.timers(), "seed {seed}");
        }
    }
}

#[test]
fn a_frame_that_fails_leaves_no_record_behind() {
    let mut join = start(r#""after":"10ms""#);
    join.store("s").insert(b"bad@0000000000000000000/right/0".into(), Data::from_json("1"));
    let left = |key| Input::json("1").key(key).parent(LEFT);
    join.send(left("k")).unwrap();
    assert!(join.send_frame(&[left("k"), left("k"), left("bad")]).is_err());
    assert_eq!(send(&mut join, RIGHT, "2", 0).len(), 1);
}
