//! The keys of private entries and of their timers: the private prefix, a kind, and what that kind
//! needs. They are stored, so they must not change.

use sha2::{Digest, Sha256};
use wasmstreams::host::PRIVATE_PREFIX;

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Kind {
    /// An update that is held back.
    Held = b'h',
    Member = b'm',
    Occurrence = b'o',
    /// The chore that merges the sets of a session.
    Unite = b'u',
    /// Says that a key has a timer for its held updates.
    Waiting = b'w',
}

/// Whatever is longer in a name is cut to this, and followed by a hash of all of it.
const MAX_PART: usize = 200;
pub const HASH_LEN: usize = 32;

/// Sets `name` to the start of a key of this kind. Each part comes after its length.
pub fn name<'a>(kind: Kind, parts: &[&[u8]], name: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
    name.clear();
    name.extend_from_slice(PRIVATE_PREFIX);
    name.push(kind as u8);
    for part in parts {
        let hash = (part.len() > MAX_PART).then(|| Sha256::digest(part));
        let len = part.len().min(MAX_PART);
        name.push((len + hash.map_or(0, |_| HASH_LEN)) as u8);
        name.extend_from_slice(&part[..len]);
        name.extend(hash.into_iter().flatten());
    }
    name
}

/// What follows the kind, if the key is of that kind.
pub fn after_kind(kind: Kind, name: &[u8]) -> Option<&[u8]> {
    name.strip_prefix(PRIVATE_PREFIX)?.strip_prefix(&[kind as u8])
}

/// What follows the kind and the first `parts`.
pub fn after_parts(kind: Kind, name: &[u8], parts: usize) -> Option<&[u8]> {
    (0..parts).try_fold(after_kind(kind, name)?, |rest, _| {
        let (len, rest) = rest.split_first()?;
        rest.get(usize::from(*len)..)
    })
}

/// Cuts what is longer than `most` to that, and appends a hash of all of it.
pub fn shorten(bytes: &mut Vec<u8>, most: usize) {
    if bytes.len() > most {
        let hash = Sha256::digest(&bytes[..]);
        bytes.truncate(most);
        bytes.extend_from_slice(&hash);
    }
}
