//! The bytes of a run: the program's constants, then the input, then all that is made from them.

use std::num::NonZeroU64;

use wasmstreams::Doc;

use crate::value::{Number, Val, document};

// CBOR's major types, and some first bytes (RFC 8949).
pub const UNSIGNED: u8 = 0;
const NEGATIVE: u8 = 1;
const BYTES: u8 = 2;
pub const TEXT: u8 = 3;
pub const ARRAY: u8 = 4;
pub const MAP: u8 = 5;
pub const TAG: u8 = 6;
pub const FALSE: u8 = 0xf4;
const TRUE: u8 = 0xf5;
pub const NULL: u8 = 0xf6;
const FLOAT64: u8 = 0xfb;

/// This much can always be read past the end, so that short copies and heads need no loop.
const SLACK: usize = 32;

/// The size of an item, where its first byte tells, and else 0.
pub static SIZES: [u8; 256] = {
    let (mut sizes, mut first) = ([0; 256], 0);
    while first < sizes.len() {
        sizes[first] = match ((first >> 5) as u8, first as u8 & 31) {
            (BYTES | TEXT, len @ 0..24) => 1 + len,
            (BYTES..=TAG, _) | (_, 28..) => 0,
            (_, 0..24) => 1,
            (_, width) => 1 + (1 << (width - 24)),
        };
        first += 1;
    }
    sizes
};

/// A range of the buffer, or the index of a computed number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Span(NonZeroU64);

const IS_SOME: NonZeroU64 = NonZeroU64::new(1 << 63).unwrap();

impl Span {
    pub const NULL: Self = Self(NonZeroU64::new(1 << 63 | 2 << 32 | 3).unwrap());

    #[inline(always)]
    pub fn new(start: usize, end: usize) -> Self {
        Self(IS_SOME | (start as u64) << 32 | end as u64)
    }

    #[inline(always)]
    pub fn boolean(value: bool) -> Self {
        Self::new(value.into(), usize::from(value) + 1)
    }

    #[inline(always)]
    pub fn number(index: usize) -> Self {
        Self::new(index, 0)
    }

    #[inline(always)]
    pub fn as_number(self) -> Option<usize> {
        (self.end() == 0).then_some(self.start())
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        (self.0.get() << 1 >> 33) as usize
    }

    #[inline(always)]
    pub fn end(self) -> usize {
        self.0.get() as u32 as usize
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.end() - self.start()
    }
}

pub struct Buffer {
    /// At least `SLACK` longer than `len`.
    bytes: Vec<u8>,
    len: usize,
    constants: usize,
}

impl Default for Buffer {
    fn default() -> Self {
        let mut buffer = Self { bytes: Vec::new(), len: 0, constants: 0 };
        buffer.constant(&[FALSE, TRUE, NULL]);
        buffer
    }
}

impl Buffer {
    /// Adds bytes that every run will have.
    pub fn constant(&mut self, bytes: &[u8]) -> Span {
        let span = self.restart(bytes);
        self.constants = self.len;
        span
    }

