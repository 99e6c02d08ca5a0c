//! Arithmetic and comparisons, on values of every type.

use std::cmp::Ordering;

use super::{Array, Number, Text, Type, Val};
use crate::stop::{Outcome, fail};

/// jq's own bound on a repeated string.
const MAX_REPEATED: usize = i32::MAX as usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Whether a comparison holds when its left side is less than, equal to and greater than its right.
#[derive(Clone, Copy)]
pub struct Orders(u8);

impl Orders {
    #[inline(always)]
    pub fn contain(self, order: Ordering) -> bool {
        self.0 >> (1 - order as i8) & 1 == 1
    }
}

impl Operator {
    /// None for arithmetic.
    #[inline(always)]
    pub fn holds_for(self) -> Option<Orders> {
        Some(Orders(match self {
            Self::Less => 0b100,
            Self::LessOrEqual => 0b110,
            Self::Equal => 0b010,
            Self::NotEqual => 0b101,
            Self::GreaterOrEqual => 0b011,
            Self::Greater => 0b001,
            _ => return None,
        }))
    }

    /// None unless the result is such an integer too.
    #[inline(always)]
    pub fn on_small(self, a: u32, b: u32) -> Option<u32> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => (u64::from(a) * u64::from(b)).try_into().ok(),
            Self::Remainder => a.checked_rem(b),
            _ => None,
        }
    }

    /// None for a comparison, and for a divisor of zero.
    #[inline(always)]
    pub fn on_numbers(self, a: &Number, b: &Number) -> Option<Number> {
        match self {
            Self::Add => Some(a.add(b)),
            Self::Subtract => Some(a.subtract(b)),
            Self::Multiply => Some(a.multiply(b)),
            Self::Divide => a.divide(b),
            Self::Remainder => a.remainder(b),
            _ => None,
        }
    }

    #[inline]
    pub fn apply<'a>(self, a: Val<'a>, b: Val<'a>) -> Outcome<'a, Val<'a>> {
        match (self.holds_for(), self) {
            (Some(orders), _) => Ok(orders.contain(a.compare(&b)?).into()),
            (_, Self::Add) => add(a, b),
            (_, Self::Subtract) => subtract(a, b),
            (_, Self::Multiply) => multiply(a, b),
            (_, Self::Divide) => divide(&a, &b),
            _ => remainder(&a, &b),
        }
    }
}

fn are_both(wanted: Type, a: &Val, b: &Val) -> bool {
    a.type_of() == wanted && b.type_of() == wanted
}

pub fn add<'a>(a: Val<'a>, b: Val<'a>) -> Outcome<'a, Val<'a>> {
    Ok(match (a, b) {
        (Val::Number(a), Val::Number(b)) => a.add(&b).into(),
        (Val::Null, only) | (only, Val::Null) => only,
        (Val::Text(Text::Owned(mut a)), Val::Text(b)) => {
            a.edit().push_str(&b);
            Text::Owned(a).into()
        }
        (Val::Bytes(a), Val::Bytes(b)) => [&*a, &*b].concat().into(),
        (a, b) if are_both(Type::Array, &a, &b) => {
            let mut items = a.into_items()?;
            items.edit().extend_from_slice(&b.into_items()?);
            Val::Array(items)
        }
        (a, b) if are_both(Type::Object, &a, &b) => merge(a, b, false)?,
        (a, b) => match a.as_str().zip(b.as_str()) {
            Some((a, b)) => Text::build(|out| out.extend([a, b])).into(),
            None => fail!("{a} and {b} cannot be added"),
        },
    })
}

pub fn subtract<'a>(a: Val<'a>, b: Val<'a>) -> Outcome<'a, Val<'a>> {
    if let (Val::Number(a), Val::Number(b)) = (&a, &b) {
        return Ok(a.subtract(b).into());
    }
    if !are_both(Type::Array, &a, &b) {
        fail!("{a} and {b} cannot be subtracted");
    }
    let (unwanted, mut kept) = (b.into_items()?, Array::new());
    'items: for item in a.into_items()?.iter() {
        for other in unwanted.iter() {
            if item.equals(other)? {
                continue 'items;
            }
        }
        kept.edit().push(item.clone());
    }
    Ok(Val::Array(kept))
}

fn multiply<'a>(a: Val<'a>, b: Val<'a>) -> Outcome<'a, Val<'a>> {
    Ok(match (&a, &b) {
        (Val::Number(a), Val::Number(b)) => a.multiply(b).into(),
        (Val::Text(text), Val::Number(times)) | (Val::Number(times), Val::Text(text)) => {
            let times = times.to_f64();
            if times < 0.0 || times.is_nan() {
                return Ok(Val::Null);
            }
            let times = if text.is_empty() { 0 } else { times as usize };
            if text.len().saturating_mul(times) >= MAX_REPEATED {
                fail!("Repeat string result too long");
            }
            Text::build(|out| out.extend(std::iter::repeat_n(&**text, times))).into()
        }
        _ if are_both(Type::Object, &a, &b) => merge(a, b, true)?,
        _ => fail!("{a} and {b} cannot be multiplied"),
    })
}

fn merge<'a>(a: Val<'a>, b: Val<'a>, is_deep: bool) -> Outcome<'a, Val<'a>> {
    let mut merged = a.into_object()?;
    let fields = merged.edit();
    for (name, value) in b.into_object()?.iter() {
        match fields.get_mut(name) {
            Some(old) if is_deep && are_both(Type::Object, old, value) => {
                *old = merge(std::mem::take(old), value.clone(), true)?;
            }
            Some(old) => *old = value.clone(),
            None => fields.push(name.clone(), value.clone()),
        }
    }
    Ok(Val::Object(merged))
}

fn divide<'a>(a: &Val<'a>, b: &Val<'a>) -> Outcome<'a, Val<'a>> {
    if let Some((text, separator)) = a.to_text().zip(b.as_str()) {
        return Ok(split(&text, separator));
    }
    match a.as_number().zip(b.as_number()).map(|(a, b)| a.divide(b)) {
        Some(Some(quotient)) => Ok(quotient.into()),
        Some(None) => fail!("{a} and {b} cannot be divided because the divisor is zero"),
        None => fail!("{a} and {b} cannot be divided"),
    }
}

fn remainder<'a>(a: &Val<'a>, b: &Val<'a>) -> Outcome<'a, Val<'a>> {
    match a.as_number().zip(b.as_number()).map(|(a, b)| a.remainder(b)) {
        Some(Some(rest)) => Ok(rest.into()),
        Some(None) => {
            fail!("{a} and {b} cannot be divided (remainder) because the divisor is zero")
        }
        None => fail!("{a} and {b} cannot be divided (remainder)"),
    }
}

pub fn split<'a>(text: &Text<'a>, separator: &str) -> Val<'a> {
    if separator.is_empty() || text.is_empty() {
        return text.char_indices().map(|(at, one)| text.slice(at..at + one.len_utf8())).collect();
    }
    let mut start = 0;
    let piece = |piece: &str| {
        let range = start..start + piece.len();
        start = range.end + separator.len();
        text.slice(range)
    };
    match *separator.as_bytes() {
        // A search for a string takes long to set up.
        [only] => text.split(char::from(only)).map(piece).collect(),
        _ => text.split(separator).map(piece).collect(),
    }
}
