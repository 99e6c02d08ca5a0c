//! The order of values.

use std::cmp::Ordering;

use super::{Type, Val};
use crate::stop::Outcome;

impl<'a> Val<'a> {
    /// The order of `<` and `==`, in which NaN is less than itself.
    #[inline]
    pub fn compare(&self, other: &Self) -> Outcome<'a, Ordering> {
        self.compare_with(other, Ordering::Less)
    }

    /// The same, but NaN ties with itself, since sorting needs a total order.
    #[inline]
    pub fn sort_order(&self, other: &Self) -> Outcome<'a, Ordering> {
        self.compare_with(other, Ordering::Equal)
    }

    #[inline]
    pub fn equals(&self, other: &Self) -> Outcome<'a, bool> {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => Ok(**a == **b),
            _ => self.compare(other).map(Ordering::is_eq),
        }
    }

    fn compare_with(&self, other: &Self, two_nans: Ordering) -> Outcome<'a, Ordering> {
        Ok(match (self, other) {
            (Self::Number(a), Self::Number(b)) => {
                a.compare(b).unwrap_or_else(|| b.is_nan().cmp(&a.is_nan()).then(two_nans))
            }
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            _ => match (self.type_of(), other.type_of()) {
                (Type::String, Type::String) => self.as_bytes().cmp(&other.as_bytes()),
                (Type::Array, Type::Array) => {
                    let (a, b) = (self.clone().into_items()?, other.clone().into_items()?);
                    first_difference(a.iter().zip(b.iter()), two_nans)?.then(a.len().cmp(&b.len()))
                }
                (Type::Object, Type::Object) => return self.compare_objects(other, two_nans),
                (a, b) => a.cmp(&b),
            },
        })
    }

    #[inline(never)]
    fn compare_objects(&self, other: &Self, two_nans: Ordering) -> Outcome<'a, Ordering> {
        let (a, b) = (self.clone().into_object()?, other.clone().into_object()?);
        let (a, b) = (a.sorted(), b.sorted());
        match a.iter().map(|(name, _)| &**name).cmp(b.iter().map(|(name, _)| &**name)) {
            Ordering::Equal => {
                first_difference(a.iter().zip(&b).map(|(a, b)| (&a.1, &b.1)), two_nans)
            }
            by_names => Ok(by_names),
        }
    }
}

fn first_difference<'v, 'a: 'v>(
    pairs: impl Iterator<Item = (&'v Val<'a>, &'v Val<'a>)>,
    two_nans: Ordering,
) -> Outcome<'a, Ordering> {
    for (a, b) in pairs {
        let order = a.compare_with(b, two_nans)?;
        if order.is_ne() {
            return Ok(order);
        }
    }
    Ok(Ordering::Equal)
}

/// Sorts by a key of each item, and keeps the order of those that tie.
pub fn sort_by_key<'a, T>(items: &mut [T], key: impl Fn(&T) -> &Val<'a>) -> Outcome<'a, ()> {
    let mut outcome = Ok(());
    items.sort_by(|a, b| {
        key(a).sort_order(key(b)).unwrap_or_else(|malformed| {
            outcome = Err(malformed);
            Ordering::Equal
        })
    });
    outcome
}
