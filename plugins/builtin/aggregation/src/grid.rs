//! Where windows of a fixed size begin and end.

use common::config::span_text;
use wasmstreams::{Doc, Result, bail, host};

use crate::totals::Bounds;

pub const HOUR: i64 = 3_600_000;
/// No zone moves its clocks by more than this for a season.
const MAX_SHIFT: i64 = 2 * HOUR;

/// A zone of the tz database, which the host holds.
pub struct Zone(String);

impl Zone {
    pub fn read(doc: Doc) -> Result<Self> {
        let name = common::config::text(doc)?;
        if host::zone_offset(name, 0).is_none() {
            bail!("\"{name}\" is not a time zone: expected a name such as Europe/Berlin or UTC");
        }
        Ok(Self(name.into()))
    }

    fn offset(&self, time: i64) -> i64 {
        host::zone_offset(&self.0, time).unwrap_or(0)
    }

    /// The first instant at which the zone's clocks show `local` or later.
    fn instant(&self, local: i64) -> i64 {
        let (before, after) = (self.offset(local - 24 * HOUR), self.offset(local + 24 * HOUR));
        if before == after || self.offset(local - before) == before {
            return local - before;
        }
        // Unless the clocks have skipped it, this ends where it begins.
        let (mut first, mut last) = (local - after, (local - before).max(local - after));
        while first < last {
            let middle = first + (last - first) / 2;
            if self.offset(middle) == after { last = middle } else { first = middle + 1 }
        }
        first
    }
}

pub struct Grid {
    pub size: i64,
    pub advance: i64,
    pub offset: i64,
    pub zone: Option<Zone>,
}

impl Grid {
    /// Windows of up to an hour keep their length when the clocks change. Longer ones go by the clocks.
    fn local_zone(&self) -> Option<&Zone> {
        self.zone.as_ref().filter(|_| self.size > HOUR)
    }

    /// The settings as the manifest has them, less those that change nothing.
    pub fn canonical(&self) -> String {
        let mut text = format!("size {}", span_text(self.size));
        if self.advance != self.size {
            text += &format!(", advance {}", span_text(self.advance));
        }
        if self.offset % self.advance != 0 {
            text += &format!(", offset {}", span_text(self.offset % self.advance));
        }
        match &self.zone {
            Some(Zone(name)) if name != "UTC" && name != "Etc/UTC" => {
                format!("{text}, zone {name}")
            }
            _ => text,
        }
    }

    /// No window is longer than this.
    pub fn longest(&self) -> i64 {
        self.size + if self.local_zone().is_some() { HOUR } else { 0 }
    }

    /// The starts from the last that is no later than `from`, up to `to`.
    fn starts(&self, from: i64, to: i64, offset: i64) -> impl Iterator<Item = i64> {
        let (first, advance) = (from - (from - offset).rem_euclid(self.advance), self.advance);
        std::iter::successors(Some(first), move |start| start.checked_add(advance))
            .take_while(move |start| *start <= to)
    }

    /// Sets `windows` to those that hold `time`, earliest first.
    #[inline]
    pub fn covering(&self, time: i64, windows: &mut Vec<Bounds>) {
        // Most records lie in the same tumbling window as the one before.
        if self.size == self.advance && matches!(windows[..], [(s, e)] if s <= time && time < e) {
            return;
        }
        windows.clear();
        let shift = self.zone.as_ref().map_or(0, |zone| zone.offset(time));
        let first = time - self.size + self.advance;
        if let Some(zone) = self.local_zone() {
            for local in
                self.starts(first + shift - MAX_SHIFT, time + shift + MAX_SHIFT, self.offset)
            {
                let (start, end) = (zone.instant(local), zone.instant(local + self.size));
                // Of the windows that begin in a skipped hour, only the last one exists.
                windows.pop_if(|earlier| earlier.0 == start);
                if start <= time && time < end {
                    windows.push((start, end));
                }
            }
        } else {
            let starts = self.starts(first, time, self.offset - shift);
            windows.extend(starts.map(|start| (start, start.saturating_add(self.size))));
        }
        // As in Kafka Streams, none begins before 1970, unless the record has no other.
        let early = windows.iter().take_while(|window| window.0 < 0).count();
        windows.drain(..early.min(windows.len().saturating_sub(1)));
    }
}

// The tests' host knows no zone but UTC, so this one is made here.
#[test]
fn the_manifest_names_the_zone() {
    let zone = Some(Zone("Europe/Berlin".into()));
    let grid = Grid { size: 24 * HOUR, advance: HOUR, offset: 60_000, zone };
    assert_eq!(grid.canonical(), "size 1d, advance 1h, offset 1m, zone Europe/Berlin");
}
