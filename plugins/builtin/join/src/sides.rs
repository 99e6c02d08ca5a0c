//! What every join has: two sides, and a type that says which of them need a partner.

use common::{Config, config};
use wasmstreams::{Builder, Doc, Init, Result, StoreUse, Value, bail};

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

#[derive(Clone, Copy)]
pub struct Sides {
    left_parent: usize,
    kind: Kind,
}

impl Sides {
    pub fn read(config: &mut Config, init: &Init) -> Option<Self> {
        let example = |index| init.parents.get(index).copied().unwrap_or("NODE");
        let left = config.required("left", example(0), |doc| parent(doc, init));
        let right = config.required("right", example(1), |doc| parent(doc, init));
        let kind =
            config.optional("type", |doc| config::choice(doc, &KINDS)).unwrap_or(Kind::Inner);
        if init.parents.len() != 2 {
            config.refuse("", "a join reads exactly two nodes: write from: [LEFT, RIGHT]");
            return None;
        } else if left.is_some() && left == right {
            config.refuse("right", "left and right name the same node");
        }
        Some(Self { left_parent: left?, kind })
    }

    /// Adds the settings that stored entries depend on.
    pub fn describe(&self, store: StoreUse, parents: &[&str]) -> StoreUse {
        let (kind, _) = KINDS.iter().find(|(_, kind)| *kind == self.kind).expect("it is listed");
        // A name for each parent lets one be renamed, and `from` be reordered, but no side change.
        parents.iter().enumerate().fold(store.meaning("type", kind), |store, (index, parent)| {
            let side = if self.side_of(index) == Side::Left { "left" } else { "right" };
            store.meaning(&format!("side for {parent}"), side)
        })
    }

    pub fn side_of(&self, parent: usize) -> Side {
        if parent == self.left_parent { Side::Left } else { Side::Right }
    }

    pub fn parent_of(&self, side: Side) -> usize {
        if side == Side::Left { self.left_parent } else { 1 - self.left_parent }
    }

    /// Whether a record of this side gives a result when it finds no partner.
    pub fn keeps_unmatched(&self, side: Side) -> bool {
        self.kind == Kind::Outer || (self.kind == Kind::Left && side == Side::Left)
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

/// Appends a result, and returns all that `out` holds.
pub fn pair<'a>(out: &'a mut Builder, side: Side, own: Value, partner: Value) -> Doc<'a> {
    let (left, right) = if side == Side::Left { (own, partner) } else { (partner, own) };
    out.map(2).text("left").value(left).text("right").value(right).finish()
}
