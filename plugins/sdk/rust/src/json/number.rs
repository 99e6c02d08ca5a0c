//! Numbers, read without changing their value and printed as ECMAScript does.

use crate::Builder;
use crate::doc::MAX_DIGITS;

/// Two decimals of this many digits never share their nearest float, so such a decimal is also the
/// shortest way to print that float.
pub const EXACT_DIGITS: usize = 15;

/// Powers of ten, each exact.
pub static POWERS: [f64; EXACT_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

pub static SCALES: [u32; 9] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The digits at the start of `bytes`: their count, ten to that power, and their value.
#[inline(always)]
pub fn leading_digits(bytes: [u8; 8]) -> (usize, u64, u64) {
    let values = u64::from_le_bytes(bytes) ^ ZEROS;
    let above_nine = (values.wrapping_add(0x7676_7676_7676_7676) | values) & 0x8080_8080_8080_8080;
    let count = above_nine.trailing_zeros() as usize / 8;
    if count == 0 {
        return (0, 1, 0);
    }
    // Shifted, the word is eight digits with zeros first. Neighbours then merge in three steps.
    let digits = values << (64 - 8 * count);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (count, SCALES[count].into(), fours.wrapping_mul(10_000 << 32 | 1) >> 32)
}

/// The eight digits of a value below 10^8, one to a byte, with the first in the lowest.
#[inline(always)]
pub fn eight_digits(value: u32) -> u64 {
    let high = (u64::from(value) * 109_951_163) >> 40;
    let fours = high | (u64::from(value) - high * 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let pairs = hundreds | (fours - hundreds * 100) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (pairs - tens * 10) << 8
}

/// The characters for what [`eight_digits`] gave.
#[inline(always)]
pub fn ascii(digits: u64) -> [u8; 8] {
    (digits | ZEROS).to_le_bytes()
}

pub enum Parsed {
    Float(f64),
    /// An integer or a decimal, as a document.
    Exact(Builder),
}

/// Reads the number at the start of `text`, and returns its length too.
pub fn parse(text: &[u8]) -> Result<(usize, Parsed), (usize, &'static str)> {
    let Literal { len, negative, whole, fraction, exponent } = Literal::scan(text)?;
    if whole.len() + fraction.len() > MAX_DIGITS {
        return Err((0, "number with more than 10000 digits"));
    }
    let is_integer = len == usize::from(negative) + whole.len();
    // A mantissa has no negative zero.
    if negative && whole == b"0" && fraction.iter().all(|&digit| digit == b'0') {
        return Ok((len, Parsed::Float(-0.0)));
    }
    if !is_integer && let Some(value) = float_printed_as(&text[..len]) {
        return Ok((len, Parsed::Float(value)));
    }
    let mut doc = Builder::new();
    if !is_integer {
        doc.decimal(exponent - fraction.len() as i64);
    }
    doc.digits(negative, &[whole, fraction].concat());
    Ok((len, Parsed::Exact(doc)))
}

fn float_printed_as(text: &[u8]) -> Option<f64> {
    let value: f64 = std::str::from_utf8(text).ok()?.parse().ok()?;
    (ryu_js::Buffer::new().format(value).as_bytes() == text).then_some(value)
}

struct Literal<'a> {
    len: usize,
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i64,
}

impl<'a> Literal<'a> {
    fn scan(text: &'a [u8]) -> Result<Self, (usize, &'static str)> {
        let digits =
            |at: usize| match text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count() {
                0 => Err((at, "expected a digit")),
                count => Ok(&text[at..at + count]),
            };
        let negative = text.first() == Some(&b'-');
        let mut len = usize::from(negative);
        let whole = digits(len)?;
        if let [b'0', _, ..] = whole {
            return Err((len, "number with a leading zero"));
        }
        len += whole.len();
        let mut fraction: &[u8] = &[];
        if text.get(len) == Some(&b'.') {
            fraction = digits(len + 1)?;
            len += 1 + fraction.len();
        }
        let mut exponent = 0;
        if let Some(b'e' | b'E') = text.get(len) {
            let sign = text.get(len + 1).filter(|sign| matches!(sign, b'+' | b'-'));
            len += 1 + usize::from(sign.is_some());
            let power = digits(len)?;
            for digit in power {
                if exponent >= 10i64.pow(17) {
                    return Err((len, "exponent with more than 18 digits"));
                }
                exponent = exponent * 10 + i64::from(digit - b'0');
            }
            len += power.len();
            if sign == Some(&b'-') {
                exponent = -exponent;
            }
        }
        Ok(Self { len, negative, whole, fraction, exponent })
    }
}
