//! The `@name` formats.

use std::fmt::Write;

use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Answer, Native};
use crate::stop::{Outcome, fail};
use crate::value::{Array, Shared, Text, Type, Val, json};

pub fn format(name: &str) -> Option<Native> {
    Some(match name {
        "text" => text,
        "json" => json,
        "html" => |input, _| {
            let entities =
                [('<', "&lt;"), ('>', "&gt;"), ('&', "&amp;"), ('\'', "&apos;"), ('"', "&quot;")];
            let text = to_text(input)?;
            Ok(Text::build(|out| escape(&text, "", &entities, out)).into())
        },
        "uri" => |input, _| encode_uri(&to_bytes(input)?),
        "urid" => |input, _| decode_uri(&to_text(input)?),
        "csv" => |input, _| row(&cells(input, "csv")?, ',', "\"", &[('"', "\"\"")]),
        "tsv" => |input, _| {
            row(
                &cells(input, "tsv")?,
                '\t',
                "",
                &[('\t', "\\t"), ('\r', "\\r"), ('\n', "\\n"), ('\\', "\\\\")],
            )
        },
        "sh" => |input, _| shell_words(input),
        "base64" => |input, _| {
            let bytes = to_bytes(input)?;
            Ok(Text::build(|out| {
                BASE64_STANDARD.encode_string(bytes.as_bytes().unwrap_or_default(), out)
            })
            .into())
        },
        "base64d" => |input, _| text(decode_base64(input, &[])?, &[]),
        _ => return None,
    })
}

fn written<'a>(write: impl FnOnce(&mut String) -> Outcome<'a, ()>) -> Outcome<'a, Text<'a>> {
    let mut text = Shared::<String>::new();
    write(text.edit())?;
    Ok(Text::Owned(text))
}

fn to_text(input: Val) -> Outcome<Text> {
    if let Val::Text(text) = input {
        Ok(text)
    } else {
        written(|out| json::print_plain(&input, out))
    }
}

/// A string as it is, since bytes need not be UTF-8.
fn to_bytes(input: Val) -> Answer {
    if input.type_of() == Type::String { Ok(input) } else { text(input, &[]) }
}

pub fn text<'a>(input: Val<'a>, _: &[Val<'a>]) -> Answer<'a> {
    to_text(input).map(Val::Text)
}

pub fn json<'a>(input: Val<'a>, _: &[Val<'a>]) -> Answer<'a> {
    written(|out| json::print(&input, out)).map(Val::Text)
}

fn escape(text: &str, quote: &str, escapes: &[(char, &str)], out: &mut String) {
    out.push_str(quote);
    for character in text.chars() {
        match escapes.iter().find(|(special, _)| *special == character) {
            Some((_, escaped)) => out.push_str(escaped),
            None if character == '\0' => out.push_str("\\0"),
            None => out.push(character),
        }
    }
    out.push_str(quote);
}

fn cells<'a>(input: Val<'a>, format: &str) -> Outcome<'a, Array<'a>> {
    if input.type_of() != Type::Array {
        fail!("{input} cannot be {format}-formatted, only array");
    }
    input.into_items()
}

fn row<'a>(
    cells: &[Val<'a>],
    separator: char,
    quote: &str,
    escapes: &[(char, &str)],
) -> Answer<'a> {
    let write = |out: &mut String| {
        for (index, cell) in cells.iter().enumerate() {
            out.extend((index > 0).then_some(separator));
            match cell.type_of() {
                Type::Null => {}
                Type::Number if cell.as_number().is_some_and(|number| number.is_nan()) => {}
                Type::Boolean | Type::Number => json::print(cell, out)?,
                Type::String => escape(&to_text(cell.clone())?, quote, escapes, out),
                Type::Array | Type::Object => fail!("{cell} is not valid in a csv row"),
            }
        }
        Ok(())
    };
    written(write).map(Val::Text)
}

fn shell_words(input: Val) -> Answer {
    let words = if input.type_of() == Type::Array {
        input.into_items()?
    } else {
        Array::from_iter([input])
    };
    let write = |out: &mut String| {
        for (index, word) in words.iter().enumerate() {
            out.extend((index > 0).then_some(' '));
            match word.type_of() {
                Type::String => escape(&to_text(word.clone())?, "'", &[('\'', r"'\''")], out),
                Type::Array | Type::Object => fail!("{word} can not be escaped for shell"),
                _ => json::print(word, out)?,
            }
        }
        Ok(())
    };
    written(write).map(Val::Text)
}

fn encode_uri<'a>(input: &Val) -> Answer<'a> {
    let write = |out: &mut String| {
        for &byte in input.as_bytes().unwrap_or_default() {
            if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
                out.push(byte.into());
            } else {
                _ = write!(out, "%{byte:02X}");
            }
        }
    };
    Ok(Text::build(write).into())
}

fn decode_uri<'a>(text: &str) -> Answer<'a> {
    let decode = || {
        let mut pieces = text.split('%');
        let mut bytes = Vec::from(pieces.next()?);
        for piece in pieces {
            let (digits, rest) = piece.split_at_checked(2)?;
            bytes.push(
                digits
                    .chars()
                    .try_fold(0, |byte, digit| Some(byte << 4 | digit.to_digit(16)? as u8))?,
            );
            bytes.extend(rest.bytes());
        }
        String::from_utf8(bytes).ok()
    };
    match decode() {
        Some(decoded) => Ok(Text::copy(&decoded).into()),
        None => fail!("{} is not a valid uri encoding", Val::from(text)),
    }
}

/// Gives bytes. Like jq, it reads up to the first `=`, and needs none.
pub fn decode_base64<'a>(input: Val<'a>, _: &[Val<'a>]) -> Answer<'a> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let text = to_text(input)?;
    let digits = text.split('=').next().unwrap_or_default();
    match LENIENT.decode(digits) {
        Ok(bytes) => Ok(bytes.into()),
        Err(_) if digits.chars().all(|digit| STANDARD.as_str().contains(digit)) => {
            fail!("{} trailing base64 byte found", Val::Text(text))
        }
        Err(_) => fail!("{} is not valid base64 data", Val::Text(text)),
    }
}
