//! Work that is too much for one call: deleting a large set, or merging two.
//!
//! A chore is a timer on stream time that is due already, so it fires before the next record and
//! before any window closes. It does a part of the work, and sets a timer for the rest. That one's
//! key is higher, which tells the host that the work moves on.

use wasmstreams::Clock;
use wasmstreams::host::PRIVATE_PREFIX;

use crate::sets;

pub const AT_ONCE: i64 = 0;

const UNITE: u8 = b'u';

pub enum Chore<'a> {
    /// Delete a set from the member with this key on.
    Delete(&'a [u8]),
    /// Go on merging the sets of the session that is stored under this name.
    Unite { step: u32, name: &'a [u8] },
}

impl<'a> Chore<'a> {
    pub fn of_timer(key: &'a [u8]) -> Option<Self> {
        match key.strip_prefix(PRIVATE_PREFIX)? {
            [sets::MEMBER, ..] => Some(Self::Delete(key)),
            [UNITE, rest @ ..] => {
                let (step, name) = rest.split_first_chunk()?;
                Some(Self::Unite { step: u32::from_be_bytes(*step), name })
            }
            _ => None,
        }
    }
}

pub fn unite_soon(step: u32, name: &[u8]) {
    let key = [PRIVATE_PREFIX, &[UNITE], &step.to_be_bytes(), name].concat();
    Clock::Stream.set_timer(AT_ONCE, &key);
}
