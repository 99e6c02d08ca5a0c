//! Between decimals and documents, floats and text.

use std::fmt;

use num_bigint::{BigInt, Sign};
use wasmstreams::{Builder, Doc, Item};

use crate::{Decimal, MAX_DIGITS, Mantissa, checked_exponent, small_power};

/// Two decimals with mantissas below this never share their nearest float.
const SHORT: i64 = 1_000_000_000_000_000;

/// The mantissa and exponent of a float that prints with few digits, as most do. Multiplying finds
/// them sooner than printing does.
#[inline(always)]
pub fn short_parts(value: f64) -> Option<(i64, i32)> {
    let mut unit = 1.0;
    for scale in 0..9 {
        let mantissa = (value * unit).round_ties_even();
        if mantissa / unit == value && mantissa.abs() < SHORT as f64 {
            return Some((mantissa as i64, -scale));
        }
        unit *= 10.0;
    }
    None
}

impl Decimal {
    /// None if it is no finite number, or has an exponent past a billion.
    #[inline]
    pub fn read(doc: Doc) -> Option<Self> {
        doc.as_i64().map(Self::from).or_else(|| Self::from_item(&doc.item().ok()?))
    }

    /// The same, of a document that has been opened.
    pub fn from_item(item: &Item) -> Option<Self> {
        let from_parts = |mantissa: i128, exponent| match i64::try_from(mantissa) {
            Ok(small) => Some(Self::new(small, checked_exponent(exponent)?)),
            Err(_) => Self::from_big(mantissa.into(), exponent),
        };
        match item {
            Item::Int(value) => from_parts(*value, 0),
            Item::Float(value) => Self::from_f64(*value),
            Item::Decimal(value) => match value.mantissa() {
                Some(mantissa) => from_parts(mantissa, value.exponent()),
                None => Self::from_big(value.mantissa_digits().parse().ok()?, value.exponent()),
            },
            _ => None,
        }
    }

    /// The decimal that a float prints as, normalized. None if it is not finite.
    #[inline]
    pub fn from_f64(value: f64) -> Option<Self> {
        match short_parts(value) {
            Some((mantissa, exponent)) => Some(Self::new(mantissa, exponent)),
            None => Some(Self::parse(ryu_js::Buffer::new().format(value))?.normalized()),
        }
    }

    /// Reads digits with an optional sign, point and exponent: `-1.50`, `.5`, `+2E3`.
    pub fn parse(text: &str) -> Option<Self> {
        let is_negative = text.starts_with('-');
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (digits, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, exponent.parse::<i64>().ok()?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let (len, digits) = (whole.len() + fraction.len(), whole.bytes().chain(fraction.bytes()));
        if !(1..=MAX_DIGITS).contains(&len) || !digits.clone().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let exponent = exponent.checked_sub(fraction.len() as i64)?;
        let small = digits.clone().try_fold(0, |value, digit| {
            crate::product(value, 10)?.checked_add(i64::from(digit - b'0'))
        });
        if let Some(small) = small {
            return Some(Self::new(
                if is_negative { -small } else { small },
                checked_exponent(exponent)?,
            ));
        }
        let big = BigInt::parse_bytes(&digits.collect::<Vec<_>>(), 10)?;
        Self::from_big(if is_negative { -big } else { big }, exponent)
    }

    /// The nearest float, which may be infinite.
    #[inline]
    pub fn to_f64(&self) -> f64 {
        match &self.mantissa {
            Mantissa::Small(small) => {
                wasmstreams::doc::Decimal::nearest_f64((*small).into(), self.exponent.into())
            }
            Mantissa::Big(big) => {
                format!("{big}e{}", self.exponent).parse().expect("it is a number")
            }
        }
    }

    /// The integer that it equals, if there is one that fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        let normal = self.normalized();
        normal.small_mantissa().filter(|_| normal.exponent == 0)
    }

    /// Writes it as the `json` format would have read it: as a float where that prints the same.
    #[inline]
    pub fn write<'a>(&self, out: &'a mut Builder) -> &'a mut Builder {
        if let Some(float) = self.to_same_f64() {
            return out.float(float);
        }
        if self.exponent != 0 {
            out.decimal(self.exponent.into());
        }
        match &self.mantissa {
            Mantissa::Small(small) => out.int(*small),
            Mantissa::Big(big) if big.sign() == Sign::Minus => {
                out.big_int(true, &(big.magnitude() - 1u8).to_bytes_be())
            }
            Mantissa::Big(big) => out.big_int(false, &big.magnitude().to_bytes_be()),
        }
    }

    /// The float that prints the same, if it has a fraction or an exponent and there is one.
    #[inline(always)]
    pub fn to_same_f64(&self) -> Option<f64> {
        let mantissa = self.small_mantissa().filter(|mantissa| mantissa % 10 != 0)?;
        match self.exponent {
            0 => None,
            // A quotient of two exact floats is rounded correctly.
            -6..0 if mantissa.unsigned_abs() < SHORT as u64 => {
                Some(mantissa as f64 / small_power((-self.exponent).into())? as f64)
            }
            _ => self.to_same_unusual_f64(mantissa),
        }
    }

    fn to_same_unusual_f64(&self, mantissa: i64) -> Option<f64> {
        // Floats print with an exponent below 1e-6 and from 1e21. Decimals do when theirs is
        // positive or below -64, which is less tidy, so those are floats too.
        let len = i64::from(mantissa.unsigned_abs().ilog10()) + 1;
        let magnitude = len + i64::from(self.exponent);
        if self.exponent > 0 && magnitude <= 21 || self.exponent >= -64 && magnitude < -5 {
            return None;
        }
        let float = self.to_f64();
        let is_short = small_power(len).is_some_and(|bound| bound <= SHORT) && float.is_normal();
        (is_short || Self::from_f64(float).as_ref() == Some(self)).then_some(float)
    }
}

/// Shows it as JSON.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write(&mut Builder::new()).finish().fmt(f)
    }
}
