//! Functions of numbers. Those that round to an integer or a scale are exact, and the rest work on floats.

use exact::Rounding;

use super::{Answer, Table};
use crate::stop::{Outcome, fail};
use crate::value::{Number, Val};

/// A function of the input, or of as many arguments as are named.
macro_rules! on_floats {
    ($name:literal, $function:path) => {
        ($name, 0, |input, _| Ok($function(float(&input)?).into()))
    };
    ($name:literal, |$a:ident, $b:ident| $result:expr) => {
        ($name, 2, |_, arguments| {
            let ($a, $b) = (float(&arguments[0])?, float(&arguments[1])?);
            Ok($result.into())
        })
    };
}

pub const TABLE: Table = &[
    ("floor", 0, |input, _| round(&input, None, Rounding::Floor)),
    ("ceil", 0, |input, _| round(&input, None, Rounding::Ceiling)),
    ("trunc", 0, |input, _| round(&input, None, Rounding::TowardZero)),
    ("round", 0, |input, _| round(&input, None, Rounding::HalfAwayFromZero)),
    ("rint", 0, |input, _| round(&input, None, Rounding::HalfEven)),
    ("nearbyint", 0, |input, _| round(&input, None, Rounding::HalfEven)),
    ("floor", 1, |input, scale| round(&input, scale.first(), Rounding::Floor)),
    ("ceil", 1, |input, scale| round(&input, scale.first(), Rounding::Ceiling)),
    ("trunc", 1, |input, scale| round(&input, scale.first(), Rounding::TowardZero)),
    ("round", 1, |input, scale| round(&input, scale.first(), Rounding::HalfAwayFromZero)),
    ("rint", 1, |input, scale| round(&input, scale.first(), Rounding::HalfEven)),
    ("fabs", 0, |input, _| {
        let sign = if float(&input)?.is_sign_negative() { -1 } else { 1 };
        Ok(number(&input)?.multiply(&Number::Integer(sign)).into())
    }),
    ("infinite", 0, |_, _| Ok(f64::INFINITY.into())),
    ("nan", 0, |_, _| Ok(f64::NAN.into())),
    ("isinfinite", 0, |input, _| Ok(float(&input).is_ok_and(f64::is_infinite).into())),
    ("isnan", 0, |input, _| Ok(float(&input).is_ok_and(f64::is_nan).into())),
    ("isnormal", 0, |input, _| Ok(float(&input).is_ok_and(f64::is_normal).into())),
    ("frexp", 0, |input, _| {
        let (fraction, exponent) = libm::frexp(float(&input)?);
        Ok([fraction, exponent.into()].into_iter().collect())
    }),
    ("modf", 0, |input, _| {
        let (number, whole) = (number(&input)?, number(&input)?.whole(Rounding::TowardZero));
        let fraction = if number.to_f64().is_infinite() {
            Number::Integer(0)
        } else {
            number.subtract(&whole)
        };
        Ok([fraction, whole].into_iter().collect())
    }),
    ("lgamma_r", 0, |input, _| {
        let (logarithm, sign) = libm::lgamma_r(float(&input)?);
        Ok([logarithm, sign.into()].into_iter().collect())
    }),
    ("fma", 3, |_, terms| {
        Ok(libm::fma(float(&terms[0])?, float(&terms[1])?, float(&terms[2])?).into())
    }),
    on_floats!("acos", libm::acos),
    on_floats!("acosh", libm::acosh),
    on_floats!("asin", libm::asin),
    on_floats!("asinh", libm::asinh),
    on_floats!("atan", libm::atan),
    on_floats!("atanh", libm::atanh),
    on_floats!("cbrt", libm::cbrt),
    on_floats!("cos", libm::cos),
    on_floats!("cosh", libm::cosh),
    on_floats!("erf", libm::erf),
    on_floats!("erfc", libm::erfc),
    on_floats!("exp", libm::exp),
    on_floats!("exp10", libm::exp10),
    on_floats!("exp2", libm::exp2),
    on_floats!("expm1", libm::expm1),
    on_floats!("gamma", libm::lgamma),
    on_floats!("j0", libm::j0),
    on_floats!("j1", libm::j1),
    on_floats!("lgamma", libm::lgamma),
    on_floats!("log", libm::log),
    on_floats!("log10", libm::log10),
    on_floats!("log1p", libm::log1p),
    on_floats!("log2", libm::log2),
    on_floats!("logb", logb),
    on_floats!("significand", significand),
    on_floats!("sin", libm::sin),
    on_floats!("sinh", libm::sinh),
    on_floats!("sqrt", libm::sqrt),
    on_floats!("tan", libm::tan),
    on_floats!("tanh", libm::tanh),
    on_floats!("tgamma", libm::tgamma),
    on_floats!("y0", libm::y0),
    on_floats!("y1", libm::y1),
    on_floats!("atan2", |a, b| libm::atan2(a, b)),
    on_floats!("copysign", |a, b| a.copysign(b)),
    on_floats!("drem", |a, b| libm::remainder(a, b)),
    on_floats!("fdim", |a, b| libm::fdim(a, b)),
    on_floats!("fmax", |a, b| a.max(b)),
    on_floats!("fmin", |a, b| a.min(b)),
    on_floats!("fmod", |a, b| a % b),
    on_floats!("hypot", |a, b| libm::hypot(a, b)),
    on_floats!("jn", |a, b| libm::jn(a as i32, b)),
    on_floats!("ldexp", |a, b| libm::ldexp(a, b as i32)),
    on_floats!("nextafter", |a, b| libm::nextafter(a, b)),
    on_floats!("nexttoward", |a, b| libm::nextafter(a, b)),
    on_floats!("pow", |a, b| libm::pow(a, b)),
    on_floats!("remainder", |a, b| libm::remainder(a, b)),
    on_floats!("scalb", |a, b| if b.trunc() == b { libm::ldexp(a, b as i32) } else { f64::NAN }),
    on_floats!("scalbln", |a, b| libm::ldexp(a, b as i32)),
    on_floats!("yn", |a, b| libm::yn(a as i32, b)),
];

fn number<'v, 'a>(value: &'v Val<'a>) -> Outcome<'a, &'v Number> {
    let Val::Number(number) = value else { fail!("{value} number required") };
    Ok(number)
}

fn float<'a>(value: &Val<'a>) -> Outcome<'a, f64> {
    number(value).map(Number::to_f64)
}

pub fn negate<'a>(input: Val<'a>, _: &[Val<'a>]) -> Answer<'a> {
    let Val::Number(number) = input else { fail!("{input} cannot be negated") };
    Ok(number.negated().into())
}

fn round<'a>(input: &Val<'a>, scale: Option<&Val<'a>>, rounding: Rounding) -> Answer<'a> {
    let value = number(input)?;
    let Some(scale) = scale else { return Ok(value.whole(rounding).into()) };
    let digits = number(scale)?.to_decimal().and_then(|digits| digits.to_i64()?.try_into().ok());
    match digits.and_then(|digits| value.at_scale(digits, rounding)) {
        Some(rounded) => Ok(rounded.into()),
        None => fail!("{input} cannot be rounded to {scale} digits after the point"),
    }
}

fn logb(value: f64) -> f64 {
    if value.is_finite() && value != 0.0 {
        libm::ilogb(value).into()
    } else {
        libm::log2(value.abs())
    }
}

fn significand(value: f64) -> f64 {
    2.0 * libm::frexp(value).0
}
