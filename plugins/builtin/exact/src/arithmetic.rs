//! The operations that never round. Each gives None where the result would pass `MAX_DIGITS`.

use std::cmp::Ordering;

use num_bigint::BigInt;

use crate::{Decimal, big_power, checked_exponent, product, small_power};

impl Decimal {
    /// The sum, with the finer of the two scales.
    #[inline]
    pub fn checked_add(&self, other: &Self) -> Option<Self> {
        let exponent = self.exponent.min(other.exponent);
        if let Some((a, b)) = self.small_at(exponent).zip(other.small_at(exponent))
            && let Some(sum) = a.checked_add(b)
        {
            return Some(Self::new(sum, exponent));
        }
        self.add_big(other, exponent)
    }

    #[cold]
    fn add_big(&self, other: &Self, exponent: i32) -> Option<Self> {
        Self::from_big(self.big_at(exponent)? + other.big_at(exponent)?, exponent.into())
    }

    #[inline]
    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        self.checked_add(&other.negated())
    }

    /// The product, whose scale is the sum of the two.
    #[inline]
    pub fn checked_mul(&self, other: &Self) -> Option<Self> {
        let exponent = i64::from(self.exponent) + i64::from(other.exponent);
        match self.small_mantissa().zip(other.small_mantissa()).and_then(|(a, b)| product(a, b)) {
            Some(mantissa) => Some(Self::new(mantissa, checked_exponent(exponent)?)),
            None => Self::from_big(self.big() * other.big(), exponent),
        }
    }

    /// What is left after dividing and dropping the fraction. None for a divisor of zero too.
    pub fn checked_rem(&self, divisor: &Self) -> Option<Self> {
        if divisor.signum() == 0 {
            return None;
        }
        let exponent = self.exponent.min(divisor.exponent);
        Self::from_big(self.big_at(exponent)? % divisor.big_at(exponent)?, exponent.into())
    }

    #[inline]
    pub fn negated(&self) -> Self {
        match self.small_mantissa().and_then(i64::checked_neg) {
            Some(mantissa) => Self::new(mantissa, self.exponent),
            None => Self::from_big(-self.big(), self.exponent.into()).expect("it is as long"),
        }
    }

    /// The same number with no zeros at the end of its fraction, and written out in full if it is
    /// an integer of up to 38 digits.
    #[inline]
    pub fn normalized(&self) -> Self {
        match self.small_mantissa() {
            Some(0) => Self::from(0),
            Some(mut mantissa) if self.exponent <= 0 => {
                let mut exponent = self.exponent;
                while exponent < 0 && mantissa % 10 == 0 {
                    (mantissa, exponent) = (mantissa / 10, exponent + 1);
                }
                Self::new(mantissa, exponent)
            }
            _ => self.small_at(0).map_or_else(|| self.normalized_big(), Self::from),
        }
    }

    #[cold]
    fn normalized_big(&self) -> Self {
        let (digits, exponent) = (self.digits(), i64::from(self.exponent));
        let zeros = (digits.len() - digits.trim_end_matches('0').len()) as i64;
        let is_short = digits.len() as i64 + exponent <= 38;
        let shift = if is_short { zeros.min(-exponent) } else { zeros };
        let power = big_power(shift.abs()).expect("it is no longer than the mantissa");
        let mantissa = if shift < 0 { self.big() * power } else { self.big() / power };
        Self::from_big(mantissa, exponent + shift).unwrap_or_else(|| self.clone())
    }

    /// The mantissa of the same number with an exponent that is no higher, if it fits.
    #[inline]
    pub(crate) fn small_at(&self, exponent: i32) -> Option<i64> {
        let mantissa = self.small_mantissa()?;
        if exponent == self.exponent {
            return Some(mantissa);
        }
        product(mantissa, small_power(i64::from(self.exponent) - i64::from(exponent))?)
    }

    pub(crate) fn big_at(&self, exponent: i32) -> Option<BigInt> {
        if self.signum() == 0 {
            return Some(BigInt::ZERO);
        }
        Some(self.big() * big_power(i64::from(self.exponent) - i64::from(exponent))?)
    }

    #[cold]
    fn cmp_big(&self, other: &Self, exponent: i32) -> Ordering {
        // What cannot be scaled is further from zero than the other, which needs no scaling.
        match (self.big_at(exponent), other.big_at(exponent)) {
            (Some(a), Some(b)) => a.cmp(&b),
            (None, _) => self.signum().cmp(&0),
            (_, None) => 0.cmp(&other.signum()),
        }
    }
}

impl Ord for Decimal {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        match self.small_at(exponent).zip(other.small_at(exponent)) {
            Some((a, b)) => a.cmp(&b),
            None => self.cmp_big(other, exponent),
        }
    }
}

impl PartialOrd for Decimal {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}
