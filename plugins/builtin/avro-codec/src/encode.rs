//! From a document to the wire.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemas::scalar::{self, Exact, mismatch};
use schemas::{UnknownFields, deeper, within};
use wasmstreams::doc::{Entries, MAX_DIGITS};
use wasmstreams::{Doc, Error, Item, Result, bail};

use crate::decode::DURATION_FIELDS;
use crate::schema::{Field, Graph, Id, Meaning, Node, Record, Time};

/// The rank of a map in a union: after the records that have all its fields.
const MAP_RANK: usize = 1024;
/// What each field that a record lacks adds to its rank.
const LOST_FIELD_RANK: usize = 2 * MAP_RANK;

pub struct Encoder<'a> {
    graph: &'a Graph,
    unknown_fields: UnknownFields,
    out: &'a mut Vec<u8>,
    /// In a schema's defaults, text stands for bytes character by character.
    in_default: bool,
    /// The branches that refused a value, by its address. Nested unions would try them exponentially often.
    refused: BTreeMap<(Id, *const u8), Error>,
}

impl<'a> Encoder<'a> {
    pub fn new(graph: &'a Graph, unknown_fields: UnknownFields, out: &'a mut Vec<u8>) -> Self {
        Self { graph, unknown_fields, out, in_default: false, refused: BTreeMap::new() }
    }

    /// Writes a whole value as the body of a registry's frame.
    pub fn framed(&mut self, doc: Doc) -> Result<()> {
        let start = self.out.len();
        self.value(self.graph.root, doc, 0)?;
        if self.graph.root_is_bytes {
            let continued = self.out[start..].iter().take_while(|byte| **byte >= 0x80).count();
            self.out.drain(start..=start + continued);
        }
        Ok(())
    }

    pub fn default(&mut self, id: Id, default: Doc, depth: usize) -> Result<()> {
        Encoder { in_default: true, ..Encoder::new(self.graph, UnknownFields::Drop, self.out) }
            .value(id, default, depth)
            .map_err(|error| Error::msg(format_args!("the schema's default is wrong: {error}")))
    }

    pub fn value(&mut self, id: Id, doc: Doc, depth: usize) -> Result<()> {
        match (&self.graph.nodes[id], doc.item()?) {
            (Node::Null, Item::Null) => {}
            (Node::Boolean, Item::Bool(value)) => self.out.push(value.into()),
            (Node::Int, item) => self.long(scalar::integer::<i32>(&item, "an int")?.into()),
            (Node::Long, item) => self.long(scalar::integer(&item, "a long")?),
            (Node::Float, item) => self.out.extend(scalar::float(&item)?.to_le_bytes()),
            (Node::Double, item) => self.out.extend(scalar::double(&item)?.to_le_bytes()),
            (Node::String, Item::Text(text)) => write_bytes(text.as_bytes(), self.out),
            (Node::Bytes(size, meaning), _) => self.bytes(*size, *meaning, doc)?,
            (Node::Time(time), item) => self.long(count(*time, &item)?),
            (Node::Array(id), Item::Array(items)) => {
                let depth = deeper(depth)?;
                self.block(items.enumerate(), |this, (index, item)| {
                    this.value(*id, item?, depth).map_err(|error| within(index, error))
                })?;
            }
            (Node::Map(id), Item::Map(entries)) => {
                let depth = deeper(depth)?;
                self.block(entries, |this, entry| {
                    let (key, value) = entry?;
                    write_bytes(key.as_bytes(), this.out);
                    this.value(*id, value, depth).map_err(|error| within(key, error))
                })?;
            }
            (Node::Union(branches), item) => self.union(branches, doc, &item, depth)?,
            (Node::Enum(known), Item::Text(symbol)) => match known.position(symbol) {
                Some(index) => self.long(index as i64),
                None => bail!("{} has no symbol \"{symbol}\"", known.name.short()),
            },
            (Node::Record(record), Item::Map(entries)) => {
                self.record(record, doc, entries, deeper(depth)?)?;
            }
            (node, item) => return mismatch(describe(node), &item),
        }
        Ok(())
    }

    fn record(&mut self, record: &Record, doc: Doc, mut rest: Entries, depth: usize) -> Result<()> {
        for field in &record.fields {
            let value = match rest.next_if_named(&field.name) {
                Some(value) => Some(value),
                None => doc.get(&field.name)?,
            };
            if !value.is_some_and(|value| self.common(field.node, value)) {
                self.field(field, value, depth).map_err(|error| within(&field.name, error))?;
            }
        }
        unknown(record, rest)
            .try_for_each(|name| self.unknown_fields.meet(name, record.name.short()))
    }

