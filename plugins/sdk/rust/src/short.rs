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

const PAST_ASCII: u64 = 0x8080_8080_8080_8080;

/// Like [`std::str::from_utf8`], and several times as quick for ASCII in WebAssembly.
#[inline]
pub fn utf8(bytes: &[u8]) -> Option<&str> {
    let (first, last) = digest(bytes);
    if bytes.len() <= 16 && (first | last) & PAST_ASCII == 0 {
        // SAFETY: every byte is ASCII.
        return Some(unsafe { std::str::from_utf8_unchecked(bytes) });
    }
    longer_utf8(bytes, last)
}

#[inline(never)]
fn longer_utf8(bytes: &[u8], last_word: u64) -> Option<&str> {
    let is_ascii = |word: u64| word & PAST_ASCII == 0;
    let mut words = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
    if bytes.len() > 16 && is_ascii(last_word) && words.all(is_ascii) {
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

/// Copies the first and the last `N` bytes, which is all of them if there are at most twice as many.
///
/// # Safety
/// `bytes` must have at least `N`, and `to` room for them all.
#[inline(always)]
unsafe fn copy_ends<const N: usize>(bytes: &[u8], to: *mut u8) {
    let last = bytes.len() - N;
    unsafe {
        to.cast::<[u8; N]>().write(bytes.as_ptr().cast::<[u8; N]>().read());
        to.add(last).cast::<[u8; N]>().write(bytes.as_ptr().add(last).cast::<[u8; N]>().read());
    }
}

/// # Safety
/// `to` must have room for `bytes`, apart from them.
#[inline(always)]
pub unsafe fn copy(bytes: &[u8], to: *mut u8) {
    unsafe {
        match bytes.len() {
            33.. => to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()),
            16.. => copy_ends::<16>(bytes, to),
            8.. => copy_ends::<8>(bytes, to),
            4.. => copy_ends::<4>(bytes, to),
            2.. => copy_ends::<2>(bytes, to),
            1 => to.write(bytes[0]),
            0 => {}
        }
    }
}

/// Appends `bytes`, and returns where they are.
#[inline(never)]
pub fn append(out: &mut Vec<u8>, bytes: &[u8]) -> *const u8 {
    out.reserve(bytes.len());
    // SAFETY: the bytes are reserved and written.
    unsafe {
        let (start, len) = (out.as_mut_ptr(), out.len());
        out.set_len(len + bytes.len());
        copy(bytes, start.add(len));
        start.add(len)
    }
}
