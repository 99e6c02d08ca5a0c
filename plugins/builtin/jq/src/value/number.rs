//! Numbers, which are exact until something rounds them.

use std::cmp::Ordering;
use std::rc::Rc;

use exact::{Decimal, Quotient, Rounding};
use wasmstreams::{Builder, Item};

/// Floats hold every integer below this.
const WHOLE_FLOATS: u64 = 1 << 53;

#[derive(Clone)]
pub enum Number {
    Integer(i64),
    /// A float of a document. It stands for the decimal that it prints as.
    Printed(f64),
    /// A decimal.
    Short {
        mantissa: i64,
        exponent: i32,
        spelling: Spelling,
    },
    /// A decimal whose mantissa is past 64 bits.
    Long {
        value: Rc<Decimal>,
        spelling: Spelling,
    },
    /// What a division or a function has rounded. It has no exact value to keep, so arithmetic on
    /// it is that of floats, as in jq: a third times three is one.
    Rounded(f64),
}

/// How a decimal is printed in text.
#[derive(Clone, Copy)]
pub enum Spelling {
    /// As jq prints a number that nothing has computed.
    Literal,
    /// As jq prints a float.
    Computed,
    /// With no exponent, since it has been rounded to a scale.
    Fixed,
}

impl Number {
    pub fn literal(value: Decimal) -> Self {
        Self::from_decimal(value, Spelling::Literal)
    }

    #[inline]
    fn computed(value: &Decimal) -> Self {
        Self::from_decimal(value.normalized(), Spelling::Computed)
    }

    #[inline]
    fn from_decimal(value: Decimal, spelling: Spelling) -> Self {
        match (value.small_mantissa(), value.exponent()) {
            (Some(mantissa), 0) => Self::Integer(mantissa),
            (Some(mantissa), exponent) => Self::Short { mantissa, exponent, spelling },
            (None, _) => Self::Long { value: Rc::new(value), spelling },
        }
    }

    pub fn rounded(value: f64) -> Self {
        if value.trunc() == value && value.abs() < WHOLE_FLOATS as f64 {
            return Self::Integer(value as i64);
        }
        Self::Rounded(value)
    }

    /// As a document has it, which makes it quicker to compare with those that do.
    pub fn into_document_form(self) -> Self {
        match self.write(&mut Builder::new()).finish().item() {
            Ok(Item::Float(value)) => Self::Printed(value),
            _ => self,
        }
    }

    /// None if it is not finite.
    #[inline]
    pub fn to_decimal(&self) -> Option<Decimal> {
        match self {
            Self::Integer(value) => Some((*value).into()),
            Self::Printed(value) | Self::Rounded(value) => Decimal::from_f64(*value),
            Self::Short { mantissa, exponent, .. } => Some(Decimal::new(*mantissa, *exponent)),
            Self::Long { value, .. } => Some(Decimal::clone(value)),
        }
    }

    pub fn to_f64(&self) -> f64 {
        match self {
            Self::Integer(value) => *value as f64,
            Self::Printed(value) | Self::Rounded(value) => *value,
            _ => self.to_decimal().map_or(f64::NAN, |decimal| decimal.to_f64()),
        }
    }

    /// Without its fraction, and held within 64 bits. None for NaN.
    #[inline]
    pub fn to_index(&self) -> Option<i64> {
        match self {
            Self::Integer(value) => Some(*value),
            other => Some(other.to_f64()).filter(|value| !value.is_nan()).map(|value| value as i64),
        }
    }

    pub fn is_nan(&self) -> bool {
        matches!(self, Self::Printed(value) | Self::Rounded(value) if value.is_nan())
    }

    pub fn is_zero(&self) -> bool {
        self.compare(&Self::Integer(0)).is_some_and(Ordering::is_eq)
    }

