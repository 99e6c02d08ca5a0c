//! One order for all documents: null, booleans, numbers, text, bytes, lists and maps.
//!
//! Numbers go by value, and text that is a time by that time. Two spellings of one time are
//! different texts, and are ordered bytewise.

use std::cmp::Ordering;

use exact::Decimal;
use wasmstreams::doc::MAX_DEPTH;
use wasmstreams::{Doc, Error, Item, Result, bail};

use crate::times::Comparable;

/// What a sort key begins with. Keys are stored, so these must not change.
#[repr(u8)]
enum Class {
    End,
    Null,
    False,
    True,
    NotANumber,
    NegativeInfinity,
    Negative,
    Zero,
    Positive,
    Infinity,
    Text,
    Bytes,
    List,
    Map,
}

/// What follows the zero byte that ends some text in a sort key.
const END_OF_TEXT: u8 = 1;
const END_OF_TIME: u8 = 2;
/// The zero byte is part of the text.
const ESCAPE: u8 = 0xff;

/// Reads a number. Null gives None, and anything else is an error.
#[inline(always)]
pub fn number(doc: Doc) -> Result<Option<Decimal>> {
    match doc.as_i64() {
        Some(whole) => Ok(Some(whole.into())),
        None => any_number(doc),
    }
}

fn any_number(doc: Doc) -> Result<Option<Decimal>> {
    let number = match doc.item()? {
        Item::Float(float) => Decimal::from_f64(float),
        item => Decimal::from_item(&item),
    };
    match number {
        None if !doc.is_null() => Err(no_number(doc)),
        number => Ok(number),
    }
}

/// The integer that a number equals, if that fits, however it is written.
#[inline]
pub fn whole(doc: Doc) -> Option<i64> {
    doc.as_i64().or_else(|| {
        let number = Decimal::from_item(&doc.item().ok()?)?.normalized();
        number.small_mantissa().filter(|_| number.exponent() == 0)
    })
}

#[cold]
fn no_number(doc: Doc) -> Error {
    match doc.item() {
        Ok(Item::Float(_)) => Error::msg("the number is not finite"),
        Ok(Item::Decimal(_)) => too_long(),
        Ok(other) => Error::msg(format_args!("expected a number, found {}", other.describe())),
        Err(error) => error.into(),
    }
}

#[cold]
pub fn too_long() -> Error {
    Error::msg(format_args!(
        "the number needs more than {} digits to stay exact",
        exact::MAX_DIGITS
    ))
}

#[inline]
pub fn compare(a: Doc, b: Doc) -> Result<Ordering> {
    match a.as_i64().zip(b.as_i64()) {
        Some((a, b)) => Ok(a.cmp(&b)),
        None => compare_any(a, b),
    }
}

fn compare_any(a: Doc, b: Doc) -> Result<Ordering> {
    match (a.item()?, b.item()?) {
        (Item::Text(a), Item::Text(b)) => return Ok(compare_times(a, b).then_with(|| a.cmp(b))),
        (Item::Array(a), Item::Array(b)) if a.len() == b.len() => {
            // Lists of integers, as ranks often are, need no sort keys.
            for (a, b) in a.zip(b) {
                match a?.as_i64().zip(b?.as_i64()).map(|(a, b)| a.cmp(&b)) {
                    Some(Ordering::Equal) => {}
                    Some(ordering) => return Ok(ordering),
                    None => break,
                }
            }
        }
        (a, b) => {
            if let Some((a, b)) = Decimal::from_item(&a).zip(Decimal::from_item(&b)) {
                return Ok(a.cmp(&b));
            }
        }
    }
    let (mut a_key, mut b_key) = (Vec::new(), Vec::new());
    append_sort_key(a, &mut a_key)?;
    append_sort_key(b, &mut b_key)?;
    Ok(a_key.cmp(&b_key))
}

/// Compares text bytewise, but times as times, so that two spellings of one are equal.
pub fn compare_times(a: &str, b: &str) -> Ordering {
    let (a_time, b_time) = (Comparable::of(a), Comparable::of(b));
    let a = a_time.as_ref().map_or(a.as_bytes(), Comparable::bytes);
    a.cmp(b_time.as_ref().map_or(b.as_bytes(), Comparable::bytes))
}

