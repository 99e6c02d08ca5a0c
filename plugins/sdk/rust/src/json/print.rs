//! A document to JSON, in one pass.

use std::mem::MaybeUninit;

use base64::Engine;

use super::{block, number};
use crate::doc::{Decimal, MAX_DEPTH, Malformed, head};
use crate::{Doc, Error, Item, Result, bail, short};

/// Enough for a separator and any number or short string, with the blocks that overshoot them.
const ROOM: usize = 64;

/// Appends the document as JSON. After an error, `out` may hold a part of it.
pub fn write(doc: Doc, out: &mut Vec<u8>) -> Result<()> {
    let mut printer = Printer::resume(out);
    printer.document(doc.as_cbor())?;
    printer.pause();
    Ok(())
}

/// Appends text as a JSON string.
pub fn write_text(text: &str, out: &mut Vec<u8>) {
    escape(text.as_bytes(), out).expect("a str is UTF-8");
}

pub(super) fn too_deep() -> Error {
    Error::msg(format_args!("the document is nested more than {MAX_DEPTH} deep"))
}

/// Writes into a vector's spare capacity through a pointer that can stay in a register.
///
/// Invariant: after `make_room`, `ROOM` bytes may be written at `to`.
struct Printer<'a> {
    out: &'a mut Vec<u8>,
    to: *mut u8,
    limit: *mut u8,
}

// SAFETY, for every block below: the invariant above. No item writes more than `ROOM` between calls
// of `make_room`.
impl<'a> Printer<'a> {
    #[inline(always)]
    fn resume(out: &'a mut Vec<u8>) -> Self {
        let mut printer = Self { out, to: std::ptr::null_mut(), limit: std::ptr::null_mut() };
        printer.reload();
        printer
    }

    #[inline(always)]
    fn reload(&mut self) {
        self.out.reserve(ROOM);
        self.to = unsafe { self.out.as_mut_ptr().add(self.out.len()) };
        self.limit = unsafe { self.out.as_mut_ptr().add(self.out.capacity() - ROOM) };
    }

    #[inline(always)]
    fn pause(&mut self) {
        unsafe { self.out.set_len(self.to.offset_from_unsigned(self.out.as_ptr())) };
    }

