//! Takes one part of an array or map, and splits text into parts.

use super::Run;
use super::buffer::{self, Span};
use crate::value::path;

impl Run {
    #[inline(never)]
    pub(super) fn index(&mut self, of: Span, key: Span) -> Option<Span> {
        let found = match of.as_number().or(key.as_number()) {
            Some(_) => None,
            None => self.item(of, key).or_else(|| self.field(of, key)),
        };
        found.or_else(|| self.apply(|run| path::index(&run.decode(of)?, &run.decode(key)?).ok()))
    }

    #[inline(always)]
    fn item(&self, array: Span, index: Span) -> Option<Span> {
        let index = self.buffer.small(index)?;
        let (buffer::ARRAY, len, mut at) = self.buffer.read_head(array.start())? else {
            return None;
        };
        if u64::from(index) >= len {
            return Some(Span::NULL);
        }
        for _ in 0..index {
            at = self.buffer.skip(at, array.end())?;
        }
        Some(Span::new(at, self.buffer.skip(at, array.end())?))
    }

    /// Gives up at anything but text.
    #[inline(never)]
    pub(super) fn split(&mut self, input: Span, separator: u8) -> Option<Span> {
        let text = self.buffer.contents(input)?;
        let bytes = wasmstreams::doc::utf8(self.buffer.get(text))?.as_bytes();
        let mut ends = std::mem::take(&mut self.ends);
        ends.clear();
        let mut at = 0;
        while at < bytes.len() {
            let found = bytes_equal_to(separator, self.buffer.word(text.start() + at));
            at += found.trailing_zeros() as usize / 8;
            if found != 0 && at < bytes.len() {
                ends.push(text.start() + at);
                at += 1;
            }
        }
        if !bytes.is_empty() {
            ends.push(text.end());
        }
        let (start, mut from) = (self.buffer.len(), text.start());
        self.buffer.head(buffer::ARRAY, ends.len());
        for &end in &ends {
            self.buffer.head(buffer::TEXT, end - from);
            self.buffer.copy(Span::new(from, end));
            from = end + 1;
        }
        self.ends = ends;
        Some(self.buffer.since(start))
    }
}

/// Has the top bit of the lowest such byte of the word, and of none below it.
#[inline(always)]
fn bytes_equal_to(byte: u8, word: u64) -> u64 {
    const ONES: u64 = u64::MAX / 255;
    let differences = word ^ (ONES * u64::from(byte));
    differences.wrapping_sub(ONES) & !differences & (ONES * 0x80)
}
