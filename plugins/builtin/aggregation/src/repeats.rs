//! Counts the distinct values of a sliding window from a few numbers for each millisecond.
//!
//! Each occurrence of a value is linked to its next one, if that is at most a window's size later.
//! A window then has as many distinct values as it has occurrences, less the links that lie wholly
//! within it. The links that begin in it are counted where they begin. Those of them that end after
//! it are found from the milliseconds that follow. So that only a window's worth of those is needed,
//! time is cut into blocks of that length, and a link into the next block is counted apart.

use std::ops::{Add, Sub};

use wasmstreams::{Builder, Doc, Result};

/// The links of one millisecond's values.
#[derive(Clone, Copy, Default)]
pub struct Links {
    /// From an earlier millisecond.
    incoming: i64,
    /// To a later one in the same block.
    near: i64,
    /// To one in the next block.
    far: i64,
}

impl Links {
    /// Reads them from a set's details.
    pub fn read(details: Doc) -> Result<Self> {
        let links = details.get("links")?.unwrap_or(Doc::NULL);
        let count = |index| links.at(index).map(|it| it.and_then(Doc::as_i64).unwrap_or(0));
        Ok(Self { incoming: count(0)?, near: count(1)?, far: count(2)? })
    }

    /// Writes them as a field of a set's details.
    pub fn write(self, out: &mut Builder) {
        out.text("links").array(3).int(self.incoming).int(self.near).int(self.far);
    }

    /// What changes, and in which millisecond, when a value comes at `time` between two occurrences.
    pub fn changes(size: i64, [earlier, later]: [Option<i64>; 2], time: i64) -> Vec<(i64, Self)> {
        let mut changes = Vec::new();
        let mut link = |from: Option<i64>, to: Option<i64>, count| {
            let Some((from, to)) = from.zip(to).filter(|(from, to)| to - from <= size) else {
                return;
            };
            let is_near = block_start(from, size) == block_start(to, size);
            let (near, far) = if is_near { (count, 0) } else { (0, count) };
            changes.push((from, Self { incoming: 0, near, far }));
            changes.push((to, Self { incoming: count, near: 0, far: 0 }));
        };
        link(earlier, later, -1);
        link(earlier, Some(time), 1);
        link(Some(time), later, 1);
        changes
    }
}

impl Add for Links {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let incoming = self.incoming + other.incoming;
        Self { incoming, near: self.near + other.near, far: self.far + other.far }
    }
}

impl Sub for Links {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + Self { incoming: -other.incoming, near: -other.near, far: -other.far }
    }
}

fn block_start(time: i64, size: i64) -> i64 {
    common::slots::floor(time, size + 1)
}

/// Running totals of one field's occurrences and links, by time.
#[derive(Default)]
pub struct Repeats(Vec<(i64, i64, Links)>);

impl Repeats {
    /// Adds the next millisecond.
    pub fn push(&mut self, time: i64, occurrences: i64, links: Links) {
        let (before, links_before) = self.up_to(time);
        self.0.push((time, before + occurrences, links_before + links));
    }

    fn up_to(&self, time: i64) -> (i64, Links) {
        let earlier = &self.0[..self.0.partition_point(|entry| entry.0 <= time)];
        earlier.last().map_or_else(Default::default, |&(_, count, links)| (count, links))
    }

    /// The distinct values from `start` to `end`. It must have been given as much time again.
    pub fn distinct(&self, start: i64, end: i64) -> i64 {
        let links = |from: i64, to| self.up_to(to).1 - self.up_to(from - 1).1;
        let occurrences = self.up_to(end).0 - self.up_to(start - 1).0;
        let size = end - start;
        let last_block = block_start(end, size);
        let beginning = links(start, end).near + links(start, last_block - 1).far;
        let after = links(end + 1, last_block + size);
        let within = beginning - (after.incoming - after.near);
        // Links can be off after a crash, if that is at least once.
        (occurrences - within).clamp(occurrences.min(1), occurrences)
    }
}