    /// Lets `write` append to the vector in the ordinary way.
    #[inline(always)]
    fn with_vec<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        self.pause();
        let result = write(self.out);
        self.reload();
        result
    }

    #[inline(always)]
    fn make_room(&mut self) {
        if self.to > self.limit {
            self.with_vec(|_| ());
        }
    }

    /// Writes all of `bytes`, and keeps the first `len`.
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N], len: usize) {
        debug_assert!(self.to.addr() + N <= self.limit.addr() + ROOM);
        unsafe {
            self.to.cast::<[u8; N]>().write(bytes);
            self.to = self.to.add(len);
        }
    }

    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        self.put([byte], 1);
    }

    #[inline(always)]
    fn document(&mut self, mut bytes: &[u8]) -> Result<()> {
        let mut outer = [MaybeUninit::<(usize, bool)>::uninit(); MAX_DEPTH];
        let mut depth = 0;
        let (mut remaining, mut in_map) = (1, false);
        loop {
            self.make_room();
            if in_map {
                bytes = self.field_name(bytes)?;
            }
            let (mut first, mut argument, mut rest) = head::read(bytes)?;
            while first >> 5 == head::TAG && !Decimal::has_tag(argument) {
                bytes = rest;
                (first, argument, rest) = head::read(bytes)?;
            }
            remaining -= 1;
            let major = first >> 5;
            if major == head::TEXT {
                bytes = self.string(rest, argument)?;
            } else if major == head::ARRAY || major == head::MAP {
                outer.get_mut(depth).ok_or_else(too_deep)?.write((remaining, in_map));
                depth += 1;
                (remaining, in_map) = (head::take(rest, argument)?.0.len(), major == head::MAP);
                self.byte(if in_map { b'{' } else { b'[' });
                bytes = rest;
                if remaining > 0 {
                    continue;
                }
            } else if self.common_scalar(first, argument) {
                bytes = rest;
            } else if let Some(rest) = self.short_decimal(bytes) {
                bytes = rest;
            } else {
                bytes = self.with_vec(|out| unusual_scalar(bytes, out))?;
            }

            while remaining == 0 {
                if depth == 0 {
                    return if bytes.is_empty() { Ok(()) } else { Err(Malformed.into()) };
                }
                self.make_room();
                self.byte(if in_map { b'}' } else { b']' });
                depth -= 1;
                // SAFETY: every level below `depth` was written on the way in.
                (remaining, in_map) = unsafe { outer.get_unchecked(depth).assume_init() };
            }
            self.byte(b',');
        }
    }

    #[inline(always)]
    fn field_name<'b>(&mut self, bytes: &'b [u8]) -> Result<&'b [u8], Malformed> {
        if let Some((&first, name)) = bytes.split_first()
            && let len @ 0..=block::LEN = usize::from(first ^ head::TEXT << 5)
            && name.len() >= block::LEN
            && unsafe { block::copy(name.as_ptr(), self.to.add(1)) } >= len
        {
            self.put([b'"'], 1 + len);
            self.put(*b"\":", 2);
            return Ok(&name[len..]);
        }
        let (mut first, mut len, mut rest) = head::read(bytes)?;
        while first >> 5 != head::TEXT {
            if first >> 5 != head::TAG {
                return Err(Malformed);
            }
            (first, len, rest) = head::read(rest)?;
        }
        let rest = self.string(rest, len)?;
        self.byte(b':');
        Ok(rest)
    }

    /// Writes the first `len` bytes as a string, and returns the others.
    #[inline(always)]
    fn string<'b>(&mut self, bytes: &'b [u8], len: u64) -> Result<&'b [u8], Malformed> {
        let (text, rest) = head::take(bytes, len)?;
        if self.copy_plain(text, bytes) {
            self.put([b'"'], 1 + text.len());
            self.byte(b'"');
        } else {
            self.with_vec(|out| escape(text, out))?;
        }
        Ok(rest)
    }

    /// Copies `text` to just after `to`, and says whether it needs no escapes and had room.
    /// `readable` begins with the text.
    #[inline(always)]
    fn copy_plain(&mut self, text: &[u8], readable: &[u8]) -> bool {
        let (from, to) = (readable.as_ptr(), unsafe { self.to.add(1) });
        let Some(last) = text.len().checked_sub(block::LEN + 1) else {
            let plain = match readable.len() {
                block::LEN.. => unsafe { block::copy(from, to) },
                _ => unsafe { block::copy(short::padded(text).as_ptr(), to) },
            };
            return plain >= text.len();
        };
        // Nothing may follow it unless the whole of `ROOM` is left.
        if self.limit.addr().saturating_sub(to.addr()) <= text.len() {
            return false;
        }
        let mut at = 0;
        loop {
            if unsafe { block::copy(from.add(at), to.add(at)) } < block::LEN {
                return false;
            } else if at > last {
                return true;
            }
            at = (at + block::LEN).min(last + 1);
        }
    }

    /// Writes the item if it is one that needs no library, and says whether it was.
    #[inline(always)]
    fn common_scalar(&mut self, first: u8, argument: u64) -> bool {
        if first >> 5 <= head::NEGATIVE && argument < 10u64.pow(16) - 1 {
            let negative = first >> 5;
            self.put([b'-'], negative.into());
            self.unsigned(argument + u64::from(negative));
            return true;
        }
        match first {
            head::FLOAT64 => return self.short_float(f64::from_bits(argument)),
            head::TRUE => self.put(*b"true", 4),
            head::FALSE => self.put(*b"false   ", 5),
            head::NULL => self.put(*b"null", 4),
            _ => return false,
        }
        true
    }

    /// Writes the item if it is a decimal such as `19.90`, and returns what follows it.
    #[inline(always)]
    fn short_decimal<'b>(&mut self, bytes: &'b [u8]) -> Option<&'b [u8]> {
        let (&exponent @ 0x20..0x28, rest) = bytes.strip_prefix(&head::DECIMAL)?.split_first()?
        else {
            return None;
        };
        let (first, argument, rest) = head::read(rest).ok()?;
        let (negative, scale) = (first >> 5, usize::from(exponent & 7) + 1);
        if negative > head::NEGATIVE || argument >= 10u64.pow(16) {
            return None;
        }
        let (digits, unit) = (argument + u64::from(negative), u64::from(number::SCALES[scale]));
        self.put([b'-'], negative.into());
        self.unsigned(digits / unit);
        self.byte(b'.');
        self.put(
            number::ascii(number::eight_digits((digits % unit) as u32) >> (64 - 8 * scale)),
            scale,
        );
        Some(rest)
    }

    /// Writes a value below 10^16.
    #[inline(always)]
    fn unsigned(&mut self, value: u64) {
        if value < 100_000_000 {
            self.without_leading_zeros(value as u32);
        } else {
            let high = value / 100_000_000;
            self.without_leading_zeros(high as u32);
            self.put(number::ascii(number::eight_digits((value - high * 100_000_000) as u32)), 8);
        }
    }

    #[inline(always)]
    fn without_leading_zeros(&mut self, value: u32) {
        let digits = number::eight_digits(value);
        let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
        self.put(number::ascii(digits >> (8 * zeros)), 8 - zeros);
    }

    /// Writes a float that is below 10^8 and has at most six decimals, as prices and measurements do.
    /// That is within `number::EXACT_DIGITS`, so digits that read back the same are the shortest.
    #[inline(always)]
    fn short_float(&mut self, value: f64) -> bool {
        let magnitude = value.abs();
        let millionths = (magnitude * 1e6).round_ties_even();
        if magnitude >= 1e8 || millionths / 1e6 != magnitude {
            return false;
        }
        // Adding 2^52 leaves the integer in the low bits, without a cast's range checks.
        let millionths = (millionths + (1u64 << 52) as f64).to_bits() & ((1 << 52) - 1);
        let whole = millionths / 1_000_000;
        self.put([b'-'], value.is_sign_negative().into());
        self.without_leading_zeros(whole as u32);
        let decimals = number::eight_digits((millionths - whole * 1_000_000) as u32) >> 16;
        if decimals != 0 {
            self.byte(b'.');
            self.put(number::ascii(decimals), 8 - decimals.leading_zeros() as usize / 8);
        }
        true
    }
}

