//! Chunks that are being added to, and wait in memory for the end of the frame. A key with many
//! records in a frame then has its last chunk read and written once.

use wasmstreams::{Builder, Store};

use crate::chunk::{Entry, Growing};
use crate::sides::Side;

/// How many may wait. Each key has one place, which it takes from whatever is there.
const PLACES: usize = 256;

/// The last chunk of one key, side and slot.
#[derive(Default)]
pub struct Tail {
    pub key: Vec<u8>,
    /// The side and the slot. None if nothing waits here.
    pub owner: Option<(Side, i64)>,
    /// The chunk's key in the store.
    pub name: Vec<u8>,
    pub chunk: Growing,
    /// The hash of the key that came to this place last, perhaps in another frame.
    last_hash: u32,
}

impl Tail {
    pub fn takes(&self, key: &[u8], owner: (Side, i64), entry: Entry) -> bool {
        self.owner == Some(owner) && self.key == key && self.chunk.has_room_for(entry)
    }

    /// Whether a search for the partners of a record with this key and side would miss it.
    pub fn hides_partners_of(&self, key: &[u8], side: Side) -> bool {
        self.owner.is_some_and(|(own, _)| own != side) && self.key == key
    }

    pub fn write(&mut self, store: Store, doc: &mut Builder) {
        if self.owner.take().is_some() {
            store.put(&self.name, self.chunk.write(doc));
        }
    }
}

pub struct Tails {
    pub places: Vec<Tail>,
    /// The places that have been used in this frame, in that order.
    pub used: Vec<usize>,
}

impl Tails {
    pub fn new() -> Self {
        Self { places: (0..PLACES).map(|_| Tail::default()).collect(), used: Vec::new() }
    }

    /// The place where a chunk of this key may wait. It is None if the key has had no record of
    /// late, since waiting pays only where more are likely to come.
    pub fn place_if_repeated(&mut self, key: &[u8]) -> Option<usize> {
        let hash = common::hash::of_key(key, 0);
        let place = hash as usize % PLACES;
        let tail = &mut self.places[place];
        let is_repeated = std::mem::replace(&mut tail.last_hash, hash) == hash;
        (is_repeated || tail.owner.is_some() && tail.key == key).then_some(place)
    }

    pub fn write_all(&mut self, store: Store, doc: &mut Builder) {
        for place in self.used.drain(..) {
            self.places[place].write(store, doc);
        }
    }

    /// Drops all that waits, since the host undoes the frame.
    #[cold]
    pub fn forget(&mut self) {
        for place in self.used.drain(..) {
            self.places[place].owner = None;
        }
    }
}
