//! From a message to a document.

use exact::{Decimal, MAX_DIGITS};
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MapKey, ReflectMessage, Value};
use schemas::time::{self, Form, SECOND};
use schemas::{deeper, scalar};
use wasmstreams::{Builder, Error, Result, bail};

use crate::schema::{Special, special};

pub fn message(message: &DynamicMessage, doc: &mut Builder, depth: usize) -> Result<()> {
    let descriptor = message.descriptor();
    if let Some(special) = special(&descriptor) {
        return special_message(special, message, doc, depth);
    }
    let (open, depth, mut len) = (doc.open_map(), deeper(depth)?, 0);
    for field in descriptor.fields() {
        if !field.supports_presence() || message.has_field(&field) {
            self::field(message, &field, doc.text(field.name()), depth)?;
            len += 1;
        }
    }
    for (extension, set) in message.extensions() {
        value(set, &extension.kind(), doc.text(extension.json_name()), depth)?;
        len += 1;
    }
    doc.close(open, len);
    Ok(())
}

fn field(
    message: &DynamicMessage,
    field: &FieldDescriptor,
    doc: &mut Builder,
    depth: usize,
) -> Result<()> {
    value(&message.get_field(field), &field.kind(), doc, depth)
}

fn value(value: &Value, kind: &Kind, doc: &mut Builder, depth: usize) -> Result<()> {
    match value {
        Value::Bool(value) => doc.bool(*value),
        Value::I32(value) => doc.int(*value),
        Value::I64(value) => doc.int(*value),
        Value::U32(value) => doc.int(*value),
        Value::U64(value) => doc.int(*value),
        Value::F32(value) => doc.float(scalar::widen(*value)),
        Value::F64(value) => doc.float(*value),
        Value::String(value) => doc.text(value),
        Value::Bytes(value) => doc.bytes(value),
        Value::EnumNumber(number) => match kind.as_enum().and_then(|it| it.get_value(*number)) {
            Some(known) if known.full_name() == "google.protobuf.NULL_VALUE" => doc.null(),
            Some(known) => doc.text(known.name()),
            None => doc.int(*number),
        },
        Value::Message(inner) => return message(inner, doc, depth),
        Value::List(items) => {
            let depth = deeper(depth)?;
            doc.array(items.len());
            return items.iter().try_for_each(|item| self::value(item, kind, doc, depth));
        }
        Value::Map(entries) => {
            let entry = kind.as_message().expect("a map's entries are messages");
            let (kind, depth) = (entry.map_entry_value_field().kind(), deeper(depth)?);
            // Sorted, so that the same record always gives the same document.
            let mut entries: Vec<_> = entries.iter().collect();
            entries.sort_unstable_by_key(|(key, _)| *key);
            doc.map(entries.len());
            for (key, value) in entries {
                self::value(value, &kind, doc.text(&key_text(key)), depth)?;
            }
            doc
        }
    };
    Ok(())
}

fn key_text(key: &MapKey) -> String {
    match key {
        MapKey::Bool(key) => key.to_string(),
        MapKey::I32(key) => key.to_string(),
        MapKey::I64(key) => key.to_string(),
        MapKey::U32(key) => key.to_string(),
        MapKey::U64(key) => key.to_string(),
        MapKey::String(key) => key.clone(),
    }
}

fn special_message(
    special: Special,
    message: &DynamicMessage,
    doc: &mut Builder,
    depth: usize,
) -> Result<()> {
    let integer = |number| match message.get_field_by_number(number).as_deref() {
        Some(Value::I64(value)) => *value,
        Some(Value::I32(value)) => i64::from(*value),
        _ => 0,
    };
    let nanos = || i128::from(integer(1)) * SECOND + i128::from(integer(2));
    match special {
        Special::Timestamp => match Form::Instant.print(nanos(), digits(nanos())) {
            Some(text) => _ = doc.text(&text),
            None => bail!("a Timestamp is outside the years 0 to 9999"),
        },
        Special::Duration => {
            let (sign, nanos) = (if nanos() < 0 { "-" } else { "" }, nanos().abs());
            let mut text = format!("{sign}{}", nanos / SECOND);
            time::print_fraction((nanos % SECOND) as u32, digits(nanos), &mut text);
            doc.text(&(text + "s"));
        }
        Special::Decimal => {
            let unscaled = message.get_field_by_number(1);
            let unscaled = unscaled.as_deref().and_then(Value::as_bytes);
            scalar::write_decimal(unscaled.ok_or_else(redefined)?, integer(3), doc)?;
        }
        Special::DecimalText => {
            let text = message.get_field_by_number(1);
            let text = text.as_deref().and_then(Value::as_str).ok_or_else(redefined)?;
            let Some(number) = Decimal::parse(if text.is_empty() { "0" } else { text }) else {
                bail!("the Decimal \"{text:.40}\" is not a number of up to {MAX_DIGITS} digits");
            };
            number.write(doc);
        }
        Special::Wrapper => {
            field(message, &message.descriptor().get_field(1).ok_or_else(redefined)?, doc, depth)?;
        }
        Special::Value => match message.fields().next() {
            Some((field, set)) => value(set, &field.kind(), doc, depth)?,
            None => _ = doc.null(),
        },
    }
    Ok(())
}

pub fn redefined() -> Error {
    Error::msg("the schema gives a well-known type other fields")
}

/// The digits of a second that Protobuf's JSON has: the fewest of 0, 3, 6 and 9.
fn digits(nanos: i128) -> u32 {
    [0, 3, 6].into_iter().find(|digits| nanos % 10i128.pow(9 - digits) == 0).unwrap_or(9)
}
