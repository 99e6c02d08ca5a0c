//! Compiles and runs a program with jaq.

use std::cell::Cell;

use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::native::{self, Filter, bome, v};
use jaq_core::{Compiler, Ctx, RunPtr, Vars, compile};
use jaq_json::Val;
use wasmstreams::host::{self, Level};
use wasmstreams::{Doc, Error, Result};

type Data = JustLut<Val>;

thread_local!(static WALL_TIME: Cell<i64> = const { Cell::new(0) });

pub struct Program(jaq_core::Filter<Data>);

impl Program {
    pub fn read(doc: Doc) -> Result<Self> {
        let code = common::config::text(doc)?;
        let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
        let arena = Arena::default();
        let modules =
            Loader::new(definitions).load(&arena, File { code, path: () }).map_err(|errors| {
                together(errors.into_iter().flat_map(|(_, error)| unreadable(code, error)))
            })?;

        let own = sandboxed();
        let names = own.each_ref().map(|(name, ..)| *name);
        let standard = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
        let functions =
            standard.filter(|(name, ..)| !names.contains(name)).chain(own.map(native::run::<Data>));
        let filter =
            Compiler::default().with_funs(functions).compile(modules).map_err(|errors| {
                together(
                    errors
                        .into_iter()
                        .flat_map(|(_, errors)| errors)
                        .map(|error| undefined(code, error)),
                )
            })?;
        Ok(Self(filter))
    }

    /// Hands each result to `each`, until either fails.
    pub fn run(
        &self,
        input: Val,
        wall_time: i64,
        mut each: impl FnMut(&Val) -> Result<()>,
    ) -> Result<()> {
        WALL_TIME.set(wall_time);
        for result in self.0.id.run((Ctx::<Data>::new(&self.0.lut, Vars::new([])), input)) {
            match result.map_err(|exception| exception.get_err().map_err(|other| other.get_halt()))
            {
                Ok(value) => each(&value)?,
                Err(Ok(error)) => return Err(Error::msg(shorten(plain(&error.into_val())))),
                Err(Err(Ok(0))) => break,
                Err(Err(_)) => return Err(Error::msg("the program halted with an error")),
            }
        }
        Ok(())
    }
}

/// Stands in for the functions that would reach for the operating system.
fn sandboxed() -> [Filter<RunPtr<Data>>; 4] {
    fn log<'a>(value: &Val) -> jaq_core::ValXs<'a, Val> {
        host::log(Level::Info, &plain(value));
        Box::new(std::iter::empty())
    }
    [
        ("env", v(0), |_| bome(Ok(Val::obj(Default::default())))),
        ("now", v(0), |_| bome(Ok(Val::from(WALL_TIME.get() as f64 / 1000.0)))),
        ("debug_empty", v(0), |(_, value)| log(&value)),
        ("stderr_empty", v(0), |(_, value)| log(&value)),
    ]
}

/// Text as it is, and anything else as JSON.
fn plain(value: &Val) -> String {
    match value {
        Val::TStr(text) => String::from_utf8_lossy(text).into_owned(),
        other => other.to_string(),
    }
}

/// jaq's messages quote whole values, which can be as large as a record. The cause is at either end.
fn shorten(mut message: String) -> String {
    const KEPT: usize = 200;
    if message.len() > 3 * KEPT {
        let middle =
            message.floor_char_boundary(KEPT)..message.floor_char_boundary(message.len() - KEPT);
        message.replace_range(middle, " … ");
    }
    message
}

fn together(errors: impl Iterator<Item = Error>) -> Error {
    errors.reduce(Error::and).unwrap_or_else(|| Error::msg("the program is invalid"))
}

fn unreadable(code: &str, error: load::Error<&str>) -> Vec<Error> {
    let expected = |what: &str, found| located(code, found, &format!("expected {what}"));
    match error {
        load::Error::Io(errors) => errors
            .into_iter()
            .map(|(name, _)| located(code, name, "modules cannot be imported"))
            .collect(),
        load::Error::Lex(errors) => {
            errors.iter().map(|(what, found)| expected(what.as_str(), found)).collect()
        }
        load::Error::Parse(errors) => {
            errors.iter().map(|(what, found)| expected(what.as_str(), found)).collect()
        }
    }
}

fn undefined(code: &str, (name, what): compile::Error<&str>) -> Error {
    let problem = match what {
        compile::Undefined::Filter(arity) => format!("undefined function {name}/{arity}"),
        other => format!("undefined {} {name}", other.as_str()),
    };
    located(code, name, &problem)
}

/// Adds to a problem where `part`, a slice of `code`, begins.
fn located(code: &str, part: &str, problem: &str) -> Error {
    match code.get(..part.as_ptr().addr().wrapping_sub(code.as_ptr().addr())) {
        Some(before) if before.len() < code.len() => {
            let line = before.matches('\n').count() + 1;
            let column =
                before.chars().rev().take_while(|&character| character != '\n').count() + 1;
            Error::msg(format_args!("{problem} at line {line}, column {column} of the program"))
        }
        _ => Error::msg(format_args!("{problem} at the end of the program")),
    }
}
