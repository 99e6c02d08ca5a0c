mod rows;

use std::cmp::Ordering;

use exact::Decimal;
use wasmstreams::{Builder, Doc, Item, Record, Result, bail};

use super::{Total, misfit};
use crate::order;
use crate::syntax::Expression;
use crate::times::Comparable;

/// The functions that keep the values of the least or greatest ranks: `min`, `max`, `first`, `last`,
/// `arg_min`, `arg_max`, `collect`, and the list of `top`.
///
/// Equal ranks are ordered by their values, so the order in which records come changes nothing.
pub struct Best {
    value: Expression,
    by: RankBy,
    takes_greatest: bool,
    limit: usize,
    /// Whether the list goes on past its limit, with the values that rank as its last does.
    pub keeps_ties: bool,
    is_list: bool,
    /// The input's rank, if that goes by time.
    time: Builder,
    input: Candidates,
    /// The best first.
    kept: Candidates,
}

pub enum RankBy {
    /// The value itself, which is a number or text.
    Value,
    /// The value itself, of any kind, and each only once.
    DistinctValue,
    /// The event time, and then the position in the application's input.
    Time,
    /// A number or text, or a list of any values.
    Expression(Expression),
}

/// A value, and its rank. That is null where the value is its own.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    rank: Doc<'a>,
    value: Doc<'a>,
}

/// A list of candidates in one buffer, so that it allocates only while it grows.
#[derive(Default)]
pub struct Candidates {
    bytes: Vec<u8>,
    /// Where each rank begins, where its value begins, and where that ends.
    offsets: Vec<[usize; 3]>,
}

impl Candidates {
    /// Gives back the memory that a larger list has left, if that is much.
    #[inline]
    pub fn shrink(&mut self) {
        const SPARE_BYTES: usize = 2048;
        if self.bytes.capacity() > 2 * self.bytes.len() + SPARE_BYTES {
            self.bytes.shrink_to_fit();
            self.offsets.shrink_to_fit();
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.offsets.clear();
    }

    #[inline]
    fn get(&self, index: usize) -> Option<Candidate<'_>> {
        let &[start, middle, end] = self.offsets.get(index)?;
        let (rank, value) = (&self.bytes[start..middle], &self.bytes[middle..end]);
        Some(Candidate { rank: Doc::new(rank), value: Doc::new(value) })
    }

    fn iter(&self) -> impl Iterator<Item = Candidate<'_>> {
        (0..).map_while(|index| self.get(index))
    }

    #[inline]
    fn insert(&mut self, index: usize, candidate: Candidate) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(candidate.rank.as_cbor());
        let middle = self.bytes.len();
        self.bytes.extend_from_slice(candidate.value.as_cbor());
        self.offsets.insert(index, [start, middle, self.bytes.len()]);
    }
}

impl Best {
    /// Its result is the best value.
    pub fn one(value: Expression, by: RankBy, takes_greatest: bool) -> Self {
        Self { is_list: false, ..Self::list(value, by, takes_greatest, 1) }
    }

    /// Its result is a list of the best values.
    pub fn list(value: Expression, by: RankBy, takes_greatest: bool, limit: usize) -> Self {
        let (time, input, kept) = Default::default();
        Self {
            value,
            by,
            takes_greatest,
            limit,
            keeps_ties: false,
            is_list: true,
            time,
            input,
            kept,
        }
    }

    #[inline(never)]
    pub fn measure(&mut self, record: Option<Record>) -> Result<()> {
        self.input.clear();
        let Some(record) = record else { return Ok(()) };
        let value = self.value.value(record)?;
        let rank = match &mut self.by {
            RankBy::Expression(rank) => rank.value(record)?,
            _ if value.is_null() => return Ok(()),
            RankBy::Time => time_rank(record, &mut self.time),
            RankBy::Value | RankBy::DistinctValue => Doc::NULL,
        };
        self.input.insert(0, Candidate { rank, value });

        let input = self.input.get(0).expect("it was just added");
        match &self.by {
            RankBy::Expression(_) if input.rank.is_null() => self.input.clear(),
            RankBy::Expression(Expression::List(..)) => {}
            RankBy::Expression(rank) => check_rank(input.rank).map_err(|it| rank.blame(&it))?,
            RankBy::Value => check_rank(input.value).map_err(|it| self.value.blame(&it))?,
            RankBy::Time | RankBy::DistinctValue => {}
        }
        Ok(())
    }

    pub fn clear(&mut self) {
        self.kept.clear();
    }

    #[inline]
    pub fn swap_total(&mut self, other: &mut Total) {
        std::mem::swap(&mut self.kept, &mut other.kept);
    }

    #[inline]
    pub fn bytes_held(&self) -> usize {
        self.kept.bytes.len()
    }

