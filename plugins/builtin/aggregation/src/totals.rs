//! The totals of one key or window, and the document that keeps them in the store.
//!
//! The stored document is the result, followed by what is needed to go on from it: `$timestamp`,
//! for a table `$rows`, with `emit: {every: SPAN}` the mark `$held`, and the functions' details.

use wasmstreams::doc::Entries;
use wasmstreams::{Builder, Doc, Error, Item, Record, Result, Store, Value, bail};

use crate::field::{self, Field, Filter};
use crate::functions::{Distinct, Function, RANKS, SETS, SUMS, Total};
use crate::sets::{SetName, Sets};

const TIMESTAMP: &str = "$timestamp";
const ROWS: &str = "$rows";
const HELD: &str = "$held";
const SECTIONS: [&str; 3] = [SUMS, RANKS, SETS];
pub const WINDOW_START: &str = "window_start";
pub const WINDOW_END: &str = "window_end";

const FIELD_ADDED_OVER_ROWS: &str = "it has not seen the rows that are already in the store, so it \
    could not take them back: remove it, or run `wasmstreams reset`";

/// The start and end of a window.
pub type Bounds = (i64, i64);

pub struct Totals {
    fields: Vec<Field>,
    /// Those that the fields need, each with the number of its fields.
    sections: Vec<(&'static str, usize)>,
    pub sets: Sets,
    /// The field and time of each loaded set whose field the config no longer has.
    abandoned_sets: Vec<(String, i64)>,
    /// Whether the result is the value of the one field, and no map.
    pub is_bare: bool,
    /// Whether updates are held back, and whether they were when the loaded totals were stored.
    pub is_held: bool,
    pub was_held: bool,
    /// How many there are, if the records are the rows of a table.
    pub rows: Option<i64>,
    input_timestamp: i64,
    pub timestamp: i64,
    result: Builder,
    stored: Builder,
}

/// The totals of events, without a window or in one of a fixed size, set aside while others are loaded.
#[derive(Default)]
pub struct Parked {
    timestamp: i64,
    fields: Vec<Total>,
}

impl Parked {
    /// Lets go of what was left here in exchange for the totals, which may be of any size.
    #[inline]
    pub fn discard(&mut self) {
        self.fields.iter_mut().for_each(Total::discard);
    }
}

/// Larger totals are stored at once. That bounds the memory of those that are parked.
pub const MAX_PARKED_BYTES: usize = 16 << 10;

/// Totals, written out.
pub struct Written<'a> {
    pub result: Doc<'a>,
    /// The result's fields, as [`fields_of`] finds them in the stored document.
    pub fields: &'a [u8],
    pub stored: Doc<'a>,
    /// The highest among the records that contributed.
    pub timestamp: i64,
}

impl Totals {
    pub fn new(mut fields: Vec<Field>, sets: Sets) -> Self {
        field::share_filters(&mut fields);
        Self {
            sections: sections_of(&fields),
            fields,
            sets,
            abandoned_sets: Vec::new(),
            is_bare: false,
            is_held: false,
            was_held: false,
            rows: None,
            input_timestamp: 0,
            timestamp: 0,
            result: Builder::new(),
            stored: Builder::new(),
        }
    }

    /// Makes the totals ready for the changes of a table. A node gets only those, or only events.
    pub fn follow_rows(&mut self) -> Result<()> {
        if self.rows.is_some() {
            return Ok(());
        }
        for field in &mut self.fields {
            if field.reads_topic {
                bail!(
                    "field \"{}\": the rows of a table have no $topic: copy it into the value above the table",
                    field.name
                );
            }
            match &mut field.function {
                Function::Sum(sum) => sum.follow_rows(),
                Function::Distinct(distinct) => distinct.has_runs = false,
                _ => {}
            }
        }
        (self.rows, self.sections) = (Some(0), sections_of(&self.fields));
        Ok(())
    }

    /// Adds a row of a table, or with a `change` of -1 takes it back. Sets are named by `key` and `time`.
    pub fn count_row(&mut self, row: Record, (key, time): (&[u8], i64), change: i64) -> Result<()> {
        self.measure(row)?;
        self.rows = self.rows.map(|rows| rows + change);
        for Field { name, function, .. } in &mut self.fields {
            let set = SetName { key, field: name, time };
            function.count_row(&mut self.sets, set, change).map_err(|it| in_field(name, &it))?;
        }
        Ok(())
    }