/// Writes the item at the start of `bytes`, and returns what follows it.
#[inline(never)]
fn unusual_scalar<'a>(bytes: &'a [u8], out: &mut Vec<u8>) -> Result<&'a [u8]> {
    match Doc::new(bytes).item()? {
        Item::Null => out.extend_from_slice(b"null"),
        Item::Int(value) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
        Item::Decimal(value) => out.extend_from_slice(value.to_string().as_bytes()),
        Item::Float(value) if !value.is_finite() => {
            bail!("JSON has no number {}", ryu_js::Buffer::new().format(value))
        }
        Item::Float(value) if value == 0.0 && value.is_sign_negative() => {
            out.extend_from_slice(b"-0")
        }
        Item::Float(value) => {
            out.extend_from_slice(ryu_js::Buffer::new().format_finite(value).as_bytes())
        }
        Item::Bytes(value) => {
            out.push(b'"');
            out.extend_from_slice(
                base64::engine::general_purpose::STANDARD.encode(value).as_bytes(),
            );
            out.push(b'"');
        }
        Item::Bool(_) | Item::Text(_) | Item::Array(_) | Item::Map(_) => {
            unreachable!("the printer writes these itself")
        }
    }
    Ok(head::skip(bytes)?)
}

/// Appends a string of any length and content, checking that it is UTF-8.
#[inline(never)]
fn escape(mut text: &[u8], out: &mut Vec<u8>) -> Result<(), Malformed> {
    let mut printer = Printer::resume(out);
    printer.byte(b'"');
    while let Some(&byte) = text.first() {
        printer.make_room();
        let read = if block::is_plain(byte) {
            // SAFETY: the printer has room for two blocks, and either source has a whole one.
            let plain = unsafe {
                if text.len() >= block::LEN {
                    block::copy(text.as_ptr(), printer.to)
                } else {
                    block::copy(short::padded(text).as_ptr(), printer.to)
                }
            };
            printer.put([], plain);
            plain
        } else if byte.is_ascii() {
            let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit & 15)];
            match byte {
                b'"' | b'\\' => printer.put([b'\\', byte], 2),
                8 | 9 | 10 | 12 | 13 => printer.put([b'\\', b"btn.fr"[usize::from(byte - 8)]], 2),
                _ => printer.put([b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte)], 6),
            }
            1
        } else {
            let run = block::non_ascii(text).map_err(|_| Malformed)?;
            printer.with_vec(|out| short::append(out, run));
            run.len()
        };
        text = &text[read..];
    }
    printer.byte(b'"');
    printer.pause();
    Ok(())
}
