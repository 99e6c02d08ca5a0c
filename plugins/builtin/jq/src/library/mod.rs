//! The functions that every program has. Those that take a filter are in `prelude.jq`.

mod base;
mod calendar;
mod collections;
mod formats;
mod math;
mod oniguruma;
mod regex;
mod strftime;
mod strings;
mod strptime;
mod time;

pub use formats::{decode_base64, format};
pub use math::negate;
pub use regex::first_capture;
pub use time::set_wall_time;

use crate::stop::Outcome;
use crate::value::Val;

pub const PRELUDE: &str = include_str!("prelude.jq");

/// The most arguments that a native function has.
pub const MAX_ARGUMENTS: usize = 3;

/// Takes the input, and one result of each argument.
pub type Native = for<'a> fn(Val<'a>, &[Val<'a>]) -> Answer<'a>;
type Answer<'a> = Outcome<'a, Val<'a>>;

/// Each function's name and arity. One that begins with `_` serves the prelude.
type Table = &'static [(&'static str, usize, Native)];

fn tables() -> impl Iterator<Item = &'static (&'static str, usize, Native)> {
    [base::TABLE, collections::TABLE, math::TABLE, regex::TABLE, strings::TABLE, time::TABLE]
        .into_iter()
        .flatten()
}

pub fn native(name: &str, arity: usize) -> Option<Native> {
    tables().find(|entry| (entry.0, entry.1) == (name, arity)).map(|entry| entry.2)
}

pub fn natives<'n>() -> impl Iterator<Item = (&'n str, usize)> {
    tables().map(|entry| (entry.0, entry.1))
}

/// Whether it is one of jq's functions that reach for files or for other inputs.
pub fn is_left_out(name: &str) -> bool {
    matches!(name, "input" | "inputs" | "input_filename" | "input_line_number" | "modulemeta")
        || matches!(name, "get_jq_origin" | "get_prog_origin" | "get_search_list")
}

/// Finds, among the arguments that are constant, one with which every call would fail.
pub fn check_arguments(name: &str, constants: &[Option<&Val>]) -> Result<(), String> {
    match (name, constants) {
        ("test" | "match" | "capture" | "scan" | "splits", [Some(pattern)])
        | ("sub" | "gsub", [Some(pattern), _]) => regex::check(pattern, &Val::Null),
        (
            "test" | "match" | "capture" | "scan" | "split" | "splits",
            [Some(pattern), Some(flags)],
        )
        | ("sub" | "gsub", [Some(pattern), _, Some(flags)]) => regex::check(pattern, flags),
        ("strftime" | "strflocaltime" | "strptime", [Some(format)]) => time::check_format(format),
        _ => Ok(()),
    }
}
