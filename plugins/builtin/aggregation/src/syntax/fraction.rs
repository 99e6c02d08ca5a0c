//! A division that is put off, so that `x / 3 * 3` is `x`.

use exact::{Decimal, Quotient};

/// Its operations give None where a number would get too long.
pub struct Fraction {
    numerator: Decimal,
    /// Never zero. None stands for 1, and leaves the numerator its scale.
    denominator: Option<Decimal>,
}

impl From<Decimal> for Fraction {
    #[inline]
    fn from(numerator: Decimal) -> Self {
        Self { numerator, denominator: None }
    }
}

impl Fraction {
    pub fn is_zero(&self) -> bool {
        self.numerator.signum() == 0
    }

    #[inline]
    pub fn negated(self) -> Self {
        Self { numerator: self.numerator.negated(), ..self }
    }

    #[inline]
    pub fn checked_add(&self, other: &Self) -> Option<Self> {
        let (left, right) = (other.expand(&self.numerator)?, self.expand(&other.numerator)?);
        self.over_both(other, left.checked_add(&right)?)
    }

    #[inline]
    pub fn checked_mul(&self, other: &Self) -> Option<Self> {
        self.over_both(other, self.numerator.checked_mul(&other.numerator)?)
    }

    /// The divisor must not be zero.
    pub fn checked_div(&self, divisor: &Self) -> Option<Self> {
        let denominator = Some(self.expand(&divisor.numerator)?);
        Some(Self { numerator: divisor.expand(&self.numerator)?, denominator })
    }

    /// Carries the division out if that rounds nothing.
    #[inline]
    pub fn simplified(self) -> Self {
        match self.quotient() {
            Quotient::Exact(quotient) => quotient.into(),
            Quotient::Rounded(_) => self,
        }
    }

    #[inline]
    pub fn quotient(&self) -> Quotient {
        match &self.denominator {
            Some(denominator) => self.numerator.divide(denominator).expect("it is not zero"),
            None => Quotient::Exact(self.numerator.clone()),
        }
    }

    /// `number` times the denominator.
    #[inline]
    fn expand(&self, number: &Decimal) -> Option<Decimal> {
        match &self.denominator {
            Some(denominator) => number.checked_mul(denominator),
            None => Some(number.clone()),
        }
    }

    /// `numerator` over the product of the two denominators.
    #[inline]
    fn over_both(&self, other: &Self, numerator: Decimal) -> Option<Self> {
        let denominator = match &other.denominator {
            Some(denominator) => Some(self.expand(denominator)?),
            None => self.denominator.clone(),
        };
        Some(Self { numerator, denominator })
    }
}
