//! Copies and comparisons of short slices. In WebAssembly `memcpy` leaves the compiled code and
//! `memcmp` is a byte loop, which both cost more than the few words that a field name has.

#[inline(always)]
fn ends<const N: usize>(bytes: &[u8]) -> Option<([u8; N], [u8; N])> {
    Some((*bytes.first_chunk()?, *bytes.last_chunk()?))
}

#[inline(always)]
fn words(bytes: &[u8]) -> Option<(u64, u64)> {
    ends(bytes).map(|(first, last)| (u64::from_le_bytes(first), u64::from_le_bytes(last)))
}

/// Two words that between them hold every byte of a slice of at most 16.
#[inline(always)]
fn digest(bytes: &[u8]) -> (u64, u64) {
    if let Some(both) = words(bytes) {
        both
    } else if let Some((first, last)) = ends(bytes) {
        (u32::from_le_bytes(first).into(), u32::from_le_bytes(last).into())
    } else if let Some((first, last)) = ends(bytes) {
        (u16::from_le_bytes(first).into(), u16::from_le_bytes(last).into())
    } else {
        (bytes.first().map_or(0, |&only| only.into()), 0)
    }
}

#[inline(always)]
pub fn equal(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && if a.len() <= 16 { digest(a) == digest(b) } else { a == b }
}

#[inline]
pub fn utf8(bytes: &[u8]) -> Option<&str> {
    let (first, last) = digest(bytes);
    if bytes.len() <= 16 && (first | last) & 0x8080_8080_8080_8080 == 0 {
        // SAFETY: every byte is ASCII.
        return Some(unsafe { std::str::from_utf8_unchecked(bytes) });
    }
    std::str::from_utf8(bytes).ok()
}

/// A slice of at most 16 bytes, followed by zeros.
#[inline(always)]
pub fn padded(bytes: &[u8]) -> [u8; 16] {
    let (first, last) = digest(bytes);
    let words = match bytes.len() {
        len @ 9.. => [first, last >> (8 * (16 - len))],
        len @ 4..=7 => [first | last << (8 * (len - 4)), 0],
        3 => [first | last << 8, 0],
        _ => [first, 0],
    };
    // SAFETY: both types are 16 plain bytes.
    unsafe { std::mem::transmute(words.map(u64::to_le_bytes)) }
}

/// Appends `bytes`. It may reserve up to 16 bytes for them, however few they are.
#[inline(always)]
pub fn append(out: &mut Vec<u8>, bytes: &[u8]) {
    if bytes.len() > 16 {
        return out.extend_from_slice(bytes);
    }
    out.reserve(16);
    // SAFETY: 16 bytes are reserved and written.
    unsafe {
        out.as_mut_ptr().add(out.len()).cast::<[u8; 16]>().write(padded(bytes));
        out.set_len(out.len() + bytes.len());
    }
}
