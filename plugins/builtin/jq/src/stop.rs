//! The ways in which a program stops short.

use std::fmt::{self, Write};

use wasmstreams::Error;
use wasmstreams::doc::Malformed;

use crate::value::{Text, Val, json};

pub type Outcome<'a, T> = Result<T, Stop<'a>>;

pub enum Stop<'a> {
    /// What `try` catches.
    Error(Val<'a>),
    /// Leaves the label with this number.
    Break(i64),
    /// `halt`: the results so far stand.
    Halt,
    /// Fails the record, whatever the program tries.
    Fatal(Error),
}

/// Raises an error that a program can catch. Programs can read it too, so its words are jq's.
macro_rules! fail {
    ($($format:tt)+) => {
        return Err($crate::stop::Stop::error(format_args!($($format)+)))
    };
}
pub(crate) use fail;

impl Stop<'_> {
    #[cold]
    pub fn error(message: fmt::Arguments) -> Self {
        Self::Error(Text::build(|out| _ = out.write_fmt(message)).into())
    }

    #[cold]
    pub fn fatal(message: impl fmt::Display) -> Self {
        Self::Fatal(Error::msg(message))
    }

    /// What becomes of the record.
    pub fn verdict(self) -> wasmstreams::Result<()> {
        match self {
            Self::Error(value) => Err(Error::msg(message(&value))),
            Self::Break(_) | Self::Halt => Ok(()),
            Self::Fatal(error) => Err(error),
        }
    }
}

/// A value as a message. It can be as large as a record, and the cause is at either end.
pub fn message(value: &Val) -> String {
    const KEPT: usize = 200;
    let mut text = String::new();
    _ = json::print_plain(value, &mut text);
    if text.len() > 3 * KEPT {
        let middle = text.floor_char_boundary(KEPT)..text.floor_char_boundary(text.len() - KEPT);
        text.replace_range(middle, " … ");
    }
    text
}

impl From<Error> for Stop<'_> {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<Malformed> for Stop<'_> {
    fn from(error: Malformed) -> Self {
        Stop::fatal(error)
    }
}
