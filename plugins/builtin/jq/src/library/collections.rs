//! Functions of arrays and objects.

use std::cmp::Ordering;

use super::{Answer, Table, base, strings};
use crate::stop::{Outcome, fail};
use crate::value::{Array, Number, Object, Shared, Type, Val, operators, order, path};

pub const TABLE: Table = &[
    ("keys", 0, |input, _| {
        let mut keys = keys(input)?;
        order::sort_by_key(keys.edit(), |key| key)?;
        Ok(Val::Array(keys))
    }),
    ("keys_unsorted", 0, |input, _| keys(input).map(Val::Array)),
    ("has", 1, |input, key| has(&input, &key[0]).map(Val::Bool)),
    ("contains", 1, |input, part| match &part[0] {
        part if are_alike(&input, part) => contains(&input, part).map(Val::Bool),
        part => fail!("{input} and {part} cannot have their containment checked"),
    }),
    ("indices", 1, |input, wanted| indices(&input, &wanted[0])),
    ("bsearch", 1, |input, wanted| bsearch(input, &wanted[0])),
    ("reverse", 0, |input, _| reverse(input)),
    ("to_entries", 0, |input, _| to_entries(&input)),
    ("from_entries", 0, |input, _| from_entries(input)),
    ("sort", 0, |input, _| sort(input).map(Val::Array)),
    ("unique", 0, |input, _| {
        let mut items = sort(input)?;
        items.edit().dedup_by(|a, b| is_equal(a, b));
        Ok(Val::Array(items))
    }),
    ("min", 0, |input, _| extreme(&input, &input, Ordering::is_lt)),
    ("max", 0, |input, _| extreme(&input, &input, Ordering::is_ge)),
    // These get the key of each item.
    ("_min_by", 1, |input, keys| extreme(&input, &keys[0], Ordering::is_lt)),
    ("_max_by", 1, |input, keys| extreme(&input, &keys[0], Ordering::is_ge)),
    ("_sort_by", 1, |input, keys| {
        Ok(sort_by(input, &keys[0])?.into_iter().map(|(_, item)| item).collect())
    }),
    ("_group_by", 1, |input, keys| {
        let pairs = sort_by(input, &keys[0])?;
        let groups = pairs.chunk_by(|a, b| is_equal(&a.0, &b.0));
        Ok(groups.map(|group| Val::from_iter(group.iter().map(|(_, item)| item.clone()))).collect())
    }),
];

/// For values that sorting has already compared without an error.
fn is_equal<'a>(a: &Val<'a>, b: &Val<'a>) -> bool {
    a.equals(b).unwrap_or(false)
}

fn keys(input: Val) -> Outcome<Array> {
    if input.type_of() == Type::Array {
        return Ok((0..path::len(&input)?).collect());
    }
    Ok(input.into_object()?.iter().map(|(name, _)| name.clone()).collect())
}

fn has<'a>(input: &Val<'a>, key: &Val<'a>) -> Outcome<'a, bool> {
    match (input.type_of(), key) {
        (Type::Null, _) => Ok(false),
        (Type::Object, _) if let Some(name) = key.as_str() => path::has_field(input, name),
        (Type::Array, Val::Number(index)) => {
            let len = path::len(input)? as i64;
            Ok(index.to_index().is_some_and(|index| (0..len).contains(&index)))
        }
        (of, _) => fail!("Cannot check whether {} has a {} key", of.name(), key.type_of().name()),
    }
}

/// To jq, `true` and `false` are of different kinds here.
fn are_alike(a: &Val, b: &Val) -> bool {
    a.type_of() == b.type_of() && a.is_true() == b.is_true()
}

