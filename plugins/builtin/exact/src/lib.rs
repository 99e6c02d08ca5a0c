//! Exact decimal arithmetic, for `aggregate` and `jq`.
//!
//! A document keeps `19.99` as a float and `19.90` as a decimal. Here both are decimals: a finite
//! float stands for the decimal that it prints as.

mod arithmetic;
mod convert;
mod rounding;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use num_bigint::{BigInt, Sign};

pub use convert::short_parts;
pub use rounding::{Quotient, Rounding};
pub use wasmstreams::doc::MAX_DIGITS;

/// The furthest that an exponent may be from zero. Two of them can be added without overflow.
const MAX_EXPONENT: i64 = 999_999_999;

/// A mantissa times a power of ten. `1.5` and `1.50` are equal, but each keeps its scale.
#[derive(Clone, Debug)]
pub struct Decimal {
    mantissa: Mantissa,
    exponent: i32,
}

/// `Big` holds only what `Small` cannot, so that ordinary numbers never allocate.
#[derive(Clone, Debug)]
enum Mantissa {
    Small(i64),
    Big(Rc<BigInt>),
}

impl Decimal {
    #[inline]
    pub const fn new(mantissa: i64, exponent: i32) -> Self {
        Self { mantissa: Mantissa::Small(mantissa), exponent }
    }

    /// None past `MAX_DIGITS` or `MAX_EXPONENT`.
    fn from_big(mantissa: BigInt, exponent: i64) -> Option<Self> {
        let exponent = checked_exponent(exponent)?;
        if let Ok(small) = i64::try_from(&mantissa) {
            return Some(Self::new(small, exponent));
        }
        let big = Self { mantissa: Mantissa::Big(Rc::new(mantissa)), exponent };
        // A digit takes more than three bits, which spares most numbers the count.
        (big.big().bits() <= 3 * MAX_DIGITS as u64 || big.digits().len() <= MAX_DIGITS)
            .then_some(big)
    }

    /// The power of ten: -2 for `1.50`.
    #[inline]
    pub fn exponent(&self) -> i32 {
        self.exponent
    }

    /// The mantissa's digits, without a sign.
    pub fn digits(&self) -> String {
        match &self.mantissa {
            Mantissa::Small(small) => small.unsigned_abs().to_string(),
            Mantissa::Big(big) => big.magnitude().to_string(),
        }
    }

    /// The mantissa, if it fits.
    #[inline]
    pub fn small_mantissa(&self) -> Option<i64> {
        match self.mantissa {
            Mantissa::Small(small) => Some(small),
            Mantissa::Big(_) => None,
        }
    }

    /// -1, 0 or 1.
    #[inline]
    pub fn signum(&self) -> i64 {
        match &self.mantissa {
            Mantissa::Small(small) => small.signum(),
            Mantissa::Big(big) if big.sign() == Sign::Minus => -1,
            Mantissa::Big(_) => 1,
        }
    }

    fn big(&self) -> BigInt {
        match &self.mantissa {
            Mantissa::Small(small) => (*small).into(),
            Mantissa::Big(big) => BigInt::clone(big),
        }
    }
}

impl From<i64> for Decimal {
    #[inline]
    fn from(value: i64) -> Self {
        Self::new(value, 0)
    }
}

#[inline]
fn checked_exponent(exponent: i64) -> Option<i32> {
    (exponent.unsigned_abs() <= MAX_EXPONENT as u64).then_some(exponent as i32)
}

/// Ten to a power. None where it would give any mantissa but zero too many digits, twice over.
fn big_power(power: i64) -> Option<BigInt> {
    (power <= 2 * MAX_DIGITS as i64).then(|| BigInt::from(10).pow(power as u32))
}

/// Ten to a power that is not negative, if it fits.
#[inline]
fn small_power(power: i64) -> Option<i64> {
    static POWERS: [i64; 19] = {
        let mut powers = [1; 19];
        let mut index = 1;
        while index < powers.len() {
            powers[index] = powers[index - 1] * 10;
            index += 1;
        }
        powers
    };
    POWERS.get(usize::try_from(power).ok()?).copied()
}

/// Like `i64::checked_mul`, which in WebAssembly is a call that multiplies 128 bits.
#[inline]
pub fn product(a: i64, b: i64) -> Option<i64> {
    if a.unsigned_abs().leading_zeros() + b.unsigned_abs().leading_zeros() > 64 {
        return Some(a * b);
    }
    a.checked_mul(b)
}
