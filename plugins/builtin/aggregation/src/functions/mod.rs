//! The aggregate functions.
//!
//! Each holds what the current record contributes, its input, and the total that is being worked on.

mod best;
mod count;
mod distinct;
mod sum;

use exact::Decimal;
use wasmstreams::{Builder, Doc, Error, Record, Result};

use crate::sets::{SetName, Sets};

pub use best::{Best, RankBy};
pub use count::Count;
pub use distinct::Distinct;
pub use sum::Sum;

pub enum Function {
    Count(Count),
    Sum(Sum),
    Best(Best),
    Distinct(Distinct),
}

/// Has room for any function's total of events, while the function works on another.
#[derive(Default)]
pub struct Total {
    count: i64,
    sum: Option<Decimal>,
    kept: best::Candidates,
    set: Option<i64>,
    generation: u64,
}

impl Total {
    /// Gives back the memory that an earlier, larger total has left.
    #[inline]
    pub fn shrink(&mut self) {
        self.kept.shrink();
    }

    /// The same for a total that is no longer needed.
    #[inline]
    pub fn discard(&mut self) {
        self.kept.clear();
        self.kept.shrink();
    }
}

/// The fields of a stored document that hold the details: what a function needs, besides its
/// result, to go on. Each is a map by the name of the result's field.
pub const SUMS: &str = "$sums";
pub const RANKS: &str = "$ranks";
pub const SETS: &str = "$sets";

impl Function {
    /// Sets the input to what the record contributes, or to nothing.
    #[inline(always)]
    pub fn measure(&mut self, record: Option<Record>) -> Result<()> {
        match self {
            Self::Count(count) => count.measure(record),
            Self::Sum(sum) => sum.measure(record),
            Self::Best(best) => best.measure(record),
            Self::Distinct(distinct) => distinct.measure(record),
        }
    }

    /// Sets the total to that of no records.
    #[inline]
    pub fn clear(&mut self) {
        match self {
            Self::Count(count) => count.total = 0,
            Self::Sum(sum) => sum.clear(),
            Self::Best(best) => best.clear(),
            Self::Distinct(distinct) => distinct.clear(),
        }
    }

    #[inline(always)]
    pub fn swap_total(&mut self, other: &mut Total) {
        match self {
            Self::Count(count) => std::mem::swap(&mut count.total, &mut other.count),
            Self::Sum(sum) => sum.swap_total(other),
            Self::Best(best) => best.swap_total(other),
            Self::Distinct(distinct) => distinct.swap_total(other),
        }
    }

    /// The size of the values that its total keeps.
    #[inline]
    pub fn bytes_held(&self) -> usize {
        if let Self::Best(best) = self { best.bytes_held() } else { 0 }
    }

    pub fn keeps_ties(&self) -> bool {
        matches!(self, Self::Best(best) if best.keeps_ties)
    }

    /// Adds a stored total. `details` is null for a function that has none.
    #[inline(always)]
    pub fn add_stored(&mut self, result: Doc, details: Doc) -> Result<()> {
        match self {
            Self::Count(count) => count.total += stored_count(result)?,
            Self::Sum(sum) => sum.add_stored(result, details)?,
            Self::Best(best) => best.add_stored(result, details)?,
            Self::Distinct(distinct) => distinct.add_stored(result, details)?,
        }
        Ok(())
    }

    /// Adds the input as a row of a table, or with a `change` of -1 takes it back.
    pub fn count_row(&mut self, sets: &mut Sets, set: SetName, change: i64) -> Result<()> {
        match self {
            Self::Count(count) if change < 0 => count.remove_input(),
            Self::Count(count) => count.add_input(),
            Self::Sum(sum) => sum.count_row(change)?,
            Self::Best(best) if change < 0 => best.remove_row(sets, set)?,
            Self::Best(best) => best.add_row(sets, set)?,
            Self::Distinct(distinct) => distinct.count_row(sets, set, change),
        }
        Ok(())
    }

    /// Writes the field's value in the result.
    #[inline(always)]
    pub fn write(&self, out: &mut Builder) -> Result<()> {
        match self {
            Self::Count(count) => _ = out.int(count.total),
            Self::Sum(sum) => sum.write(out)?,
            Self::Best(best) => best.write(out),
            Self::Distinct(distinct) => _ = out.int(distinct.count),
        }
        Ok(())
    }

    /// Where its details are stored, if it has any.
    #[inline]
    pub fn section(&self) -> Option<&'static str> {
        match self {
            Self::Count(_) => None,
            Self::Sum(sum) => sum.has_details().then_some(SUMS),
            Self::Best(best) => best.has_ranks().then_some(RANKS),
            Self::Distinct(_) => Some(SETS),
        }
    }

    pub fn write_details(&self, out: &mut Builder) {
        match self {
            Self::Count(_) => _ = out.null(),
            Self::Sum(sum) => sum.write_details(out),
            Self::Best(best) => best.write_ranks(out),
            Self::Distinct(distinct) => distinct.write_details(out),
        }
    }
}

#[inline]
fn stored_count(doc: Doc) -> Result<i64> {
    doc.as_i64().ok_or_else(|| misfit("expected a count"))
}

#[cold]
fn misfit(problem: impl std::fmt::Display) -> Error {
    Error::msg(format_args!("the stored total does not fit: {problem}"))
}