    /// None if either is NaN.
    #[inline]
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(b)),
            _ => self.compare_any(other),
        }
    }

    fn compare_any(&self, other: &Self) -> Option<Ordering> {
        let float = |number: &Self| match *number {
            Self::Printed(value) | Self::Rounded(value) => Some(value),
            Self::Integer(value) if value.unsigned_abs() < WHOLE_FLOATS => Some(value as f64),
            _ => None,
        };
        if let Some((a, b)) = float(self).zip(float(other)) {
            return a.partial_cmp(&b);
        }
        match (self.to_decimal(), other.to_decimal()) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            (None, _) => self.to_f64().partial_cmp(&0.0),
            (_, None) => 0.0.partial_cmp(&other.to_f64()),
        }
    }

    fn both_exact(&self, other: &Self) -> Option<(Decimal, Decimal)> {
        if matches!(self, Self::Rounded(_)) || matches!(other, Self::Rounded(_)) {
            return None;
        }
        self.to_decimal().zip(other.to_decimal())
    }

    /// The mantissa and exponent, where they are exact and quick to find.
    #[inline(always)]
    fn short_parts(&self) -> Option<(i64, i32)> {
        match *self {
            Self::Integer(value) => Some((value, 0)),
            Self::Printed(value) => exact::short_parts(value),
            Self::Short { mantissa, exponent: exponent @ -18..0, .. } => Some((mantissa, exponent)),
            _ => None,
        }
    }

    /// A computed number, from parts whose exponent is not positive.
    #[inline(always)]
    fn from_short_parts(mut mantissa: i64, mut exponent: i32) -> Self {
        while exponent < 0 && mantissa % 10 == 0 {
            (mantissa, exponent) = (mantissa / 10, exponent + 1);
        }
        if exponent == 0 {
            Self::Integer(mantissa)
        } else {
            Self::Short { mantissa, exponent, spelling: Spelling::Computed }
        }
    }

    #[inline(never)]
    fn combine(
        &self,
        other: &Self,
        on_decimals: fn(&Decimal, &Decimal) -> Option<Decimal>,
        on_floats: fn(f64, f64) -> f64,
    ) -> Self {
        match self.both_exact(other).and_then(|(a, b)| on_decimals(&a, &b)) {
            Some(result) => Self::computed(&result),
            None => Self::rounded(on_floats(self.to_f64(), other.to_f64())),
        }
    }

    #[inline(always)]
    fn add_short(&self, other: &Self, sign: i64) -> Option<Self> {
        let ((a, a_exponent), (b, b_exponent)) = self.short_parts().zip(other.short_parts())?;
        let exponent = a_exponent.min(b_exponent);
        let scaled =
            |mantissa, from: i32| exact::product(mantissa, 10i64.pow(from.abs_diff(exponent)));
        let sum =
            scaled(a, a_exponent)?.checked_add(exact::product(scaled(b, b_exponent)?, sign)?)?;
        Some(Self::from_short_parts(sum, exponent))
    }

    pub fn add(&self, other: &Self) -> Self {
        self.add_short(other, 1)
            .unwrap_or_else(|| self.combine(other, Decimal::checked_add, |a, b| a + b))
    }

    pub fn subtract(&self, other: &Self) -> Self {
        self.add_short(other, -1)
            .unwrap_or_else(|| self.combine(other, Decimal::checked_sub, |a, b| a - b))
    }

    #[inline(always)]
    pub fn multiply(&self, other: &Self) -> Self {
        if let Some(((a, a_exponent), (b, b_exponent))) =
            self.short_parts().zip(other.short_parts())
            && let Some(product) = exact::product(a, b)
        {
            return Self::from_short_parts(product, a_exponent + b_exponent);
        }
        self.combine(other, Decimal::checked_mul, |a, b| a * b)
    }

    /// None for a divisor of zero.
    pub fn divide(&self, divisor: &Self) -> Option<Self> {
        let Some((a, b)) = self.both_exact(divisor) else {
            return (!divisor.is_zero()).then(|| Self::rounded(self.to_f64() / divisor.to_f64()));
        };
        Some(match a.divide(&b)? {
            Quotient::Exact(quotient) => Self::from_decimal(quotient, Spelling::Computed),
            Quotient::Rounded(quotient) => Self::rounded(quotient),
        })
    }

    /// Both lose their fractions first, as in jq. None if that leaves a divisor of zero.
    pub fn remainder(&self, divisor: &Self) -> Option<Self> {
        if self.is_nan() || divisor.is_nan() {
            return Some(Self::Rounded(f64::NAN));
        }
        let (a, b) = (self.whole(Rounding::TowardZero), divisor.whole(Rounding::TowardZero));
        if !matches!((&a, &b), (Self::Integer(_), Self::Integer(_)))
            && let Some(rest) = a.both_exact(&b).and_then(|(a, b)| a.checked_rem(&b))
        {
            return Some(Self::computed(&rest));
        }
        let (a, b) = (a.to_index()?, b.to_index().filter(|&b| b != 0)?);
        Some(Self::Integer(a.wrapping_rem(b)))
    }

    /// It keeps its scale.
    pub fn negated(&self) -> Self {
        match (self, self.to_decimal()) {
            (Self::Printed(value), _) => Self::Printed(0.0 - value),
            (Self::Rounded(value), _) => Self::Rounded(-value),
            (Self::Short { spelling, .. } | Self::Long { spelling, .. }, Some(value)) => {
                Self::from_decimal(value.negated(), *spelling)
            }
            _ => Self::Integer(0).subtract(self),
        }
    }

    /// Rounded to an integer.
    pub fn whole(&self, rounding: Rounding) -> Self {
        if let Self::Integer(_) = self {
            return self.clone();
        }
        match self.to_decimal() {
            Some(value) if value.exponent() < 0 => {
                Self::computed(&value.round(0, rounding).expect("it gets no longer"))
            }
            Some(value) if !matches!(self, Self::Rounded(_)) => Self::computed(&value),
            _ => Self::Rounded(self.to_f64()),
        }
    }

    /// With exactly `scale` digits after the point. None if it is not finite, or would be too long.
    pub fn at_scale(&self, scale: i32, rounding: Rounding) -> Option<Self> {
        let rounded = self.to_decimal()?.round(scale, rounding)?;
        Some(if scale < 0 {
            Self::computed(&rounded)
        } else {
            Self::from_decimal(rounded, Spelling::Fixed)
        })
    }

    /// Whether it acts and prints the same after it has been written to a document and read.
    #[inline]
    pub fn reads_back(&self) -> bool {
        match self {
            Self::Short { spelling: Spelling::Literal, .. }
            | Self::Long { spelling: Spelling::Literal, .. } => true,
            Self::Short { exponent, .. } => (-4..0).contains(exponent),
            Self::Rounded(_) | Self::Long { .. } => false,
            Self::Integer(_) | Self::Printed(_) => true,
        }
    }

    #[inline]
    pub fn write<'a>(&self, out: &'a mut Builder) -> &'a mut Builder {
        match self {
            Self::Integer(value) => out.int(*value),
            Self::Printed(value) => out.float(*value),
            // JSON has neither NaN nor infinity, and this is what jq writes in their place.
            Self::Rounded(value) if value.is_nan() => out.null(),
            Self::Rounded(value) => out.float(value.clamp(f64::MIN, f64::MAX)),
            Self::Short { mantissa, exponent, .. } => Decimal::new(*mantissa, *exponent).write(out),
            Self::Long { value, .. } => value.write(out),
        }
    }
}
