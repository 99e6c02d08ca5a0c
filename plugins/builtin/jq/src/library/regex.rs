//! Functions of regular expressions.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use fancy_regex::{Captures, Regex, RegexBuilder};

use super::{Answer, Table, oniguruma};
use crate::stop::{self, Outcome, Stop, fail};
use crate::value::{Array, Object, Shared, Text, Type, Val, operators, path};

/// How many compiled expressions are kept.
const REMEMBERED: usize = 256;

pub const TABLE: Table = &[
    ("test", 1, |input, both| test(&input, &separate(&both[0])?)),
    ("test", 2, |input, arguments| test(&input, arguments)),
    ("_matches", 1, |input, both| matches(&input, &separate(&both[0])?)),
    ("_matches", 2, |input, arguments| matches(&input, arguments)),
    ("_captures", 1, |input, both| captures(&input, &separate(&both[0])?)),
    ("_captures", 2, |input, arguments| captures(&input, arguments)),
    ("_cut", 2, |input, arguments| cut(&input, arguments)),
    ("_splice", 1, |replacements, gaps| splice(replacements, gaps[0].clone())),
];

struct Expression {
    pattern: String,
    flags: String,
    regex: Regex,
    /// For a text that ends in a newline, before which `$` matches too. It is slower.
    before_newline: OnceCell<Regex>,
}

thread_local!(static COMPILED: RefCell<Vec<Rc<Expression>>> = const { RefCell::new(Vec::new()) });

pub fn check(pattern: &Val, flags: &Val) -> Result<(), String> {
    match pattern.as_str().map(|pattern| compile(pattern, flags.as_str().unwrap_or_default())) {
        Some(Err(Stop::Error(problem))) => Err(stop::message(&problem)),
        _ => Ok(()),
    }
}

fn compile<'a>(pattern: &str, flags: &str) -> Outcome<'a, Rc<Expression>> {
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(known) =
            compiled.iter().find(|known| known.pattern == pattern && known.flags == flags)
        {
            return Ok(known.clone());
        }
        if compiled.len() == REMEMBERED {
            compiled.clear();
        }
        let regex = build(pattern, flags, false)?;
        let (pattern, flags) = (pattern.into(), flags.into());
        compiled.push(Rc::new(Expression {
            pattern,
            flags,
            regex,
            before_newline: OnceCell::new(),
        }));
        Ok(compiled[compiled.len() - 1].clone())
    })
}

fn build<'a>(pattern: &str, flags: &str, ends_in_newline: bool) -> Outcome<'a, Regex> {
    if flags.contains('l') {
        fail!("the flag l, for the longest match, is not supported");
    }
    if !flags.chars().all(|flag| "gimnpsx".contains(flag)) {
        fail!("{flags} is not a valid modifier string");
    }
    let translated = oniguruma::translate(pattern, flags.contains('x'), ends_in_newline);
    let built = RegexBuilder::new(&translated)
        .case_insensitive(flags.contains('i'))
        .dot_matches_new_line(flags.contains(['m', 'p']))
        .find_not_empty(flags.contains('n'))
        // The plugin's limits of time and memory bound both.
        .backtrack_limit(usize::MAX)
        .delegate_size_limit(64 << 20)
        .build();
    built.or_else(|error| {
        fail!(
            "{} is not valid as a regular expression, or is too large ({error})",
            Val::from(pattern)
        )
    })
}

/// One argument may be a pattern, or an array of a pattern and its flags.
fn separate<'a>(both: &Val<'a>) -> Outcome<'a, [Val<'a>; 2]> {
    match both.type_of() {
        Type::String => Ok([both.clone(), Val::Null]),
        Type::Array if path::len(both)? > 0 => {
            Ok([path::index(both, &0usize.into())?, path::index(both, &1usize.into())?])
        }
        other => fail!("{} not a string or array", other.name()),
    }
}

struct Search<'a> {
    text: Text<'a>,
    expression: Rc<Expression>,
}

impl<'a> Search<'a> {
    /// The arguments are the pattern and its flags.
    fn new(input: &Val<'a>, arguments: &[Val<'a>]) -> Outcome<'a, Self> {
        let Some(text) = input.to_text() else {
            fail!("{input} cannot be matched, as it is not a string")
        };
        let [pattern, flags] = arguments else { unreachable!("the table says two") };
        let expression = match (pattern.as_str(), flags.as_str()) {
            (None, _) => fail!("{pattern} is not a string"),
            (_, None) if !flags.is_null() => fail!("{flags} is not a string"),
            (Some(pattern), flags) => compile(pattern, flags.unwrap_or_default())?,
        };
        Ok(Self { text, expression })
    }

    fn regex(&self) -> Outcome<'a, &Regex> {
        let Expression { pattern, flags, regex, before_newline } = &*self.expression;
        if !self.text.ends_with('\n') {
            return Ok(regex);
        }
        if let Some(regex) = before_newline.get() {
            return Ok(regex);
        }
        build(pattern, flags, true).map(|regex| before_newline.get_or_init(|| regex))
    }

    /// Visits the first match, or with the flag `g` all of them.
    fn each(&self, mut visit: impl FnMut(&Captures<str>, &Regex)) -> Outcome<'a, ()> {
        let (regex, text, mut start) = (self.regex()?, &*self.text, 0);
        while let Some(found) = regex.captures_from_pos(text, start).map_err(gave_up)? {
            visit(&found, regex);
            let whole = whole(&found);
            start = match text[whole.end..].chars().next() {
                _ if !self.expression.flags.contains('g') => break,
                _ if !whole.is_empty() => whole.end,
                Some(next) => whole.end + next.len_utf8(),
                None => break,
            };
        }
        Ok(())
    }
}

