//! A hash that only picks places in memory, so that a collision costs nothing but time.

/// Spreads the bits of a word.
#[inline(always)]
pub fn mix(word: u64) -> u64 {
    let product = word.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 32
}

/// The hash of a key and a number.
#[inline]
pub fn of_key(key: &[u8], number: u64) -> u32 {
    let (words, rest) = key.as_chunks();
    let rest = rest.iter().fold(0, |word, byte| word << 8 | u64::from(*byte));
    let hash = mix(rest ^ mix(number));
    mix(words.iter().fold(hash, |hash, word| mix(hash ^ u64::from_le_bytes(*word)))) as u32
}
