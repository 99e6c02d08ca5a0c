//! Schemas as graphs, in which a name is an index.

use std::collections::BTreeMap;

use apache_avro::Schema;
use apache_avro::schema::{
    Aliases, FixedSchema, InnerDecimalSchema, Name, RecordField, UuidSchema,
};
use schemas::time::{DAY, Form};
use serde_json::{Value, json};
use wasmstreams::{Builder, Error, Result, bail, host};

/// Where a field's default is hidden from apache-avro. It refuses a schema for a default of the
/// wrong type, which registries accept and which only matters when the default is used.
const DEFAULT: &str = "wasmstreams.default";

pub type Id = usize;

pub struct Graph {
    pub nodes: Vec<Node>,
    pub root: Id,
}

#[derive(Clone)]
pub enum Node {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    String,
    /// Bytes, or a fixed when there is a size.
    Bytes(Option<usize>, Meaning),
    Time(Time),
    Array(Id),
    Map(Id),
    Union(Vec<Id>),
    Enum(Enum),
    Record(Record),
    /// A type that the reader cannot take, with the reason.
    Refused(Error),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Plain,
    Decimal { precision: usize, scale: i64 },
    BigDecimal,
    Uuid,
    Duration,
}

/// A count of days, or of parts of a second that have `digits` digits.
#[derive(Clone, Copy)]
pub struct Time {
    pub form: Form,
    pub digits: u32,
}

impl Time {
    pub fn unit(self) -> i128 {
        if self.form == Form::Date { DAY } else { 10i128.pow(9 - self.digits) }
    }

    pub fn is_int(self) -> bool {
        self.form == Form::Date || self.form == Form::Time && self.digits == 3
    }
}

#[derive(Clone)]
pub struct Enum {
    pub name: String,
    pub aliases: Vec<String>,
    /// A symbol that the reader lacks is an error.
    pub symbols: Vec<Result<String>>,
    pub default: Option<String>,
}

impl Enum {
    pub fn position(&self, symbol: &str) -> Option<usize> {
        self.symbols.iter().position(|known| known.as_deref() == Ok(symbol))
    }
}

#[derive(Clone)]
pub struct Record {
    pub name: String,
    pub aliases: Vec<String>,
    pub fields: Vec<Field>,
    /// The fields that only the reader has, with their values.
    pub added: Vec<(String, Builder)>,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub aliases: Vec<String>,
    pub node: Id,
    /// As the schema has it.
    pub default: Option<Builder>,
    /// False when the reader has no such field.
    pub kept: bool,
}

impl Graph {
    pub fn parse(source: &host::Schema) -> Result<Self> {
        // As fields of one record, the references are defined before the schema that uses them.
        let mut fields = Vec::new();
        for text in source.references.iter().map(|(_, text)| text).chain([&source.text]) {
            let mut schema = serde_json::from_str(text).map_err(invalid)?;
            hide_defaults(&mut schema);
            fields.push(json!({"name": format!("_{}", fields.len()), "type": schema}));
        }
        let all = json!({"type": "record", "name": "_wasmstreams", "fields": fields});
        let all = Schema::parse_str(&all.to_string()).map_err(invalid)?;
        let mut converter = Converter::default();
        let mut root = 0;
        if let Schema::Record(all) = all {
            for field in &all.fields {
                root = converter.add(&field.schema)?;
            }
        }
        Ok(Self { nodes: converter.nodes, root })
    }
}

fn invalid(error: impl std::fmt::Display) -> Error {
    Error::msg(format_args!("not an Avro schema: {error}"))
}

fn aliases(aliases: &Aliases) -> Vec<String> {
    aliases.iter().flatten().map(|alias| alias.name().into()).collect()
}

fn hide_defaults(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(hide_defaults),
        Value::Object(object) => {
            let fields = object.get_mut("fields").and_then(Value::as_array_mut);
            for field in fields.into_iter().flatten().filter_map(Value::as_object_mut) {
                if let Some(default) = field.remove("default") {
                    field.insert(DEFAULT.into(), default);
                }
            }
            for inner in ["type", "fields", "items", "values"] {
                object.get_mut(inner).into_iter().for_each(hide_defaults);
            }
        }
        _ => {}
    }
}

#[derive(Default)]
struct Converter {
    nodes: Vec<Node>,
    names: BTreeMap<String, Id>,
}

