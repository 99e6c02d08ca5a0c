//! From the wire to a document.

use schemas::{deeper, scalar, within};
use wasmstreams::{Builder, Error, Result, doc};

use crate::encode::write_bytes;
use crate::schema::{Graph, Id, Meaning, Node, Record};

/// How many more items than bytes a record may have. Nulls take no bytes, so a few bytes could
/// otherwise ask for any number.
const FREE_ITEMS: u64 = 1 << 16;

pub const DURATION_FIELDS: [&str; 3] = ["months", "days", "milliseconds"];

/// Decodes `body`, which is the end of `data`.
pub fn decode(graph: &Graph, id: Id, data: &[u8], body: &[u8], doc: &mut Builder) -> Result<()> {
    let items_left = body.len() as u64 + FREE_ITEMS;
    let mut decoder = Decoder { graph, rest: body, len: data.len(), items_left };
    decoder.value(id, doc, 0)?;
    if !decoder.rest.is_empty() {
        return Err(decoder.malformed("unexpected bytes after the value"));
    }
    Ok(())
}

/// Decodes the body of a registry's frame.
pub fn decode_framed(graph: &Graph, data: &[u8], body: &[u8], doc: &mut Builder) -> Result<()> {
    if !graph.root_is_bytes {
        return decode(graph, graph.root, data, body, doc);
    }
    let mut with_length = Vec::new();
    write_bytes(body, &mut with_length);
    decode(graph, graph.root, &with_length, &with_length, doc)
}

struct Decoder<'a> {
    graph: &'a Graph,
    rest: &'a [u8],
    len: usize,
    items_left: u64,
}

impl<'a> Decoder<'a> {
    /// Spares the commonest types a call of `value`, which is large.
    #[inline(always)]
    fn field(&mut self, id: Id, doc: &mut Builder, depth: usize) -> Result<()> {
        match &self.graph.nodes[id] {
            Node::String => doc.text(self.text()?),
            Node::Int => doc.int(self.int()?),
            Node::Long => doc.int(self.long()?),
            Node::Double => doc.float(f64::from_le_bytes(self.array()?)),
            _ => return self.value(id, doc, depth),
        };
        Ok(())
    }

    #[inline(never)]
    fn value(&mut self, id: Id, doc: &mut Builder, depth: usize) -> Result<()> {
        match &self.graph.nodes[id] {
            Node::Null => doc.null(),
            Node::Boolean => match self.array()? {
                [byte @ (0 | 1)] => doc.bool(byte == 1),
                _ => return Err(self.malformed("a boolean that is neither 0 nor 1")),
            },
            Node::Int => doc.int(self.int()?),
            Node::Long => doc.int(self.long()?),
            Node::Float => doc.float(scalar::widen(f32::from_le_bytes(self.array()?))),
            Node::Double => doc.float(f64::from_le_bytes(self.array()?)),
            Node::String => doc.text(self.text()?),
            Node::Bytes(size, meaning) => return self.meaning(*size, *meaning, doc, depth),
            Node::Time(time) => {
                let count = if time.is_int() { self.int()?.into() } else { self.long()? };
                match time.form.print(i128::from(count) * time.unit(), time.digits) {
                    Some(text) => doc.text(&text),
                    None => doc.int(count),
                }
            }
            Node::Array(item) => {
                let (open, depth) = (doc.open_array(), deeper(depth)?);
                let len = self.blocks(|this, index| {
                    this.value(*item, doc, depth).map_err(|error| within(index, error))
                })?;
                doc.close(open, len)
            }
            Node::Map(value) => {
                let (open, depth) = (doc.open_map(), deeper(depth)?);
                let len = self.blocks(|this, _| {
                    let key = this.text()?;
                    this.value(*value, doc.text(key), depth).map_err(|error| within(key, error))
                })?;
                doc.close(open, len)
            }
            Node::Union(branches) => {
                let branch = *self.choose(branches, "a branch that the union lacks")?;
                return self.value(branch, doc, depth);
            }
            Node::Enum(known) => {
                let symbol = self.choose(&known.symbols, "a symbol that the enum lacks")?;
                doc.text(symbol.as_ref().map_err(Error::clone)?)
            }
            Node::Record(record) => return self.record(record, doc, deeper(depth)?),
            Node::Refused(error) => return Err(error.clone()),
        };
        Ok(())
    }