    /// Reads what the record contributes, for `add_input`.
    #[inline]
    pub fn measure(&mut self, record: Record) -> Result<()> {
        self.input_timestamp = record.timestamp();
        for index in 0..self.fields.len() {
            let passes = match &mut self.fields[index].filter {
                Filter::All => Ok(true),
                Filter::Where(condition) => condition.test(record).map(|it| it == Some(true)),
                &mut Filter::AsField(earlier) => Ok(self.fields[earlier].passes),
            };
            let field = &mut self.fields[index];
            field.passes = passes.map_err(|error| in_field(&field.name, &error))?;
            let measured = field.function.measure(field.passes.then_some(record));
            measured.map_err(|error| in_field(&field.name, &error))?;
        }
        Ok(())
    }

    /// Whether [`Self::add_input`] can tell if the measured record changes the result.
    #[inline]
    pub fn foresees_change(&self) -> bool {
        let mut functions = self.fields.iter().map(|field| &field.function);
        functions.clone().any(|it| matches!(it, Function::Count(count) if count.has_input()))
            || !functions.any(|it| matches!(it, Function::Sum(sum) if sum.has_unclear_input()))
    }

    #[inline]
    pub fn may_park(&self) -> bool {
        let bytes = self.fields.iter().map(|field| field.function.bytes_held());
        self.abandoned_sets.is_empty() && bytes.sum::<usize>() <= MAX_PARKED_BYTES
    }

    /// Sets the totals aside. Others must then be loaded or unparked.
    #[inline]
    pub fn park(&mut self, parked: &mut Parked) {
        parked.timestamp = self.timestamp;
        if parked.fields.is_empty() {
            parked.fields.resize_with(self.fields.len(), Total::default);
        }
        for (field, total) in self.fields.iter_mut().zip(&mut parked.fields) {
            field.function.swap_total(total);
            total.shrink();
        }
    }

    #[inline]
    pub fn unpark(&mut self, parked: &mut Parked) {
        self.timestamp = parked.timestamp;
        self.abandoned_sets.clear();
        for (field, total) in self.fields.iter_mut().zip(&mut parked.fields) {
            field.function.swap_total(total);
        }
    }

    /// Adds the measured record to the totals. A set that they lack is named by `key` and `time`.
    /// Says whether the result may have changed.
    #[inline(never)]
    pub fn add_input(&mut self, key: &[u8], time: i64) -> Result<bool> {
        self.add_input_noting(key, time, |_, _, _| {})
    }

    /// The same, and tells `note` of each new member of a set.
    #[inline(always)]
    pub fn add_input_noting(
        &mut self,
        key: &[u8],
        time: i64,
        mut note: impl FnMut(&mut Sets, SetName, &[u8]),
    ) -> Result<bool> {
        self.timestamp = self.timestamp.max(self.input_timestamp);
        let mut changes = false;
        for Field { name, function, .. } in &mut self.fields {
            changes |= match function {
                Function::Count(count) => {
                    count.add_input();
                    count.has_input()
                }
                Function::Sum(sum) => {
                    sum.add_input().map_err(|error| in_field(name, &error))?;
                    sum.has_input()
                }
                Function::Best(best) => best.add_input().map_err(|error| in_field(name, &error))?,
                Function::Distinct(distinct) => {
                    let (set, count) = (SetName { key, field: name, time }, distinct.count);
                    if let Some(member) = distinct.add_input(&mut self.sets, set) {
                        note(&mut self.sets, set, member);
                    }
                    distinct.count != count
                }
            };
        }
        Ok(changes)
    }

    /// Sets the totals to those in a stored document, or to nothing.
    #[inline(never)]
    pub fn load(&mut self, stored: Value) -> Result<()> {
        (self.timestamp, self.rows, self.was_held) = (0, self.rows.and(Some(0)), false);
        if !self.abandoned_sets.is_empty() {
            self.abandoned_sets = Vec::new();
        }
        for field in &mut self.fields {
            field.function.clear();
        }
        self.read(stored)
    }

    /// Adds the totals in a stored document. A field that it lacks, because the config has gained
    /// it since, adds nothing.
    pub fn add_stored(&mut self, stored: Value) -> Result<()> {
        self.read(stored)
    }