    /// Writes the commonest values without a call of `value`, which is large. Says whether it did.
    #[inline(always)]
    fn common(&mut self, id: Id, doc: Doc) -> bool {
        match self.graph.nodes[id] {
            Node::Long if let Some(value) = doc.as_i64() => self.long(value),
            Node::String if let Some(text) = doc.as_str() => write_bytes(text.as_bytes(), self.out),
            _ => return false,
        }
        true
    }

    fn field(&mut self, field: &Field, value: Option<Doc>, depth: usize) -> Result<()> {
        match (value, &field.default) {
            (Some(value), _) => self.value(field.node, value, depth),
            (None, Some(default)) => self.default(field.node, default.finish(), depth),
            (None, None) => self
                .value(field.node, Doc::NULL, depth)
                .map_err(|_| Error::msg("the field is missing, and has no default")),
        }
    }

    /// Writes the first branch that takes the value, trying the closest fits first, or for a
    /// default the branches in order. A failure never leads on to a branch that drops more fields.
    fn union(&mut self, branches: &[Id], doc: Doc, item: &Item, depth: usize) -> Result<()> {
        let (graph, start, in_default) = (self.graph, self.out.len(), self.in_default);
        let (mut tried, mut fewest_lost, mut first_refused) = (None, None, None);
        loop {
            let ranks = branches.iter().map(|id| rank(&graph.nodes[*id], item)).enumerate();
            let ranks = ranks.filter_map(|(index, rank)| {
                rank.map(|rank| (if in_default { 0 } else { rank }, index))
            });
            tried = ranks.filter(|next| Some(*next) > tried).min();
            let Some((rank, index)) = tried else { break };
            let lost = rank / LOST_FIELD_RANK;
            if lost > *fewest_lost.get_or_insert(lost) {
                break;
            }
            let attempt = (branches[index], doc.as_cbor().as_ptr());
            if !self.refused.contains_key(&attempt) {
                self.long(index as i64);
                let Err(error) = self.value(branches[index], doc, depth) else { return Ok(()) };
                self.out.truncate(start);
                self.refused.insert(attempt, error);
            }
            first_refused.get_or_insert(attempt);
        }
        let problem = first_refused.and_then(|attempt| self.refused[&attempt].problems().next());
        let first_error = problem.map(|(path, message)| Error::at(path, message));
        first_error.map(Err).unwrap_or_else(|| {
            let names: Vec<_> = branches.iter().map(|id| describe(&graph.nodes[*id])).collect();
            mismatch(&names.join(" or "), item)
        })
    }

    fn bytes(&mut self, size: Option<usize>, meaning: Meaning, doc: Doc) -> Result<()> {
        let bytes: Cow<[u8]> = match (meaning, doc.item()?) {
            (_, Item::Text(text)) if self.in_default => {
                text.chars().map(u8::try_from).collect::<Result<Vec<_>, _>>()?.into()
            }
            (Meaning::Plain, item) => scalar::bytes(&item)?,
            (Meaning::Decimal { precision, scale }, item) => {
                let unscaled = Exact::of(&item)?.unscaled(precision, scale)?;
                let sign = if unscaled.first() >= Some(&0x80) { 0xff } else { 0 };
                let padding = size.unwrap_or(0).saturating_sub(unscaled.len());
                [vec![sign; padding], unscaled].concat().into()
            }
            (Meaning::BigDecimal, item) => {
                let (number, mut bytes) = (Exact::of(&item)?, Vec::new());
                write_bytes(&number.unscaled(MAX_DIGITS, number.scale)?, &mut bytes);
                write_long(i32::try_from(number.scale)?.into(), &mut bytes);
                bytes.into()
            }
            (Meaning::Uuid, _) => match doc.as_str().and_then(uuid) {
                Some(uuid) => uuid.to_be_bytes().to_vec().into(),
                None => bail!("expected a UUID such as 123e4567-e89b-12d3-a456-426614174000"),
            },
            (Meaning::Duration, item) => {
                let Item::Map(entries) = item else { return mismatch("a map", &item) };
                for (name, _) in entries.flatten().filter(|it| !DURATION_FIELDS.contains(&it.0)) {
                    self.unknown_fields.meet(name, "a duration")?;
                }
                let mut bytes = Vec::new();
                for name in DURATION_FIELDS {
                    let item = doc.get(name)?.unwrap_or(Doc::NULL).item()?;
                    let part = scalar::integer::<u32>(&item, "an unsigned int");
                    bytes.extend(part.map_err(|error| within(name, error))?.to_le_bytes());
                }
                bytes.into()
            }
        };
        match size {
            None => write_bytes(&bytes, self.out),
            Some(size) if size == bytes.len() => self.out.extend_from_slice(&bytes),
            Some(size) => bail!("expected {size} bytes, found {}", bytes.len()),
        }
        Ok(())
    }

