//! One field of the result, and its share of the totals.

use std::cmp::Ordering;

use common::{Path, config};
use wasmstreams::{Builder, Doc, Error, Item, Record, Result, bail};

use crate::number::Number;

pub struct Field {
    pub name: String,
    pub function: Function,
    /// None only for a plain `count`.
    path: Option<Path>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Count,
    Sum,
    Min,
    Max,
    Avg,
}

const FUNCTIONS: [(&str, Function); 5] = [
    ("count", Function::Count),
    ("sum", Function::Sum),
    ("min", Function::Min),
    ("max", Function::Max),
    ("avg", Function::Avg),
];

/// What a field has gathered from some records.
#[derive(Default)]
pub struct Cell {
    pub count: i64,
    /// The sum, or the least or greatest number.
    pub number: Option<Number>,
    /// The least or greatest text, as a document. Empty when there is none.
    text: Vec<u8>,
}

impl Field {
    pub fn read(name: &str, doc: Doc) -> Result<Self> {
        if name.starts_with('$') {
            bail!("names that begin with $ are reserved");
        }
        let text = config::text(doc)?.trim_ascii();
        let (word, argument) =
            text.split_once('(').map_or((text, None), |(word, rest)| (word, Some(rest)));
        let function = config::pick("function", word.trim_ascii(), &FUNCTIONS)?;
        let Some(argument) = argument.unwrap_or(")").strip_suffix(')') else {
            bail!("\"{text}\" lacks its closing parenthesis");
        };
        let path = match (function, argument.trim_ascii()) {
            (Function::Count, "" | "*") => None,
            (_, "") => bail!("{word} needs a path, such as {word}(amount)"),
            (_, path) => Some(Path::parse(path)?),
        };
        Ok(Self { name: name.into(), function, path })
    }

    /// Its function and path, as the manifest has them.
    pub fn canonical(&self) -> String {
        let (word, _) = FUNCTIONS
            .iter()
            .find(|(_, function)| *function == self.function)
            .expect("it is listed");
        self.path.as_ref().map_or((*word).into(), |path| format!("{word}({})", path.canonical()))
    }

    /// Sets `cell` to what one record contributes.
    #[inline]
    pub fn measure(&mut self, record: Record, cell: &mut Cell) -> Result<()> {
        cell.clear();
        let Some(path) = &mut self.path else {
            cell.count = 1;
            return Ok(());
        };
        match path.find(record)? {
            Some(found) if !found.is_null() => {
                cell.count = 1;
                if self.function != Function::Count {
                    cell.set(self.function, found)
                        .map_err(|error| Error::msg(format_args!("{path}: {error}")))?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Cell {
    #[inline]
    pub fn clear(&mut self) {
        self.count = 0;
        self.number = None;
        self.text.clear();
    }

    /// Takes a number or, where the function compares, text.
    #[inline]
    pub fn set(&mut self, function: Function, doc: Doc) -> Result<()> {
        let compares = matches!(function, Function::Min | Function::Max);
        if compares && doc.as_i64().is_none() && matches!(doc.item()?, Item::Text(_)) {
            self.text.extend_from_slice(doc.as_cbor());
        } else {
            self.number = Number::read(doc)?;
        }
        Ok(())
    }

    #[inline]
    pub fn merge(&mut self, function: Function, other: &Self) -> Result<()> {
        self.count += other.count;
        let better = if function == Function::Min { Ordering::Less } else { Ordering::Greater };
        self.number = match (self.number, other.number, function) {
            (Some(own), Some(new), Function::Sum | Function::Avg) => Some(own.add(new)?),
            (Some(own), Some(new), _) => Some(if new.compare(own) == better { new } else { own }),
            (own, new, _) => own.or(new),
        };
        if self.text.is_empty() && other.text.is_empty() {
            return Ok(());
        }
        if self.number.is_some() {
            bail!("cannot compare text with a number");
        }
        let (own, new) = (Doc::new(&self.text).as_str(), Doc::new(&other.text).as_str());
        if own.is_none() || (new.is_some() && new.cmp(&own) == better) {
            self.text.clone_from(&other.text);
        }
        Ok(())
    }

    /// Writes the field's value in the result.
    #[inline]
    pub fn write(&self, function: Function, out: &mut Builder) {
        match (function, self.number) {
            (Function::Count, _) => out.int(self.count),
            (Function::Avg, Some(sum)) => out.float(sum.to_f64() / self.count as f64),
            (_, Some(number)) => number.write(out),
            (_, None) if self.text.is_empty() => out.null(),
            (_, None) => out.raw(&self.text),
        };
    }
}