    /// Says whether that changes the result.
    #[inline(never)]
    pub fn add_input(&mut self) -> Result<bool> {
        let input = std::mem::take(&mut self.input);
        let offered = input.get(0).map_or(Ok(false), |candidate| {
            self.check_mix(candidate).and_then(|()| self.offer(candidate))
        });
        self.input = input;
        offered
    }

    #[inline(never)]
    pub fn add_stored(&mut self, result: Doc, details: Doc) -> Result<()> {
        let mut ranks = match details.item()? {
            Item::Array(ranks) => Some(ranks),
            _ if self.has_ranks() => return Err(misfit("it has no ranks")),
            _ => None,
        };
        let is_sorted = self.kept.offsets.is_empty();
        let mut add = |best: &mut Self, value| {
            let rank = match &mut ranks {
                Some(ranks) => ranks.next().transpose()?,
                None => Some(Doc::NULL).filter(|_| !Doc::is_null(value)),
            };
            match rank.map(|rank| Candidate { rank, value }) {
                Some(candidate) if !is_sorted => return best.offer(candidate).map(drop),
                Some(candidate) if best.keeps_ties || best.kept.offsets.len() < best.limit => {
                    best.kept.insert(best.kept.offsets.len(), candidate);
                }
                _ => {}
            }
            Ok(())
        };
        if !self.is_list {
            return add(self, result);
        }
        let Item::Array(mut values) = result.item()? else {
            return Err(misfit("expected a list"));
        };
        values.try_for_each(|value| add(self, value?))
    }

    /// Keeps the candidate if it is among the best, and says whether that changes the result.
    fn offer(&mut self, candidate: Candidate) -> Result<bool> {
        let (mut low, mut high) = (0, self.kept.offsets.len());
        while low < high {
            // Most candidates are worse than all of a full list, so its last is tried first.
            let is_first_try = high - low == self.kept.offsets.len() && high >= self.limit;
            let middle = if is_first_try { high - 1 } else { low.midpoint(high) };
            let kept = self.kept.get(middle).expect("it is in range");
            let ordering = self.compare(candidate, kept)?;
            let is_better = self.directed(ordering.then_with(|| spelling(candidate, kept))).is_lt();
            if ordering.is_eq() && matches!(self.by, RankBy::DistinctValue) {
                if is_better {
                    self.kept.offsets.remove(middle);
                    self.kept.insert(middle, candidate);
                }
                return Ok(is_better);
            }
            if is_better { high = middle } else { low = middle + 1 }
        }
        if low >= self.limit && !self.ties_with_last(candidate)? {
            return Ok(false);
        }
        let len = self.kept.offsets.len();
        let moves_another_value = self
            .kept
            .iter()
            .skip(low)
            .any(|kept| kept.value.as_cbor() != candidate.value.as_cbor());
        if self.limit == 1 && !self.keeps_ties {
            self.kept.clear();
        }
        self.kept.insert(low, candidate);
        // All beyond the limit have one rank, so they stay or go together.
        match self.kept.get(self.limit) {
            Some(next) if !self.ties_with_last(next)? => self.kept.offsets.truncate(self.limit),
            _ => {}
        }
        // With no value, a result that is not a list is null already.
        let is_null = !self.is_list && candidate.value.as_cbor() == Doc::NULL.as_cbor();
        Ok(moves_another_value || self.kept.offsets.len() != len && !is_null)
    }

    /// Whether the candidate is kept for having the rank of the last one within the limit.
    #[inline]
    fn ties_with_last(&self, candidate: Candidate) -> Result<bool> {
        match self.keeps_ties.then(|| self.kept.get(self.limit - 1)).flatten() {
            Some(last) => Ok(order::compare(candidate.rank, last.rank)?.is_eq()),
            None => Ok(false),
        }
    }

    /// Makes the better candidate the lesser.
    fn directed(&self, ordering: Ordering) -> Ordering {
        if self.takes_greatest { ordering.reverse() } else { ordering }
    }

