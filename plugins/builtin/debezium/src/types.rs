//! Turns the values of columns into what the format `avro` gives for the same types.

use std::collections::BTreeMap;
use std::rc::Rc;

use common::config;
use schemas::time::{DAY, Form};
use schemas::{scalar, within};
use wasmstreams::{Builder, Doc, Item, Result, bail};

/// Debezium's types of time, with the digits that they have of a second.
const TIMES: [(&str, (Form, u32)); 7] = [
    ("Date", (Form::Date, 0)),
    ("Time", (Form::Time, 3)),
    ("MicroTime", (Form::Time, 6)),
    ("NanoTime", (Form::Time, 9)),
    ("Timestamp", (Form::Local, 3)),
    ("MicroTimestamp", (Form::Local, 6)),
    ("NanoTimestamp", (Form::Local, 9)),
];

/// How a value is converted. A list has the type of its items.
#[derive(Clone)]
pub enum Type {
    Plain,
    Bytes,
    Float,
    Decimal { scale: i32 },
    Time { form: Form, digits: u32 },
    Struct(Rc<BTreeMap<String, Type>>),
}

impl Type {
    /// The type that has this name in Kafka Connect, if it is a time.
    pub fn of_time(name: &str) -> Option<Self> {
        let (form, digits) = match name.rsplit_once('.')? {
            ("org.apache.kafka.connect.data", "Timestamp") => (Form::Instant, 3),
            ("org.apache.kafka.connect.data" | "io.debezium.time", name) => {
                TIMES.iter().find(|(known, _)| *known == name)?.1
            }
            _ => return None,
        };
        Some(Self::Time { form, digits })
    }

    /// Reads the setting `columns`.
    pub fn of_columns(columns: Doc) -> Result<Self> {
        let read = |column: &str, name| Ok((column.to_owned(), Self::named(config::text(name)?)?));
        Ok(Self::Struct(Rc::new(config::named(columns, read)?.into_iter().collect())))
    }

    fn named(name: &str) -> Result<Self> {
        if name.to_ascii_lowercase().starts_with("decimal") {
            let scale = name.strip_prefix("Decimal(").and_then(|rest| rest.strip_suffix(')'));
            let Some(scale) = scale.and_then(|scale| scale.trim().parse().ok()) else {
                bail!("expected Decimal and the digits after its point, as in Decimal(2)");
            };
            return Ok(Self::Decimal { scale });
        }
        let Some(&(_, (form, digits))) = TIMES.iter().find(|(known, _)| *known == name) else {
            let known: Vec<_> = TIMES.iter().map(|time| time.0).chain(["Decimal(SCALE)"]).collect();
            return Err(config::unknown("type", name, &known));
        };
        Ok(Self::Time { form, digits })
    }

    pub fn field(&self, name: &str) -> &Self {
        match self {
            Self::Struct(fields) => fields.get(name).unwrap_or(&Self::Plain),
            _ => &Self::Plain,
        }
    }

    pub fn convert(&self, value: Doc, doc: &mut Builder) -> Result<()> {
        match (self, value.item()?) {
            (_, Item::Null) => _ = doc.null(),
            (_, Item::Array(items)) => {
                doc.array(items.len());
                for (index, item) in items.enumerate() {
                    self.convert(item?, doc).map_err(|error| within(index, error))?;
                }
            }
            (_, Item::Map(fields)) => {
                if let Some((unscaled, scale)) = variable_scale_decimal(value) {
                    return Self::Decimal { scale }.convert(unscaled, doc);
                }
                doc.map(fields.len());
                for field in fields {
                    let (name, value) = field?;
                    let converted = self.field(name).convert(value, doc.text(name));
                    converted.map_err(|error| within(name, error))?;
                }
            }
            (Self::Bytes, item) => _ = doc.bytes(&scalar::bytes(&item)?),
            (Self::Float, item) => _ = doc.float(scalar::double(&item)?),
            (Self::Decimal { scale }, item @ (Item::Text(_) | Item::Bytes(_))) => {
                scalar::write_decimal(&scalar::bytes(&item)?, (*scale).into(), doc)?;
            }
            (&Self::Time { form, digits }, Item::Int(count)) => {
                let unit = if form == Form::Date { DAY } else { 10i128.pow(9 - digits) };
                match form.print(count * unit, digits) {
                    Some(text) => doc.text(&text),
                    None => doc.int(count),
                };
            }
            // Among these are the decimals and times that Avro, or the converter, has dealt with.
            _ => _ = doc.doc(value),
        }
        Ok(())
    }
}

/// A decimal whose column has no fixed scale carries its own, and no other column looks like it.
fn variable_scale_decimal(value: Doc<'_>) -> Option<(Doc<'_>, i32)> {
    let Ok(Item::Map(mut fields)) = value.item() else { return None };
    let scale = fields.next_if_named("scale")?.as_i64()?.try_into().ok()?;
    let unscaled = fields.next_if_named("value")?;
    let is_bytes = matches!(unscaled.item(), Ok(Item::Text(_) | Item::Bytes(_)));
    (is_bytes && fields.len() == 0).then_some((unscaled, scale))
}
