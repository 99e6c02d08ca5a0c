//! What the built-in plugins share.

pub mod calendar;
pub mod config;
mod handler;
pub mod hash;
mod key;
mod path;
pub mod slots;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod tombstones;

pub use config::Config;
pub use handler::Always;
pub use key::{Found, Key};
pub use path::Path;
pub use tombstones::Tombstones;

use wasmstreams::{Builder, Doc, Error, Record, host};

/// The output for records that come after their window has closed.
pub const LATE: &str = "late";

/// The layout of a store that has one entry under each key, as `lookup` needs.
pub const KEYED_ENTRIES: &str = "entries by key";

/// The longest key that a store takes.
pub const MAX_KEY: usize = 32 * 1024;

/// The record's key. A null key is counted, for the caller to drop the record.
#[inline]
pub fn key_or_count(record: Record<'_>) -> Option<&[u8]> {
    let key = record.key();
    if key.is_none() {
        host::counter_add("dropped_null_keys", 1);
    }
    key
}

/// The key of a record that has a key and a value. Others are counted, for the caller to drop.
#[inline]
pub fn event_key_or_count(record: Record<'_>) -> Option<&[u8]> {
    let key = key_or_count(record)?;
    if record.value().is_null() {
        tombstones::count_dropped();
        return None;
    }
    Some(key)
}

/// What a key's text form stands for, to a format that has more than strings: the structure, number
/// or boolean if it is one in JSON, and else text or bytes.
pub fn key_document<'a>(key: &[u8], doc: &'a mut Builder) -> Doc<'a> {
    // White space around a number would not survive the way back.
    let may_be_json = matches!(key.first(), Some(b'{' | b'[' | b'-' | b'0'..=b'9' | b't' | b'f'))
        && key.last().is_some_and(|last| !last.is_ascii_whitespace());
    doc.clear();
    if !may_be_json || doc.json(key).is_err() {
        doc.text_or_bytes(key);
    }
    doc.finish()
}

/// The error for an entry of the plugin's store that does not have the plugin's layout.
#[cold]
pub fn foreign_entry() -> Error {
    Error::msg(
        "the store holds an entry that this plugin did not write: give it a store of its own",
    )
}
