//! Reads one term: a literal, a call or a construct, and the steps that follow it.

use wasmstreams::Result;

use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::{Form, Step, Term, located};
use crate::value::Number;

/// These end or join terms, and so name no function.
const KEYWORDS: [&str; 10] =
    ["and", "as", "catch", "def", "elif", "else", "end", "label", "or", "then"];

impl<'s> Parser<'s> {
    pub(super) fn term(&mut self) -> Result<Term<'s>> {
        let (start, depth) = (self.peek().at, self.depth);
        let form = self.primary()?;
        let mut term = self.term_from(start, form);
        loop {
            let form = match self.step()? {
                Some(step) => Form::Step(term.into(), step, self.take("?")),
                None if self.take("?") => Form::Try(term.into(), None),
                None => break,
            };
            self.descend()?;
            term = self.term_from(start, form);
        }
        self.depth = depth;
        Ok(term)
    }

    fn inner_term(&mut self) -> Result<Box<Term<'s>>> {
        self.descend()?;
        self.term().map(Box::new)
    }

    fn begins_string(&self, ahead: usize) -> bool {
        let is_format = self.ahead(ahead).kind == Kind::Format;
        self.ahead(ahead + usize::from(is_format)).text.starts_with('"')
    }

    fn step(&mut self) -> Result<Option<Step<'s>>> {
        if self.peek().kind == Kind::Field {
            let Token { text, at, .. } = self.advance();
            return Ok(Some(Step::Index(self.term_from(at, Form::Text(text[1..].into())).into())));
        }
        if self.peek().text == "." && self.begins_string(1) {
            self.advance();
            return Ok(Some(Step::Index(self.key()?.into())));
        }
        if self.peek().text == "." && self.ahead(1).text == "[" {
            self.advance();
        }
        if !self.take("[") {
            return Ok(None);
        }
        let has_start = !matches!(self.peek().text, "]" | ":");
        let from = has_start.then(|| self.query(true).map(Box::new)).transpose()?;
        let step = if self.take(":") {
            let has_end = from.is_none() || self.peek().text != "]";
            Step::Slice(from, has_end.then(|| self.query(true).map(Box::new)).transpose()?)
        } else {
            from.map_or(Step::Iterate, Step::Index)
        };
        self.expect("]")?;
        Ok(Some(step))
    }

    fn primary(&mut self) -> Result<Form<'s>> {
        if self.begins_string(0) {
            return self.string();
        }
        let Token { kind, text, at } = self.peek().clone();
        if kind == Kind::Field || text == "." && self.begins_string(1) {
            return Ok(Form::Identity);
        }
        self.advance();
        Ok(match (kind, text) {
            (Kind::Number, _) => {
                Form::Number(Number::parse(text).expect("the lexer has seen to it"))
            }
            (Kind::Variable, _) => Form::Variable(text),
            (Kind::Format, _) => Form::Format(text),
            (_, ".") => Form::Identity,
            (_, "..") => Form::Call("..", Vec::new()),
            (_, "-") => Form::Negate(self.inner_term()?),
            (_, "(") => self.until(")")?.form,
            (_, "[") if self.take("]") => Form::Array(None),
            (_, "[") => Form::Array(Some(self.until("]")?)),
            (_, "{") => self.object()?,
            (_, "if") => self.condition()?,
            (_, "try") => {
                let body = self.inner_term()?;
                Form::Try(body, self.take("catch").then(|| self.inner_term()).transpose()?)
            }
            (_, "reduce" | "foreach") => self.fold(text)?,
            (_, "break") => Form::Break(self.name(&[Kind::Variable], "a label such as $out")?),
            (Kind::Word, _) if !KEYWORDS.contains(&text) => {
                Form::Call(text, self.arguments(|parser| parser.query(true))?)
            }
            _ => return Err(located(self.code, at, "expected term")),
        })
    }

    fn string(&mut self) -> Result<Form<'s>> {
        let format = (self.peek().kind == Kind::Format).then(|| self.advance().text);
        let mut parts = Vec::new();
        loop {
            let token = self.advance();
            let Kind::Text(text) = token.kind else {
                return Err(located(self.code, token.at, "expected \")\""));
            };
            let is_last = token.text.ends_with('"');
            if is_last && parts.is_empty() {
                return Ok(Form::Text(text));
            }
            parts.push(self.term_from(token.at, Form::Text(text)));
            if is_last {
                return Ok(Form::Template(format, parts));
            }
            parts.push(self.query(true)?);
            if !self.peek().text.starts_with(')') {
                return Err(self.expected("\")\""));
            }
        }
    }

    /// The name of a field: a word, a string, or a pipeline in parentheses.
    pub(super) fn key(&mut self) -> Result<Term<'s>> {
        let start = self.peek().at;
        let form = if self.begins_string(0) {
            self.string()?
        } else if self.take("(") {
            self.until(")")?.form
        } else {
            Form::Text(self.name(&[Kind::Word], "the name of a field")?.into())
        };
        Ok(self.term_from(start, form))
    }

    fn object(&mut self) -> Result<Form<'s>> {
        let mut fields = Vec::new();
        while !self.take("}") {
            fields.push(self.field()?);
            if !self.take(",") {
                self.expect("}")?;
                break;
            }
        }
        Ok(Form::Object(fields))
    }

    fn field(&mut self) -> Result<(Term<'s>, Option<Term<'s>>)> {
        let Token { kind, text, at } = self.peek().clone();
        if kind == Kind::Variable {
            self.advance();
            let variable = self.term_from(at, Form::Variable(text));
            if self.take(":") {
                return Ok((variable, Some(self.query(false)?)));
            }
            return Ok((self.term_from(at, Form::Text(text[1..].into())), Some(variable)));
        }
        let key = self.key()?;
        if text != "(" && self.peek().text != ":" {
            return Ok((key, None));
        }
        self.expect(":")?;
        Ok((key, Some(self.query(false)?)))
    }

    /// What follows `if` or `elif`.
    fn condition(&mut self) -> Result<Form<'s>> {
        self.descend()?;
        let (test, then) = (self.until("then")?, self.query(true)?.into());
        let start = self.peek().at;
        let otherwise = if self.take("elif") {
            let form = self.condition()?;
            Some(self.term_from(start, form).into())
        } else if self.take("else") {
            Some(self.until("end")?)
        } else {
            self.expect("end")?;
            None
        };
        Ok(Form::If(test, then, otherwise))
    }

    /// What follows `reduce` or `foreach`.
    fn fold(&mut self, keyword: &str) -> Result<Form<'s>> {
        self.descend()?;
        let source = self.expression(0)?;
        let each = self.binding(source)?;
        self.expect("(")?;
        let start = self.until(";")?;
        if keyword == "reduce" {
            return Ok(Form::Reduce { each, start, update: self.until(")")? });
        }
        let update = self.query(true)?.into();
        let extract = self.take(";").then(|| self.query(true).map(Box::new)).transpose()?;
        self.expect(")")?;
        Ok(Form::Foreach { each, start, update, extract })
    }
}