    #[inline(always)]
    fn read(&mut self, stored: Value) -> Result<()> {
        let stored = match stored {
            Value::Null => return Ok(()),
            Value::Doc(doc) => doc,
            Value::Bytes(_) => Doc::NULL,
        };
        let Item::Map(mut entries) = stored.item()? else {
            return Err(common::foreign_entry());
        };
        let mut sections = Sections::default();
        if !self.sections.is_empty() {
            sections = Sections::of(entries.clone())?;
        }
        for Field { name, function, .. } in &mut self.fields {
            let Some(result) = find(stored, &mut entries, name)? else {
                if self.rows.is_some() {
                    return Err(in_field(name, &Error::msg(FIELD_ADDED_OVER_ROWS)));
                }
                continue;
            };
            let details = match function.section() {
                Some(section) => sections.details(section, name)?,
                None => Doc::NULL,
            };
            function.add_stored(result, details).map_err(|error| in_field(name, &error))?;
        }
        // Passing over a window's bounds keeps the rest in step.
        if entries.len() > 2 && entries.next_if_named(WINDOW_START).is_some() {
            entries.next_if_named(WINDOW_END);
        }
        let timestamp = find(stored, &mut entries, TIMESTAMP);
        self.timestamp = self.timestamp.max(timestamp?.and_then(Doc::as_i64).unwrap_or(0));
        if self.is_held {
            entries.next_if_named(HELD);
        }
        if entries.len() > sections.count_used_up() || self.rows.is_some() && entries.len() > 0 {
            self.read_rest(stored)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn read_rest(&mut self, stored: Doc) -> Result<()> {
        self.was_held |= !self.is_held && stored.get(HELD)?.is_some();
        if self.rows.is_some() {
            self.rows =
                Some(stored.get(ROWS)?.and_then(Doc::as_i64).ok_or_else(common::foreign_entry)?);
        }
        for_each_set(stored, |name, time| {
            let has_it = |it: &Field| it.name == name && it.function.section() == Some(SETS);
            if !self.fields.iter().any(has_it) {
                self.abandoned_sets.push((name.into(), time));
            }
        })
    }

    /// Stores the totals of a record's key under `name`, and deletes the sets that they no longer refer to.
    #[inline(always)]
    pub fn save(
        &mut self,
        store: Store,
        (key, name): (&[u8], &[u8]),
        window: Option<Bounds>,
    ) -> Result<Written<'_>> {
        for (field, time) in &self.abandoned_sets {
            self.sets.delete_soon(SetName { key, field, time: *time });
        }
        let written = self.write(window)?;
        store.put(name, written.stored);
        Ok(written)
    }

    /// Deletes the sets of a stored window.
    pub fn delete_sets(&mut self, key: &[u8], stored: Value) -> Result<()> {
        let Value::Doc(stored) = stored else { return Ok(()) };
        if stored.get(ROWS)?.is_some() {
            let time = set_time(Some(bounds(stored.into())?));
            for field in self.fields.iter().filter(|it| matches!(it.function, Function::Best(_))) {
                self.sets.delete(SetName { key, field: &field.name, time });
            }
        }
        for_each_set(stored, |field, time| self.sets.delete(SetName { key, field, time }))
    }

    /// Goes on merging the sets of merged sessions, and says whether that is done.
    pub fn unite_sets(&mut self, key: &[u8]) -> bool {
        let mut is_done = true;
        for field in &mut self.fields {
            if let Function::Distinct(distinct) = &mut field.function {
                let name = SetName { key, field: &field.name, time: 0 };
                is_done &= distinct.unite(&mut self.sets, name);
            }
        }
        is_done
    }

    /// The fields that count distinct values.
    pub fn distinct(&mut self) -> impl Iterator<Item = (&str, &mut Distinct)> {
        self.fields.iter_mut().filter_map(|field| match &mut field.function {
            Function::Distinct(distinct) => Some((field.name.as_str(), distinct)),
            _ => None,
        })
    }

    #[inline(never)]
    pub fn write(&mut self, window: Option<Bounds>) -> Result<Written<'_>> {
        let len = self.fields.len() + if window.is_some() { 2 } else { 0 };
        let head_len = self.result.clear().map(len).finish().as_cbor().len();
        for Field { name, label, function, .. } in &self.fields {
            function
                .write(self.result.doc(label.finish()))
                .map_err(|error| in_field(name, &error))?;
        }
        if let Some((start, end)) = window {
            self.result.text(WINDOW_START).int(start).text(WINDOW_END).int(end);
        }

        let mut result = self.result.finish();
        let fields = &result.as_cbor()[head_len..];
        if self.is_bare {
            result = Doc::new(&fields[self.fields[0].label.finish().as_cbor().len()..]);
        }
        let marks = usize::from(self.rows.is_some()) + usize::from(self.is_held);
        let stored = self.stored.clear().map(len + 1 + marks + self.sections.len());
        stored.raw(fields).text(TIMESTAMP).int(self.timestamp);
        if let Some(rows) = self.rows {
            stored.text(ROWS).int(rows);
        }
        if self.is_held {
            stored.text(HELD).bool(true);
        }
        for &(section, count) in &self.sections {
            write_section(&self.fields, section, count, stored);
        }
        Ok(Written { result, fields, stored: stored.finish(), timestamp: self.timestamp })
    }
}

