use std::fmt;

use super::{Malformed, head};
use crate::json::number::{EXACT_DIGITS, POWERS};

/// The most digits that a number may have. Converting one takes time in the square of its length.
pub const MAX_DIGITS: usize = 10_000;

/// A byte holds 2.408 digits.
const MAX_BYTES: usize = MAX_DIGITS * 1000 / 2408 + 1;
const BILLION: u64 = 1_000_000_000;

/// An exact number: a mantissa of any size, times ten to an exponent. It displays as in JSON.
#[derive(Clone, Copy, Debug)]
pub struct Decimal<'a> {
    exponent: i64,
    negative: bool,
    /// As in CBOR, a negative mantissa is -1 minus this.
    magnitude: Magnitude<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Magnitude<'a> {
    Small(u64),
    BigEndian(&'a [u8]),
}

impl<'a> Decimal<'a> {
    pub(crate) fn has_tag(tag: u64) -> bool {
        (head::TAG_BIG..=head::TAG_DECIMAL).contains(&tag)
    }

    /// Reads an item with the tag 2, 3 or 4, and returns what follows it too.
    pub(crate) fn read(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Malformed> {
        let (_, tag, rest) = head::read(bytes)?;
        if tag != head::TAG_DECIMAL {
            return Self::read_mantissa(bytes, 0);
        }
        let (array, len, rest) = head::read(rest)?;
        let (sign, exponent, rest) = head::read(rest)?;
        let exponent = i64::try_from(exponent).map_err(|_| Malformed)?;
        match (array >> 5, len, sign >> 5) {
            (head::ARRAY, 2, head::UNSIGNED) => Self::read_mantissa(rest, exponent),
            (head::ARRAY, 2, head::NEGATIVE) => Self::read_mantissa(rest, !exponent),
            _ => Err(Malformed),
        }
    }

    fn read_mantissa(bytes: &'a [u8], exponent: i64) -> Result<(Self, &'a [u8]), Malformed> {
        let (first, argument, rest) = head::read(bytes)?;
        let (negative, magnitude, rest) = match (first >> 5, argument) {
            (head::UNSIGNED | head::NEGATIVE, _) => {
                (first >> 5 == head::NEGATIVE, Magnitude::Small(argument), rest)
            }
            (head::TAG, head::TAG_BIG | head::TAG_BIG_NEGATIVE) => {
                let (first, len, rest) = head::read(rest)?;
                let (digits, rest) = head::take(rest, len)?;
                if first >> 5 != head::BYTES || digits.len() > MAX_BYTES {
                    return Err(Malformed);
                }
                (argument == head::TAG_BIG_NEGATIVE, Magnitude::BigEndian(digits), rest)
            }
            _ => return Err(Malformed),
        };
        Ok((Self { exponent, negative, magnitude }, rest))
    }

    /// The power of ten. 0 for an integer.
    pub fn exponent(&self) -> i64 {
        self.exponent
    }

    /// The mantissa, if it fits.
    pub fn mantissa(&self) -> Option<i128> {
        let magnitude = match self.magnitude {
            Magnitude::Small(value) => value.into(),
            Magnitude::BigEndian(bytes) => bytes.iter().try_fold(0, |value: i128, &byte| {
                (value >> 119 == 0).then(|| value << 8 | i128::from(byte))
            })?,
        };
        Some(if self.negative { !magnitude } else { magnitude })
    }

    /// The mantissa in decimal digits, after a minus sign if it is negative.
    pub fn mantissa_digits(&self) -> String {
        let bytes = match self.magnitude {
            Magnitude::BigEndian(bytes) => bytes,
            Magnitude::Small(value) => {
                let value = if self.negative { !i128::from(value) } else { value.into() };
                return itoa::Buffer::new().format(value).into();
            }
        };
        let mut limbs = vec![0];
        for chunk in bytes.chunks(3) {
            let value = chunk.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
            multiply_add::<BILLION>(&mut limbs, 1 << (8 * chunk.len()), value);
        }
        multiply_add::<BILLION>(&mut limbs, 1, self.negative.into());
        let mut digits = String::from(if self.negative { "-" } else { "" });
        let mut buffer = itoa::Buffer::new();
        for (index, limb) in limbs.iter().rev().enumerate() {
            let limb = buffer.format(*limb);
            if index > 0 {
                digits.push_str(&"000000000"[limb.len()..]);
            }
            digits.push_str(limb);
        }
        digits
    }

    /// The integer that it equals, if there is one that fits.
    pub(crate) fn whole(&self) -> Option<i128> {
        let mantissa = self.mantissa()?;
        let scale = 10i128.checked_pow(self.exponent.unsigned_abs().try_into().ok()?)?;
        if self.exponent < 0 {
            (mantissa % scale == 0).then(|| mantissa / scale)
        } else {
            mantissa.checked_mul(scale)
        }
    }

    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        match self.mantissa() {
            Some(mantissa) => Self::nearest_f64(mantissa, self.exponent),
            None => parse_f64(&self.mantissa_digits(), self.exponent),
        }
    }

    /// The float nearest to `mantissa` times ten to the `exponent`.
    #[inline]
    pub fn nearest_f64(mantissa: i128, exponent: i64) -> f64 {
        // A quotient of two exact floats is rounded correctly.
        if mantissa.unsigned_abs() < 1 << 53 && (-(EXACT_DIGITS as i64)..=0).contains(&exponent) {
            return mantissa as i64 as f64 / POWERS[-exponent as usize];
        }
        parse_f64(itoa::Buffer::new().format(mantissa), exponent)
    }
}

#[cold]
fn parse_f64(mantissa: &str, exponent: i64) -> f64 {
    format!("{mantissa}e{exponent}").parse().unwrap_or(f64::NAN)
}

impl fmt::Display for Decimal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mantissa = self.mantissa_digits();
        match self.exponent {
            0 => f.write_str(&mantissa),
            -64..0 => {
                let (sign, digits) = mantissa.split_at(self.negative.into());
                let scale = self.exponent.unsigned_abs() as usize;
                let padded = format!("{digits:0>width$}", width = scale + 1);
                let (whole, fraction) = padded.split_at(padded.len() - scale);
                write!(f, "{sign}{whole}.{fraction}")
            }
            exponent => write!(f, "{mantissa}e{exponent}"),
        }
    }
}

/// Turns ASCII digits into CBOR's form: whether the number is below zero, and big-endian bytes.
pub(crate) fn magnitude(negative: bool, digits: &[u8]) -> (bool, Vec<u8>) {
    let mut limbs = Vec::new();
    for chunk in digits.chunks(9) {
        let value = chunk.iter().fold(0, |value, digit| value * 10 + u64::from(digit & 15));
        multiply_add::<{ 1 << 32 }>(&mut limbs, 10u64.pow(chunk.len() as u32), value);
    }
    let negative = negative && !limbs.is_empty();
    if negative {
        for limb in &mut limbs {
            *limb = limb.wrapping_sub(1);
            if *limb != u32::MAX {
                break;
            }
        }
    }
    let bytes = limbs.iter().rev().flat_map(|limb| limb.to_be_bytes());
    (negative, bytes.skip_while(|&byte| byte == 0).collect())
}

/// Computes `limbs * factor + carry`, with the least significant limb first.
fn multiply_add<const BASE: u64>(limbs: &mut Vec<u32>, factor: u64, mut carry: u64) {
    for limb in limbs.iter_mut() {
        carry += u64::from(*limb) * factor;
        *limb = (carry % BASE) as u32;
        carry /= BASE;
    }
    if carry > 0 {
        limbs.push(carry as u32);
    }
}
