//! A program as it is written.

mod lexer;
mod parser;
mod spelling;
mod terms;

use std::ops::Range;

use wasmstreams::Error;

pub use parser::parse;
pub use spelling::spell;

use crate::value::Number;
use crate::value::operators::Operator;

pub struct Term<'s> {
    pub form: Form<'s>,
    /// Its bytes in the program.
    pub span: Range<usize>,
}

type Sub<'s> = Box<Term<'s>>;

pub enum Form<'s> {
    Identity,
    Number(Number),
    Text(String),
    /// A string with `\(…)` in it, and the `@format` before it. Every second part is plain text.
    Template(Option<&'s str>, Vec<Term<'s>>),
    Format(&'s str),
    Array(Option<Sub<'s>>),
    /// A field with no value takes the input's of that name.
    Object(Vec<(Term<'s>, Option<Term<'s>>)>),
    Variable(&'s str),
    /// `.a`, `.[0]`, `.[1:]` or `.[]` after a term, and whether `?` follows.
    Step(Sub<'s>, Step<'s>, bool),
    Call(&'s str, Vec<Term<'s>>),
    Negate(Sub<'s>),
    Infix(Infix, Sub<'s>, Sub<'s>),
    Pipe(Sub<'s>, Sub<'s>),
    Comma(Vec<Term<'s>>),
    If(Sub<'s>, Sub<'s>, Option<Sub<'s>>),
    Try(Sub<'s>, Option<Sub<'s>>),
    Bind(Binding<'s>, Sub<'s>),
    Reduce {
        each: Binding<'s>,
        start: Sub<'s>,
        update: Sub<'s>,
    },
    Foreach {
        each: Binding<'s>,
        start: Sub<'s>,
        update: Sub<'s>,
        extract: Option<Sub<'s>>,
    },
    Define(Definition<'s>, Sub<'s>),
    Label(&'s str, Sub<'s>),
    Break(&'s str),
}

pub enum Step<'s> {
    Index(Sub<'s>),
    Slice(Option<Sub<'s>>, Option<Sub<'s>>),
    Iterate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Infix {
    Operator(Operator),
    And,
    Or,
    /// `//`
    Alternative,
    /// `=`
    Assign,
    /// `|=`
    Update,
    /// `+=` and its like
    UpdateWith(Operator),
    /// `//=`
    UpdateIfMissing,
}

/// `SOURCE as PATTERN ?// PATTERN`
pub struct Binding<'s> {
    pub source: Sub<'s>,
    pub patterns: Vec<Pattern<'s>>,
}

/// Takes a value apart. `{$a: [$b]}` gives `.a` both a name and parts.
#[derive(Default)]
pub struct Pattern<'s> {
    pub names: Vec<&'s str>,
    /// The key and pattern of each part, in the order that jq reads them.
    pub parts: Vec<(Term<'s>, Pattern<'s>)>,
}

pub struct Definition<'s> {
    pub name: &'s str,
    /// A value's name begins with `$`.
    pub parameters: Vec<&'s str>,
    pub body: Sub<'s>,
}

impl Infix {
    pub fn assigns(self) -> bool {
        matches!(self, Self::Assign | Self::Update | Self::UpdateWith(_) | Self::UpdateIfMissing)
    }
}

/// Adds to a problem where it is.
pub fn located(code: &str, at: usize, problem: &str) -> Error {
    let Some(before) = code.get(..at).filter(|_| at < code.len()) else {
        return Error::msg(format_args!("{problem} at the end of the program"));
    };
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
    Error::msg(format_args!("{problem} at line {line}, column {column} of the program"))
}
