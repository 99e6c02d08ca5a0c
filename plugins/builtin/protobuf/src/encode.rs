//! From a document to a message.

use std::collections::HashMap;

use exact::Decimal;
use prost_reflect::{Cardinality, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};
use schemas::scalar::{self, Exact, mismatch};
use schemas::time::{self, Form, SECOND};
use schemas::{UnknownFields, deeper, within};
use wasmstreams::doc::{Entries, MAX_DIGITS};
use wasmstreams::{Builder, Doc, Item, Result, bail};

use crate::decode::redefined;
use crate::schema::{Special, special};

pub struct Encoder(pub UnknownFields);

impl Encoder {
    pub fn message(
        &self,
        descriptor: &MessageDescriptor,
        doc: Doc,
        depth: usize,
    ) -> Result<DynamicMessage> {
        let values = match (special(descriptor), doc.item()?) {
            (Some(special), item) => self.special(special, descriptor, doc, &item, depth)?,
            (None, Item::Map(entries)) => return self.fields(descriptor, entries, deeper(depth)?),
            (None, item) => return mismatch(&format!("a map for {}", descriptor.name()), &item),
        };
        let mut message = DynamicMessage::new(descriptor.clone());
        for (number, value) in values {
            message.try_set_field_by_number(number, value).map_err(|_| redefined())?;
        }
        Ok(message)
    }

    fn fields(
        &self,
        descriptor: &MessageDescriptor,
        entries: Entries,
        depth: usize,
    ) -> Result<DynamicMessage> {
        let mut message = DynamicMessage::new(descriptor.clone());
        for entry in entries {
            let (name, doc) = entry?;
            let field = descriptor.get_field_by_name(name);
            if let Some(field) = field.or_else(|| descriptor.get_field_by_json_name(name)) {
                self.set(&mut message, &field, doc, depth).map_err(|error| within(name, error))?;
            } else if let Some(extension) = descriptor.get_extension_by_json_name(name) {
                if is_unset(doc, &extension.kind(), extension.is_list()) {
                    continue;
                }
                let value = self.one_or_list(&extension.kind(), extension.is_list(), doc, depth);
                message.set_extension(&extension, value.map_err(|error| within(name, error))?);
            } else {
                self.0.meet(name, descriptor.name())?;
            }
        }
        let mut required =
            descriptor.fields().filter(|it| it.cardinality() == Cardinality::Required);
        if let Some(missing) = required.find(|field| !message.has_field(field)) {
            bail!("the required field \"{}\" is missing", missing.name());
        }
        Ok(message)
    }

    fn set(
        &self,
        message: &mut DynamicMessage,
        field: &FieldDescriptor,
        doc: Doc,
        depth: usize,
    ) -> Result<()> {
        if is_unset(doc, &field.kind(), field.is_list()) {
            return Ok(());
        }
        if let Some(oneof) = field.containing_oneof()
            && let Some(other) = oneof.fields().find(|other| message.has_field(other))
        {
            bail!("\"{}\" is set too, and {} takes only one", other.name(), oneof.name());
        }
        message.set_field(field, self.field(field, doc, depth)?);
        Ok(())
    }

    fn field(&self, field: &FieldDescriptor, doc: Doc, depth: usize) -> Result<Value> {
        match field.kind() {
            Kind::Message(entry) if field.is_map() => self.map(&entry, doc, deeper(depth)?),
            kind => self.one_or_list(&kind, field.is_list(), doc, depth),
        }
    }

    fn one_or_list(&self, kind: &Kind, is_list: bool, doc: Doc, depth: usize) -> Result<Value> {
        if !is_list {
            return self.one(kind, doc, depth);
        }
        let Item::Array(items) = doc.item()? else { return mismatch("a list", &doc.item()?) };
        let depth = deeper(depth)?;
        let items = items.enumerate().map(|(index, item)| {
            self.one(kind, item?, depth).map_err(|error| within(index, error))
        });
        items.collect::<Result<_>>().map(Value::List)
    }

    fn map(&self, entry: &MessageDescriptor, doc: Doc, depth: usize) -> Result<Value> {
        let Item::Map(entries) = doc.item()? else { return mismatch("a map", &doc.item()?) };
        let (keys, values) =
            (entry.map_entry_key_field().kind(), entry.map_entry_value_field().kind());
        let (mut map, mut key) = (HashMap::new(), Builder::new());
        for entry in entries {
            let (name, doc) = entry?;
            let key = match keys {
                Kind::String => key.clear().text(name).finish(),
                _ => common::key_document(name.as_bytes(), &mut key),
            };
            let one = |kind, doc| self.one(kind, doc, depth).map_err(|error| within(name, error));
            map.insert(one(&keys, key)?.into_map_key().ok_or_else(redefined)?, one(&values, doc)?);
        }
        Ok(Value::Map(map))
    }

