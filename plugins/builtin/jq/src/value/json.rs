//! Values as JSON text, spelled as jq reads and prints it.

use std::fmt::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Array, Number, Object, Shared, Text, Type, Val};
use crate::stop::{Outcome, fail};

/// How deep the text that a program parses may nest.
const MAX_DEPTH: usize = 1000;

pub fn print<'a>(value: &Val<'a>, out: &mut String) -> Outcome<'a, ()> {
    match value {
        Val::Null => out.push_str("null"),
        Val::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Val::Number(number) => number.print(out),
        Val::Text(text) => print_text(text, out),
        Val::Bytes(bytes) => print_text(&BASE64_STANDARD.encode(&**bytes), out),
        Val::Array(_) | Val::ArrayInPlace(_) => {
            out.push('[');
            for (index, item) in value.clone().into_items()?.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                print(item, out)?;
            }
            out.push(']');
        }
        Val::Object(_) | Val::ObjectInPlace(_) => {
            out.push('{');
            for (index, (name, value)) in value.clone().into_object()?.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                print_text(name, out);
                out.push(':');
                print(value, out)?;
            }
            out.push('}');
        }
    }
    Ok(())
}

/// Text as it is, and anything else as JSON.
pub fn print_plain<'a>(value: &Val<'a>, out: &mut String) -> Outcome<'a, ()> {
    match value {
        Val::Text(text) => out.push_str(text),
        Val::Bytes(bytes) => out.push_str(&String::from_utf8_lossy(bytes)),
        other => return print(other, out),
    }
    Ok(())
}

pub fn print_text(text: &str, out: &mut String) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            '\r' => out.push_str("\\r"),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            '\0'..' ' | '\x7f' => _ = write!(out, "\\u{:04x}", u32::from(character)),
            _ => out.push(character),
        }
    }
    out.push('"');
}

/// The start of a value's JSON, as much as jq quotes in an error.
pub fn brief(value: &Val) -> String {
    let mut text = String::new();
    _ = print(value, &mut text);
    if text.len() > 29 {
        let closer = text.pop().filter(|_| value.type_of() >= Type::String);
        text.truncate(text.floor_char_boundary(26 - usize::from(closer.is_some())));
        text.push_str("...");
        text.extend(closer);
    }
    text
}

/// Shows a value as jq's errors do: `number (1)`.
impl fmt::Display for Val<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.type_of().name(), brief(self))
    }
}

pub fn parse<'a>(text: &str) -> Outcome<'a, Val<'a>> {
    let mut parser = Parser { rest: text.strip_prefix('\u{feff}').unwrap_or(text) };
    match parser.value(0).filter(|_| parser.rest.trim_start_matches(SPACE).is_empty()) {
        Some(value) => Ok(value),
        None => {
            let at = text.len() - parser.rest.len();
            fail!("{} is not valid JSON, near byte {at}", Val::from(text))
        }
    }
}

/// Reads what follows a backslash in a string, and moves `rest` past it.
pub fn unescape(rest: &mut &str) -> Option<char> {
    let unit = |rest: &mut &str| {
        let (digits, after) = rest.strip_prefix('u')?.split_at_checked(4)?;
        *rest = after;
        digits.chars().try_fold(0, |unit, digit| Some(unit << 4 | digit.to_digit(16)? as u16))
    };
    if let Some(at) = "\"\\/bfnrt".find(rest.get(..1)?) {
        *rest = &rest[1..];
        return Some(b"\"\\/\x08\x0c\n\r\t"[at].into());
    }
    let first = unit(rest)?;
    if !(0xd800..0xdc00).contains(&first) {
        return Some(char::from_u32(first.into()).unwrap_or(char::REPLACEMENT_CHARACTER));
    }
    *rest = rest.strip_prefix('\\')?;
    char::decode_utf16([first, unit(rest)?]).next()?.ok()
}

const SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

/// The SDK's parser will not do, because jq takes more spellings of a number.
struct Parser<'t> {
    rest: &'t str,
}

impl Parser<'_> {
    fn take(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_start_matches(SPACE);
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn value<'a>(&mut self, depth: usize) -> Option<Val<'a>> {
        if depth > MAX_DEPTH {
            None
        } else if self.take('"') {
            self.text().map(Val::Text)
        } else if self.take('[') {
            let mut items = Array::new();
            self.list(']', |parser| parser.value(depth + 1).map(|item| items.edit().push(item)))?;
            Some(Val::Array(items))
        } else if self.take('{') {
            let mut object = Shared::<Object>::new();
            self.list('}', |parser| {
                let name = parser.take('"').then(|| parser.text())??;
                let value = parser.take(':').then(|| parser.value(depth + 1))??;
                object.edit().insert(name, value);
                Some(())
            })?;
            Some(Val::Object(object))
        } else {
            self.word()
        }
    }

    fn list(&mut self, end: char, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        if self.take(end) {
            return Some(());
        }
        loop {
            item(self)?;
            if !self.take(',') {
                return self.take(end).then_some(());
            }
        }
    }

    fn word<'a>(&mut self) -> Option<Val<'a>> {
        let is_part = |one: char| one.is_ascii_alphanumeric() || "+-.".contains(one);
        let rest = self.rest.trim_start_matches(is_part);
        let value = match &self.rest[..self.rest.len() - rest.len()] {
            "null" => Val::Null,
            "true" => true.into(),
            "false" => false.into(),
            other => Number::parse(other)?.into(),
        };
        self.rest = rest;
        Some(value)
    }

    fn text<'a>(&mut self) -> Option<Text<'a>> {
        let mut text = Shared::<String>::new();
        loop {
            let (plain, rest) =
                self.rest.split_at(self.rest.find(|one| matches!(one, '"' | '\\' | '\0'..' '))?);
            text.edit().push_str(plain);
            self.rest = &rest[1..];
            match rest.as_bytes()[0] {
                b'"' => return Some(Text::Owned(text)),
                b'\\' => text.edit().push(unescape(&mut self.rest)?),
                _ => return None,
            }
        }
    }
}