fn contains<'a>(whole: &Val<'a>, part: &Val<'a>) -> Outcome<'a, bool> {
    match whole.type_of() {
        _ if !are_alike(whole, part) => Ok(false),
        Type::String if let Some((whole, part)) = whole.as_str().zip(part.as_str()) => {
            Ok(whole.contains(part))
        }
        Type::Array => {
            let items = whole.clone().into_items()?;
            'parts: for part in part.clone().into_items()?.iter() {
                for item in items.iter() {
                    if contains(item, part)? {
                        continue 'parts;
                    }
                }
                return Ok(false);
            }
            Ok(true)
        }
        Type::Object => {
            for (name, part) in part.clone().into_object()?.iter() {
                if !path::has_field(whole, name)? || !contains(&path::field(whole, name)?, part)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        _ => whole.equals(part),
    }
}

fn indices<'a>(input: &Val<'a>, wanted: &Val<'a>) -> Answer<'a> {
    if let Some((text, wanted)) = input.as_str().zip(wanted.as_str()) {
        return Ok(strings::indices(text, wanted));
    }
    if input.type_of() == Type::Array && wanted.type_of() != Type::Array {
        return path::index(input, &Val::from_iter([wanted.clone()]));
    }
    path::index(input, wanted)
}

/// Among equal items, it finds the one that jq does.
fn bsearch<'a>(input: Val<'a>, wanted: &Val<'a>) -> Answer<'a> {
    if input.type_of() != Type::Array {
        fail!("{input} cannot be searched from");
    }
    let items = input.into_items()?;
    let (mut start, mut end) = (0, items.len());
    while start < end {
        let middle = start.midpoint(end);
        match wanted.compare(&items[middle])? {
            Ordering::Equal => return Ok(middle.into()),
            Ordering::Less => end = middle,
            Ordering::Greater => start = middle + 1,
        }
    }
    Ok((-1 - start as i64).into())
}

fn reverse(input: Val) -> Answer {
    if input.type_of() == Type::Array {
        let mut items = input.into_items()?;
        items.edit().reverse();
        return Ok(Val::Array(items));
    }
    // jq reverses anything that has no items, and fails at the last item of the rest.
    let len = base::length(input.clone())?;
    if len.as_number().is_some_and(Number::is_zero) {
        return Ok(Val::Array(Array::new()));
    }
    let last = path::index(&input, &operators::subtract(len, 1usize.into())?)?;
    let Val::Bytes(bytes) = input else { return Ok(last) };
    Ok(bytes.iter().rev().map(|&byte| usize::from(byte)).collect())
}

fn to_entries<'a>(input: &Val<'a>) -> Answer<'a> {
    let (keys, values) = (keys(input.clone())?, input.clone().into_items()?);
    let entry = |(key, value): (&Val<'a>, &Val<'a>)| {
        Val::object([("key", key.clone()), ("value", value.clone())])
    };
    Ok(keys.iter().zip(values.iter()).map(entry).collect())
}

fn from_entries(input: Val) -> Answer {
    let mut object = Shared::<Object>::new();
    for entry in input.into_items()?.iter() {
        let mut name = Val::Null;
        for spelling in ["key", "Key", "name", "Name"] {
            if !name.is_true() {
                name = path::field(entry, spelling)?;
            }
        }
        let value = if path::has_field(entry, "value")? { "value" } else { "Value" };
        object.edit().insert(name.to_name()?, path::field(entry, value)?);
    }
    Ok(Val::Object(object))
}

fn sort(input: Val) -> Outcome<Array> {
    if input.type_of() != Type::Array {
        fail!("{input} cannot be sorted, as it is not an array");
    }
    let mut items = input.into_items()?;
    order::sort_by_key(items.edit(), |item| item)?;
    Ok(items)
}

/// Each key with its item, in order.
fn sort_by<'a>(input: Val<'a>, keys: &Val<'a>) -> Outcome<'a, Vec<(Val<'a>, Val<'a>)>> {
    if input.type_of() != Type::Array {
        fail!("{input} and {keys} cannot be sorted, as they are not both arrays");
    }
    let (keys, items) = (keys.clone().into_items()?, input.into_items()?);
    let mut pairs: Vec<_> = keys.iter().cloned().zip(items.iter().cloned()).collect();
    order::sort_by_key(&mut pairs, |(key, _)| key)?;
    Ok(pairs)
}

fn extreme<'a>(input: &Val<'a>, keys: &Val<'a>, is_better: fn(Ordering) -> bool) -> Answer<'a> {
    if input.type_of() != Type::Array {
        fail!("{input} and {keys} cannot be iterated over");
    }
    let (keys, mut best) = (keys.clone().into_items()?, 0);
    for (at, key) in keys.iter().enumerate() {
        if is_better(key.compare(&keys[best])?) {
            best = at;
        }
    }
    path::index(input, &best.into())
}
