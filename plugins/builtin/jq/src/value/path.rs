//! Reads, changes and deletes the parts of a value. A path is a list of keys, and a key is a name,
//! an index, or a slice as `{start, end}`.

use std::mem::take;
use std::ops::Range;

use wasmstreams::Item;

use super::{Array, Object, Shared, Type, Val, document, lookup, order};
use crate::stop::{Outcome, fail};

/// jq's own bounds.
const MAX_INDEX: i64 = i32::MAX as i64 >> 2;
const MAX_PATH: usize = 10_000;

#[inline]
pub fn field<'a>(value: &Val<'a>, name: &str) -> Outcome<'a, Val<'a>> {
    match value {
        Val::ObjectInPlace(doc) => lookup::field(*doc, name)?.map_or(Ok(Val::Null), document::read),
        Val::Object(object) => Ok(object.get(name).cloned().unwrap_or_default()),
        Val::Null => Ok(Val::Null),
        other => cannot_index(other, &name.into()),
    }
}

pub fn has_field<'a>(value: &Val<'a>, name: &str) -> Outcome<'a, bool> {
    Ok(match value {
        Val::ObjectInPlace(doc) => lookup::field(*doc, name)?.is_some(),
        Val::Object(object) => object.get(name).is_some(),
        _ => false,
    })
}

#[cold]
fn cannot_index<'a, T>(value: &Val, key: &Val) -> Outcome<'a, T> {
    fail!("Cannot index {} with {key}", value.type_of().name())
}

/// The length of an array.
pub fn len<'a>(array: &Val<'a>) -> Outcome<'a, usize> {
    Ok(match array {
        Val::Array(items) => items.len(),
        Val::ArrayInPlace(doc) if let Item::Array(items) = doc.item()? => items.len(),
        Val::Bytes(bytes) => bytes.len(),
        _ => 0,
    })
}

/// The position that an index names, which counts from the end if it is negative.
fn position(index: &Val, len: usize) -> Option<usize> {
    let index = index.as_number()?.to_index()?;
    usize::try_from(if index < 0 { index + len as i64 } else { index }).ok()
}

pub fn index<'a>(value: &Val<'a>, key: &Val<'a>) -> Outcome<'a, Val<'a>> {
    if let Some(name) = key.as_str() {
        return field(value, name);
    }
    let at = position(key, len(value)?);
    Ok(match (value, key.type_of()) {
        (Val::Null, Type::Number | Type::Object) => Val::Null,
        (Val::Array(items), Type::Number) => at.and_then(|at| items.get(at).cloned()).into(),
        (Val::ArrayInPlace(doc), Type::Number) => match at {
            Some(at) => lookup::item(*doc, at)?.map(document::read).transpose()?.into(),
            None => Val::Null,
        },
        (Val::Bytes(bytes), Type::Number) => {
            at.and_then(|at| bytes.get(at)).map(|&byte| usize::from(byte)).into()
        }
        (Val::Bytes(bytes), Type::Object) => bytes[slice(key, bytes.len())?].to_vec().into(),
        (Val::Text(text), Type::Object) => {
            let Range { start, end } = slice(key, text.chars().count())?;
            let offset = |count| text.char_indices().nth(count).map_or(text.len(), |(at, _)| at);
            text.slice(offset(start)..offset(end)).into()
        }
        (Val::Array(items), Type::Object) => {
            items[slice(key, items.len())?].iter().cloned().collect()
        }
        (Val::ArrayInPlace(_), Type::Object) => {
            slice(key, len(value)?)?.map(|at| index(value, &at.into())).collect::<Outcome<_>>()?
        }
        (Val::Array(_) | Val::ArrayInPlace(_), Type::Array) => {
            occurrences(&value.clone().into_items()?, &key.clone().into_items()?)?
        }
        _ => return cannot_index(value, key),
    })
}

fn occurrences<'a>(items: &[Val<'a>], wanted: &[Val<'a>]) -> Outcome<'a, Val<'a>> {
    let mut found = Array::new();
    if !wanted.is_empty() {
        'starts: for (at, run) in items.windows(wanted.len()).enumerate() {
            for (item, other) in run.iter().zip(wanted) {
                if !item.equals(other)? {
                    continue 'starts;
                }
            }
            found.edit().push(at.into());
        }
    }
    Ok(Val::Array(found))
}

fn slice<'a>(key: &Val<'a>, len: usize) -> Outcome<'a, Range<usize>> {
    let len = len as f64;
    let bound = |name, default| -> Outcome<'a, f64> {
        let bound = match field(key, name)? {
            Val::Number(number) if number.is_nan() => default,
            Val::Number(number) => number.to_f64(),
            Val::Null if has_field(key, name)? => default,
            _ => fail!("Array/string slice indices must be integers"),
        };
        Ok(if bound < 0.0 { bound + len } else { bound }.clamp(0.0, len))
    };
    let start = bound("start", 0.0)? as usize;
    Ok(start..start.max(bound("end", len)?.ceil() as usize))
}

