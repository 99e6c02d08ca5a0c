//! Store keys for a record's key at a point in time: `KEY@TIME`.
//!
//! TIME is 19 decimal digits, so that keys are readable, a key's slots sort by time, and any KEY
//! can be told from its suffix.

const DIGITS: usize = 19;
const SUFFIX: [u8; 1 + DIGITS] = *b"@0000000000000000000";

/// Sets `buffer` to the store key for `key` at `time`, which is not negative.
#[inline]
pub fn name<'a>(buffer: &'a mut Vec<u8>, key: &[u8], time: i64) -> &'a mut Vec<u8> {
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(time).as_bytes();
    buffer.clear();
    buffer.extend_from_slice(key);
    buffer.extend_from_slice(&SUFFIX);
    buffer.truncate(buffer.len() - digits.len());
    buffer.extend_from_slice(digits);
    buffer
}

/// The record's key in a store key that [`name`] made.
pub fn key_of(name: &[u8]) -> &[u8] {
    &name[..name.len().saturating_sub(SUFFIX.len())]
}

/// The time in a store key that [`name`] made.
pub fn time_of(name: &[u8]) -> Option<i64> {
    str::from_utf8(&name[name.len().checked_sub(DIGITS)?..]).ok()?.parse().ok()
}

/// The start of the slot of this width that holds `time`, or of the first slot for an earlier time.
#[inline]
pub fn floor(time: i64, width: i64) -> i64 {
    let time = time.max(0);
    time - time % width
}

/// The starts of the slots of this width that hold the times from `from` to `to`, both included.
#[inline]
pub fn covering(from: i64, to: i64, width: i64) -> impl Iterator<Item = i64> {
    std::iter::successors(Some(floor(from, width)), move |start| start.checked_add(width))
        .take_while(move |start| *start <= to)
}
