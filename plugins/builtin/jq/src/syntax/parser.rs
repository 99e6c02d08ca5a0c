//! Reads how a program's terms are joined: pipes, operators, bindings and definitions.

use wasmstreams::{Error, Result};

use super::lexer::{self, Kind, Token};
use super::{Binding, Definition, Form, Infix, Pattern, Term, located};
use crate::value::Number;
use crate::value::operators::Operator;

/// Bounds the stack that reading and running a program take.
const MAX_NESTING: usize = 1000;

const ASSIGNMENT: u8 = 2;
const COMPARISON: u8 = 5;

pub fn parse(code: &str) -> Result<Term<'_>> {
    let mut parser = Parser { code, tokens: lexer::tokens(code)?, next: 0, depth: 0 };
    if matches!(parser.peek().text, "import" | "include" | "module") {
        return Err(parser.problem("modules cannot be used"));
    }
    let term = parser.query(true)?;
    if parser.peek().kind == Kind::End { Ok(term) } else { Err(parser.expected("an operator")) }
}

pub(super) struct Parser<'s> {
    pub code: &'s str,
    tokens: Vec<Token<'s>>,
    next: usize,
    pub depth: usize,
}

/// An operator, and how tightly it binds.
fn infix(text: &str) -> Option<(Infix, u8)> {
    let arithmetic = |sign| match sign {
        "+" => Some((Operator::Add, 6)),
        "-" => Some((Operator::Subtract, 6)),
        "*" => Some((Operator::Multiply, 7)),
        "/" => Some((Operator::Divide, 7)),
        "%" => Some((Operator::Remainder, 7)),
        _ => None,
    };
    Some(match text {
        "//" => (Infix::Alternative, 1),
        "=" => (Infix::Assign, ASSIGNMENT),
        "|=" => (Infix::Update, ASSIGNMENT),
        "//=" => (Infix::UpdateIfMissing, ASSIGNMENT),
        "or" => (Infix::Or, 3),
        "and" => (Infix::And, 4),
        "==" => (Infix::Operator(Operator::Equal), COMPARISON),
        "!=" => (Infix::Operator(Operator::NotEqual), COMPARISON),
        "<" => (Infix::Operator(Operator::Less), COMPARISON),
        "<=" => (Infix::Operator(Operator::LessOrEqual), COMPARISON),
        ">" => (Infix::Operator(Operator::Greater), COMPARISON),
        ">=" => (Infix::Operator(Operator::GreaterOrEqual), COMPARISON),
        _ => match text.strip_suffix('=') {
            Some(sign) => (Infix::UpdateWith(arithmetic(sign)?.0), ASSIGNMENT),
            None => arithmetic(text).map(|(operator, level)| (Infix::Operator(operator), level))?,
        },
    })
}

