//! The totals of one key or window, and the document that keeps them in the store.
//!
//! The stored document is the result, followed by what is needed to go on from it: `$timestamp`,
//! and `$sums` with the `sum` and `count` behind each average.

use wasmstreams::{Builder, Doc, Error, Item, Record, Result, Value, bail};

use crate::field::{Cell, Field, Function};

const TIMESTAMP: &str = "$timestamp";
const SUMS: &str = "$sums";
pub const WINDOW_START: &str = "window_start";
pub const WINDOW_END: &str = "window_end";

/// The start and end of a window.
pub type Bounds = (i64, i64);

pub struct Totals {
    fields: Vec<(Field, Cells)>,
    averages: usize,
    input_timestamp: i64,
    timestamp: i64,
    result: Builder,
    stored: Builder,
}

#[derive(Default)]
struct Cells {
    input: Cell,
    total: Cell,
    /// Holds the total while another is loaded to add to it.
    aside: Cell,
}

/// Totals, written out.
pub struct Written<'a> {
    pub result: Doc<'a>,
    pub stored: Doc<'a>,
    /// The highest among the records that contributed.
    pub timestamp: i64,
}

impl Totals {
    pub fn new(fields: Vec<Field>) -> Self {
        Self {
            averages: fields.iter().filter(|field| field.function == Function::Avg).count(),
            fields: fields.into_iter().map(|field| (field, Cells::default())).collect(),
            input_timestamp: 0,
            timestamp: 0,
            result: Builder::new(),
            stored: Builder::new(),
        }
    }

    /// Reads what the record contributes, for `add_input`.
    #[inline]
    pub fn measure(&mut self, record: Record) -> Result<()> {
        self.input_timestamp = record.timestamp();
        for (field, cells) in &mut self.fields {
            field.measure(record, &mut cells.input).map_err(|error| in_field(field, &error))?;
        }
        Ok(())
    }

    /// Adds the measured record to the totals.
    #[inline]
    pub fn add_input(&mut self) -> Result<()> {
        self.timestamp = self.timestamp.max(self.input_timestamp);
        for (field, cells) in &mut self.fields {
            cells
                .total
                .merge(field.function, &cells.input)
                .map_err(|error| in_field(field, &error))?;
        }
        Ok(())
    }

    /// Adds the totals in a stored document.
    pub fn add_stored(&mut self, stored: Value) -> Result<()> {
        let timestamp = self.timestamp;
        for (_, cells) in &mut self.fields {
            std::mem::swap(&mut cells.total, &mut cells.aside);
        }
        self.load(stored)?;
        self.timestamp = self.timestamp.max(timestamp);
        for (field, cells) in &mut self.fields {
            cells
                .total
                .merge(field.function, &cells.aside)
                .map_err(|error| in_field(field, &error))?;
        }
        Ok(())
    }

    /// Sets the totals to those in a stored document, or to nothing. A field that the document
    /// lacks, because the configuration has gained it since, starts empty.
    pub fn load(&mut self, stored: Value) -> Result<()> {
        let stored = match stored {
            Value::Null => Doc::EMPTY_MAP,
            Value::Doc(doc) => doc,
            Value::Bytes(_) => Doc::NULL,
        };
        let Item::Map(mut entries) = stored.item()? else {
            return Err(common::foreign_entry());
        };
        let mut find = |name| {
            entries.next_if_named(name).map_or_else(|| stored.get(name), |next| Ok(Some(next)))
        };
        for (field, cells) in &mut self.fields {
            cells.total.clear();
            if let Some(value) = find(&field.name)? {
                restore(field, value, stored, &mut cells.total).map_err(|error| {
                    in_field(
                        field,
                        &Error::msg(format_args!("the stored total does not fit: {error}")),
                    )
                })?;
            }
        }
        self.timestamp = find(TIMESTAMP)?.and_then(Doc::as_i64).unwrap_or(0);
        Ok(())
    }

    pub fn write(&mut self, window: Option<Bounds>) -> Written<'_> {
        let len = self.fields.len() + if window.is_some() { 2 } else { 0 };
        let head_len = self.result.clear().map(len).finish().as_cbor().len();
        for (field, cells) in &self.fields {
            cells.total.write(field.function, self.result.text(&field.name));
        }
        if let Some((start, end)) = window {
            self.result.text(WINDOW_START).int(start).text(WINDOW_END).int(end);
        }

        let result = self.result.finish();
        let stored = self.stored.clear().map(len + 1 + usize::from(self.averages > 0));
        stored.raw(&result.as_cbor()[head_len..]).text(TIMESTAMP).int(self.timestamp);
        if self.averages > 0 {
            stored.text(SUMS).map(self.averages);
            for (field, cells) in
                self.fields.iter().filter(|(field, _)| field.function == Function::Avg)
            {
                cells.total.write(Function::Sum, stored.text(&field.name).map(2).text("sum"));
                cells.total.write(Function::Count, stored.text("count"));
            }
        }
        Written { result, stored: stored.finish(), timestamp: self.timestamp }
    }
}

/// The window of a stored document.
pub fn bounds(stored: Value) -> Result<Bounds> {
    let field = |name| stored.doc().ok()?.get(name).ok()??.as_i64();
    field(WINDOW_START).zip(field(WINDOW_END)).ok_or_else(common::foreign_entry)
}

#[inline]
fn restore(field: &Field, value: Doc, stored: Doc, cell: &mut Cell) -> Result<()> {
    let count = |doc: Doc| doc.as_i64().ok_or_else(|| Error::msg("expected a count"));
    match field.function {
        Function::Count => cell.count = count(value)?,
        Function::Avg => {
            let Some(parts) = stored.get(SUMS)?.unwrap_or(Doc::NULL).get(&field.name)? else {
                bail!("expected an average");
            };
            cell.count = count(parts.get("count")?.unwrap_or(Doc::NULL))?;
            cell.set(Function::Sum, parts.get("sum")?.unwrap_or(Doc::NULL))?;
        }
        function => cell.set(function, value)?,
    }
    Ok(())
}

#[cold]
fn in_field(field: &Field, error: &Error) -> Error {
    Error::msg(format_args!("field \"{}\": {error}", field.name))
}
