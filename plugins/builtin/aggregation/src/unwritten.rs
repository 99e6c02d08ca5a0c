//! Totals that wait in memory for the end of the frame. A key with many records in a frame is then
//! read, decoded, encoded and written once.

use crate::totals::{Bounds, Parked};

/// How many may wait. Each key and window has one place, which it takes from whatever is there.
const PLACES: usize = 512;

#[derive(Default)]
pub struct Entry {
    pub key: Vec<u8>,
    pub window: Option<Bounds>,
    /// The fields that its result has in the store. Empty if it is not stored, or they are not needed.
    pub before: Vec<u8>,
    /// Whether a record has changed the result while the totals waited.
    pub has_changed: bool,
    /// The totals' timestamp after the last such record, or else after the first.
    pub changed_at: i64,
    pub totals: Parked,
    pub is_waiting: bool,
}

impl Entry {
    #[inline]
    pub fn is_of(&self, key: &[u8], window: Option<Bounds>) -> bool {
        self.is_waiting && self.window == window && self.key == key
    }
}

#[derive(Default)]
pub struct Unwritten {
    /// For each place, the hash of the key and window that came to it last, perhaps in another frame.
    last_hashes: Vec<u32>,
    pub entries: Vec<Entry>,
    /// The places that have been used in this frame, in that order.
    pub used: Vec<usize>,
}

impl Unwritten {
    /// The index in `entries` where the totals of this key and window may wait. It is None
    /// if they have had no record of late, since waiting pays only where more are likely to come.
    #[inline]
    pub fn place_if_repeated(&mut self, key: &[u8], window: Option<Bounds>) -> Option<usize> {
        if self.entries.is_empty() {
            self.entries.resize_with(PLACES, Entry::default);
            self.last_hashes.resize(PLACES, 0);
        }
        let hash = common::hash::of_key(key, window.map_or(0, |(start, _)| start as u64));
        let place = hash as usize % PLACES;
        let is_repeated = std::mem::replace(&mut self.last_hashes[place], hash) == hash;
        (is_repeated || self.entries[place].is_of(key, window)).then_some(place)
    }

    /// Drops all that waits, since the host undoes the frame.
    #[cold]
    pub fn forget(&mut self) {
        for place in self.used.drain(..) {
            self.entries[place].is_waiting = false;
        }
    }
}
