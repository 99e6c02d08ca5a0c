//! The operations that may round.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};

use crate::{Decimal, big_power, checked_exponent, product, small_power};

/// The most digits that an exact quotient has.
const QUOTIENT_DIGITS: usize = 38;

/// A point halfway between two floats has at most this many digits.
const HALFWAY_DIGITS: i64 = 768;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Floor,
    Ceiling,
    TowardZero,
    HalfAwayFromZero,
    HalfEven,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Quotient {
    /// It ends within 38 digits, and is normalized.
    Exact(Decimal),
    /// The nearest float, which may be infinite.
    Rounded(f64),
}

impl Rounding {
    /// Whether a number that was cut short grows by one, given how the lost part compares to a half.
    fn goes_outward(self, is_negative: bool, lost: Ordering, is_odd: bool) -> bool {
        match self {
            Self::Floor => is_negative,
            Self::Ceiling => !is_negative,
            Self::TowardZero => false,
            Self::HalfAwayFromZero => lost.is_ge(),
            Self::HalfEven => lost.is_gt() || lost.is_eq() && is_odd,
        }
    }
}

impl Decimal {
    /// The number with exactly `scale` digits after the point. A negative scale rounds to tens,
    /// hundreds and so on. None past `MAX_DIGITS`.
    pub fn round(&self, scale: i32, rounding: Rounding) -> Option<Self> {
        let exponent = checked_exponent(-i64::from(scale))?;
        if exponent <= self.exponent {
            return match self.small_at(exponent) {
                Some(mantissa) => Some(Self::new(mantissa, exponent)),
                None => Self::from_big(self.big_at(exponent)?, exponent.into()),
            };
        }
        let (sign, cut) = (self.signum(), i64::from(exponent) - i64::from(self.exponent));
        let step = |lost: Ordering, is_odd| {
            if rounding.goes_outward(sign < 0, lost, is_odd) { sign } else { 0 }
        };
        if let Some((mantissa, unit)) = self.small_mantissa().zip(small_power(cut)) {
            let (kept, lost) = (mantissa / unit, (mantissa % unit).abs());
            let step = if lost == 0 { 0 } else { step((2 * lost).cmp(&unit), kept % 2 != 0) };
            return Some(Self::new(kept + step, exponent));
        }
        let Some(unit) = big_power(cut) else {
            return Some(Self::new(step(Ordering::Less, false), exponent));
        };
        let (kept, lost) = self.big().div_rem(&unit);
        let step =
            if lost.is_zero() { 0 } else { step((lost.abs() << 1u8).cmp(&unit), kept.is_odd()) };
        Self::from_big(kept + step, exponent.into())
    }

    /// None for a divisor of zero.
    pub fn divide(&self, divisor: &Self) -> Option<Quotient> {
        if divisor.signum() == 0 {
            return None;
        }
        Some(self.divide_small(divisor).unwrap_or_else(|| self.divide_big(divisor)))
    }

    fn divide_small(&self, divisor: &Self) -> Option<Quotient> {
        let exponent = self.exponent.min(divisor.exponent);
        let (a, b) = (self.small_at(exponent)?, divisor.small_at(exponent)?);
        // The quotient ends if what the divisor has besides twos and fives goes into the dividend.
        let twos = b.trailing_zeros();
        let (mut rest, mut fives) = (b >> twos, 0);
        while rest % 5 == 0 {
            (rest, fives) = (rest / 5, fives + 1);
        }
        if a.checked_rem(rest)? != 0 {
            // A quotient of two exact floats is rounded correctly.
            let are_floats = a.unsigned_abs() | b.unsigned_abs() < 1 << 53;
            return are_floats.then(|| Quotient::Rounded(a as f64 / b as f64));
        }
        let scale = twos.max(fives);
        let mantissa = product(a / rest, small_power(scale.into())? / (b / rest))?;
        Some(Quotient::Exact(Self::new(mantissa, -(scale as i32)).normalized()))
    }

    #[cold]
    fn divide_big(&self, divisor: &Self) -> Quotient {
        let (a, b) = (self.big(), divisor.big());
        // The digits of a long division, at least `count` of them, and whether it has ended.
        let long_division = |count: i64| {
            let shift = count + b.bits() as i64 * 302 / 1000 + 1;
            let (digits, rest) = (&a * BigInt::from(10).pow(shift as u32)).div_rem(&b);
            (digits, i64::from(self.exponent) - i64::from(divisor.exponent) - shift, rest.is_zero())
        };
        let nearest = |digits: &BigInt, tail: &str, exponent: i64| -> f64 {
            let text = format!("{digits}{tail}e{}", exponent - tail.len() as i64);
            text.parse().expect("it is a number")
        };
        let (digits, exponent, has_ended) = long_division(QUOTIENT_DIGITS as i64);
        let float = nearest(&digits, "", exponent);
        if has_ended {
            let is_short =
                digits.magnitude().to_string().trim_end_matches('0').len() <= QUOTIENT_DIGITS;
            return match Self::from_big(digits, exponent).filter(|_| is_short) {
                Some(exact) => Quotient::Exact(exact.normalized()),
                None => Quotient::Rounded(float),
            };
        }
        if float == nearest(&(digits.signum() + digits), "", exponent) {
            return Quotient::Rounded(float);
        }
        // A last digit of 1 stands for all that follow, so that no false tie is seen.
        let (digits, exponent, has_ended) = long_division(HALFWAY_DIGITS);
        Quotient::Rounded(nearest(&digits, if has_ended { "" } else { "1" }, exponent))
    }
}
