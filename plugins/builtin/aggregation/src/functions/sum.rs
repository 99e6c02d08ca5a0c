use std::collections::BTreeMap;

use exact::{Decimal, Quotient, Rounding};
use wasmstreams::{Builder, Doc, Item, Record, Result, bail};

use super::{Total, misfit, stored_count};
use crate::order::{self, too_long};
use crate::syntax::Expression;

/// The most digits that a term has on either side of its point. No sum of 10^20 such terms is too
/// long, so a term that has been accepted cannot fail the later ones.
const MAX_TERM_DIGITS: i32 = (exact::MAX_DIGITS as i32 - 20) / 2;

/// `sum` and `avg`.
pub struct Sum {
    argument: Expression,
    is_average: bool,
    input: Option<Decimal>,
    sum: Option<Decimal>,
    /// Of the terms. It is stored only with the details.
    count: i64,
    /// For a table, how many terms have each number of digits after the point. So a term that has
    /// gone leaves no zeros behind.
    scales: Option<BTreeMap<i32, i64>>,
}

impl Sum {
    pub fn new(argument: Expression, is_average: bool) -> Self {
        Self { argument, is_average, input: None, sum: None, count: 0, scales: None }
    }

    #[inline(always)]
    pub fn measure(&mut self, record: Option<Record>) -> Result<()> {
        self.input = match record {
            Some(record) => self.argument.number(record)?,
            None => None,
        };
        match &self.input {
            Some(term) if term.small_mantissa().is_none() || term.exponent().abs() > 100 => {
                self.check_unusual_term().map_err(|error| self.argument.blame(&error))
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn check_unusual_term(&mut self) -> Result<()> {
        let Some(term) = &self.input else { return Ok(()) };
        let whole_digits = term.exponent() + term.digits().len() as i32;
        if whole_digits.max(-term.exponent()) > MAX_TERM_DIGITS {
            if term.signum() != 0 {
                bail!(
                    "the number has more than {MAX_TERM_DIGITS} digits before or after its point"
                );
            }
            self.input = Some(0.into());
        } else if self.is_average && !term.to_f64().is_finite() {
            bail!("the number is too large for an average, which may have to be a 64-bit float");
        }
        Ok(())
    }

    #[inline]
    pub fn clear(&mut self) {
        (self.sum, self.count) = (None, 0);
        if let Some(scales) = &mut self.scales {
            scales.clear();
        }
    }

    #[inline]
    pub fn has_input(&self) -> bool {
        self.input.is_some()
    }

    /// Whether only the written result can tell if the input changes it. A zero may add digits after the point.
    #[inline]
    pub fn has_unclear_input(&self) -> bool {
        self.input.as_ref().is_some_and(|term| self.is_average || term.signum() == 0)
    }

    #[inline(always)]
    pub fn add_input(&mut self) -> Result<()> {
        self.add(self.input.clone(), 1)
    }

    #[inline]
    pub fn swap_total(&mut self, other: &mut Total) {
        std::mem::swap(&mut self.sum, &mut other.sum);
        std::mem::swap(&mut self.count, &mut other.count);
    }

    /// Makes it ready to take terms back.
    pub fn follow_rows(&mut self) {
        self.scales = Some(BTreeMap::new());
    }

    /// Adds the input as a row of a table, or with a `change` of -1 takes it back.
    pub fn count_row(&mut self, change: i64) -> Result<()> {
        let Some(term) = self.input.clone() else { return Ok(()) };
        let scales = self.scales.get_or_insert_default();
        *scales.entry(-term.exponent().min(0)).or_default() += change;
        scales.retain(|_, terms| *terms > 0);
        let finest = scales.last_key_value().map(|(scale, _)| *scale);
        self.add(Some(if change < 0 { term.negated() } else { term }), change)?;
        self.sum = match (self.sum.take(), finest) {
            (Some(sum), Some(scale)) if sum.exponent() < -scale => {
                sum.round(scale, Rounding::TowardZero)
            }
            (sum, finest) => finest.and(sum),
        };
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, term: Option<Decimal>, count: i64) -> Result<()> {
        let Some(term) = term else { return Ok(()) };
        self.sum = Some(match &self.sum {
            Some(sum) => sum.checked_add(&term).ok_or_else(too_long)?,
            None => term,
        });
        self.count += count;
        Ok(())
    }

    #[inline(always)]
    pub fn add_stored(&mut self, result: Doc, details: Doc) -> Result<()> {
        if !self.has_details() {
            return self.add(order::number(result).map_err(misfit)?, 0);
        }
        self.add_details(details)
    }

    #[inline(never)]
    fn add_details(&mut self, details: Doc) -> Result<()> {
        let Some((sum, count)) = details.get("sum")?.zip(details.get("count")?) else {
            return Err(misfit("expected an average"));
        };
        if let Some(scales) = &mut self.scales {
            *scales = read_scales(details).ok_or_else(|| misfit("it is not of a table"))?;
        }
        self.add(order::number(sum).map_err(misfit)?, stored_count(count)?)
    }

    #[inline(always)]
    pub fn write(&self, out: &mut Builder) -> Result<()> {
        if !self.is_average {
            self.write_sum(out);
            return Ok(());
        }
        self.write_average(out)
    }

    #[inline(never)]
    fn write_average(&self, out: &mut Builder) -> Result<()> {
        match self.sum.as_ref().and_then(|sum| sum.divide(&self.count.into())) {
            None => out.null(),
            Some(Quotient::Exact(average)) => average.write(out),
            Some(Quotient::Rounded(average)) if average.is_finite() => out.float(average),
            Some(Quotient::Rounded(_)) => bail!("the average is too large"),
        };
        Ok(())
    }

    /// A whole sum is normalized, or the order of terms such as `1e30` would show in its spelling.
    #[inline(always)]
    fn write_sum(&self, out: &mut Builder) {
        match &self.sum {
            None => out.null(),
            Some(sum) => match (sum.small_mantissa(), sum.exponent()) {
                (Some(whole), 0) => out.int(whole),
                (_, 0..) => sum.normalized().write(out),
                _ => sum.write(out),
            },
        };
    }

    #[inline]
    pub fn has_details(&self) -> bool {
        self.is_average || self.scales.is_some()
    }

    pub fn write_details(&self, out: &mut Builder) {
        self.write_sum(out.map(2 + usize::from(self.scales.is_some())).text("sum"));
        out.text("count").int(self.count);
        if let Some(scales) = &self.scales {
            out.text("scales").array(scales.len());
            for (scale, terms) in scales {
                out.array(2).int(*scale).int(*terms);
            }
        }
    }
}

fn read_scales(details: Doc) -> Option<BTreeMap<i32, i64>> {
    let Item::Array(pairs) = details.get("scales").ok()??.item().ok()? else { return None };
    let number = |pair: Doc, index| pair.at(index).ok()??.as_i64();
    pairs.map(|pair| Some((number(pair.ok()?, 0)? as i32, number(pair.ok()?, 1)?))).collect()
}