    #[inline]
    fn rank_of<'a>(&self, candidate: Candidate<'a>) -> Doc<'a> {
        if self.has_ranks() { candidate.rank } else { candidate.value }
    }

    /// The rank, if it is text where others may be numbers. Any number is better, as in a
    /// spreadsheet, so that a stray `N/A` does no harm whenever it comes.
    #[inline]
    fn text_rank<'a>(&self, candidate: Candidate<'a>) -> Option<&'a str> {
        let rank = self.rank_of(candidate);
        match self.by {
            RankBy::Time | RankBy::DistinctValue | RankBy::Expression(Expression::List(..)) => None,
            RankBy::Value | RankBy::Expression(_) => text_of(rank),
        }
    }

    fn ranks_by_list(&self) -> bool {
        matches!(self.by, RankBy::Expression(Expression::List(..)))
    }

    #[inline]
    fn check_mix(&self, input: Candidate) -> Result<()> {
        let Some(best) = self.kept.get(0) else { return Ok(()) };
        if !self.ranks_by_list() {
            return check_texts(self.text_rank(input), self.text_rank(best));
        }
        for (a, b) in parts_of(input.rank)?.zip(parts_of(best.rank)?) {
            let (a, b) = (a?, b?);
            // The later parts only break ties.
            if order::compare(a, b)?.is_ne() {
                return check_texts(text_of(a), text_of(b));
            }
        }
        Ok(())
    }

    fn compare(&self, a: Candidate, b: Candidate) -> Result<Ordering> {
        let (a_rank, b_rank) = (self.rank_of(a), self.rank_of(b));
        match (self.text_rank(a), self.text_rank(b)) {
            (Some(_), None) => return Ok(self.directed(Ordering::Greater)),
            (None, Some(_)) => return Ok(self.directed(Ordering::Less)),
            _ => {}
        }
        let ordering = match self.by {
            RankBy::Time => compare_time_ranks(a_rank, b_rank),
            _ if self.ranks_by_list() && self.takes_greatest => {
                compare_with_text_least(a_rank, b_rank)?
            }
            _ => order::compare(a_rank, b_rank)?,
        };
        match ordering {
            Ordering::Equal if self.has_ranks() => order::compare(a.value, b.value),
            ordering => Ok(ordering),
        }
    }

    #[inline(never)]
    pub fn write(&self, out: &mut Builder) {
        if self.is_list {
            out.array(self.kept.offsets.len());
        } else if self.kept.offsets.is_empty() {
            out.null();
        }
        for candidate in self.kept.iter() {
            out.doc(candidate.value);
        }
    }

    pub fn has_ranks(&self) -> bool {
        matches!(self.by, RankBy::Time | RankBy::Expression(_))
    }

    pub fn write_ranks(&self, out: &mut Builder) {
        out.array(self.kept.offsets.len());
        for candidate in self.kept.iter() {
            out.doc(candidate.rank);
        }
    }
}

/// Orders equal values that are written differently, such as `1` and `1.0`.
fn spelling(a: Candidate, b: Candidate) -> Ordering {
    (a.value.as_cbor(), a.rank.as_cbor()).cmp(&(b.value.as_cbor(), b.rank.as_cbor()))
}

/// `[time, partition, offset]`, or `[time]` for a record that has no position.
fn time_rank<'a>(record: Record, rank: &'a mut Builder) -> Doc<'a> {
    let time = record.timestamp().max(0);
    match record.source_position() {
        Some((partition, offset)) => rank.clear().array(3).int(time).int(partition).int(offset),
        None => rank.clear().array(1).int(time),
    }
    .finish()
}

/// A quicker [`order::compare`]: after the list's head, CBOR's unsigned integers are in bytewise order.
fn compare_time_ranks(a: Doc, b: Doc) -> Ordering {
    a.as_cbor().get(1..).cmp(&b.as_cbor().get(1..))
}

/// Compares two lists of ranks part by part, with text below any number.
fn compare_with_text_least(a: Doc, b: Doc) -> Result<Ordering> {
    for (a, b) in parts_of(a)?.zip(parts_of(b)?) {
        let (a, b) = (a?, b?);
        let ordering = match (text_of(a), text_of(b)) {
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            _ => order::compare(a, b)?,
        };
        if ordering.is_ne() {
            return Ok(ordering);
        }
    }
    Ok(Ordering::Equal)
}

fn parts_of(rank: Doc<'_>) -> Result<impl Iterator<Item = Result<Doc<'_>>>> {
    match rank.item()? {
        Item::Array(parts) => Ok(parts.map(|part| Ok(part?))),
        _ => Err(misfit("expected a list of ranks")),
    }
}

#[inline]
fn text_of(rank: Doc<'_>) -> Option<&str> {
    if rank.as_i64().is_some() { None } else { rank.as_str() }
}

/// Refuses to pass over text that spells a number or a time, since that may be the true best.
#[inline]
fn check_texts(a: Option<&str>, b: Option<&str>) -> Result<()> {
    match (a, b) {
        (Some(text), None) | (None, Some(text))
            if Decimal::parse(text.trim()).is_some() || Comparable::of(text).is_some() =>
        {
            bail!(
                "cannot compare the text \"{text}\" with a number; give all records one type \
                 with jq above, and empty or migrate the store if it has the wrong one"
            )
        }
        _ => Ok(()),
    }
}

fn check_rank(rank: Doc) -> Result<()> {
    if rank.as_i64().is_none() && rank.as_str().is_none() {
        order::number(rank)?;
    }
    Ok(())
}