impl Converter {
    fn add(&mut self, schema: &Schema) -> Result<Id> {
        if let Schema::Ref { name } = schema {
            let Some(&id) = self.names.get(&name.fullname(None)) else {
                bail!("not an Avro schema: {name} is not defined");
            };
            return Ok(id);
        }
        // The place is taken first, since a record may refer to itself.
        let id = self.nodes.len();
        self.nodes.push(Node::Null);
        self.nodes[id] = self.convert(schema, id)?;
        Ok(id)
    }

    fn convert(&mut self, schema: &Schema, id: Id) -> Result<Node> {
        let time = |form, digits| Node::Time(Time { form, digits });
        Ok(match schema {
            Schema::Null | Schema::Ref { .. } => Node::Null,
            Schema::Boolean => Node::Boolean,
            Schema::Int => Node::Int,
            Schema::Long => Node::Long,
            Schema::Float => Node::Float,
            Schema::Double => Node::Double,
            Schema::String | Schema::Uuid(UuidSchema::String) => Node::String,
            Schema::Bytes | Schema::Uuid(UuidSchema::Bytes) => Node::Bytes(None, Meaning::Plain),
            Schema::BigDecimal => Node::Bytes(None, Meaning::BigDecimal),
            Schema::Fixed(fixed) => self.fixed(fixed, Meaning::Plain, id),
            Schema::Uuid(UuidSchema::Fixed(fixed)) => self.fixed(fixed, Meaning::Uuid, id),
            Schema::Duration(fixed) => self.fixed(fixed, Meaning::Duration, id),
            Schema::Decimal(decimal) => {
                let (precision, scale) = (decimal.precision.get(), decimal.scale as i64);
                let meaning = Meaning::Decimal { precision, scale };
                match &decimal.inner {
                    InnerDecimalSchema::Bytes => Node::Bytes(None, meaning),
                    InnerDecimalSchema::Fixed(fixed) => self.fixed(fixed, meaning, id),
                }
            }
            Schema::Date => time(Form::Date, 0),
            Schema::TimeMillis => time(Form::Time, 3),
            Schema::TimeMicros => time(Form::Time, 6),
            Schema::TimestampMillis => time(Form::Instant, 3),
            Schema::TimestampMicros => time(Form::Instant, 6),
            Schema::TimestampNanos => time(Form::Instant, 9),
            Schema::LocalTimestampMillis => time(Form::Local, 3),
            Schema::LocalTimestampMicros => time(Form::Local, 6),
            Schema::LocalTimestampNanos => time(Form::Local, 9),
            Schema::Array(array) => Node::Array(self.add(&array.items)?),
            Schema::Map(map) => Node::Map(self.add(&map.types)?),
            Schema::Union(union) => {
                let branches = union.variants().iter().map(|branch| self.add(branch));
                Node::Union(branches.collect::<Result<_>>()?)
            }
            Schema::Enum(schema) => Node::Enum(Enum {
                name: self.define(&schema.name, id),
                aliases: aliases(&schema.aliases),
                symbols: schema.symbols.iter().cloned().map(Ok).collect(),
                default: schema.default.clone(),
            }),
            Schema::Record(record) => {
                let name = self.define(&record.name, id);
                let fields = record.fields.iter().map(|field| self.field(field));
                let (aliases, fields) = (aliases(&record.aliases), fields.collect::<Result<_>>()?);
                Node::Record(Record { name, aliases, fields, added: Vec::new() })
            }
        })
    }

    /// Returns the name without its namespace, which is how readers and writers are matched.
    fn define(&mut self, name: &Name, id: Id) -> String {
        self.names.insert(name.fullname(None), id);
        name.name().into()
    }

    fn fixed(&mut self, fixed: &FixedSchema, meaning: Meaning, id: Id) -> Node {
        self.define(&fixed.name, id);
        Node::Bytes(Some(fixed.size), meaning)
    }

    fn field(&mut self, field: &RecordField) -> Result<Field> {
        let mut default = None;
        if let Some(value) = field.custom_attributes.get(DEFAULT) {
            default.insert(Builder::new()).json(value.to_string().as_bytes())?;
        }
        let (name, aliases) = (field.name.clone(), field.aliases.clone());
        Ok(Field { name, aliases, node: self.add(&field.schema)?, default, kept: true })
    }
}
