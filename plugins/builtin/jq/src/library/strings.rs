//! Functions of strings.

use super::{Answer, Table};
use crate::stop::{Outcome, fail};
use crate::value::{Shared, Text, Type, Val, json, operators};

pub const TABLE: Table = &[
    ("utf8bytelength", 0, |input, _| match input.as_bytes() {
        Some(bytes) => Ok(bytes.len().into()),
        None => fail!("{input} only strings have UTF-8 byte length"),
    }),
    ("startswith", 1, |input, start| Ok(without_start(&input, &start[0])?.is_some().into())),
    ("endswith", 1, |input, end| Ok(without_end(&input, &end[0])?.is_some().into())),
    ("ltrimstr", 1, |input, start| Ok(without_start(&input, &start[0])?.map_or(input, Val::Text))),
    ("rtrimstr", 1, |input, end| Ok(without_end(&input, &end[0])?.map_or(input, Val::Text))),
    ("trim", 0, |input, _| trim(&input, str::trim)),
    ("ltrim", 0, |input, _| trim(&input, str::trim_start)),
    ("rtrim", 0, |input, _| trim(&input, str::trim_end)),
    ("ascii_downcase", 0, |input, _| recase(&input, str::make_ascii_lowercase)),
    ("ascii_upcase", 0, |input, _| recase(&input, str::make_ascii_uppercase)),
    ("explode", 0, |input, _| Ok(explodable(&input)?.chars().map(|one| one as usize).collect())),
    ("implode", 0, |input, _| implode(input)),
    ("split", 1, |input, separator| match input.to_text().zip(separator[0].as_str()) {
        Some((text, separator)) => Ok(operators::split(&text, separator)),
        None => fail!("split input and separator must be strings"),
    }),
    ("join", 1, |input, separator| join(input, &separator[0])),
];

fn without_start<'a>(input: &Val<'a>, start: &Val<'a>) -> Outcome<'a, Option<Text<'a>>> {
    let Some((text, start)) = input.to_text().zip(start.as_str()) else {
        fail!("startswith() requires string inputs");
    };
    Ok(text.starts_with(start).then(|| text.slice(start.len()..text.len())))
}

fn without_end<'a>(input: &Val<'a>, end: &Val<'a>) -> Outcome<'a, Option<Text<'a>>> {
    let Some((text, end)) = input.to_text().zip(end.as_str()) else {
        fail!("endswith() requires string inputs");
    };
    Ok(text.ends_with(end).then(|| text.slice(0..text.len() - end.len())))
}

fn trim<'a>(input: &Val<'a>, trim: fn(&str) -> &str) -> Answer<'a> {
    let Some(text) = input.to_text() else { fail!("trim input must be a string") };
    let kept = trim(&text);
    let start = kept.as_ptr().addr() - text.as_ptr().addr();
    Ok(text.slice(start..start + kept.len()).into())
}

fn explodable<'v, 'a>(input: &'v Val<'a>) -> Outcome<'a, &'v str> {
    let Some(text) = input.as_str() else { fail!("explode input must be a string") };
    Ok(text)
}

fn recase<'a>(input: &Val<'a>, change: fn(&mut str)) -> Answer<'a> {
    let text = explodable(input)?;
    let write = |out: &mut String| {
        out.push_str(text);
        change(out);
    };
    Ok(Text::build(write).into())
}

fn implode(input: Val) -> Answer {
    if input.type_of() != Type::Array {
        fail!("implode input must be an array");
    }
    let mut text = Shared::<String>::new();
    for item in input.into_items()?.iter() {
        let Some(code) = item.as_number().and_then(|code| code.to_index()) else {
            fail!("{item} can't be imploded, unicode codepoint needs to be numeric");
        };
        let character = u32::try_from(code).ok().and_then(char::from_u32);
        text.edit().push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
    }
    Ok(Text::Owned(text).into())
}

fn join<'a>(input: Val<'a>, separator: &Val<'a>) -> Answer<'a> {
    let mut text = Shared::<String>::new();
    for (index, item) in input.into_items()?.iter().enumerate() {
        if index > 0 && !separator.is_null() {
            let Some(separator) = separator.as_str() else {
                return operators::add(Text::Owned(text).into(), separator.clone());
            };
            text.edit().push_str(separator);
        }
        match item.type_of() {
            Type::Null => {}
            // This fails, in jq's words.
            Type::Array | Type::Object => {
                return operators::add(Text::Owned(text).into(), item.clone());
            }
            _ => json::print_plain(item, text.edit())?,
        }
    }
    Ok(Text::Owned(text).into())
}

/// Where `wanted` begins, in characters. Occurrences may overlap.
pub fn indices<'a>(text: &str, wanted: &str) -> Val<'a> {
    let is_there = |at: usize| !wanted.is_empty() && text[at..].starts_with(wanted);
    text.char_indices()
        .enumerate()
        .filter(|(_, (at, _))| is_there(*at))
        .map(|(index, _)| index)
        .collect()
}