impl<'s> Parser<'s> {
    pub fn peek(&self) -> &Token<'s> {
        self.ahead(0)
    }

    pub fn ahead(&self, count: usize) -> &Token<'s> {
        &self.tokens[(self.next + count).min(self.tokens.len() - 1)]
    }

    pub fn advance(&mut self) -> Token<'s> {
        let token = self.peek().clone();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        token
    }

    pub fn take(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.next += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.take(text) { Ok(()) } else { Err(self.expected(&format!("\"{text}\""))) }
    }

    /// The text of the next token, which must be of one of these kinds.
    pub fn name(&mut self, kinds: &[Kind], what: &str) -> Result<&'s str> {
        if kinds.contains(&self.peek().kind) {
            Ok(self.advance().text)
        } else {
            Err(self.expected(what))
        }
    }

    pub fn expected(&self, what: &str) -> Error {
        self.problem(&format!("expected {what}"))
    }

    fn problem(&self, problem: &str) -> Error {
        located(self.code, self.peek().at, problem)
    }

    /// The term that began at `start`, and ends with the token last read.
    pub fn term_from(&self, start: usize, form: Form<'s>) -> Term<'s> {
        let last = &self.tokens[self.next.saturating_sub(1)];
        Term { form, span: start..start.max(last.at + last.text.len()) }
    }

    /// Counts one more level. The caller puts `depth` back.
    pub fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(self.problem(&format!("the program nests more than {MAX_NESTING} deep")));
        }
        Ok(())
    }

    /// A whole pipeline. The value of an object's field has no commas.
    pub fn query(&mut self, has_commas: bool) -> Result<Term<'s>> {
        let (start, depth) = (self.peek().at, self.depth);
        self.descend()?;
        let mut items = vec![self.item(has_commas)?];
        while has_commas && self.take(",") {
            items.push(self.item(has_commas)?);
        }
        let mut term = if items.len() == 1 {
            items.remove(0)
        } else {
            self.term_from(start, Form::Comma(items))
        };
        if self.take("|") {
            let form = Form::Pipe(term.into(), self.query(has_commas)?.into());
            term = self.term_from(start, form);
        }
        self.depth = depth;
        Ok(term)
    }

    /// A pipeline, and the token that ends it.
    pub fn until(&mut self, end: &str) -> Result<Box<Term<'s>>> {
        let term = self.query(true)?;
        self.expect(end)?;
        Ok(term.into())
    }

    /// An expression, or a form whose scope takes in the rest of the pipeline.
    fn item(&mut self, has_commas: bool) -> Result<Term<'s>> {
        let start = self.peek().at;
        let form = if self.take("def") {
            let definition = self.definition()?;
            let rest = match self.peek().kind {
                Kind::End => self.term_from(self.code.len(), Form::Identity),
                _ => self.query(has_commas)?,
            };
            Form::Define(definition, rest.into())
        } else if self.take("label") {
            let name = self.name(&[Kind::Variable], "a label such as $out")?;
            self.expect("|")?;
            Form::Label(name, self.query(has_commas)?.into())
        } else {
            let term = self.expression(0)?;
            if self.peek().text != "as" {
                return Ok(term);
            }
            let binding = self.binding(term)?;
            self.expect("|")?;
            Form::Bind(binding, self.query(has_commas)?.into())
        };
        Ok(self.term_from(start, form))
    }

    /// Terms joined by operators that bind at least as tightly as `level`.
    pub fn expression(&mut self, level: u8) -> Result<Term<'s>> {
        let (start, depth) = (self.peek().at, self.depth);
        let (mut left, mut last) = (self.term()?, 0);
        while let Some((operator, own)) = infix(self.peek().text).filter(|(_, own)| *own >= level) {
            if own == last && matches!(own, ASSIGNMENT | COMPARISON) {
                return Err(self.problem("parentheses must say what comes first"));
            }
            // In jq the default would go with the whole assignment, and so never be used.
            if operator == Infix::Alternative && last == ASSIGNMENT {
                return Err(
                    self.problem("parentheses are needed, as in .a = (.b // 0), for the //")
                );
            }
            self.advance();
            self.descend()?;
            let right = self.expression(own + u8::from(operator != Infix::Alternative))?;
            left = self.term_from(start, Form::Infix(operator, left.into(), right.into()));
            last = own;
        }
        self.depth = depth;
        Ok(left)
    }

    fn definition(&mut self) -> Result<Definition<'s>> {
        let name = self.name(&[Kind::Word], "the name of a function")?;
        let parameters =
            self.arguments(|parser| parser.name(&[Kind::Word, Kind::Variable], "a parameter"))?;
        self.expect(":")?;
        Ok(Definition { name, parameters, body: self.until(";")? })
    }

    /// `(A; B)`, or nothing.
    pub fn arguments<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut arguments = Vec::new();
        if self.take("(") {
            arguments.push(read(self)?);
            while self.take(";") {
                arguments.push(read(self)?);
            }
            self.expect(")")?;
        }
        Ok(arguments)
    }

    pub fn binding(&mut self, source: Term<'s>) -> Result<Binding<'s>> {
        self.expect("as")?;
        let mut patterns = vec![self.pattern()?];
        while self.take("?") {
            self.expect("//")?;
            patterns.push(self.pattern()?);
        }
        Ok(Binding { source: source.into(), patterns })
    }

    fn pattern(&mut self) -> Result<Pattern<'s>> {
        let (start, mut pattern) = (self.peek().at, Pattern::default());
        self.descend()?;
        if self.take("[") {
            while pattern.parts.is_empty() || self.take(",") {
                let index = Form::Number(Number::Integer(pattern.parts.len() as i64));
                pattern.parts.push((self.term_from(start, index), self.pattern()?));
            }
            pattern.parts.reverse();
            self.expect("]")?;
        } else if self.take("{") {
            while pattern.parts.is_empty() || self.take(",") {
                pattern.parts.push(self.field_pattern()?);
            }
            self.expect("}")?;
        } else {
            pattern.names.push(self.name(&[Kind::Variable], "a variable such as $x")?);
        }
        self.depth -= 1;
        Ok(pattern)
    }

    fn field_pattern(&mut self) -> Result<(Term<'s>, Pattern<'s>)> {
        if self.peek().kind != Kind::Variable {
            let key = self.key()?;
            self.expect(":")?;
            return Ok((key, self.pattern()?));
        }
        let Token { text, at, .. } = self.advance();
        let key = self.term_from(at, Form::Text(text[1..].into()));
        let mut pattern = if self.take(":") { self.pattern()? } else { Pattern::default() };
        pattern.names.push(text);
        Ok((key, pattern))
    }
}
