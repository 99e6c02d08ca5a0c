use std::cmp::Ordering;
use std::fmt;

use wasmstreams::{Doc, Error, Item, Record, Result, bail};

use super::Expression;
use crate::order;

/// What follows `where`. It displays as the manifest has it, which must not change.
pub enum Condition {
    /// A value that is true or false itself.
    Boolean(Expression),
    Compare(Expression, Comparison, Expression),
    In(Expression, Vec<Expression>),
    IsNull(Expression),
    Not(Box<Self>),
    And(Box<[Self; 2]>),
    Or(Box<[Self; 2]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// The first spelling of each is the manifest's.
pub const COMPARISONS: [(&str, Comparison); 8] = [
    ("=", Comparison::Equal),
    ("==", Comparison::Equal),
    ("!=", Comparison::Unequal),
    ("<>", Comparison::Unequal),
    ("<", Comparison::Less),
    ("<=", Comparison::AtMost),
    (">", Comparison::Greater),
    (">=", Comparison::AtLeast),
];

impl Condition {
    /// None where a null leaves it unknown, as in SQL.
    pub fn test(&mut self, record: Record) -> Result<Option<bool>> {
        let tested = match self {
            Self::Boolean(value) => boolean(value.value(record)?),
            Self::Compare(left, comparison, right) => {
                comparison.test(left.value(record)?, right.value(record)?)
            }
            Self::In(value, choices) => {
                let value = value.value(record)?;
                let equals = |it: &mut Expression| Comparison::Equal.test(value, it.value(record)?);
                return any(true, choices.iter_mut().map(equals));
            }
            Self::IsNull(value) => return Ok(Some(value.value(record)?.is_null())),
            Self::Not(inner) => return Ok(inner.test(record)?.map(|holds| !holds)),
            Self::And(sides) => return any(false, sides.iter_mut().map(|it| it.test(record))),
            Self::Or(sides) => return any(true, sides.iter_mut().map(|it| it.test(record))),
        };
        tested.map_err(|error| Error::msg(format_args!("{self}: {error}")))
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Shows it as an operand of what binds this tightly: 0 for `or`, 1 for `and` and 2 for `not`.
    fn within(&self, precedence: u8) -> String {
        match (self, precedence) {
            (Self::Or(_), 1..) | (Self::And(_), 2..) => format!("({self})"),
            _ => self.to_string(),
        }
    }
}

/// Gives `decisive` at the first outcome that is so, and works out no more of them.
fn any(
    decisive: bool,
    outcomes: impl Iterator<Item = Result<Option<bool>>>,
) -> Result<Option<bool>> {
    let mut otherwise = Some(!decisive);
    for outcome in outcomes {
        match outcome? {
            Some(holds) if holds == decisive => return Ok(Some(decisive)),
            Some(_) => {}
            None => otherwise = None,
        }
    }
    Ok(otherwise)
}

fn boolean(doc: Doc) -> Result<Option<bool>> {
    match doc.item()? {
        Item::Null => Ok(None),
        Item::Bool(holds) => Ok(Some(holds)),
        other => bail!("expected true or false, found {}", other.describe()),
    }
}

impl Comparison {
    #[inline]
    fn test(self, left: Doc, right: Doc) -> Result<Option<bool>> {
        match left.as_i64().zip(right.as_i64()) {
            Some((left, right)) => Ok(Some(self.holds(left.cmp(&right)))),
            None => self.test_any(left, right),
        }
    }

    #[inline(never)]
    fn test_any(self, left: Doc, right: Doc) -> Result<Option<bool>> {
        let ordering = match (left.item()?, right.item()?) {
            (Item::Null, _) | (_, Item::Null) => return Ok(None),
            (Item::Text(left), Item::Text(right)) => order::compare_times(left, right),
            (a, b) if a.describe() == b.describe() => order::compare(left, right)?,
            _ if matches!(self, Self::Equal | Self::Unequal) => Ordering::Less,
            (a, b) => bail!("cannot compare {} with {}", a.describe(), b.describe()),
        };
        Ok(Some(self.holds(ordering)))
    }

    #[inline]
    fn holds(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::Unequal => ordering.is_ne(),
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Boolean(value) => value.fmt(f),
            Self::Compare(left, comparison, right) => {
                let (sign, _) =
                    COMPARISONS.iter().find(|(_, it)| it == comparison).expect("it is listed");
                write!(f, "{left} {sign} {right}")
            }
            Self::In(value, choices) => {
                let choices: Vec<_> = choices.iter().map(Expression::to_string).collect();
                write!(f, "{value} in ({})", choices.join(", "))
            }
            Self::IsNull(value) => write!(f, "{value} is null"),
            Self::Not(inner) => write!(f, "not {}", inner.within(2)),
            Self::And(sides) => write!(f, "{} and {}", sides[0].within(1), sides[1].within(1)),
            Self::Or(sides) => write!(f, "{} or {}", sides[0], sides[1]),
        }
    }
}
