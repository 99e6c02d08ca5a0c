//! Copies the plain part of a string, sixteen bytes at a time.

pub const LEN: usize = 16;

/// Whether a byte stands for itself in a JSON string and needs no check as UTF-8.
#[inline(always)]
pub fn is_plain(byte: u8) -> bool {
    byte as i8 >= 0x20 && byte != b'"' && byte != b'\\'
}

/// Copies [`LEN`] bytes, and returns how many at their start are plain.
///
/// # Safety
/// `from` must have [`LEN`] bytes to read, and `to` room for them.
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
#[inline(always)]
pub unsafe fn copy(from: *const u8, to: *mut u8) -> usize {
    use std::arch::wasm32::*;
    let block = unsafe { v128_load(from.cast()) };
    unsafe { v128_store(to.cast(), block) };
    // Flipping one bit puts the quote next to the control characters, and as signed bytes those
    // past ASCII lie below them, so one comparison finds all three.
    let low = i8x16_gt(u8x16_splat(0x21), v128_xor(block, u8x16_splat(2)));
    let special = v128_or(low, u8x16_eq(block, u8x16_splat(b'\\')));
    (u32::from(u8x16_bitmask(special)) | 1 << LEN).trailing_zeros() as usize
}

/// The same without SIMD, on two words.
#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
#[inline(always)]
pub unsafe fn copy(from: *const u8, to: *mut u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let block = unsafe { from.cast::<[[u8; 8]; 2]>().read() };
    unsafe { to.cast::<[[u8; 8]; 2]>().write(block) };
    // A borrow can mark a byte wrongly only above one that is marked rightly.
    let [low, high] = block.map(u64::from_le_bytes).map(|word| {
        let control_or_quote = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        ((word | control_or_quote | backslash) & (ONES * 0x80)).trailing_zeros() as usize / 8
    });
    if low < 8 { low } else { 8 + high }
}

/// The characters past ASCII at the start of `bytes`, or the offset of the first invalid one.
pub fn non_ascii(bytes: &[u8]) -> Result<&[u8], usize> {
    let run = &bytes[..bytes.iter().take_while(|byte| !byte.is_ascii()).count()];
    std::str::from_utf8(run).map(str::as_bytes).map_err(|error| error.valid_up_to())
}
