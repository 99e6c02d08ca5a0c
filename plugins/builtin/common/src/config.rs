//! Checks a plugin's configuration, and reports all its mistakes together.

use wasmstreams::doc::Entries;
use wasmstreams::{Doc, Error, Init, Item, Result, bail};

/// A map of settings that is being read. Those that nobody asks for are mistakes.
pub struct Config<'a> {
    map: Doc<'a>,
    known: Vec<&'static str>,
    mistakes: Option<Error>,
}

impl<'a> Config<'a> {
    pub fn new(map: Doc<'a>) -> Self {
        Self { map, known: Vec::new(), mistakes: None }
    }

    /// Whether the setting is given, rightly or not.
    pub fn has(&self, name: &str) -> bool {
        self.given(name).is_some()
    }

    fn given(&self, name: &str) -> Option<Doc<'a>> {
        self.map.get(name).ok()?.filter(|doc| !doc.is_null())
    }

    /// Reads a setting. None when it is absent or wrong.
    pub fn optional<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(Doc<'a>) -> Result<T>,
    ) -> Option<T> {
        self.known.push(name);
        let value = read(self.given(name)?);
        self.check(value.map_err(|error| within(name, &error)))
    }

    /// Reads a setting that must be there. `example` is a value for the message when it is not.
    pub fn required<T>(
        &mut self,
        name: &'static str,
        example: &str,
        read: impl FnOnce(Doc<'a>) -> Result<T>,
    ) -> Option<T> {
        if !self.has(name) {
            self.refuse("", &format!("missing setting \"{name}\" (such as {name}: {example})"));
        }
        self.optional(name, read)
    }

    /// Notes the error, if it is one.
    pub fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.note(error)).ok()
    }

    /// Notes a mistake in the setting with this path.
    pub fn refuse(&mut self, path: &str, message: &str) {
        self.note(Error::at(path, message));
    }

    fn note(&mut self, error: Error) {
        self.mistakes = Some(match self.mistakes.take() {
            Some(earlier) => earlier.and(error),
            None => error,
        });
    }

    /// Returns all mistakes or, when there are none, what `build` makes of the settings.
    pub fn finish<T>(mut self, build: impl FnOnce() -> Option<T>) -> Result<T> {
        self.refuse_unknown()?;
        match self.mistakes {
            Some(mistakes) => Err(mistakes),
            None => Ok(build().expect("a setting is absent only when a mistake was noted")),
        }
    }

    fn refuse_unknown(&mut self) -> Result<()> {
        for entry in map(self.map)? {
            let (name, _) = entry?;
            if self.known.is_empty() {
                self.note(within(
                    name,
                    &Error::msg(format_args!("unknown setting \"{name}\": this plugin has none")),
                ));
            } else if !self.known.contains(&name) {
                self.note(within(name, &unknown("setting", name, &self.known)));
            }
        }
        Ok(())
    }
}

/// Checks that a plugin without settings was given none.
pub fn none(init: &Init) -> Result<()> {
    Config::new(init.config).finish(|| Some(()))
}

/// Puts the error's paths below the field `name`.
pub fn within(name: &str, error: &Error) -> Error {
    let name = name.replace('.', "\\.");
    let below = |(path, message): (&str, &str)| {
        Error::at(if path.is_empty() { name.clone() } else { format!("{name}.{path}") }, message)
    };
    error.problems().map(below).reduce(Error::and).expect("an error has a problem")
}

/// Says that `name` is none of the `known` ones, and which was probably meant.
pub fn unknown(what: &str, name: &str, known: &[&str]) -> Error {
    let lower = name.to_ascii_lowercase();
    let nearest = known
        .iter()
        .map(|known| (strsim::osa_distance(&lower, &known.to_ascii_lowercase()), known))
        .min();
    match nearest {
        Some((distance, meant)) if distance <= (meant.len() / 3).max(1) => {
            Error::msg(format_args!("unknown {what} \"{name}\" (did you mean \"{meant}\"?)"))
        }
        _ => Error::msg(format_args!(
            "unknown {what} \"{name}\" (expected one of: {})",
            known.join(", ")
        )),
    }
}

fn mismatch<T>(expected: &str, doc: Doc) -> Result<T> {
    bail!("expected {expected}, found {}", doc.item()?.describe())
}

