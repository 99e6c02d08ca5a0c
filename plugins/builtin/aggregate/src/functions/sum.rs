use exact::{Decimal, Quotient};
use wasmstreams::{Builder, Doc, Record, Result, bail};

use super::{misfit, stored_count};
use crate::order::{self, too_long};
use crate::syntax::Expression;

/// `sum` and `avg`.
pub struct Sum {
    argument: Expression,
    is_average: bool,
    input: Option<Decimal>,
    sum: Option<Decimal>,
    /// Of the terms. It is stored only for an average.
    count: i64,
}

impl Sum {
    pub fn new(argument: Expression, is_average: bool) -> Self {
        Self { argument, is_average, input: None, sum: None, count: 0 }
    }

    #[inline(always)]
    pub fn measure(&mut self, record: Option<Record>) -> Result<()> {
        self.input = match record {
            Some(record) => self.argument.number(record)?,
            None => None,
        };
        Ok(())
    }

    #[inline]
    pub fn clear(&mut self) {
        (self.sum, self.count) = (None, 0);
    }

    #[inline(always)]
    pub fn add_input(&mut self) -> Result<()> {
        self.add(self.input.clone(), 1)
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
        self.is_average
    }

    pub fn write_details(&self, out: &mut Builder) {
        self.write_sum(out.map(2).text("sum"));
        out.text("count").int(self.count);
    }
}