fn whole(found: &Captures<str>) -> std::ops::Range<usize> {
    found.get(0).expect("the whole match is group 0").range()
}

fn gave_up<'a>(error: fancy_regex::Error) -> Stop<'a> {
    Stop::error(format_args!("Regex failure: {error}"))
}

fn test<'a>(input: &Val<'a>, arguments: &[Val<'a>]) -> Answer<'a> {
    let search = Search::new(input, arguments)?;
    search.regex()?.is_match(&*search.text).map(Val::Bool).map_err(gave_up)
}

/// The fields of each match are in jq's order, which is another for an empty group.
fn matches<'a>(input: &Val<'a>, arguments: &[Val<'a>]) -> Answer<'a> {
    let (search, mut all) = (Search::new(input, arguments)?, Array::new());
    let text = &search.text;
    // Characters are counted on from the last match, or a long text would be counted for each.
    let (mut counted_bytes, mut counted) = (0, 0);
    search.each(|found, regex| {
        let whole = whole(found);
        counted += text[counted_bytes..whole.start].chars().count();
        counted_bytes = whole.start;
        let offset = |at: usize| match at.checked_sub(whole.start) {
            Some(_) => ("offset", (counted + text[whole.start..at].chars().count()).into()),
            None => ("offset", (counted - text[at..whole.start].chars().count()).into()),
        };
        let describe = |range: std::ops::Range<usize>, last| {
            let length = ("length", text[range.clone()].chars().count().into());
            Val::object([offset(range.start), length, ("string", text.slice(range).into()), last])
        };
        let groups = found.iter().zip(regex.capture_names()).skip(1).map(|(group, name)| {
            let (name, no_length) =
                (("name", name.map(Text::copy).into()), ("length", 0usize.into()));
            match group.map(|group| if whole.is_empty() { whole.clone() } else { group.range() }) {
                Some(range) if !range.is_empty() => describe(range, name),
                Some(range) => {
                    Val::object([offset(range.start), ("string", "".into()), no_length, name])
                }
                None => Val::object([
                    ("offset", (-1i64).into()),
                    ("string", Val::Null),
                    no_length,
                    name,
                ]),
            }
        });
        all.edit().push(describe(whole.clone(), ("captures", groups.collect())));
    })?;
    Ok(Val::Array(all))
}

fn named_groups<'a>(text: &Text<'a>, found: &Captures<str>, regex: &Regex) -> Val<'a> {
    let (whole, mut named) = (whole(found), Shared::<Object>::new());
    for (group, name) in found.iter().zip(regex.capture_names()) {
        if let Some(name) = name {
            let group =
                group.map(|group| text.slice(if whole.is_empty() { 0..0 } else { group.range() }));
            named.edit().insert(Text::copy(name), group.into());
        }
    }
    Val::Object(named)
}

/// The named groups of each match.
fn captures<'a>(input: &Val<'a>, arguments: &[Val<'a>]) -> Answer<'a> {
    let (search, mut all) = (Search::new(input, arguments)?, Array::new());
    search.each(|found, regex| all.edit().push(named_groups(&search.text, found, regex)))?;
    Ok(Val::Array(all))
}

/// The named groups of the first match of a pattern without flags, or null.
pub fn first_capture<'a>(input: Val<'a>, pattern: &[Val<'a>]) -> Answer<'a> {
    let (search, mut first) = (Search::new(&input, &[pattern[0].clone(), Val::Null])?, Val::Null);
    search.each(|found, regex| first = named_groups(&search.text, found, regex))?;
    Ok(first)
}

/// Two arrays: the text before, between and after the matches, and the named groups of each match.
fn cut<'a>(input: &Val<'a>, arguments: &[Val<'a>]) -> Answer<'a> {
    let search = Search::new(input, arguments)?;
    let (text, mut gaps, mut groups, mut start) = (&search.text, Array::new(), Array::new(), 0);
    search.each(|found, regex| {
        let whole = whole(found);
        gaps.edit().push(text.slice(start.min(whole.start)..whole.start).into());
        groups.edit().push(named_groups(text, found, regex));
        start = whole.end;
    })?;
    gaps.edit().push(text.slice(start..text.len()).into());
    Ok([gaps, groups].map(Val::Array).into_iter().collect())
}

/// Puts the text together again. Each match has a list of replacements, and the first result takes
/// the first of each.
fn splice<'a>(replacements: Val<'a>, gaps: Val<'a>) -> Answer<'a> {
    let (gaps, mut results) = (gaps.into_items()?, Array::new());
    for (gap, choices) in gaps.iter().zip(replacements.into_items()?.iter()) {
        for (index, choice) in choices.clone().into_items()?.iter().enumerate() {
            let (results, piece) = (results.edit(), operators::add(gap.clone(), choice.clone())?);
            results.resize(results.len().max(index + 1), Val::Null);
            results[index] = operators::add(std::mem::take(&mut results[index]), piece)?;
        }
    }
    for result in results.edit() {
        *result = operators::add(std::mem::take(result), gaps[gaps.len() - 1].clone())?;
    }
    Ok(Val::Array(results))
}
