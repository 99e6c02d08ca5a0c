//! The configuration of a join of streams, and the times that follow from it.

use common::{Config, config};
use wasmstreams::{Init, StoreUse};

use crate::sides::{Side, Sides};

pub struct Rules {
    pub sides: Sides,
    before: i64,
    after: i64,
    pub grace: i64,
}

impl Rules {
    pub fn read(config: &mut Config, init: &Init) -> Option<Self> {
        let sides = Sides::read(config, init);
        let [before, after, grace] = ["before", "after", "grace"]
            .map(|name| config.optional(name, config::span).unwrap_or(0));
        Some(Self { sides: sides?, before, after, grace })
    }

    /// Adds the settings that stored records depend on. The window sets the width of their slots,
    /// and the type says which of them wait.
    pub fn describe(&self, store: StoreUse, parents: &[&str]) -> StoreUse {
        let [before, after] = [self.before, self.after].map(config::span_text);
        let store = store.meaning("window", &format!("before {before}, after {after}"));
        self.sides.describe(store, parents)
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
            [Side::Left, Side::Right].into_iter().filter(|&side| self.sides.keeps_unmatched(side));
        waiting.map(|side| self.closing_time(side, 0)).max().unwrap_or(0)
    }

    /// The watermark from which no partner finds a record. Kafka Streams keeps one as long, but
    /// this is never before it has stopped waiting.
    pub fn expiry(&self, side: Side, time: i64) -> i64 {
        time.saturating_add(self.before + self.after + self.grace)
            .max(self.closing_time(side, time))
    }
}
