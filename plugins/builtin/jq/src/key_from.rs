//! Finds the part of a program that makes the record's key, for the manifest.
//!
//! A program is a row of stages with `|` between them. A stage is left out only where it is sure
//! to have no say in the key, since a needless refusal is better than a missed change.

use jaq_core::load::lex::{StrPart, Tok};
use jaq_core::load::parse::{BinaryOp, Term};
use jaq_core::load::{Lexer, Parser};
use jaq_core::path::Part;

use crate::spelling::{Token, spell};

/// A manifest has a limited size, and a program has not.
const MAX_LEN: usize = 4096;

pub fn describe(code: &str) -> String {
    let tokens = Lexer::new(code).lex().unwrap_or_default();
    let mut text = deciding_stages(&tokens).unwrap_or_else(|| spell(&tokens));
    if text.len() > MAX_LEN {
        let fnv = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let digest = text.bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
        text.replace_range(text.floor_char_boundary(MAX_LEN).., &format!(" #{digest:016x}"));
    }
    text
}

/// None where the stages cannot be told apart.
fn deciding_stages(tokens: &[Token]) -> Option<String> {
    let mut stages = split(tokens, "|");
    // In `.key = .a as $x | …`, the later stages may be part of the assignment.
    let assigns = |stage: &[Token]| {
        stage
            .iter()
            .any(|token| token.0.ends_with('=') && !matches!(token.0, "==" | "!=" | "<=" | ">="))
    };
    if stages.iter().any(|stage| parse(stage).is_none() && assigns(stage)) {
        return None;
    }
    stages.retain(|stage| !matches!(parse(stage), Some(Term::Call("select", _))));
    while stages.pop_if(|stage| parse(stage).is_some_and(|term| keeps_key(&term))).is_some() {}

    let Some(last) = stages.pop() else { return Some(".key".into()) };
    let last = match new_key(last) {
        Some(key) if stages.is_empty() => spell(key),
        Some(key) => format!(".key = {}", spell(key)),
        None => spell(last),
    };
    Some(stages.into_iter().map(spell).chain([last]).collect::<Vec<_>>().join(" | "))
}

/// Splits at each `separator` that is outside brackets, conditions and definitions.
fn split<'t, 's>(tokens: &'t [Token<'s>], separator: &str) -> Vec<&'t [Token<'s>]> {
    let mut depth = 0;
    let separates = |token: &Token| {
        match token.0 {
            "if" | "def" => depth += 1,
            "end" | ";" => depth -= 1,
            _ => {}
        }
        depth == 0 && token.0 == separator
    };
    tokens.split(separates).collect()
}

fn parse<'s>(tokens: &[Token<'s>]) -> Option<Term<&'s str>> {
    Parser::new(tokens).parse(|parser| parser.term()).ok()
}

/// The expression in `.key = …` or in `{key: …}`.
fn new_key<'t, 's>(stage: &'t [Token<'s>]) -> Option<&'t [Token<'s>]> {
    match (parse(stage)?, stage) {
        (Term::BinOp(path, BinaryOp::Assign, _), _) if is_key(&path) => {
            stage.iter().position(|token| token.0 == "=").map(|at| &stage[at + 1..])
        }
        (Term::Obj(fields), [token]) => {
            let Tok::Block(inner) = &token.1 else { return None };
            let entry = *split(&inner[..inner.len() - 1], ",").get(key_among(&fields)?)?;
            let is_named_key = matches!(entry.first()?.0, "key" | "\"key\"");
            entry.get(2..).filter(|_| is_named_key && token.0.starts_with('{'))
        }
        _ => None,
    }
}

/// Whether each result is sure to have the key of the term's input.
fn keeps_key(term: &Term<&str>) -> bool {
    let is_elsewhere = |path| first_name(path).is_some_and(|name| name != "key");
    match term {
        Term::Id | Term::Call("select" | "empty" | "debug", _) => true,
        Term::Call("del", paths) => paths.iter().all(is_elsewhere),
        Term::BinOp(left, BinaryOp::Pipe(None) | BinaryOp::Comma, right) => {
            keeps_key(left) && keeps_key(right)
        }
        Term::BinOp(
            path,
            BinaryOp::Assign | BinaryOp::Update | BinaryOp::UpdateMath(_) | BinaryOp::UpdateAlt,
            _,
        ) => is_elsewhere(path),
        Term::IfThenElse(branches, otherwise) => {
            branches.iter().all(|(_, then)| keeps_key(then))
                && otherwise.as_deref().is_none_or(keeps_key)
        }
        Term::Obj(fields) => {
            key_among(fields).is_some_and(|at| fields[at].1.as_ref().is_none_or(is_key))
        }
        _ => false,
    }
}

type Field<'s> = (Term<&'s str>, Option<Term<&'s str>>);

/// Which of an object's fields is `key`. None if a name is computed, since that might be it.
fn key_among(fields: &[Field]) -> Option<usize> {
    let names: Option<Vec<_>> = fields.iter().map(|(name, _)| literal(name)).collect();
    names?.iter().rposition(|name| *name == "key")
}

fn is_key(term: &Term<&str>) -> bool {
    first_name(term) == Some("key") && matches!(term, Term::Path(_, path) if path.0.len() == 1)
}

/// The field of the record that a path begins with.
fn first_name<'s>(term: &Term<&'s str>) -> Option<&'s str> {
    let Term::Path(start, path) = term else { return None };
    match (&**start, &path.0.first()?.0) {
        (Term::Id, Part::Index(name)) => literal(name),
        _ => None,
    }
}

fn literal<'s>(term: &Term<&'s str>) -> Option<&'s str> {
    let Term::Str(None, parts) = term else { return None };
    if let [StrPart::Str(text)] = parts[..] { Some(text) } else { None }
}
