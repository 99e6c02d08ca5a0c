//! Work that is too much for one call: deleting a large set, or merging two.
//!
//! A chore is a timer on stream time that is due already, so it fires before the next record and
//! before any window closes. It does a part of the work, and sets a timer for the rest. That one's
//! key is higher, which tells the host that the work moves on.

use wasmstreams::Clock;

use crate::private::{self, Kind};

pub const AT_ONCE: i64 = 0;

pub enum Chore<'a> {
    /// Delete a set from the member with this key on.
    Delete(&'a [u8]),
    /// Go on merging the sets of the session that is stored under this name.
    Unite { step: u32, name: &'a [u8] },
}

impl<'a> Chore<'a> {
    pub fn of_timer(key: &'a [u8]) -> Option<Self> {
        if private::after_kind(Kind::Member, key).is_some() {
            return Some(Self::Delete(key));
        }
        let (step, name) = private::after_kind(Kind::Unite, key)?.split_first_chunk()?;
        Some(Self::Unite { step: u32::from_be_bytes(*step), name })
    }
}

pub fn unite_soon(step: u32, name: &[u8]) {
    let mut key = Vec::new();
    private::name(Kind::Unite, &[], &mut key).extend(step.to_be_bytes().iter().chain(name));
    Clock::Stream.set_timer(AT_ONCE, &key);
}
