use std::collections::{BTreeMap, VecDeque};

use common::testing::{Random, lines, meaning, problems, stored};
use wasmstreams::host::PRIVATE_PREFIX;
use wasmstreams::testing::{Emitted, Input, Running, Setup};

use crate::Join;

const LEFT: u16 = 1;
const RIGHT: u16 = 0;

fn setup(settings: &str) -> Setup {
    let config = format!(r#"{{"left":"l","right":"r",{settings}}}"#);
    Setup::new().stores(["s"]).parents(["r", "l"]).config(&config)
}

fn row(key: &str, json: Option<&str>) -> Input {
    json.map_or_else(Input::tombstone, Input::json).key(key)
}

#[test]
fn each_type_follows_both_sides() {
    let changes = [
        (LEFT, Some("1")),
        (RIGHT, Some("2")),
        (RIGHT, Some("2")),
        (LEFT, None),
        (RIGHT, None),
        (RIGHT, None),
    ];
    let both = r#"k {"left":1,"right":2} @1"#;
    let left = r#"k {"left":1,"right":null} @0"#;
    for (kind, expected) in [
        ("inner", vec![both, "k tombstone @3"]),
        ("left", vec![left, both, "k tombstone @3"]),
        ("outer", vec![left, both, r#"k {"left":null,"right":2} @3"#, "k tombstone @4"]),
    ] {
        let mut join = setup(&format!(r#""type":"{kind}""#)).processor::<Join>().unwrap();
        let send = |(time, (side, json))| lines(join.send(row("k", json).parent(side).at(time)));
        assert_eq!((0..).zip(changes).flat_map(send).collect::<Vec<_>>(), expected, "{kind}");
        assert!(join.store("s").is_empty());
    }
}

#[test]
fn a_result_has_the_later_time_and_the_document_null_is_a_row() {
    let mut join = setup(r#""type":"inner""#).processor::<Join>().unwrap();
    join.send(row("k", Some("null")).parent(LEFT).at(9)).unwrap();
    let emitted = join.send(row("k", Some("2")).parent(RIGHT).at(4));
    assert_eq!(lines(emitted), [r#"k {"left":null,"right":2} @9"#]);
    assert_eq!(stored(&mut join, "s"), [r#"k {"left":null,"right":2,"$timestamps":[9,4]}"#]);
}

#[test]
fn reports_what_does_not_suit_tables() {
    assert_eq!(
        problems(
            setup(r#""type":"outer","foreign_key":"$topic","grace":"1s","aftr":"1s""#)
                .processor::<Join>()
        ),
        [
            "foreign_key: $topic is no part of a row: name a field of the left value",
            "grace: grace is for a join of streams, which needs before, after or both (such as after: 10m)",
            "type: a join by foreign key has the left row's key, so it cannot be outer: use left",
            r#"aftr: unknown setting "aftr" (did you mean "after"?)"#,
        ]
    );
    assert_eq!(
        problems(setup(r#""foreign_key":"c","after":"1s""#).processor::<Join>()),
        ["foreign_key: a join by foreign key is one of tables: remove before and after"]
    );
}

// The host stores these texts, so no release may change them.
#[test]
fn declares_what_its_entries_mean() {
    assert_eq!(
        meaning(&setup(r#""foreign_key":"$value.c""#).processor::<Join>().unwrap()),
        r#"{"plugin":"join","pairing":"the foreign key c","type":"inner","side for r":"right","side for l":"left"}"#
    );
}

fn stage(name: &str, kind: &str) -> Running<Join> {
    setup(&format!(r#""type":"{kind}","foreign_key":"c""#)).stage(name).processor().unwrap()
}

fn message(emitted: Emitted) -> Input {
    Input::new(emitted.value).key(emitted.key.unwrap()).parent(1)
}

#[test]
fn a_row_tells_its_many_dependants_in_instalments() {
    let (mut references, mut partners) = (stage("references", "inner"), stage("partners", "inner"));
    let mut refer = |key: &str, json| {
        let reference = references.send(row(key, Some(json))).unwrap().remove(0);
        partners.send(message(reference)).unwrap();
    };
    let keys: Vec<_> = (0..2500).map(|number| format!("{number:04}")).collect();
    for key in &keys {
        refer(key, r#"{"c":"a"}"#);
    }
    refer("other", r#"{"c":"a0"}"#);
    let answers = partners.send(row("a", Some("1"))).unwrap();
    assert!(
        answers
            .iter()
            .map(|answer| answer.key.as_deref().unwrap())
            .eq(keys.iter().map(String::as_bytes))
    );
    assert_eq!(partners.instalments(), 2);
    assert!(partners.send(row("a", Some("1"))).unwrap().is_empty());
}

/// The stages, with a queue for each way between two tasks. Each right key has a task of its own.
struct Network {
    references: Running<Join>,
    partners: Running<Join>,
    pairs: Running<Join>,
    /// By the stage that it leads to, and the sender.
    queues: BTreeMap<(u8, Vec<u8>), VecDeque<Input>>,
    results: BTreeMap<String, String>,
}

impl Network {
    fn push(&mut self, stage: u8, sender: &[u8], input: Input) {
        self.queues.entry((stage, sender.into())).or_default().push_back(input);
    }

    fn change_left(&mut self, key: &str, json: Option<&str>) {
        self.push(3, b"", row(key, json));
        for reference in self.references.send(row(key, json)).unwrap() {
            self.push(2, &reference.key.clone().unwrap(), message(reference));
        }
    }

    /// Hands over one record from any queue, unless all are empty.
    fn step(&mut self, random: &mut Random) -> bool {
        self.queues.retain(|_, queue| !queue.is_empty());
        let index = random.below(self.queues.len().max(1) as i64) as usize;
        let Some(((stage, sender), queue)) = self.queues.iter_mut().nth(index) else {
            return false;
        };
        let (input, sender) = (queue.pop_front().unwrap(), sender.clone());
        if *stage < 3 {
            for answer in self.partners.send(input).unwrap() {
                self.push(3, &sender, message(answer));
            }
            return true;
        }
        for result in self.pairs.send(input).unwrap() {
            let key = String::from_utf8(result.key.clone().unwrap()).unwrap();
            if result.value.value().is_null() {
                assert!(self.results.remove(&key).is_some(), "a needless tombstone");
            } else {
                assert_ne!(self.results.insert(key, result.json()), Some(result.json()));
            }
        }
        let shown =
            self.pairs.store("s").iter().filter(|(key, _)| !key.starts_with(PRIVATE_PREFIX));
        assert!(shown.map(|(key, _)| &key[..]).eq(self.results.keys().map(String::as_bytes)));
        true
    }
}

#[test]
fn the_results_are_right_however_the_messages_overtake_each_other() {
    for seed in 0..400 {
        let (mut random, kind) = (Random(seed), ["inner", "left"][seed as usize % 2]);
        let mut network = Network {
            references: stage("references", kind),
            partners: stage("partners", kind),
            pairs: stage("", kind),
            queues: BTreeMap::new(),
            results: BTreeMap::new(),
        };
        let (mut lefts, mut rights) = (BTreeMap::new(), BTreeMap::new());
        for number in 0..60 {
            let (key, exists) = (random.below(3).to_string(), random.below(5) > 0);
            if random.below(3) == 0 {
                let json = exists.then(|| number.to_string());
                network.push(1, key.as_bytes(), row(&key, json.as_deref()));
                rights.insert(key, json);
            } else {
                let foreign_key = ["0", "1", "2", "null"][random.below(4) as usize];
                let json =
                    exists.then(|| format!(r#"{{"c":{foreign_key},"n":{}}}"#, random.below(2)));
                network.change_left(&key, json.as_deref());
                lefts.insert(key, json.map(|json| (json, foreign_key)));
            }
            for _ in 0..random.below(1 + seed as i64 % 9) {
                network.step(&mut random);
            }
        }
        while network.step(&mut random) {}

        let expected = lefts.iter().filter_map(|(key, left)| {
            let (left, foreign_key) = left.as_ref()?;
            let right = rights.get(*foreign_key).cloned().flatten();
            let right = right.or((kind == "left").then(|| "null".into()))?;
            Some((key.clone(), format!(r#"{{"left":{left},"right":{right}}}"#)))
        });
        assert_eq!(network.results, expected.collect(), "seed {seed}");
        assert_eq!(network.pairs.store("s").len(), lefts.values().flatten().count(), "seed {seed}");
    }
}