fn set<'a>(value: Val<'a>, key: &Val<'a>, new: Val<'a>) -> Outcome<'a, Val<'a>> {
    let items =
        |value: Val<'a>| if value.is_null() { Ok(Array::new()) } else { value.into_items() };
    Ok(match (value.type_of(), key.type_of()) {
        (Type::Null | Type::Object, _) if let Some(name) = key.to_text() => {
            let mut object =
                if value.is_null() { Shared::<Object>::new() } else { value.into_object()? };
            object.edit().insert(name, new);
            Val::Object(object)
        }
        (Type::Null | Type::Array, Type::Number) => {
            let mut array = items(value)?;
            let items = array.edit();
            let at = match key.as_number().and_then(|index| index.to_index()) {
                None => fail!("Cannot set array element at NaN index"),
                Some(index) if index > MAX_INDEX => fail!("Array index too large"),
                Some(_) if let Some(at) = position(key, items.len()) => at,
                Some(_) => fail!("Out of bounds negative array index"),
            };
            items.resize(items.len().max(at + 1), Val::Null);
            items[at] = new;
            Val::Array(array)
        }
        (Type::Null | Type::Array, Type::Object) => {
            let mut array = items(value)?;
            let range = slice(key, array.len())?;
            if new.type_of() != Type::Array {
                fail!("A slice of an array can only be assigned another array");
            }
            array.edit().splice(range, new.into_items()?.iter().cloned());
            Val::Array(array)
        }
        (Type::String, Type::Object) => fail!("Cannot update string slices"),
        (of, at) => fail!("Cannot update field at {} index of {}", at.name(), of.name()),
    })
}

/// The keys of a path that a program gives.
pub fn keys(path: Val) -> Outcome<Array> {
    if path.type_of() != Type::Array {
        fail!("Path must be specified as an array");
    }
    let keys = path.into_items()?;
    if keys.len() > MAX_PATH {
        fail!("Path too deep");
    }
    Ok(keys)
}

pub fn get<'a>(value: Val<'a>, path: &[Val<'a>]) -> Outcome<'a, Val<'a>> {
    path.iter().try_fold(value, |value, key| index(&value, key))
}

/// Replaces the part at `path` with what `change` makes of it. The part is taken out meanwhile, so
/// that neither it nor what holds it needs a copy.
pub fn modify<'a>(
    mut value: Val<'a>,
    path: &[Val<'a>],
    change: &mut dyn FnMut(Val<'a>) -> Outcome<'a, Val<'a>>,
) -> Outcome<'a, Val<'a>> {
    let Some((key, rest)) = path.split_first() else { return change(value) };
    if let Val::ObjectInPlace(_) = value {
        value = Val::Object(value.into_object()?);
    }
    let place = match (&mut value, key) {
        (Val::Object(object), Val::Text(name)) => object.edit().get_mut(name),
        (Val::Array(items), _) => {
            position(key, items.len()).and_then(|at| items.edit().get_mut(at))
        }
        _ => None,
    };
    if let Some(place) = place {
        *place = modify(take(place), rest, change)?;
        return Ok(value);
    }
    let new = modify(index(&value, key)?, rest, change)?;
    set(value, key, new)
}

/// Deletes all the paths at once, so that no deletion moves an item that another path names.
pub fn delete<'a>(value: Val<'a>, mut paths: Array<'a>) -> Outcome<'a, Val<'a>> {
    order::sort_by_key(paths.edit(), |path| path)?;
    for path in paths.edit() {
        if path.type_of() != Type::Array {
            fail!("Path must be specified as array, not {}", path.type_of().name());
        }
        *path = Val::Array(keys(take(path))?);
    }
    match paths.first() {
        None => Ok(value),
        Some(first) if len(first)? == 0 => Ok(Val::Null),
        Some(_) => delete_sorted(value, &paths, 0),
    }
}

fn delete_sorted<'a>(
    mut value: Val<'a>,
    mut paths: &[Val<'a>],
    depth: usize,
) -> Outcome<'a, Val<'a>> {
    let key_of = |path: &Val<'a>| index(path, &depth.into());
    let mut doomed = Array::new();
    while let Some(first) = paths.first() {
        let (key, mut count) = (key_of(first)?, 1);
        while count < paths.len() && key_of(&paths[count])?.equals(&key)? {
            count += 1;
        }
        let (below, rest) = paths.split_at(count);
        paths = rest;
        // The shortest path comes first, and takes the others with it.
        if len(first)? == depth + 1 {
            doomed.edit().push(key);
        } else if !index(&value, &key)?.is_null() {
            value = modify(value, &[key], &mut |part| delete_sorted(part, below, depth + 1))?;
        }
    }
    if doomed.is_empty() { Ok(value) } else { delete_keys(value, &doomed) }
}

/// The keys are sorted.
fn delete_keys<'a>(value: Val<'a>, keys: &[Val<'a>]) -> Outcome<'a, Val<'a>> {
    match value.type_of() {
        Type::Null => Ok(value),
        Type::Object => {
            if let Some(key) = keys.iter().find(|key| key.type_of() != Type::String) {
                fail!("Cannot delete {} field of object", key.type_of().name());
            }
            let mut object = value.into_object()?;
            object.edit().retain(|name| {
                keys.binary_search_by(|key| key.as_bytes().cmp(&Some(name.as_bytes()))).is_err()
            });
            Ok(Val::Object(object))
        }
        Type::Array => {
            let items = value.into_items()?;
            let mut keeps: Array = items.iter().map(|_| true).collect();
            for key in keys {
                let range = match key {
                    // jq counts -0.5 from the end, where it finds nothing.
                    Val::Number(at) if at.to_f64() < 0.0 && at.to_index() == Some(0) => 0..0,
                    Val::Number(_) => position(key, items.len()).map_or(0..0, |at| at..at + 1),
                    _ if key.type_of() == Type::Object => slice(key, items.len())?,
                    _ => fail!("Cannot delete {} element of array", key.type_of().name()),
                };
                keeps.edit().get_mut(range).unwrap_or_default().fill(false.into());
            }
            let kept = items.iter().zip(keeps.iter()).filter(|(_, keep)| keep.is_true());
            Ok(kept.map(|(item, _)| item.clone()).collect())
        }
        other => fail!("Cannot delete fields from {}", other.name()),
    }
}
