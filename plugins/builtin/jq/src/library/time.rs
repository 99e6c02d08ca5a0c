//! Functions of times. Local time is UTC.

use std::cell::Cell;

use exact::{Decimal, Rounding};

use super::calendar::Time;
use super::strptime::{self, Parsed};
use super::{Answer, Table, strftime};
use crate::stop::{Outcome, fail};
use crate::value::{Array, Number, Text, Type, Val};

const ISO_8601: &str = "%Y-%m-%dT%H:%M:%SZ";

/// About as many seconds as C's years can count.
const MAX_SECONDS: f64 = 6.7e16;

thread_local!(static WALL_TIME: Cell<i64> = const { Cell::new(0) });

pub const TABLE: Table = &[
    ("now", 0, |_, _| Ok(Number::Integer(WALL_TIME.get()).divide(&Number::Integer(1000)).into())),
    ("gmtime", 0, |input, _| broken_down(&input, "gmtime")),
    ("localtime", 0, |input, _| broken_down(&input, "localtime")),
    ("mktime", 0, |input, _| match input.type_of() {
        Type::Array => Ok(from_fields(input, "mktime")?.seconds().into()),
        _ => fail!("mktime requires array inputs"),
    }),
    ("strftime", 1, |input, format| print(input, &format[0], "strftime/1", "GMT")),
    ("strflocaltime", 1, |input, format| print(input, &format[0], "strflocaltime/1", "UTC")),
    ("todate", 0, |input, _| print(input, &ISO_8601.into(), "strftime/1", "GMT")),
    ("strptime", 1, |input, format| parse(&input, &format[0])),
    ("fromdate", 0, |input, _| match input.as_str().and_then(iso_8601_seconds) {
        Some(seconds) => Ok(seconds.into()),
        None => Ok(from_fields(parse(&input, &ISO_8601.into())?, "mktime")?.seconds().into()),
    }),
];

/// Refuses what other libraries take for a fraction or an offset. jq would print it as it stands,
/// and never match it.
pub fn check_format(format: &Val) -> Result<(), String> {
    let format = format.as_str().unwrap_or_default().replace("%%", "");
    let is_foreign = |directive: &str| {
        directive
            .trim_start_matches(|digit: char| digit.is_ascii_digit())
            .starts_with(['.', ':', 'f'])
    };
    if format.split('%').skip(1).any(is_foreign) {
        return Err(
            "jq has no %f, %.f or %:z (fromdate reads fractions and offsets) for the call".into()
        );
    }
    Ok(())
}

/// In epoch milliseconds.
pub fn set_wall_time(now: i64) {
    WALL_TIME.set(now);
}

/// Like jq, it drops the fraction toward zero.
fn from_seconds<'a>(seconds: &Number) -> Outcome<'a, Time> {
    match seconds.whole(Rounding::TowardZero).to_index() {
        Some(whole) if seconds.to_f64().abs() < MAX_SECONDS => Ok(Time::at(whole)),
        _ => fail!("error converting number of seconds since epoch to datetime"),
    }
}

fn broken_down<'a>(input: &Val<'a>, function: &str) -> Answer<'a> {
    let Val::Number(seconds) = input else { fail!("{function}() requires numeric inputs") };
    let time = from_seconds(seconds)?;
    let mut fields: Array = time.fields().into_iter().collect();
    let fraction = seconds.subtract(&seconds.whole(Rounding::Floor));
    fields.edit()[5] = fraction.add(&Number::Integer(time.second)).into();
    Ok(Val::Array(fields))
}

fn from_fields<'a>(input: Val<'a>, function: &str) -> Outcome<'a, Time> {
    if input.type_of() != Type::Array {
        fail!("{function} requires parsed datetime inputs");
    }
    let mut fields = [1900, 0, 0, 0, 0, 0, 0, 0];
    for (field, given) in fields.iter_mut().zip(input.into_items()?.iter()) {
        let Some(value) = given.as_number().and_then(Number::to_index) else {
            fail!("{function} requires parsed datetime inputs");
        };
        *field = value.clamp(i32::MIN.into(), i32::MAX.into());
    }
    let [year, month, day, hour, minute, second, weekday, day_of_year] = fields;
    Ok(Time::at(Time { year, month, day, hour, minute, second, weekday, day_of_year }.seconds()))
}

fn print<'a>(input: Val<'a>, format: &Val<'a>, function: &str, zone: &str) -> Answer<'a> {
    let time = match (&input, format.as_str()) {
        (Val::Number(seconds), _) => from_seconds(seconds)?,
        (_, None) if input.type_of() == Type::Array => Time::at(0),
        _ => from_fields(input, function)?,
    };
    let Some(format) = format.as_str() else { fail!("{function} requires a string format") };
    Ok(Text::build(|out| strftime::write(&time, zone, format, out)).into())
}

fn parse<'a>(input: &Val<'a>, format: &Val<'a>) -> Answer<'a> {
    let Some((text, format)) = input.as_str().zip(format.as_str()) else {
        fail!("strptime/1 requires string inputs and arguments");
    };
    match strptime::parse(text, format) {
        Some(Parsed { unknown_zone: Some(zone), .. }) => fail!(
            "date \"{text}\" has the zone {zone}, and such a name can stand for several offsets; \
             put in the one that is meant, as with sub(\"CET\"; \"+01:00\"), and read it with %z"
        ),
        Some(Parsed { time, offset, rest, .. })
            if rest.chars().next().is_none_or(strptime::is_space) =>
        {
            // jq drops the offset, but the result has no place for one, and mktime takes it for UTC.
            let time = if offset == 0 { time } else { Time::at(time.seconds() - offset) };
            let rest = (!rest.is_empty()).then(|| Text::copy(rest).into());
            Ok(time.fields().into_iter().map(Val::from).chain(rest).collect())
        }
        _ => fail!("date \"{text}\" does not match format \"{format}\""),
    }
}

/// Takes a fraction and an offset, which jq does not, because the formats write times with them.
fn iso_8601_seconds(text: &str) -> Option<Number> {
    let formats = ["%FT%T", "%F %T", "%FT%R", "%F %R"];
    let Parsed { time, rest, .. } =
        formats.iter().find_map(|format| strptime::parse(text, format))?;
    let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
    let fraction = match fraction {
        "" => 0.into(),
        _ => Decimal::parse(fraction)
            .filter(|_| fraction.starts_with('.') && !fraction.contains(['e', 'E']))?,
    };
    let zone = strptime::parse(zone, "%z").filter(|zone| zone.rest.is_empty())?;
    Some(Number::Integer(time.seconds() - zone.offset).add(&Number::literal(fraction)))
}