    fn one(&self, kind: &Kind, doc: Doc, depth: usize) -> Result<Value> {
        Ok(match (kind, &doc.item()?) {
            (Kind::Double, item) => Value::F64(scalar::double(item)?),
            (Kind::Float, item) => Value::F32(scalar::float(item)?),
            (Kind::Int32 | Kind::Sint32 | Kind::Sfixed32, item) => {
                Value::I32(integer(item, "an int32")?)
            }
            (Kind::Int64 | Kind::Sint64 | Kind::Sfixed64, item) => {
                Value::I64(integer(item, "an int64")?)
            }
            (Kind::Uint32 | Kind::Fixed32, item) => Value::U32(integer(item, "a uint32")?),
            (Kind::Uint64 | Kind::Fixed64, item) => Value::U64(integer(item, "a uint64")?),
            (Kind::Bool, Item::Bool(value)) => Value::Bool(*value),
            (Kind::Bool, item) => return mismatch("a boolean", item),
            (Kind::String, Item::Text(text)) => Value::String((*text).into()),
            (Kind::String, item) => return mismatch("text", item),
            (Kind::Bytes, item) => Value::Bytes(scalar::bytes(item)?.into_owned().into()),
            (Kind::Enum(_), Item::Null) if holds_null(kind) => Value::EnumNumber(0),
            (Kind::Enum(known), Item::Text(name)) => match known.get_value_by_name(name) {
                Some(value) => Value::EnumNumber(value.number()),
                None => bail!("{} has no value \"{name}\"", known.name()),
            },
            (Kind::Enum(_), item) => Value::EnumNumber(scalar::integer(item, "an enum")?),
            (Kind::Message(inner), _) => Value::Message(self.message(inner, doc, depth)?),
        })
    }

    /// The fields of a special message, by number.
    fn special(
        &self,
        special: Special,
        descriptor: &MessageDescriptor,
        doc: Doc,
        item: &Item,
        depth: usize,
    ) -> Result<Vec<(u32, Value)>> {
        let whole = |number| {
            let field = descriptor.get_field(number).ok_or_else(redefined)?;
            Ok(vec![(number, self.field(&field, doc, depth)?)])
        };
        let span = |seconds: i128, nanos: i128| {
            Ok(vec![(1, Value::I64(seconds as i64)), (2, Value::I32(nanos as i32))])
        };
        match special {
            Special::Timestamp => {
                let nanos = match item {
                    Item::Text(text) => Form::Instant.parse(text)?,
                    _ => i128::from(scalar::integer::<i64>(item, "a time")?) * (SECOND / 1000),
                };
                if Form::Instant.print(nanos, 0).is_none() {
                    bail!("the time is outside the years 0 to 9999");
                }
                span(nanos.div_euclid(SECOND), nanos.rem_euclid(SECOND))
            }
            Special::Duration => match doc.as_str().and_then(time::parse_seconds) {
                Some(nanos) => span(nanos / SECOND, nanos % SECOND),
                None => bail!("expected a duration such as \"1.5s\""),
            },
            Special::Decimal => {
                let number = Exact::of(item)?;
                let unscaled = Value::Bytes(number.unscaled(MAX_DIGITS, number.scale)?.into());
                Ok(vec![(1, unscaled), (3, Value::I32(number.scale.try_into()?))])
            }
            Special::DecimalText => {
                match doc.as_str().map_or_else(|| Decimal::from_item(item), Decimal::parse) {
                    Some(number) => Ok(vec![(1, Value::String(number.to_string()))]),
                    None => mismatch("a finite number", item),
                }
            }
            Special::Wrapper => whole(1),
            Special::Value => whole(match item {
                Item::Null => 1,
                Item::Int(_) | Item::Float(_) | Item::Decimal(_) => 2,
                Item::Text(_) | Item::Bytes(_) => 3,
                Item::Bool(_) => 4,
                Item::Map(_) => 5,
                Item::Array(_) => 6,
            }),
        }
    }
}

fn is_unset(doc: Doc, kind: &Kind, is_list: bool) -> bool {
    doc.is_null() && (is_list || !holds_null(kind))
}

/// Whether null is a value of this type, rather than its absence.
fn holds_null(kind: &Kind) -> bool {
    match kind {
        Kind::Message(message) => message.full_name() == "google.protobuf.Value",
        Kind::Enum(known) => known.full_name() == "google.protobuf.NullValue",
        _ => false,
    }
}

/// Protobuf's JSON puts large integers in quotes.
fn integer<T: TryFrom<i128>>(item: &Item, name: &str) -> Result<T> {
    let quoted = if let Item::Text(text) = item { text.parse().ok().map(Item::Int) } else { None };
    scalar::integer(quoted.as_ref().unwrap_or(item), name)
}
