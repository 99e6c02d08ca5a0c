//! The join's configuration, and the times that follow from it.

use common::{Config, config};
use wasmstreams::{Doc, Init, Result, StoreUse, bail};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Inner,
    Left,
    Outer,
}

const KINDS: [(&str, Kind); 3] =
    [("inner", Kind::Inner), ("left", Kind::Left), ("outer", Kind::Outer)];

pub struct Rules {
    left_parent: usize,
    kind: Kind,
    before: i64,
    after: i64,
    pub grace: i64,
}

impl Rules {
    pub fn read(config: &mut Config, init: &Init) -> Option<Self> {
        let example = |index| init.parents.get(index).copied().unwrap_or("NODE");
        let left = config.required("left", example(0), |doc| parent(doc, init));
        let right = config.required("right", example(1), |doc| parent(doc, init));
        let kind =
            config.optional("type", |doc| config::choice(doc, &KINDS)).unwrap_or(Kind::Inner);
        let [before, after, grace] = ["before", "after", "grace"]
            .map(|name| config.optional(name, config::span).unwrap_or(0));
        if !config.has("before") && !config.has("after") {
            config.refuse(
                "",
                "a join needs a window: set before, after or both (such as after: 10m)",
            );
        }
        if init.parents.len() != 2 {
            config.refuse("", "a join reads exactly two nodes: write from: [LEFT, RIGHT]");
        } else if left.is_some() && left == right {
            config.refuse("right", "left and right name the same node");
        }
        Some(Self { left_parent: left?, kind, before, after, grace })
    }

    /// Adds the settings that stored records depend on. The window sets the width of their slots,
    /// and the type says which of them wait.
    pub fn describe(&self, store: StoreUse, parents: &[&str]) -> StoreUse {
        let [before, after] = [self.before, self.after].map(config::span_text);
        let (kind, _) = KINDS.iter().find(|(_, kind)| *kind == self.kind).expect("it is listed");
        let store = store.meaning("window", &format!("before {before}, after {after}"));
        // A name for each parent lets one be renamed, and `from` be reordered, but no side change.
        parents.iter().enumerate().fold(store.meaning("type", kind), |store, (index, parent)| {
            let side = if self.side_of(index) == Side::Left { "left" } else { "right" };
            store.meaning(&format!("side for {parent}"), side)
        })
    }

    pub fn side_of(&self, parent: usize) -> Side {
        if parent == self.left_parent { Side::Left } else { Side::Right }
    }

    /// Whether a record of this side gives a result when it finds no partner.
    pub fn keeps_unmatched(&self, side: Side) -> bool {
        self.kind == Kind::Outer || (self.kind == Kind::Left && side == Side::Left)
    }

    /// As wide as a record's partners can lie apart, so that two slots hold them all.
    pub fn slot_width(&self) -> i64 {
        self.before + self.after + 1
    }

    /// How far after a record of this side its partners may be.
    fn reach(&self, side: Side) -> i64 {
        if side == Side::Left { self.after } else { self.before }
    }

    /// The first and last time of a record's partners.
    pub fn partners(&self, side: Side, time: i64) -> (i64, i64) {
        (time - self.reach(side.other()), time.saturating_add(self.reach(side)))
    }

    /// The watermark at which a record stops waiting for a partner.
    pub fn closing_time(&self, side: Side, time: i64) -> i64 {
        time.saturating_add(self.reach(side) + self.grace + 1)
    }

    /// How far an unmatched result's timestamp can be behind the watermark that gives it.
    pub fn delay(&self) -> i64 {
        let waiting =
            [Side::Left, Side::Right].into_iter().filter(|&side| self.keeps_unmatched(side));
        waiting.map(|side| self.closing_time(side, 0)).max().unwrap_or(0)
    }

    /// The watermark from which no partner finds a record. Kafka Streams keeps one as long, but
    /// this is never before it has stopped waiting.
    pub fn expiry(&self, side: Side, time: i64) -> i64 {
        time.saturating_add(self.before + self.after + self.grace)
            .max(self.closing_time(side, time))
    }
}

fn parent(doc: Doc, init: &Init) -> Result<usize> {
    let name = config::text(doc)?;
    match init.parents.iter().position(|parent| *parent == name) {
        Some(index) => Ok(index),
        None => bail!(
            "{}: it must be in this processor's from",
            config::unknown("node", name, &init.parents)
        ),
    }
}
