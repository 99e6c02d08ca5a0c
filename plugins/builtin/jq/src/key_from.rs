//! Finds the part of a program that makes the record's key, for the manifest.
//!
//! A program is a row of stages with `|` between them. A stage is left out only where it is sure
//! to have no say in the key, since a needless refusal is better than a missed change.

use crate::syntax::{Form, Infix, Step, Term, spell};

/// A manifest has a limited size, and a program has not.
const MAX_LEN: usize = 4096;

pub fn describe(code: &str, program: &Term) -> String {
    let mut text = deciding_stages(code, program);
    if text.len() > MAX_LEN {
        let fnv = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let digest = text.bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
        text.replace_range(text.floor_char_boundary(MAX_LEN).., &format!(" #{digest:016x}"));
    }
    text
}

/// The text of a stage, and its term unless it only binds names for the stages after it.
type Stage<'t, 's> = (String, Option<&'t Term<'s>>);

fn deciding_stages(code: &str, program: &Term) -> String {
    let mut stages = stages(code, program);
    let selects = |term: &Term| matches!(term.form, Form::Call("select", _));
    stages.retain(|(_, term)| !term.is_some_and(selects));
    while stages.pop_if(|(_, term)| term.is_some_and(keeps_key)).is_some() {}

    let Some((last, term)) = stages.pop() else { return ".key".into() };
    let last = match term.and_then(new_key).map(|key| spell(&code[key.span.clone()])) {
        Some(key) if stages.is_empty() => key,
        Some(key) => format!(".key = {key}"),
        None => last,
    };
    let is_definition = |text: &str| text.ends_with(';');
    let joined = |(text, _): Stage| if is_definition(&text) { text + " " } else { text + " | " };
    stages.into_iter().map(joined).chain([last]).collect()
}

fn stages<'t, 's>(code: &str, mut rest: &'t Term<'s>) -> Vec<Stage<'t, 's>> {
    let mut stages = Vec::new();
    loop {
        let (stage, next) = match &rest.form {
            Form::Pipe(stage, next) => (Some(&**stage), next),
            Form::Bind(_, next) | Form::Define(_, next) | Form::Label(_, next) => (None, next),
            _ => break,
        };
        // What stands in parentheses is one stage.
        if next.span.end < rest.span.end {
            break;
        }
        let text = spell(&code[rest.span.start..next.span.start]);
        stages.push((text.trim_end_matches(" |").into(), stage));
        rest = next;
    }
    stages.push((spell(&code[rest.span.clone()]), Some(rest)));
    stages
}

/// The expression in `.key = …` or in `{key: …}`.
fn new_key<'t, 's>(stage: &'t Term<'s>) -> Option<&'t Term<'s>> {
    match &stage.form {
        Form::Infix(Infix::Assign, path, key) if is_key(path) => Some(key),
        Form::Object(fields) => key_among(fields)?.as_ref(),
        _ => None,
    }
}

/// Whether each result is sure to have the key of the term's input.
fn keeps_key(term: &Term) -> bool {
    let is_elsewhere = |path| first_name(path).is_some_and(|name| name != "key");
    match &term.form {
        Form::Identity | Form::Call("select" | "empty" | "debug", _) => true,
        Form::Call("del", paths) => paths.iter().all(is_elsewhere),
        Form::Pipe(left, right) => keeps_key(left) && keeps_key(right),
        Form::Comma(terms) => terms.iter().all(keeps_key),
        Form::Infix(operator, path, _) if operator.assigns() => is_elsewhere(path),
        Form::If(_, then, otherwise) => {
            keeps_key(then) && otherwise.as_deref().is_none_or(keeps_key)
        }
        Form::Object(fields) => {
            key_among(fields).is_some_and(|key| key.as_ref().is_none_or(is_key))
        }
        _ => false,
    }
}

/// The value of an object's field `key`. None if a name is computed, since that might be it.
fn key_among<'t, 's>(fields: &'t [(Term<'s>, Option<Term<'s>>)]) -> Option<&'t Option<Term<'s>>> {
    let names: Option<Vec<_>> = fields.iter().map(|(name, _)| literal(name)).collect();
    names?.iter().rposition(|name| *name == "key").map(|at| &fields[at].1)
}

fn is_key(term: &Term) -> bool {
    let is_one_step =
        matches!(&term.form, Form::Step(from, ..) if matches!(from.form, Form::Identity));
    is_one_step && first_name(term) == Some("key")
}

/// The field of the record that a path begins with.
fn first_name<'t>(term: &'t Term) -> Option<&'t str> {
    match &term.form {
        Form::Step(from, Step::Index(name), _) if matches!(from.form, Form::Identity) => {
            literal(name)
        }
        Form::Step(from, ..) => first_name(from),
        _ => None,
    }
}

fn literal<'t>(term: &'t Term) -> Option<&'t str> {
    if let Form::Text(text) = &term.form { Some(text) } else { None }
}