/// Appends bytes whose order is that of [`compare`]. No sort key is the beginning of another.
pub fn append_sort_key(doc: Doc, key: &mut Vec<u8>) -> Result<()> {
    match doc.as_i64() {
        Some(whole) => append_number(&whole.into(), key),
        None => append_nested(doc, key, 0)?,
    }
    Ok(())
}

fn append_nested(doc: Doc, key: &mut Vec<u8>, depth: usize) -> Result<()> {
    match doc.item()? {
        Item::Array(_) | Item::Map(_) if depth == MAX_DEPTH => {
            bail!("the value nests more than {MAX_DEPTH} levels deep")
        }
        Item::Null => key.push(Class::Null as u8),
        Item::Bool(false) => key.push(Class::False as u8),
        Item::Bool(true) => key.push(Class::True as u8),
        Item::Float(value) if value.is_nan() => key.push(Class::NotANumber as u8),
        Item::Float(f64::NEG_INFINITY) => key.push(Class::NegativeInfinity as u8),
        Item::Float(f64::INFINITY) => key.push(Class::Infinity as u8),
        item @ (Item::Int(_) | Item::Float(_)) => {
            append_number(&Decimal::from_item(&item).ok_or_else(too_long)?, key);
        }
        Item::Decimal(written) => match Decimal::from_item(&Item::Decimal(written)) {
            Some(number) => append_number(&number, key),
            // A number that is beyond arithmetic needs a place too. Once it is stored, an error here
            // would fail every record that is compared with it.
            None => {
                let mantissa = written.mantissa_digits();
                let digits = mantissa.trim_start_matches('-');
                append_digits(mantissa.starts_with('-'), digits, written.exponent(), key);
            }
        },
        Item::Text(text) => {
            key.push(Class::Text as u8);
            if let Some(time) = Comparable::of(text) {
                append_bytes(time.bytes(), END_OF_TIME, key);
            }
            append_bytes(text.as_bytes(), END_OF_TEXT, key);
        }
        Item::Bytes(bytes) => {
            key.push(Class::Bytes as u8);
            append_bytes(bytes, END_OF_TEXT, key);
        }
        Item::Array(items) => {
            key.push(Class::List as u8);
            for item in items {
                append_nested(item?, key, depth + 1)?;
            }
            key.push(Class::End as u8);
        }
        Item::Map(entries) => {
            let mut fields = entries.collect::<Result<Vec<_>, _>>()?;
            fields.sort_by_key(|(name, _)| *name);
            key.push(Class::Map as u8);
            for (name, value) in fields {
                key.push(Class::Text as u8);
                append_bytes(name.as_bytes(), END_OF_TEXT, key);
                append_nested(value, key, depth + 1)?;
            }
            key.push(Class::End as u8);
        }
    }
    Ok(())
}

fn append_number(number: &Decimal, key: &mut Vec<u8>) {
    let (mut short, long) = (itoa::Buffer::new(), std::cell::OnceCell::new());
    let digits = match number.small_mantissa() {
        Some(mantissa) => short.format(mantissa.unsigned_abs()),
        None => long.get_or_init(|| number.digits()),
    };
    append_digits(number.signum() < 0, digits, number.exponent().into(), key);
}

/// The sign, where the point is, and the digits. All bits of a negative number are inverted.
#[inline]
fn append_digits(is_negative: bool, digits: &str, exponent: i64, key: &mut Vec<u8>) {
    let zeros = digits.bytes().rev().take_while(|digit| *digit == b'0').count();
    if zeros == digits.len() {
        return key.push(Class::Zero as u8);
    }
    key.push(if is_negative { Class::Negative } else { Class::Positive } as u8);
    let start = key.len();
    let point = exponent.saturating_add(digits.len() as i64);
    let short_point = point.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    key.extend_from_slice(&(short_point ^ i32::MIN).to_be_bytes());
    if matches!(short_point, i32::MIN | i32::MAX) {
        key.extend_from_slice(&(point ^ i64::MIN).to_be_bytes());
    }
    key.extend(digits.bytes().take(digits.len() - zeros));
    key.push(0);
    if is_negative {
        key[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

fn append_bytes(bytes: &[u8], end: u8, key: &mut Vec<u8>) {
    for (index, run) in bytes.split(|byte| *byte == 0).enumerate() {
        if index > 0 {
            key.extend_from_slice(&[0, ESCAPE]);
        }
        key.extend_from_slice(run);
    }
    key.extend_from_slice(&[0, end]);
}