/// The sections of a stored document, each with the details that are not read yet.
#[derive(Default)]
struct Sections<'a>([Option<(Doc<'a>, Entries<'a>)>; SECTIONS.len()]);

impl<'a> Sections<'a> {
    #[inline(never)]
    fn of(stored: Entries<'a>) -> Result<Self> {
        let mut sections = Self::default();
        for entry in stored {
            let (name, section) = entry?;
            if name.starts_with('$')
                && let Some(index) = SECTIONS.iter().position(|it| *it == name)
                && let Item::Map(entries) = section.item()?
            {
                sections.0[index] = Some((section, entries));
            }
        }
        Ok(sections)
    }

    /// A field's details, or null.
    #[inline(never)]
    fn details(&mut self, section: &str, field: &str) -> Result<Doc<'a>> {
        let index = SECTIONS.iter().position(|it| *it == section).expect("it is listed");
        let Some((section, entries)) = &mut self.0[index] else { return Ok(Doc::NULL) };
        Ok(find(*section, entries, field)?.unwrap_or(Doc::NULL))
    }

    /// How many have nothing but details that were read.
    #[inline]
    fn count_used_up(&self) -> usize {
        self.0.iter().flatten().filter(|(_, entries)| entries.len() == 0).count()
    }
}

fn sections_of(fields: &[Field]) -> Vec<(&'static str, usize)> {
    let count = |name| fields.iter().filter(|it| it.function.section() == Some(name)).count();
    let sections = SECTIONS.map(|name| (name, count(name)));
    sections.into_iter().filter(|(_, count)| *count > 0).collect()
}

/// The time in the names of the sets of a key, or of a window of a fixed size.
#[inline]
pub fn set_time(window: Option<Bounds>) -> i64 {
    window.map_or(0, |(start, _)| start.max(0))
}

/// The part of a stored document that is its result's fields. None if there is no document.
pub fn fields_of(stored: Value<'_>) -> Result<Option<&[u8]>> {
    let Value::Doc(stored) = stored else { return Ok(None) };
    let Item::Map(mut entries) = stored.item()? else { return Err(common::foreign_entry()) };
    let all = entries.as_cbor();
    let mut rest = all;
    while entries.next().transpose()?.is_some_and(|(name, _)| name != TIMESTAMP) {
        rest = entries.as_cbor();
    }
    Ok(Some(&all[..all.len() - rest.len()]))
}

#[inline(never)]
fn write_section(fields: &[Field], section: &str, count: usize, out: &mut Builder) {
    out.text(section).map(count);
    for field in fields.iter().filter(|it| it.function.section() == Some(section)) {
        field.function.write_details(out.text(&field.name));
    }
}

/// A field of `stored`, which is most likely the next of its `entries`.
#[inline(always)]
fn find<'a>(stored: Doc<'a>, entries: &mut Entries<'a>, name: &str) -> Result<Option<Doc<'a>>> {
    match entries.next_if_named(name) {
        None => Ok(stored.get(name)?),
        next => Ok(next),
    }
}

/// The window of a stored document.
pub fn bounds(stored: Value) -> Result<Bounds> {
    let field = |name| stored.doc().ok()?.get(name).ok()??.as_i64();
    field(WINDOW_START).zip(field(WINDOW_END)).ok_or_else(common::foreign_entry)
}

/// A field's details in a stored document, or null.
pub fn details<'a>(stored: Doc<'a>, section: &str, field: &str) -> Result<Doc<'a>> {
    Ok(stored.get(section)?.unwrap_or(Doc::NULL).get(field)?.unwrap_or(Doc::NULL))
}

/// Gives the field and time of each set that a stored document refers to.
fn for_each_set(stored: Doc, mut visit: impl FnMut(&str, i64)) -> Result<()> {
    let Item::Map(fields) = stored.get(SETS)?.unwrap_or(Doc::NULL).item()? else { return Ok(()) };
    for field in fields {
        let (name, details) = field?;
        Distinct::sets_in(details)?.for_each(|time| visit(name, time));
    }
    Ok(())
}

#[cold]
fn in_field(name: &str, error: &Error) -> Error {
    Error::msg(format_args!("field \"{name}\": {error}"))
}
