//! Arithmetic that is exact until a float takes part.

use std::cmp::Ordering;

use wasmstreams::doc::Decimal;
use wasmstreams::{Builder, Doc, Error, Item, Result, bail};

#[derive(Clone, Copy)]
pub enum Number {
    /// A mantissa and a power of ten.
    Exact(i128, i64),
    Float(f64),
}

impl Number {
    /// None for `null`.
    #[inline]
    pub fn read(doc: Doc) -> Result<Option<Self>> {
        match doc.as_i64() {
            Some(value) => Ok(Some(Self::Exact(value.into(), 0))),
            None => Self::read_any(doc),
        }
    }

    fn read_any(doc: Doc) -> Result<Option<Self>> {
        Ok(Some(match doc.item()? {
            Item::Null => return Ok(None),
            Item::Int(value) => Self::Exact(value, 0),
            Item::Float(value) => Self::float(value)?,
            Item::Decimal(value) => {
                Self::Exact(value.mantissa().ok_or_else(overflow)?, value.exponent())
            }
            other => bail!("expected a number, found {}", other.describe()),
        }))
    }

    /// Refuses what would spoil a total for good.
    fn float(value: f64) -> Result<Self> {
        if !value.is_finite() {
            bail!("the number is not finite");
        }
        Ok(Self::Float(value))
    }

    #[inline]
    pub fn write(self, out: &mut Builder) -> &mut Builder {
        match self {
            Self::Exact(mantissa, 0) => out.int(mantissa),
            Self::Exact(mantissa, exponent) => out.decimal(exponent).int(mantissa),
            Self::Float(value) => out.float(value),
        }
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Float(value) => value,
            Self::Exact(mantissa, exponent) => Decimal::nearest_f64(mantissa, exponent),
        }
    }

    #[inline]
    pub fn add(self, other: Self) -> Result<Self> {
        let (Self::Exact(a, a_exponent), Self::Exact(b, b_exponent)) = (self, other) else {
            return Self::float(self.to_f64() + other.to_f64());
        };
        let exponent = a_exponent.min(b_exponent);
        let sum =
            || rescale(a, a_exponent, exponent)?.checked_add(rescale(b, b_exponent, exponent)?);
        match sum() {
            Some(sum) => Ok(Self::Exact(sum, exponent)),
            None => Err(overflow()),
        }
    }

    #[inline]
    pub fn compare(self, other: Self) -> Ordering {
        let (Self::Exact(a, a_exponent), Self::Exact(b, b_exponent)) = (self, other) else {
            return self.to_f64().partial_cmp(&other.to_f64()).unwrap_or(Ordering::Equal);
        };
        let exponent = a_exponent.min(b_exponent);
        // What overflows is further from zero than the other, which is not scaled.
        match (rescale(a, a_exponent, exponent), rescale(b, b_exponent, exponent)) {
            (Some(a), Some(b)) => a.cmp(&b),
            (None, _) => a.cmp(&0),
            (_, None) => 0.cmp(&b),
        }
    }
}

/// The mantissa of the same number with a lower exponent, if it fits.
#[inline]
fn rescale(mantissa: i128, from: i64, to: i64) -> Option<i128> {
    if from == to || mantissa == 0 {
        return Some(mantissa);
    }
    mantissa.checked_mul(10i128.checked_pow(from.checked_sub(to)?.try_into().ok()?)?)
}

fn overflow() -> Error {
    Error::msg("the number needs more than 38 digits to stay exact")
}
