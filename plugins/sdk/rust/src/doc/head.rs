//! The head of a CBOR item: a major type and an argument (RFC 8949, section 3).

use super::Malformed;

pub const UNSIGNED: u8 = 0;
pub const NEGATIVE: u8 = 1;
pub const BYTES: u8 = 2;
pub const TEXT: u8 = 3;
pub const ARRAY: u8 = 4;
pub const MAP: u8 = 5;
pub const TAG: u8 = 6;

pub const FALSE: u8 = 0xf4;
pub const TRUE: u8 = 0xf5;
pub const NULL: u8 = 0xf6;
pub const FLOAT16: u8 = 0xf9;
pub const FLOAT32: u8 = 0xfa;
pub const FLOAT64: u8 = 0xfb;

pub const TAG_BIG: u64 = 2;
pub const TAG_BIG_NEGATIVE: u64 = 3;
pub const TAG_DECIMAL: u64 = 4;
/// How a decimal usually begins: its tag, and an array of two.
pub const DECIMAL: [u8; 2] = [TAG << 5 | TAG_DECIMAL as u8, ARRAY << 5 | 2];

/// The most bytes that a head takes.
pub const MAX_LEN: usize = 9;

/// Returns the first byte, the argument and what follows the head.
#[inline(always)]
pub fn read(bytes: &[u8]) -> Result<(u8, u64, &[u8]), Malformed> {
    let (&first, rest) = bytes.split_first().ok_or(Malformed)?;
    let info = first & 31;
    let read = if info < 24 {
        Some((info.into(), rest))
    } else if info == 24 {
        rest.split_first().map(|(&n, rest)| (n.into(), rest))
    } else if info == 27 {
        rest.split_first_chunk().map(|(n, rest)| (u64::from_be_bytes(*n), rest))
    } else if info == 25 {
        rest.split_first_chunk().map(|(n, rest)| (u16::from_be_bytes(*n).into(), rest))
    } else if info == 26 {
        rest.split_first_chunk().map(|(n, rest)| (u32::from_be_bytes(*n).into(), rest))
    } else {
        None
    };
    read.map(|(argument, rest)| (first, argument, rest)).ok_or(Malformed)
}

/// Splits off the `len` bytes of a string.
#[inline(always)]
pub fn take(bytes: &[u8], len: u64) -> Result<(&[u8], &[u8]), Malformed> {
    if len > bytes.len() as u64 {
        return Err(Malformed);
    }
    Ok(bytes.split_at(len as usize))
}

/// Writes the shortest head, and returns its length.
///
/// # Safety
/// `to` must have room for [`MAX_LEN`] bytes, all of which may be overwritten.
#[inline(always)]
pub unsafe fn write(to: *mut u8, major: u8, argument: u64) -> usize {
    let major = major << 5;
    unsafe {
        if argument < 24 {
            to.write(major | argument as u8);
            1
        } else if argument <= 0xff {
            to.cast::<[u8; 2]>().write([major | 24, argument as u8]);
            2
        } else if argument <= 0xffff {
            to.write(major | 25);
            to.add(1).cast::<u16>().write_unaligned((argument as u16).to_be());
            3
        } else if argument <= 0xffff_ffff {
            to.write(major | 26);
            to.add(1).cast::<u32>().write_unaligned((argument as u32).to_be());
            5
        } else {
            to.write(major | 27);
            to.add(1).cast::<u64>().write_unaligned(argument.to_be());
            9
        }
    }
}

/// Writes the shortest head in place of the `reserved` bytes at `at`, moving the content that
/// follows them up to `end`. Returns the new end.
///
/// # Safety
/// `at + reserved..end` must be written, and there must be room for [`MAX_LEN`] bytes after `end`.
#[cold]
pub unsafe fn rewrite(
    at: *mut u8,
    reserved: usize,
    end: *mut u8,
    major: u8,
    argument: u64,
) -> *mut u8 {
    let mut head = [0; MAX_LEN];
    unsafe {
        let len = write(head.as_mut_ptr(), major, argument);
        let content = end.offset_from_unsigned(at) - reserved;
        at.add(len).copy_from(at.add(reserved), content);
        at.copy_from_nonoverlapping(head.as_ptr(), len);
        at.add(len + content)
    }
}

/// What follows the first item of `bytes`.
#[inline(always)]
pub fn skip(bytes: &[u8]) -> Result<&[u8], Malformed> {
    let (first, argument, rest) = read(bytes)?;
    match first >> 5 {
        BYTES | TEXT => Ok(take(rest, argument)?.1),
        ARRAY | MAP | TAG => skip_nested(bytes),
        _ => Ok(rest),
    }
}

fn skip_nested(mut bytes: &[u8]) -> Result<&[u8], Malformed> {
    let mut pending = 1u64;
    while pending > 0 {
        let (first, argument, rest) = read(bytes)?;
        bytes = rest;
        pending -= 1;
        match first >> 5 {
            BYTES | TEXT => bytes = take(bytes, argument)?.1,
            // Every item takes a byte, so this also keeps `pending` from overflowing.
            ARRAY | MAP if argument > bytes.len() as u64 => return Err(Malformed),
            ARRAY => pending += argument,
            MAP => pending += 2 * argument,
            TAG => pending += 1,
            _ => {}
        }
    }
    Ok(bytes)
}

/// The value of a 16-bit float.
pub fn half(bits: u16) -> f64 {
    let (exponent, fraction) = (u64::from(bits >> 10 & 31), u64::from(bits & 0x3ff));
    let magnitude = match exponent {
        0 => fraction as f64 / f64::from(1 << 24),
        31 if fraction == 0 => f64::INFINITY,
        31 => f64::NAN,
        _ => f64::from_bits((exponent + 1023 - 15) << 52 | fraction << 42),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}
