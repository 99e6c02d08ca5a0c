//! Functions of any value, conversions, and the ways to stop and to log.

use wasmstreams::host::{self, Level};

use super::{Answer, Table, formats};
use crate::stop::{self, Stop, fail};
use crate::value::{Number, Type, Val, path};

pub const TABLE: Table = &[
    ("type", 0, |input, _| Ok(input.type_of().name().into())),
    ("not", 0, |input, _| Ok((!input.is_true()).into())),
    ("length", 0, |input, _| length(input)),
    ("tostring", 0, formats::text),
    ("tojson", 0, formats::json),
    ("fromjson", 0, |input, _| match input.as_str() {
        Some(text) => crate::value::json::parse(text),
        None => fail!("{input} only strings can be parsed"),
    }),
    ("tonumber", 0, |input, _| match input.as_str().and_then(Number::parse) {
        Some(number) => Ok(number.into()),
        None if input.type_of() == Type::Number => Ok(input),
        None => fail!("{input} cannot be parsed as a number"),
    }),
    ("toboolean", 0, |input, _| match input.as_str().and_then(|text| text.parse().ok()) {
        Some(boolean) => Ok(Val::Bool(boolean)),
        None if input.type_of() == Type::Boolean => Ok(input),
        None => fail!("{input} cannot be parsed as a boolean"),
    }),
    ("tobytes", 0, |input, _| to_bytes(input)),
    ("format", 1, |input, name| match name[0].as_str() {
        Some(name) if let Some(format) = formats::format(name) => format(input, &[]),
        Some(name) => fail!("{name} is not a valid format"),
        None => fail!("{} is not a valid format", name[0]),
    }),
    ("setpath", 2, |input, arguments| {
        path::modify(input, &path::keys(arguments[0].clone())?, &mut |_| Ok(arguments[1].clone()))
    }),
    ("delpaths", 1, |input, paths| match paths[0].type_of() {
        Type::Array => path::delete(input, paths[0].clone().into_items()?),
        _ => fail!("Paths must be specified as an array"),
    }),
    ("error", 0, |input, _| Err(Stop::Error(input))),
    ("halt", 0, |_, _| Err(Stop::Halt)),
    ("halt_error", 0, |input, _| Err(halted(&input))),
    ("halt_error", 1, |input, code| match code[0].as_number() {
        Some(code) if code.is_zero() => Err(Stop::Halt),
        Some(_) => Err(halted(&input)),
        None => fail!("{input} halt_error/1: number required"),
    }),
    ("debug", 0, log),
    ("stderr", 0, log),
    ("have_decnum", 0, |_, _| Ok(true.into())),
    ("have_literal_numbers", 0, |_, _| Ok(true.into())),
];

pub fn length(input: Val) -> Answer {
    Ok(match input {
        Val::Bool(_) => fail!("{input} has no length"),
        Val::Number(number) if number.to_f64().is_sign_negative() => number.negated().into(),
        Val::Number(_) => input,
        Val::Text(text) => text.chars().count().into(),
        Val::Object(_) | Val::ObjectInPlace(_) => input.into_object()?.len().into(),
        _ => path::len(&input)?.into(),
    })
}

/// Of a string, of a number up to 255, or of an array of such.
fn to_bytes(input: Val) -> Answer {
    Ok(match &input {
        Val::Bytes(_) => input,
        Val::Text(text) => text.as_bytes().to_vec().into(),
        Val::Number(Number::Integer(byte @ 0..=255)) => vec![*byte as u8].into(),
        Val::Array(_) | Val::ArrayInPlace(_) => {
            let mut bytes = Vec::new();
            for item in input.into_items()?.iter() {
                bytes.extend(to_bytes(item.clone())?.as_bytes().unwrap_or_default());
            }
            bytes.into()
        }
        _ => fail!("{input} cannot be turned into bytes"),
    })
}

fn halted<'a>(input: &Val) -> Stop<'a> {
    Stop::fatal(format_args!("the program halted with an error: {}", stop::message(input)))
}

fn log<'a>(input: Val<'a>, _: &[Val<'a>]) -> Answer<'a> {
    host::log(Level::Info, formats::text(input.clone(), &[])?.as_str().unwrap_or_default());
    Ok(input)
}
