use std::fmt;

use common::Path;
use exact::{Decimal, Quotient};
use wasmstreams::{Builder, Doc, Error, Record, Result, bail};

use super::fraction::Fraction;
use super::{parser, tokens};
use crate::order::{self, too_long};

/// Something that has a value for each record. It displays as the manifest has it, and the host
/// stores that, so it must not change.
pub enum Expression {
    Path(Path),
    Constant(Builder),
    Arithmetic(Box<Arithmetic>),
    /// Several values, which are null together if any is. The builder holds the list.
    List(Vec<Self>, Builder),
}

pub struct Arithmetic {
    operator: Operator,
    left: Expression,
    right: Expression,
    result: Builder,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

pub const ADDITIONS: [(&str, Operator); 2] = [("+", Operator::Add), ("-", Operator::Subtract)];
pub const MULTIPLICATIONS: [(&str, Operator); 2] =
    [("*", Operator::Multiply), ("/", Operator::Divide)];

impl Expression {
    pub fn constant(write: impl FnOnce(&mut Builder) -> &mut Builder) -> Self {
        let mut doc = Builder::new();
        write(&mut doc);
        Self::Constant(doc)
    }

    pub fn arithmetic(left: Self, operator: Operator, right: Self) -> Self {
        Self::Arithmetic(Box::new(Arithmetic { operator, left, right, result: Builder::new() }))
    }

    /// Its value, which is null for a path that is absent.
    #[inline]
    pub fn value<'a>(&'a mut self, record: Record<'a>) -> Result<Doc<'a>> {
        Ok(match self {
            Self::Path(path) => path.find(record)?.unwrap_or(Doc::NULL),
            Self::Constant(doc) => doc.finish(),
            Self::Arithmetic(arithmetic) => match arithmetic.work_out(record)? {
                Some(number) => number.write(arithmetic.result.clear()).finish(),
                None => Doc::NULL,
            },
            Self::List(items, list) => return list_of(items, record, list),
        })
    }

    /// Its value, which must be a number or null.
    #[inline(always)]
    pub fn number(&mut self, record: Record) -> Result<Option<Decimal>> {
        let value = match self {
            Self::Path(path) => path.find(record)?.unwrap_or(Doc::NULL),
            Self::Arithmetic(arithmetic) => return arithmetic.work_out(record),
            _ => self.value(record)?,
        };
        order::number(value).map_err(|error| self.blame(&error))
    }

    /// The same, with nothing rounded.
    #[inline]
    fn operand(&mut self, record: Record) -> Result<Option<Fraction>> {
        Ok(match self {
            Self::Arithmetic(arithmetic) => arithmetic.fraction(record)?.map(Fraction::simplified),
            _ => self.number(record)?.map(Fraction::from),
        })
    }

    #[cold]
    pub fn blame(&self, error: &Error) -> Error {
        Error::msg(format_args!("{self}: {error}"))
    }

    /// How tightly it binds.
    fn precedence(&self) -> u8 {
        match self {
            Self::Arithmetic(arithmetic) => arithmetic.precedence(),
            _ => 2,
        }
    }
}

#[inline(never)]
fn list_of<'a>(items: &mut [Expression], record: Record, list: &'a mut Builder) -> Result<Doc<'a>> {
    list.clear().array(items.len());
    for item in items {
        match item.value(record)? {
            value if value.is_null() => return Ok(Doc::NULL),
            value => list.doc(value),
        };
    }
    Ok(list.finish())
}

impl Arithmetic {
    /// Divides last, so that the result is rounded once at most.
    fn work_out(&mut self, record: Record) -> Result<Option<Decimal>> {
        let Some(fraction) = self.fraction(record)? else { return Ok(None) };
        match fraction.quotient() {
            Quotient::Exact(quotient) => Ok(Some(quotient)),
            Quotient::Rounded(quotient) if quotient.is_finite() => Ok(Decimal::from_f64(quotient)),
            Quotient::Rounded(_) => bail!("{self}: the quotient is too large"),
        }
    }

    fn fraction(&mut self, record: Record) -> Result<Option<Fraction>> {
        let operands = self.left.operand(record)?.zip(self.right.operand(record)?);
        let Some((left, right)) = operands else { return Ok(None) };
        let result = match self.operator {
            Operator::Add => left.checked_add(&right),
            Operator::Subtract => left.checked_add(&right.negated()),
            Operator::Multiply => left.checked_mul(&right),
            Operator::Divide if right.is_zero() => bail!(
                "{self}: division by zero; to pass over such records, add: where {} != 0",
                self.right
            ),
            Operator::Divide => left.checked_div(&right),
        };
        result.map(Some).ok_or_else(too_long)
    }

    fn precedence(&self) -> u8 {
        u8::from(matches!(self.operator, Operator::Multiply | Operator::Divide))
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => match path.canonical() {
                path if tokens::is_word(&path) && !parser::is_keyword(&path) => f.write_str(&path),
                path => write!(f, "`{}`", path.replace('`', "``")),
            },
            Self::Constant(doc) => match doc.finish().as_str() {
                Some(text) => write!(f, "'{}'", text.replace('\'', "''")),
                None => doc.finish().fmt(f),
            },
            Self::Arithmetic(arithmetic) => arithmetic.fmt(f),
            Self::List(items, _) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
        }
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let side = |side: &Expression, least| {
            if side.precedence() < least { format!("({side})") } else { side.to_string() }
        };
        let mut operators = ADDITIONS.iter().chain(&MULTIPLICATIONS);
        let (sign, _) = operators.find(|(_, it)| *it == self.operator).expect("it is listed");
        let own = self.precedence();
        write!(f, "{} {sign} {}", side(&self.left, own), side(&self.right, own + 1))
    }
}
