//! Store keys for a record's key at a point in time: `KEY@TIME`.
//!
//! TIME is 19 decimal digits, so that keys are readable, a key's slots sort by time, and any KEY
//! can be told from its suffix.

const DIGITS: usize = 19;

/// Sets `buffer` to the store key for `key` at `time`, which is not negative.
#[inline]
pub fn name<'a>(buffer: &'a mut Vec<u8>, key: &[u8], time: i64) -> &'a mut Vec<u8> {
    const EIGHT_DIGITS: u64 = 100_000_000;
    let (upper, low) = (time as u64 / EIGHT_DIGITS, time as u64 % EIGHT_DIGITS);
    let (high, middle) = if upper < EIGHT_DIGITS {
        (0, upper)
    } else {
        (upper / EIGHT_DIGITS, upper % EIGHT_DIGITS)
    };
    let [.., first, second, third] = eight_digits(high);
    buffer.clear();
    buffer.extend_from_slice(key);
    buffer.extend_from_slice(&[b'@', first, second, third]);
    buffer.extend_from_slice(&eight_digits(middle));
    buffer.extend_from_slice(&eight_digits(low));
    buffer
}

/// The decimal digits of a number below 10^8. It splits the number into two parts, then four, then
/// eight, side by side in one word. It divides by multiplying, as the host's compiler would not.
#[inline(always)]
fn eight_digits(number: u64) -> [u8; 8] {
    let upper = (number * 109_951_163) >> 40;
    let fours = upper | (number - upper * 10_000) << 32;
    let upper = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = upper | (fours - upper * 100) << 16;
    let upper = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    let ones = upper | (twos - upper * 10) << 8;
    (ones | u64::from_le_bytes([b'0'; 8])).to_le_bytes()
}

/// The record's key in a store key that [`name`] made.
pub fn key_of(name: &[u8]) -> &[u8] {
    &name[..name.len().saturating_sub(1 + DIGITS)]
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_has_the_time_in_19_digits() {
        let near_powers = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10_i64.pow(power) + step));
        let every_group =
            (0..10_000).flat_map(|four| [four * 1_0001_0001_0001, four * 10_000 + 9999]);
        for time in near_powers.chain(every_group).chain([i64::MAX]) {
            let expected = format!("key@{time:019}");
            assert_eq!(super::name(&mut Vec::new(), b"key", time), expected.as_bytes());
        }
    }
}
