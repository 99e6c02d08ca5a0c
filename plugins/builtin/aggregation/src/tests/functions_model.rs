//! Every function on random input, against a model that keeps all rows and works in fractions.

use std::collections::{BTreeMap, BTreeSet};

use common::testing::Random;
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{ToPrimitive, Zero};
use wasmstreams::testing::{Emitted, Input};
use wasmstreams::{Doc, Item};

pub const FIELDS: &str = r#"{"rows":"count(*)","prices":"count(price)","revenue":"sum(qty * price - 1)",
    "mean":"avg(price)","low":"min(price)","high":"max(price)","users":"count(distinct user)",
    "amounts":"count(distinct price) where qty > 1","large":"count where price > 1 or user is null",
    "oldest":"first(user)","newest":"last(user)","cheapest":"arg_min(price, user)",
    "dearest":"arg_max(price, user) where qty != 2","early":"collect(price, 3)","some":"collect(distinct user, 3)"}"#;

#[derive(Clone)]
pub struct Row {
    pub key: &'static str,
    pub time: i64,
    position: Option<(i32, i64)>,
    qty: i64,
    pub price: Option<BigRational>,
    user: Option<i64>,
    pub json: String,
}

/// What a field holds: a number or null, or a list of numbers.
type Cell = Vec<Option<BigRational>>;

fn whole(number: impl Into<BigInt>) -> BigRational {
    number.into().into()
}

/// Reads a number as JSON has it.
pub fn fraction(text: &str) -> BigRational {
    let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let scale = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
    let mantissa = digits.replace('.', "").parse::<BigInt>().unwrap();
    whole(mantissa) * whole(10).pow(exponent.parse::<i32>().unwrap() - scale)
}

