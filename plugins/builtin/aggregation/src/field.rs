//! One field of the result, as the config has it.

use std::collections::BTreeMap;

use common::{Config, Path, config};
use wasmstreams::{Builder, Doc, Item, Result, bail};

use crate::functions::{Best, Count, Distinct, Function, RankBy, Sum};
use crate::syntax::{Condition, Expression, Parser};

/// The most values that a list in a result may be asked to hold.
const MAX_LIST: usize = 10_000;

pub struct Field {
    pub name: String,
    /// The name as a document, which is quicker to copy than to write.
    pub label: Builder,
    pub function: Function,
    pub filter: Filter,
    /// Whether the measured record counts.
    pub passes: bool,
    /// The one spelling that the manifest has.
    pub canonical: String,
    pub reads_topic: bool,
}

/// Which records count.
pub enum Filter {
    All,
    Where(Condition),
    /// Those that the earlier field with this index takes.
    AsField(usize),
}

/// Makes fields that have the same condition test it once.
pub fn share_filters(fields: &mut [Field]) {
    let mut first_with = BTreeMap::new();
    for (index, field) in fields.iter_mut().enumerate() {
        if let Filter::Where(condition) = &field.filter {
            let first = *first_with.entry(condition.to_string()).or_insert(index);
            if first < index {
                field.filter = Filter::AsField(first);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    Count,
    Sum,
    Min,
    Max,
    Avg,
    First,
    Last,
    ArgMin,
    ArgMax,
    Collect,
}

const NAMES: [(&str, Name); 10] = [
    ("count", Name::Count),
    ("sum", Name::Sum),
    ("min", Name::Min),
    ("max", Name::Max),
    ("avg", Name::Avg),
    ("first", Name::First),
    ("last", Name::Last),
    ("arg_min", Name::ArgMin),
    ("arg_max", Name::ArgMax),
    ("collect", Name::Collect),
];

impl Field {
    pub fn read(name: &str, doc: Doc) -> Result<Self> {
        if name.starts_with('$') {
            bail!("names that begin with $ are reserved");
        }
        let mut parser = Parser::new(config::text(doc)?)?;
        let (function, mut canonical) = call(&mut parser)?;
        let filter = parser.accept("where").then(|| parser.filter()).transpose()?;
        parser.finish(if filter.is_some() { "and, or or the end" } else { "where or the end" })?;
        if let Some(filter) = &filter {
            canonical += &format!(" where {filter}");
        }
        let field = Self::new(name, function, canonical);
        let filter = filter.map_or(Filter::All, Filter::Where);
        Ok(Self { filter, reads_topic: parser.reads_topic, ..field })
    }

    /// Reads the settings of `top`, as its one field.
    pub fn top(config: &mut Config) -> Option<Self> {
        let mut reads_topic = false;
        let mut read_rank = |doc| {
            let mut parser = Parser::new(config::text(doc)?)?;
            let rank = parser.argument()?;
            reads_topic |= parser.reads_topic;
            parser.finish("the end (a name with spaces or signs goes in backticks)").map(|()| rank)
        };
        let by = config.required("by", "amount", |doc| match doc.item()? {
            Item::Array(items) if items.len() == 0 => bail!("expected at least one path"),
            Item::Array(items) => {
                let items = items.map(|item| read_rank(item?)).collect::<Result<_>>()?;
                Ok(Expression::List(items, Builder::new()))
            }
            _ => read_rank(doc),
        });
        let n = config.required("n", "10", |doc| match config::text(doc)?.parse() {
            Ok(n @ 1..=MAX_LIST) => Ok(n),
            _ => bail!("expected a number from 1 to {MAX_LIST}"),
        });
        let orders = [("desc", true), ("asc", false)];
        let is_descending = config.optional("order", |doc| config::choice(doc, &orders));
        let keeps_ties = config.optional("ties", config::boolean) == Some(true);
        let (by, n, is_descending) = (by?, n?, is_descending.unwrap_or(true));

        let end = if is_descending { "greatest" } else { "least" };
        let canonical =
            format!("the {n} {end} by {by}{}", if keeps_ties { ", with ties" } else { "" });
        let value = Expression::Path(Path::parse("$value").expect("it is a path"));
        let mut list = Best::list(value, RankBy::Expression(by), is_descending, n);
        list.keeps_ties = keeps_ties;
        Some(Self { reads_topic, ..Self::new("top", Function::Best(list), canonical) })
    }

    fn new(name: &str, function: Function, canonical: String) -> Self {
        let mut label = Builder::new();
        label.text(name);
        let (name, filter) = (name.into(), Filter::All);
        Self { name, label, function, filter, passes: true, canonical, reads_topic: false }
    }
}

/// Reads a function with its arguments, and gives its canonical spelling too.
fn call(parser: &mut Parser) -> Result<(Function, String)> {
    let (word, name) = parser.choice("function", &NAMES.map(|entry| (entry.0, entry)))?;
    let is_open = parser.accept("(");
    if name == Name::Count && (!is_open || parser.accept("*") || parser.sees(")")) {
        if is_open {
            parser.expect(")")?;
        }
        return Ok((Function::Count(Count::new(None)), word.into()));
    }
    if !is_open || parser.sees(")") {
        match name {
            Name::ArgMin | Name::ArgMax => {
                bail!("{word} needs two paths, such as {word}(amount, id)")
            }
            Name::Collect => bail!("collect needs a path and a limit, such as collect(sku, 100)"),
            _ => bail!("{word} needs a path, such as {word}(amount)"),
        }
    }

    let is_distinct = parser.accept_before_argument("distinct");
    if is_distinct && !matches!(name, Name::Count | Name::Collect) {
        return Err(parser.mistake("only count and collect take distinct"));
    }
    let argument = parser.argument()?;
    let mut canonical = format!("{word}({}{argument}", if is_distinct { "distinct " } else { "" });
    let takes_greatest = matches!(name, Name::Max | Name::Last | Name::ArgMax);
    let function = match name {
        Name::Count if is_distinct => Function::Distinct(Distinct::new(argument)),
        Name::Count => Function::Count(Count::new(Some(argument))),
        Name::Sum | Name::Avg => Function::Sum(Sum::new(argument, name == Name::Avg)),
        Name::Min | Name::Max => Function::Best(Best::one(argument, RankBy::Value, takes_greatest)),
        Name::First | Name::Last => {
            Function::Best(Best::one(argument, RankBy::Time, takes_greatest))
        }
        Name::ArgMin | Name::ArgMax => {
            parser.expect(",")?;
            let value = parser.argument()?;
            canonical += &format!(", {value}");
            Function::Best(Best::one(value, RankBy::Expression(argument), takes_greatest))
        }
        Name::Collect => {
            if parser.sees(")") {
                return Err(parser.mistake("collect needs a limit, such as collect(sku, 100)"));
            }
            parser.expect(",")?;
            let limit = parser.count(MAX_LIST)?;
            canonical += &format!(", {limit}");
            let by = if is_distinct { RankBy::DistinctValue } else { RankBy::Time };
            Function::Best(Best::list(argument, by, false, limit))
        }
    };
    parser.expect(")")?;
    Ok((function, canonical + ")"))
}