    #[inline(never)]
    fn record(&mut self, record: &Record, doc: &mut Builder, depth: usize) -> Result<()> {
        doc.map(record.fields.iter().filter(|field| field.kept).count() + record.added.len());
        for field in &record.fields {
            let read = match field.kept {
                true => self.field(field.node, doc.text(&field.name), depth),
                false => self.value(field.node, &mut Builder::new(), depth),
            };
            read.map_err(|error| within(&field.name, error))?;
        }
        for (name, value) in &record.added {
            doc.text(name).doc(value.finish());
        }
        Ok(())
    }

    fn meaning(
        &mut self,
        size: Option<usize>,
        meaning: Meaning,
        doc: &mut Builder,
        depth: usize,
    ) -> Result<()> {
        let bytes = match size {
            Some(size) => self.take(size)?,
            None => self.bytes()?,
        };
        match meaning {
            Meaning::Plain => _ = doc.bytes(bytes),
            Meaning::Decimal { scale, .. } => scalar::write_decimal(bytes, scale, doc)?,
            Meaning::BigDecimal => {
                let mut inner = Self { rest: bytes, len: self.len - self.rest.len(), ..*self };
                scalar::write_decimal(inner.bytes()?, inner.int()?.into(), doc)?;
            }
            Meaning::Uuid => {
                _ = doc.text(&scalar::uuid_text(u128::from_be_bytes(bytes.try_into()?)))
            }
            Meaning::Duration => {
                deeper(depth)?;
                doc.map(DURATION_FIELDS.len());
                for (name, part) in DURATION_FIELDS.iter().zip(bytes.as_chunks().0) {
                    doc.text(name).int(u32::from_le_bytes(*part));
                }
            }
        }
        Ok(())
    }

    /// Reads the items of an array or map, and returns their number.
    fn blocks(&mut self, mut item: impl FnMut(&mut Self, usize) -> Result<()>) -> Result<usize> {
        let mut len = 0;
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(len);
            } else if count < 0 {
                let _size_in_bytes = self.long()?;
            }
            let Some(left) = self.items_left.checked_sub(count.unsigned_abs()) else {
                return Err(self.malformed("more items than the record can hold"));
            };
            self.items_left = left;
            for _ in 0..count.unsigned_abs() {
                item(self, len)?;
                len += 1;
            }
        }
    }

    fn choose<'c, T>(&mut self, choices: &'c [T], problem: &str) -> Result<&'c T> {
        let index = usize::try_from(self.long()?).ok();
        index.and_then(|index| choices.get(index)).ok_or_else(|| self.malformed(problem))
    }

    #[inline(always)]
    fn long(&mut self) -> Result<i64> {
        const MOST_BYTES: usize = 10;
        let (rest, mut zigzag) = (self.rest, 0);
        for (index, &byte) in rest.iter().take(MOST_BYTES).enumerate() {
            zigzag |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 && (index < MOST_BYTES - 1 || byte < 2) {
                self.rest = &rest[index + 1..];
                return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
        }
        self.take(MOST_BYTES)?;
        Err(self.malformed("a number of more than 64 bits"))
    }

    #[inline(always)]
    fn int(&mut self) -> Result<i32> {
        self.long()?.try_into().map_err(|_| self.malformed("an int of more than 32 bits"))
    }

    #[inline]
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let Some((taken, rest)) = self.rest.split_at_checked(len) else {
            return Err(self.cut_short());
        };
        self.rest = rest;
        Ok(taken)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N)?.try_into()?)
    }

    #[inline(always)]
    fn bytes(&mut self) -> Result<&'a [u8]> {
        match self.long()? {
            ..0 => Err(self.malformed("a negative length")),
            len => self.take(len.try_into().unwrap_or(usize::MAX)),
        }
    }

    #[inline(always)]
    fn text(&mut self) -> Result<&'a str> {
        doc::utf8(self.bytes()?).ok_or_else(|| self.malformed("text that is not UTF-8"))
    }

    #[cold]
    fn cut_short(&self) -> Error {
        Error::msg(format_args!("unexpected end of input at byte {}", self.len))
    }

    #[cold]
    fn malformed(&self, problem: &str) -> Error {
        Error::msg(format_args!("{problem} near byte {}", self.len - self.rest.len()))
    }
}
