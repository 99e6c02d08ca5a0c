//! JSON to a document, in one pass.
//!
//! The parser works on raw pointers, on the strength of two invariants:
//!
//! - It reads a copy of the text that ends in a block of zeros. No token takes a zero, so `from`
//!   never passes the end, and a whole block can always be read at it.
//! - No token grows to more than [`GROWTH`] times its length, so `to` always has room for a block.

use std::fmt;
use std::mem::MaybeUninit;

use super::{block, number};
use crate::Builder;
use crate::doc::{MAX_DEPTH, head};

/// The worst case is a float: three characters become nine bytes.
const GROWTH: usize = 3;

/// The text is not JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SyntaxError {
    /// The offset of the byte at fault, from 0.
    pub position: usize,
    problem: &'static str,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} at byte {}", self.problem, self.position)
    }
}

impl std::error::Error for SyntaxError {}

type Fault = (*const u8, &'static str);

impl Builder {
    /// Writes the value that a JSON text holds. After an error nothing has been written.
    pub fn json(&mut self, text: &[u8]) -> Result<&mut Self, SyntaxError> {
        // Checked, since 32 bits can overflow. The allocation then fails instead.
        let room = text.len().saturating_mul(GROWTH).saturating_add(2 * block::LEN);
        self.bytes.reserve(room.saturating_add(text.len() + block::LEN));
        // SAFETY: the spare capacity holds the output, then the text and its zeros.
        unsafe {
            let base = self.bytes.as_mut_ptr();
            let to = base.add(self.bytes.len());
            let (start, end) = (to.add(room), to.add(room + text.len()));
            start.copy_from_nonoverlapping(text.as_ptr(), text.len());
            end.cast::<[u64; 2]>().write_unaligned([0; 2]);
            let mark = if let [0xef, 0xbb, 0xbf, ..] = text { 3 } else { 0 };
            match (Parser { from: start.add(mark), to, end }).document() {
                Ok(to) => {
                    debug_assert!(to.add(block::LEN) <= start);
                    self.bytes.set_len(to.offset_from_unsigned(base));
                    Ok(self)
                }
                Err((at, problem)) => Err(SyntaxError {
                    position: at.offset_from_unsigned(start),
                    problem: if at == end { "unexpected end of input" } else { problem },
                }),
            }
        }
    }
}

/// Passed by value to the functions that are not inlined, so that it can stay in registers.
#[derive(Clone, Copy)]
struct Parser {
    from: *const u8,
    to: *mut u8,
    end: *const u8,
}

/// An array or object that is not closed yet.
#[derive(Clone, Copy)]
struct Level {
    head: *mut u8,
    len: usize,
    /// The bracket that closes it, or 0 for the top level.
    closer: u8,
}

// SAFETY, for every block below: the two invariants at the top of the file.
impl Parser {
    #[inline(always)]
    fn peek(&self) -> u8 {
        debug_assert!(self.from <= self.end);
        unsafe { *self.from }
    }

    #[inline(always)]
    fn advance(&mut self, read: usize, written: usize) {
        self.from = unsafe { self.from.add(read) };
        self.to = unsafe { self.to.add(written) };
    }

    #[inline(always)]
    fn put(&mut self, read: usize, byte: u8) {
        unsafe { self.to.write(byte) };
        self.advance(read, 1);
    }

    #[inline(always)]
    fn fault<T>(&self, problem: &'static str) -> Result<T, Fault> {
        Err((self.from, problem))
    }

    fn rest<'a>(&self) -> &'a [u8] {
        unsafe { std::slice::from_raw_parts(self.from, self.end.offset_from_unsigned(self.from)) }
    }

    fn put_all(&mut self, read: usize, bytes: &[u8]) {
        unsafe { self.to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.advance(read, bytes.len());
    }

    /// The next byte that is not white space.
    #[inline(always)]
    fn token(&mut self) -> u8 {
        let mut byte = self.peek();
        if byte <= b' ' {
            while matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                self.advance(1, 0);
                byte = self.peek();
            }
        }
        byte
    }

    #[inline(always)]
    fn document(mut self) -> Result<*mut u8, Fault> {
        let mut outer = [MaybeUninit::<Level>::uninit(); MAX_DEPTH];
        let mut depth = 0;
        let mut level = Level { head: self.to, len: 0, closer: 0 };
        loop {
            if level.closer == b'}' {
                self.field_name()?;
            }
            level.len += 1;
            let first = self.token();
            if first == b'"' {
                self.string()?;
            } else if first.is_ascii_digit() || first == b'-' {
                self.number(first)?;
            } else if first == b'{' || first == b'[' {
                let Some(slot) = outer.get_mut(depth) else {
                    return self.fault("nested more than 128 deep");
                };
                slot.write(level);
                depth += 1;
                level = Level { head: self.to, len: 0, closer: first + 2 };
                self.advance(1, 1);
                if self.token() != level.closer {
                    continue;
                }
            } else {
                self.literal()?;
            }

            let mut next = self.token();
            while next != b',' || depth == 0 {
                if depth == 0 {
                    return if self.from == self.end {
                        Ok(self.to)
                    } else {
                        self.fault("trailing bytes")
                    };
                }
                self.close(level, next)?;
                depth -= 1;
                // SAFETY: every level below `depth` was written on the way in.
                level = unsafe { outer.get_unchecked(depth).assume_init() };
                next = self.token();
            }
            self.advance(1, 0);
        }
    }

    #[inline(always)]
    fn field_name(&mut self) -> Result<(), Fault> {
        if self.token() != b'"' {
            return self.fault("expected a field name in double quotes");
        }
        let len = unsafe { block::copy(self.from.add(1), self.to.add(1)) };
        if unsafe { self.from.add(1 + len).cast::<[u8; 2]>().read() } == *b"\":" {
            unsafe { self.to.write(head::TEXT << 5 | len as u8) };
            self.advance(len + 3, len + 1);
            return Ok(());
        }
        self.string()?;
        if self.token() != b':' {
            return self.fault("expected ':'");
        }
        self.advance(1, 0);
        Ok(())
    }

    #[inline(always)]
    fn close(&mut self, level: Level, bracket: u8) -> Result<(), Fault> {
        let is_map = level.closer == b'}';
        if bracket != level.closer {
            return self.fault(if is_map { "expected ',' or '}'" } else { "expected ',' or ']'" });
        }
        self.advance(1, 0);
        let major = if is_map { head::MAP } else { head::ARRAY };
        if level.len < 24 {
            unsafe { level.head.write(major << 5 | level.len as u8) };
        } else {
            self.to = unsafe { head::rewrite(level.head, 1, self.to, major, level.len as u64) };
        }
        Ok(())
    }

    #[inline(always)]
    fn literal(&mut self) -> Result<(), Fault> {
        match &unsafe { self.from.cast::<[u8; 4]>().read() } {
            b"true" => self.put(4, head::TRUE),
            b"null" => self.put(4, head::NULL),
            b"fals" if unsafe { *self.from.add(4) } == b'e' => self.put(5, head::FALSE),
            _ => return self.fault("expected a JSON value"),
        }
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self) -> Result<(), Fault> {
        let len = unsafe { block::copy(self.from.add(1), self.to.add(1)) };
        if unsafe { *self.from.add(1 + len) } == b'"' {
            unsafe { self.to.write(head::TEXT << 5 | len as u8) };
            self.advance(len + 2, len + 1);
            return Ok(());
        }

        // Room for a head of two bytes, which serves up to 255 and need not be the shortest.
        let start = self.to;
        self.advance(1, 2);
        loop {
            let plain = unsafe { block::copy(self.from, self.to) };
            self.advance(plain, plain);
            let next = self.peek();
            if next == b'"' {
                break;
            }
            if !block::is_plain(next) {
                *self = self.special()?;
            }
        }
        self.advance(1, 0);
        let len = unsafe { self.to.offset_from_unsigned(start) } - 2;
        match u8::try_from(len) {
            Ok(len) => unsafe { start.cast::<[u8; 2]>().write([head::TEXT << 5 | 24, len]) },
            Err(_) => self.to = unsafe { head::rewrite(start, 2, self.to, head::TEXT, len as u64) },
        }
        Ok(())
    }

    /// Takes an escape, or a run of characters past ASCII.
    #[inline(never)]
    fn special(mut self) -> Result<Self, Fault> {
        match self.rest() {
            [b'\\', b'u', ..] => {
                let (read, character) =
                    unicode_escape(self.rest()).or_else(|problem| self.fault(problem))?;
                self.put_all(read, character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            [b'\\', same @ (b'"' | b'\\' | b'/'), ..] => self.put(2, *same),
            [b'\\', b'b', ..] => self.put(2, 8),
            [b'\\', b'f', ..] => self.put(2, 12),
            [b'\\', b'n', ..] => self.put(2, b'\n'),
            [b'\\', b'r', ..] => self.put(2, b'\r'),
            [b'\\', b't', ..] => self.put(2, b'\t'),
            [b'\\', ..] => return self.fault("invalid escape"),
            rest @ [0x80..=0xff, ..] => match block::non_ascii(rest) {
                Ok(run) => self.put_all(run.len(), run),
                Err(valid) => return Err((self.from.wrapping_add(valid), "invalid UTF-8")),
            },
            _ => return self.fault("unescaped control character in a string"),
        }
        Ok(self)
    }

    /// Adds a run of digits to `value`, which wraps, and returns their count.
    #[inline(always)]
    fn digits(&mut self, value: &mut u64) -> usize {
        let start = self.from;
        loop {
            let (count, scale, part) =
                number::leading_digits(unsafe { self.from.cast::<[u8; 8]>().read() });
            *value = value.wrapping_mul(scale).wrapping_add(part);
            self.advance(count, 0);
            if count < 8 {
                return unsafe { self.from.offset_from_unsigned(start) };
            }
        }
    }

    /// Takes integers and short decimals itself, and leaves the rest to `unusual_number`.
    #[inline(always)]
    fn number(&mut self, first: u8) -> Result<(), Fault> {
        let start = *self;
        let negative = first == b'-';
        self.advance(negative.into(), 0);
        let zero_first = self.peek() == b'0';
        let mut value = 0;
        let whole = self.digits(&mut value);
        let next = self.peek();
        if whole == 1 || (whole > 1 && !zero_first) {
            if next == b'.' {
                self.advance(1, 0);
                let scale = self.digits(&mut value);
                let is_short = scale > 0 && whole + scale <= number::EXACT_DIGITS;
                if is_short && self.peek() | 0x20 != b'e' && !(negative && value == 0) {
                    self.short_decimal(negative, value, scale);
                    return Ok(());
                }
            } else if next | 0x20 != b'e' && whole <= 19 && !(negative && value == 0) {
                self.integer(negative, value);
                return Ok(());
            }
        }
        *self = start.unusual_number()?;
        Ok(())
    }

    /// Writes the number just read, which has `scale` decimals: as a float if that prints the same.
    #[inline(always)]
    fn short_decimal(&mut self, negative: bool, digits: u64, scale: usize) {
        let magnitude = digits as i64 as f64 / number::POWERS[scale];
        if unsafe { *self.from.sub(1) } != b'0' && magnitude >= 1e-6 {
            let bits = magnitude.to_bits() | u64::from(negative) << 63;
            unsafe { self.to.add(1).cast::<u64>().write_unaligned(bits.to_be()) };
            self.put(0, head::FLOAT64);
            self.advance(0, 8);
        } else {
            let [tag, pair] = head::DECIMAL;
            unsafe {
                self.to.cast::<[u8; 3]>().write([
                    tag,
                    pair,
                    head::NEGATIVE << 5 | (scale - 1) as u8,
                ])
            };
            self.advance(0, 3);
            self.integer(negative, digits);
        }
    }

    /// Writes an integer other than negative zero.
    #[inline(always)]
    fn integer(&mut self, negative: bool, magnitude: u64) {
        let written =
            unsafe { head::write(self.to, negative.into(), magnitude - u64::from(negative)) };
        self.advance(0, written);
    }

    #[inline(never)]
    fn unusual_number(mut self) -> Result<Self, Fault> {
        let (read, number) = number::parse(self.rest())
            .map_err(|(at, problem)| (self.from.wrapping_add(at), problem))?;
        match number {
            number::Parsed::Exact(doc) => self.put_all(read, doc.finish().as_cbor()),
            // Only `-0` is this short, and as a half float it keeps within `GROWTH`.
            number::Parsed::Float(_) if read == 2 => self.put_all(read, &[head::FLOAT16, 0x80, 0]),
            number::Parsed::Float(value) => {
                self.put(read, head::FLOAT64);
                self.put_all(0, &value.to_be_bytes());
            }
        }
        Ok(self)
    }
}

/// Reads `\uXXXX`, or a surrogate pair of them. Returns its length too.
fn unicode_escape(text: &[u8]) -> Result<(usize, char), &'static str> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits
            .iter()
            .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    let first = unit(0).ok_or("invalid \\u escape")?;
    match char::decode_utf16([first].into_iter().chain(std::iter::once_with(|| unit(6)).flatten()))
        .next()
    {
        Some(Ok(character)) => Ok((6 * character.len_utf16(), character)),
        _ => Err("unpaired surrogate"),
    }
}