    #[inline(always)]
    pub fn restart(&mut self, input: &[u8]) -> Span {
        self.len = self.constants;
        self.append(input);
        self.since(self.constants)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn since(&self, start: usize) -> Span {
        Span::new(start, self.len)
    }

    #[inline(always)]
    pub fn get(&self, span: Span) -> &[u8] {
        &self.bytes[span.start()..span.end()]
    }

    #[inline(always)]
    pub fn first_byte(&self, span: Span) -> u8 {
        self.bytes[span.start()]
    }

    /// The eight bytes at a position, the first in the lowest.
    #[inline(always)]
    pub fn word(&self, at: usize) -> u64 {
        u64::from_le_bytes(*self.bytes[at..].first_chunk().expect("there is slack"))
    }

    #[inline(always)]
    fn reserve(&mut self, more: usize) {
        if self.bytes.len() < self.len + more + SLACK {
            self.grow(more);
        }
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        self.bytes.resize(self.len + more + SLACK, 0);
    }

    #[inline(always)]
    pub fn append(&mut self, bytes: &[u8]) {
        self.reserve(bytes.len());
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    pub fn appended(&mut self, bytes: &[u8]) -> Span {
        let start = self.len;
        self.append(bytes);
        self.since(start)
    }

    #[inline(always)]
    pub fn float(&mut self, value: f64) {
        self.reserve(9);
        self.bytes[self.len] = FLOAT64;
        self.bytes[self.len + 1..][..8].copy_from_slice(&value.to_be_bytes());
        self.len += 9;
    }

    /// Appends a part of the buffer.
    #[inline(always)]
    pub fn copy(&mut self, span: Span) {
        // In WebAssembly, a copy whose length is not constant leaves the compiled code.
        if span.len() > SLACK || span.end() > self.len || self.len + 2 * SLACK > self.bytes.len() {
            return self.copy_long(span);
        }
        // SAFETY: both ranges begin at or before `len`, and there is slack after that.
        let copy = |bytes: *mut u8, at: usize| unsafe {
            let block = bytes.add(span.start() + at).cast::<u128>().read_unaligned();
            bytes.add(self.len + at).cast::<u128>().write_unaligned(block);
        };
        copy(self.bytes.as_mut_ptr(), 0);
        if span.len() > 16 {
            copy(self.bytes.as_mut_ptr(), 16);
        }
        self.len += span.len();
    }

    #[inline(never)]
    fn copy_long(&mut self, span: Span) {
        self.reserve(span.len() + SLACK);
        self.bytes.copy_within(span.start()..span.end(), self.len);
        self.len += span.len();
    }

    /// Appends the shortest head.
    #[inline(always)]
    pub fn head(&mut self, major: u8, len: usize) {
        self.reserve(5);
        let (info, width) = match len {
            0..24 => (len as u8, 0),
            24..0x100 => (24, 1),
            0x100..0x10000 => (25, 2),
            _ => (26, 4),
        };
        let argument = u64::from((len as u32).swap_bytes()) >> (32 - 8 * width);
        let head = u64::from(major << 5 | info) | argument << 8;
        self.bytes[self.len..][..8].copy_from_slice(&head.to_le_bytes());
        self.len += 1 + width;
    }

    /// The major type and argument of the head at a position, and where it ends.
    #[inline(always)]
    pub fn read_head(&self, at: usize) -> Option<(u8, u64, usize)> {
        let first = *self.bytes.get(at)?;
        let (major, info) = (first >> 5, first & 31);
        if info < 24 {
            return Some((major, info.into(), at + 1));
        }
        let width = (info < 28).then(|| 1 << (info - 24))?;
        let bytes = self.bytes.get(at + 1..)?.first_chunk()?;
        Some((major, u64::from_be_bytes(*bytes) >> (64 - 8 * width), at + 1 + width))
    }

    /// Where the item at a position ends, unless that is past `limit`.
    #[inline(always)]
    pub fn skip(&self, at: usize, limit: usize) -> Option<usize> {
        match SIZES[usize::from(*self.bytes.get(at)?)] {
            0 => self.skip_long(at, limit),
            size => Some(at + usize::from(size)).filter(|end| *end <= limit),
        }
    }

    #[inline(never)]
    pub fn skip_long(&self, mut at: usize, limit: usize) -> Option<usize> {
        let mut pending = 1;
        while at < limit {
            let (major, argument, end) = self.read_head(at)?;
            at = end;
            if (BYTES..=MAP).contains(&major) {
                let len = (argument <= limit as u64).then_some(argument as usize)?;
                if major <= TEXT {
                    at += len;
                } else {
                    pending += (len as u64) << (major - ARRAY);
                }
            }
            pending -= u64::from(major != TAG);
            if pending == 0 {
                return (at <= limit).then_some(at);
            }
        }
        None
    }

    /// The bytes of a value that is text, without their head.
    #[inline(always)]
    pub fn contents(&self, value: Span) -> Option<Span> {
        if value.as_number().is_some() {
            return None;
        }
        let (major, len, start) = self.read_head(value.start())?;
        let is_whole = start <= value.end() && len == (value.end() - start) as u64;
        (major == TEXT && is_whole).then(|| Span::new(start, value.end()))
    }

    #[inline(always)]
    pub fn text(&self, value: Span) -> Option<&[u8]> {
        self.contents(value).map(|span| self.get(span))
    }

    /// An integer that is not negative and has at most 32 bits, so that nothing overflows.
    #[inline(always)]
    pub fn small(&self, value: Span) -> Option<u32> {
        let word = self.word(value.start());
        let (first, byte) = (word as u8, |at: u32| u32::from((word >> (8 * at)) as u8));
        let len = value.end().wrapping_sub(value.start());
        if first < 24 && len == 1 {
            return Some(first.into());
        }
        let is_whole = (24..27).contains(&first) && len == 1 + (1 << (first - 24));
        is_whole
            .then(|| (byte(1) << 24 | byte(2) << 16 | byte(3) << 8 | byte(4)) >> (8 * (5 - len)))
    }

    /// All that is written, and the slack.
    #[inline(always)]
    pub fn all(&self) -> &[u8] {
        &self.bytes
    }

    #[inline(always)]
    pub fn number(&self, value: Span) -> Option<Number> {
        let (major, argument, end) = self.read_head(value.start())?;
        match major {
            TAG => self.tagged_number(value),
            _ if end != value.end() => None,
            UNSIGNED => argument.try_into().ok().map(Number::Integer),
            NEGATIVE => argument.try_into().ok().map(|magnitude: i64| Number::Integer(!magnitude)),
            _ => (self.first_byte(value) == FLOAT64)
                .then(|| Number::Printed(f64::from_bits(argument))),
        }
    }

    #[inline(never)]
    fn tagged_number(&self, value: Span) -> Option<Number> {
        let Ok(Val::Number(number)) = document::read(Doc::new(self.get(value))) else {
            return None;
        };
        Some(number)
    }
}
