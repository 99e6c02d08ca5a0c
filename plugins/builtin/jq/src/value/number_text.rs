//! Numbers in text, spelled as jq reads and prints them.

use std::fmt::Write;

use exact::Decimal;

use super::number::{Number, Spelling};

impl Number {
    /// Takes more than JSON does: `+1`, `.5`, `01`, `nan` and `infinity`.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(decimal) = Decimal::parse(text) {
            return Some(Self::literal(decimal));
        }
        text.parse().ok().map(Self::rounded)
    }

    pub fn print(&self, out: &mut String) {
        match self {
            Self::Integer(value) => out.push_str(itoa::Buffer::new().format(*value)),
            Self::Printed(value) | Self::Rounded(value) if value.is_nan() => out.push_str("null"),
            Self::Printed(value) | Self::Rounded(value) => {
                let mut buffer = ryu_js::Buffer::new();
                let shortest = buffer.format_finite(value.clamp(f64::MIN, f64::MAX));
                if (1e-4..1e15).contains(&value.abs()) {
                    return out.push_str(shortest);
                }
                if *value == 0.0 && value.is_sign_negative() {
                    out.push('-');
                }
                let is_literal = matches!(self, Self::Printed(_)) && value.is_finite();
                let decimal = Decimal::parse(shortest).expect("it is a number");
                print_decimal(&decimal, if is_literal { literal } else { float }, out);
            }
            Self::Short { spelling, .. } | Self::Long { spelling, .. } => {
                let decimal = self.to_decimal().expect("it is finite");
                let style = match spelling {
                    Spelling::Literal => literal,
                    Spelling::Computed if decimal.exponent() != 0 => float,
                    Spelling::Computed | Spelling::Fixed => plain,
                };
                print_decimal(&decimal, style, out);
            }
        }
    }
}

/// A style gets the digits, and how many of them stand before the point.
fn print_decimal(decimal: &Decimal, style: fn(&str, i64, &mut String), out: &mut String) {
    if decimal.signum() < 0 {
        out.push('-');
    }
    let mut print = |digits: &str| {
        style(digits, digits.len() as i64 + i64::from(decimal.exponent()), out);
    };
    match decimal.small_mantissa() {
        Some(small) => print(itoa::Buffer::new().format(small.unsigned_abs())),
        None => print(&decimal.digits()),
    }
}

/// As in `1.50`, `1E+2` and `1E-7`.
fn literal(digits: &str, point: i64, out: &mut String) {
    if (-5..=digits.len() as i64).contains(&point) {
        return plain(digits, point, out);
    }
    plain(digits, 1, out);
    _ = write!(out, "E{:+}", point - 1);
}

/// As in `1.5`, `1e+17` and `1e-05`.
fn float(digits: &str, point: i64, out: &mut String) {
    let digits = digits.trim_end_matches('0');
    if (-3..=digits.len() as i64 + 15).contains(&point) {
        return plain(digits, point, out);
    }
    plain(digits, 1, out);
    _ = write!(out, "e{:+03}", point - 1);
}

fn plain(digits: &str, point: i64, out: &mut String) {
    let zeros = |count: i64| std::iter::repeat_n('0', count.max(0) as usize);
    let (whole, fraction) = digits.split_at(point.clamp(0, digits.len() as i64) as usize);
    out.push_str(if whole.is_empty() { "0" } else { whole });
    out.extend(zeros(point - digits.len() as i64));
    if !fraction.is_empty() {
        out.push('.');
        out.extend(zeros(-point));
        out.push_str(fraction);
    }
}