impl Row {
    pub fn random(random: &mut Random, time: i64) -> Self {
        let price = match random.below(40) {
            0..4 => "null".into(),
            4 => ["1e+21", "1e-30", "-9007199254740993.5"][random.below(3) as usize].into(),
            5..20 => ["1", "1.0", "1.50", "1.5", "-2", "0"][random.below(6) as usize].into(),
            _ => format!("{}.{:02}", random.below(30), random.below(100)),
        };
        let (qty, user) = (random.below(4), Some(random.below(8)).filter(|user| *user > 0));
        let user_field = user.map_or(String::new(), |user| format!(r#","user":{user}"#));
        Self {
            // The last key lies among the first one's windows in the store.
            key: ["a", "a", "b", "a@0000000000000000020"][random.below(4) as usize],
            json: format!(r#"{{"qty":{qty},"price":{price}{user_field}}}"#),
            price: (price != "null").then(|| fraction(&price)),
            time,
            position: None,
            qty,
            user,
        }
    }

    /// A row of a stream. Some share their position in the input, and some have none.
    fn random_event(random: &mut Random, time: i64) -> Self {
        let position = (random.below(2) as i32, 100 * random.below(4));
        Self { position: (random.below(5) > 0).then_some(position), ..Self::random(random, time) }
    }

    pub fn input(&self) -> Input {
        Input::json(&self.json).key(self.key).at(self.time).source_position(self.position)
    }
}

/// A quotient is exact if it ends within 38 digits, and else the nearest float.
fn rounded(quotient: BigRational) -> BigRational {
    let scaled = &quotient * whole(10).pow(100);
    let digits = scaled.to_integer().magnitude().to_string();
    if scaled.is_integer() && digits.trim_end_matches('0').len() <= 38 {
        return quotient;
    }
    // JSON has the fewest digits that read as the float, and the even one of two that are as near.
    let float = quotient.to_f64().unwrap();
    let mut spellings = (0..17).map(|digits| format!("{float:.digits$e}"));
    fraction(&spellings.find(|text| text.parse() == Ok(float)).unwrap())
}

/// What `FIELDS` should be for these rows.
pub fn expected(rows: &[&Row]) -> Vec<Cell> {
    let priced = || rows.iter().filter_map(|row| Some((row.price.clone()?, row)));
    let prices = || priced().map(|(price, _)| price);
    let users: BTreeSet<_> = rows.iter().filter_map(|row| row.user).collect();
    let visits = || rows.iter().filter_map(|row| Some(((row.time, row.position), row.user?)));
    let amounts: BTreeSet<_> = priced().filter(|it| it.1.qty > 1).map(|it| it.0).collect();
    let is_large = |row: &&&Row| row.price > Some(whole(1)) || row.user.is_none();
    let total = prices().fold(BigRational::zero(), |a, b| a + b);
    let dearest = priced().filter(|it| it.1.qty != 2).map(|(price, row)| (price, row.user)).max();
    let mut by_time: Vec<_> =
        priced().map(|(price, row)| ((row.time, row.position), price)).collect();
    by_time.sort();

    let count = |count: usize| Some(whole(count));
    let single = [
        count(rows.len()),
        count(prices().count()),
        priced().map(|(price, row)| whole(row.qty) * price - whole(1)).reduce(|a, b| a + b),
        prices().next().map(|_| rounded(total / whole(prices().count()))),
        prices().min(),
        prices().max(),
        count(users.len()),
        count(amounts.len()),
        count(rows.iter().filter(is_large).count()),
        visits().min().map(|(_, user)| whole(user)),
        visits().max().map(|(_, user)| whole(user)),
        priced().map(|(price, row)| (price, row.user)).min().and_then(|it| it.1).map(whole),
        dearest.and_then(|it| it.1).map(whole),
    ];
    let mut cells = single.map(|cell| vec![cell]).to_vec();
    cells.push(by_time.into_iter().take(3).map(|(_, price)| Some(price)).collect());
    cells.push(users.into_iter().take(3).map(|user| Some(whole(user))).collect());
    cells
}

/// The fields of a result, and its window.
pub fn parse(emitted: &Emitted) -> (Vec<Cell>, Option<(i64, i64)>) {
    let number = |doc: Doc| (!doc.is_null()).then(|| fraction(&doc.to_string()));
    let doc = emitted.value.value().doc().unwrap();
    let Ok(Item::Map(fields)) = doc.item() else { panic!("{emitted}") };
    let fields = fields.map(Result::unwrap).filter(|(name, _)| !name.starts_with("window_"));
    let cells = fields.map(|(_, value)| match value.item().unwrap() {
        Item::Array(items) => items.map(|item| number(item.unwrap())).collect(),
        _ => vec![number(value)],
    });
    let bound = |name| doc.get(name).unwrap()?.as_i64();
    (cells.collect(), bound("window_start").zip(bound("window_end")))
}

#[test]
fn totals_agree_with_the_model_in_any_order() {
    for seed in 0..20 {
        let mut random = Random(seed);
        let mut rows: Vec<_> =
            random.times(60).into_iter().map(|time| Row::random_event(&mut random, time)).collect();
        let finals = [(); 2].map(|()| {
            let mut aggregate = super::start(&format!(r#"{{"fields":{FIELDS}}}"#)).unwrap();
            let mut last = BTreeMap::new();
            for (index, row) in rows.iter().enumerate() {
                let emitted = aggregate.send(row.input()).unwrap().remove(0);
                let group: Vec<_> = rows[..=index].iter().filter(|it| it.key == row.key).collect();
                assert_eq!(parse(&emitted).0, expected(&group), "seed {seed}: {emitted}");
                last.insert(row.key, emitted.to_string());
            }
            rows.sort_by_cached_key(|_| random.below(1000));
            last
        });
        assert_eq!(finals[0], finals[1], "seed {seed}");
    }
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Hopping,
    Sliding,
    Session,
}

/// A row that was not late, and the watermark when it came.
struct Accepted {
    row: Row,
    watermark: i64,
    /// For sessions, the index of some row of the same one. It is the same for all of them.
    session: usize,
}

/// Puts the last row into one session with the open ones that have a row within the gap of it.
fn join_sessions(rows: &mut [Accepted], gap: i64, grace: i64) {
    let (new, earlier) = rows.split_last_mut().unwrap();
    let end =
        |session| earlier.iter().filter(|it| it.session == session).map(|it| it.row.time).max();
    let joined: BTreeSet<_> = earlier
        .iter()
        .filter(|it| it.row.key == new.row.key && (it.row.time - new.row.time).abs() <= gap)
        .map(|it| it.session)
        .filter(|session| end(*session).unwrap() + gap + grace >= new.watermark)
        .collect();
    for row in earlier.iter_mut().filter(|it| joined.contains(&it.session)) {
        row.session = new.session;
    }
}

fn check_windows(seed: u64, shape: Shape, emit: &str) {
    let mut random = Random(seed);
    let (span, grace) = (2 + random.below(20), [0, 5, 30, 500][random.below(4) as usize]);
    let window = match shape {
        Shape::Hopping => format!(r#""size":"{span}ms","advance":"{}ms""#, 1 + span / 2),
        Shape::Sliding => format!(r#""size":"{span}ms","sliding":true"#),
        Shape::Session => format!(r#""gap":"{}ms""#, span / 2),
    };
    let config = format!(
        r#"{{"fields":{FIELDS},"window":{{{window},"grace":"{grace}ms"}},"emit":"{emit}"}}"#
    );
    let mut aggregate = super::start(&config).unwrap();
    let (mut accepted, mut watermark, mut checked) = (Vec::new(), 0, 0);
    for time in random.times(80).into_iter().chain([9999]) {
        let row = Row::random_event(&mut random, time);
        watermark = time.max(watermark);
        let emitted = aggregate.send(row.input()).unwrap();
        if emitted.iter().all(|it| it.output.is_empty()) {
            accepted.push(Accepted { row, watermark, session: accepted.len() });
            join_sessions(&mut accepted, span / 2, grace);
        }
        for result in emitted.iter().filter(|it| it.output.is_empty() && it.json() != "tombstone") {
            let (cells, Some((start, end))) = parse(result) else { panic!("{result}") };
            let of_key = || accepted.iter().filter(|it| result.key == Some(it.row.key.into()));
            let last = of_key().rfind(|it| it.row.time == end);
            let rows = of_key().filter(|it| match shape {
                Shape::Hopping => (start..end).contains(&it.row.time) && it.watermark < end + grace,
                Shape::Sliding => (start..=end).contains(&it.row.time),
                Shape::Session => it.session == last.unwrap().session,
            });
            let rows: Vec<_> = rows.map(|it| &it.row).collect();
            assert_eq!(cells, expected(&rows), "seed {seed}, {shape:?}, {emit}: {result}");
            checked += 1;
        }
    }
    assert!(checked > 3, "seed {seed}, {shape:?}, {emit}");

    // This closes all windows but its own, which has no sets.
    aggregate.send(Input::json("{}").key("z").at(99_999)).unwrap();
    let left: Vec<_> = aggregate.store("s").keys().filter(|key| !key.starts_with(b"z@")).collect();
    assert!(left.is_empty(), "seed {seed}, {shape:?}, {emit}: {left:?}");
}

#[test]
fn windows_agree_with_the_model() {
    for seed in 0..12 {
        for shape in [Shape::Hopping, Shape::Sliding, Shape::Session] {
            check_windows(seed, shape, "updates");
            check_windows(seed, shape, "final");
        }
    }
}