/// Reads text. A number or a boolean means the same as it does in quotes.
pub fn text(doc: Doc<'_>) -> Result<&str> {
    match doc.item()? {
        Item::Text(text) => Ok(text),
        // An instance reads its config once, so these few bytes are all that it leaks.
        Item::Bool(_) | Item::Int(_) | Item::Float(_) | Item::Decimal(_) => {
            Ok(doc.to_string().leak())
        }
        _ => mismatch("text", doc),
    }
}

pub fn map(doc: Doc<'_>) -> Result<Entries<'_>> {
    match doc.item()? {
        Item::Map(entries) => Ok(entries),
        _ => mismatch("a map", doc),
    }
}

/// Reads a map with names of the user's choosing, of which there must be at least one.
pub fn named<'a, T>(
    doc: Doc<'a>,
    mut read: impl FnMut(&'a str, Doc<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut config = Config::new(Doc::EMPTY_MAP);
    let entries = map(doc)?;
    if entries.len() == 0 {
        bail!("expected at least one field");
    }
    let mut values = Vec::new();
    for entry in entries {
        let (name, doc) = entry?;
        values.extend(config.check(read(name, doc).map_err(|error| within(name, &error))));
    }
    config.finish(|| Some(values))
}

/// Reads a boolean, which may be quoted.
pub fn boolean(doc: Doc) -> Result<bool> {
    let quoted = || doc.as_str()?.to_ascii_lowercase().parse().ok();
    doc.as_bool().or_else(quoted).map_or_else(|| mismatch("true or false", doc), Ok)
}

/// Reads one of a few words.
pub fn choice<T: Copy>(doc: Doc, choices: &[(&str, T)]) -> Result<T> {
    pick("value", text(doc)?, choices)
}

/// Finds `word` among the `choices`.
pub fn pick<T: Copy>(what: &str, word: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(name, _)| *name == word).map(|(_, value)| *value);
    found.ok_or_else(|| {
        unknown(what, word, &choices.iter().map(|(name, _)| *name).collect::<Vec<_>>())
    })
}

const DAY: i64 = 86_400_000;
const UNITS: [(&str, i64); 5] =
    [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", DAY)];

/// Reads a span of time such as `90s`, `1.5h` or `1h30m`, in milliseconds.
pub fn span(doc: Doc) -> Result<i64> {
    const EXPECTED: &str = "a span of time such as 500ms, 30s, 10m, 1h30m or 7d";
    match doc.item()? {
        Item::Int(0) | Item::Text("0") => Ok(0),
        Item::Text(text) => milliseconds(text)
            .ok_or_else(|| Error::msg(format_args!("expected {EXPECTED}, found \"{text}\""))),
        _ => mismatch(EXPECTED, doc),
    }
}

/// The one spelling of a span that manifests use, such as `1h30m`. The host stores it, so it must not change.
pub fn span_text(mut span: i64) -> String {
    let mut text = String::new();
    for (unit, factor) in UNITS.into_iter().rev() {
        if span >= factor {
            text += &format!("{}{unit}", span / factor);
            span %= factor;
        }
    }
    if text.is_empty() { "0s".into() } else { text }
}

/// Reads a span of time that is not zero.
pub fn positive_span(doc: Doc) -> Result<i64> {
    match span(doc)? {
        0 => bail!("expected a span of time longer than 0"),
        span => Ok(span),
    }
}

fn milliseconds(mut text: &str) -> Option<i64> {
    let mut total = 0i64;
    loop {
        let (number, rest) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
        let (unit, factor) = UNITS.iter().find(|(unit, _)| rest.starts_with(unit))?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = i64::try_from([whole, fraction].concat().parse::<u64>().ok()?).ok()?;
        let (scaled, scale) =
            (digits.checked_mul(*factor)?, 10i64.checked_pow(fraction.len() as u32)?);
        // The bound, about 140,000 years, lets callers add spans together.
        total = total
            .checked_add(scaled / scale)
            .filter(|total| scaled % scale == 0 && total >> 52 == 0)?;
        text = &rest[unit.len()..];
        if text.is_empty() {
            return Some(total);
        }
    }
}
