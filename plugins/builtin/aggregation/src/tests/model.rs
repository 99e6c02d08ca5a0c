//! Random input, against a model that keeps a plain list of the open windows.

use common::testing::{Random, lines};
use wasmstreams::testing::Input;

#[derive(Clone, Copy)]
enum Shape {
    Hopping { size: i64, advance: i64 },
    Session { gap: i64 },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Window {
    end: i64,
    key: &'static str,
    start: i64,
    sum: i64,
    latest: i64,
}

impl Window {
    fn line(self) -> String {
        let Self { key, sum, start, end, latest } = self;
        format!(r#"{key} {{"sum":{sum},"window_start":{start},"window_end":{end}}} @{latest}"#)
    }
}

struct Model {
    shape: Shape,
    grace: i64,
    now: i64,
    open: Vec<Window>,
}

impl Model {
    /// Windows that end before this are closed.
    fn horizon(&self) -> i64 {
        match self.shape {
            Shape::Hopping { .. } => self.now - self.grace + 1,
            Shape::Session { gap } => self.now - self.grace - gap,
        }
    }

    /// Returns the updates, which are none for a late record, and the windows that it closes.
    fn add(&mut self, key: &'static str, value: i64, time: i64) -> (Vec<String>, Vec<String>) {
        self.now = self.now.max(time);
        let horizon = self.horizon();
        self.open.sort();
        let closed =
            self.open.extract_if(.., |window| window.end < horizon).map(Window::line).collect();
        let record = Window { key, start: time, end: time, sum: value, latest: time };
        let fresh = match self.shape {
            Shape::Session { .. } => vec![record],
            Shape::Hopping { size, advance } => (0..=time)
                .filter(|start| start % advance == 0 && time < start + size)
                .map(|start| Window { start, end: start + size, ..record })
                .collect(),
        };
        let mut updates = Vec::new();
        for mut window in fresh {
            let (shape, start) = (self.shape, window.start);
            let joins = |old: &mut Window| match shape {
                Shape::Hopping { .. } => old.key == key && old.start == start,
                Shape::Session { gap } => {
                    old.key == key && (old.start - gap..=old.end + gap).contains(&time)
                }
            };
            for old in self.open.extract_if(.., joins) {
                window.start = window.start.min(old.start);
                window.end = window.end.max(old.end);
                window.latest = window.latest.max(old.latest);
                window.sum += old.sum;
                if matches!(shape, Shape::Session { .. }) && (old.start, old.end) != (time, time) {
                    updates.push(format!("{key} tombstone @{}", old.end));
                }
            }
            if window.end >= horizon {
                updates.push(window.line());
                self.open.push(window);
            }
        }
        (updates, closed)
    }
}

#[test]
fn windows_agree_with_the_model() {
    for seed in 0..300 {
        let mut random = Random(seed);
        let (span, grace) = (1 + random.below(12), [0, 3, 10, 60][random.below(4) as usize]);
        let advance = 1 + random.below(span);
        let (shape, window) = match seed % 2 {
            0 => (Shape::Session { gap: span - 1 }, format!(r#""gap":"{}ms""#, span - 1)),
            _ => (
                Shape::Hopping { size: span, advance },
                format!(r#""size":"{span}ms","advance":"{advance}ms""#),
            ),
        };
        let [mut updating, mut closing] = ["updates", "final"].map(|emit| {
            let window = format!(r#"{{{window},"grace":"{grace}ms"}}"#);
            super::start(&format!(
                r#"{{"fields":{{"sum":"sum($value)"}},"window":{window},"emit":"{emit}"}}"#
            ))
            .unwrap()
        });
        let mut model = Model { shape, grace, now: 0, open: Vec::new() };
        for (time, value) in random.times(100).into_iter().zip(1..) {
            // The last key lies among the first one's windows in the store.
            let key = ["a", "b", "a@0000000000000000020"][random.below(3) as usize];
            let (mut updates, mut finals) = model.add(key, value, time);
            if updates.is_empty() {
                updates.push(format!("late: {key} {value} @{time}"));
                finals.clone_from(&updates);
            }
            let input = Input::json(&value.to_string()).key(key).at(time);
            assert_eq!(lines(updating.send(input.clone())), updates, "seed {seed}, record {value}");
            let mut emitted = lines(closing.send(input));
            emitted.sort();
            finals.sort();
            assert_eq!(emitted, finals, "seed {seed}, record {value}");
            let kept = [updating.store("s").len(), updating.timers().len()];
            assert_eq!(kept, [model.open.len(); 2], "seed {seed}, record {value}");
        }
    }
}
