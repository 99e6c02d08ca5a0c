//! Types from the schema that Kafka Connect's JSON converter puts in each record.

use std::collections::BTreeMap;
use std::rc::Rc;

use wasmstreams::{Doc, Item, Result, bail};

use crate::types::Type;

pub fn read(schema: Doc) -> Result<Type> {
    let name = text(schema, "name")?;
    if name == "org.apache.kafka.connect.data.Decimal" {
        let parameters = schema.get("parameters")?.unwrap_or(Doc::NULL);
        let Ok(scale) = text(parameters, "scale")?.parse() else {
            bail!("the record's schema has a decimal with no scale");
        };
        return Ok(Type::Decimal { scale });
    }
    if let Some(time) = Type::of_time(name) {
        return Ok(time);
    }
    Ok(match text(schema, "type")? {
        "bytes" => Type::Bytes,
        "float" | "double" => Type::Float,
        "array" => read(schema.get("items")?.unwrap_or(Doc::NULL))?,
        "struct" => {
            let mut types = BTreeMap::new();
            for field in fields(schema)? {
                types.insert(text(field, "field")?.into(), read(field)?);
            }
            Type::Struct(Rc::new(types))
        }
        _ => Type::Plain,
    })
}

/// An attribute of a schema, which is empty when it is absent.
pub fn text<'a>(schema: Doc<'a>, name: &str) -> Result<&'a str> {
    Ok(schema.get(name)?.and_then(Doc::as_str).unwrap_or(""))
}

pub fn fields(schema: Doc<'_>) -> Result<Vec<Doc<'_>>> {
    match schema.get("fields")?.unwrap_or(Doc::NULL).item()? {
        Item::Array(fields) => Ok(fields.collect::<Result<_, _>>()?),
        _ => bail!("the record's schema has a structure with no fields"),
    }
}