    fn block<T>(
        &mut self,
        mut items: impl ExactSizeIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        if items.len() > 0 {
            self.long(items.len() as i64);
        }
        items.try_for_each(|item| write(self, item))?;
        self.long(0);
        Ok(())
    }

    fn long(&mut self, value: i64) {
        write_long(value, self.out);
    }
}

fn write_long(value: i64, out: &mut Vec<u8>) {
    let mut zigzag = (value << 1 ^ value >> 63) as u64;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

pub fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_long(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}

fn count(time: Time, item: &Item) -> Result<i64> {
    let count = match item {
        Item::Text(text) => match time.form.parse(text)? {
            nanos if nanos % time.unit() == 0 => &Item::Int(nanos / time.unit()),
            _ => bail!("the time has more than {} digits of a second", time.digits),
        },
        number => number,
    };
    let name = time.form.describe();
    if time.is_int() {
        scalar::integer::<i32>(count, name).map(i64::from)
    } else {
        scalar::integer(count, name)
    }
}

fn uuid(text: &str) -> Option<u128> {
    let grouped = text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    u128::from_str_radix(&text.replace('-', ""), 16).ok().filter(|_| grouped && !text.contains('+'))
}

fn unknown<'a>(record: &Record, entries: Entries<'a>) -> impl Iterator<Item = &'a str> {
    let names = entries.flatten().map(|(name, _)| name);
    names.filter(|name| record.fields.iter().all(|field| field.name != *name))
}

/// How well a branch of a union suits an item, where 0 is best. None when it cannot take it.
fn rank(node: &Node, item: &Item) -> Option<usize> {
    use Meaning::*;
    let is_number = matches!(item, Item::Int(_) | Item::Float(_) | Item::Decimal(_));
    Some(match (node, item) {
        (Node::Null, Item::Null) | (Node::Boolean, Item::Bool(_)) => 0,
        (Node::Int | Node::Long, Item::Int(_)) | (Node::Double, Item::Float(_)) => 0,
        (Node::String | Node::Enum(_) | Node::Time(_) | Node::Bytes(_, Uuid), Item::Text(_)) => 0,
        (Node::Bytes(_, Plain), Item::Bytes(_)) | (Node::Array(_), Item::Array(_)) => 0,
        (Node::Bytes(_, Decimal { .. } | BigDecimal), _) if is_number => 1,
        (Node::Int | Node::Long | Node::Time(_), _) if is_number => 2,
        (Node::Double, _) if is_number => 3,
        (Node::Float, _) if is_number => 4,
        (Node::Bytes(..) | Node::Double | Node::Float, Item::Text(_)) => 1,
        (Node::Record(record), Item::Map(entries)) => {
            let mut rest = entries.clone();
            record.fields.iter().for_each(|field| _ = rest.next_if_named(&field.name));
            let unknown = unknown(record, rest).count();
            let absent = (record.fields.len() + unknown).saturating_sub(entries.len());
            unknown.saturating_mul(LOST_FIELD_RANK).saturating_add(absent.min(MAP_RANK - 1))
        }
        (Node::Map(_) | Node::Bytes(_, Duration), Item::Map(_)) => MAP_RANK,
        _ => return None,
    })
}

fn describe(node: &Node) -> &str {
    match node {
        Node::Null => "null",
        Node::Boolean => "a boolean",
        Node::Int | Node::Long => "a whole number",
        Node::Float | Node::Double => "a number",
        Node::Bytes(_, Meaning::Decimal { .. } | Meaning::BigDecimal) => "a number",
        Node::String | Node::Enum(_) | Node::Bytes(_, Meaning::Uuid) => "text",
        Node::Bytes(_, Meaning::Plain) => "bytes",
        Node::Time(time) => time.form.describe(),
        Node::Array(_) => "a list",
        Node::Map(_) | Node::Record(_) | Node::Bytes(_, Meaning::Duration) => "a map",
        Node::Union(_) | Node::Refused(_) => "another type",
    }
}
