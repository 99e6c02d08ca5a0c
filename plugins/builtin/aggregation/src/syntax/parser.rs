use std::fmt::Display;

use common::{Path, config};
use wasmstreams::{Builder, Error, Result};

use super::condition::COMPARISONS;
use super::expression::{ADDITIONS, MULTIPLICATIONS, Operator};
use super::tokens::{self, Kind, Token};
use super::{Condition, Expression};

const MAX_NESTING: usize = 64;

/// In a condition these are no names. In an argument they are, as they always have been.
const KEYWORDS: [&str; 8] = ["and", "or", "not", "is", "in", "null", "true", "false"];

pub(super) fn is_keyword(word: &str) -> bool {
    KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

pub struct Parser<'a> {
    source: &'a str,
    tokens: Vec<Token<'a>>,
    next: usize,
    in_condition: bool,
    nesting: usize,
    /// Whether any path so far is `$topic`.
    pub reads_topic: bool,
}

/// What is in parentheses may be either, and shows which only at its end.
enum Parsed {
    Value(Expression),
    Condition(Condition),
}

type Rule<'a> = fn(&mut Parser<'a>) -> Result<Parsed>;

impl<'a> Parser<'a> {
    pub fn new(source: &'a str) -> Result<Self> {
        Ok(Self {
            source,
            tokens: tokens::split(source)?,
            next: 0,
            in_condition: false,
            nesting: 0,
            reads_topic: false,
        })
    }

    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next]
    }

    /// Whether this sign or keyword comes next.
    pub fn sees(&self, text: &str) -> bool {
        self.peek().text.eq_ignore_ascii_case(text)
    }

    /// Passes over this sign or keyword, and says whether it was there.
    pub fn accept(&mut self, text: &str) -> bool {
        let found = self.sees(text);
        self.next += usize::from(found);
        found
    }

    /// The same for a keyword that would be a name if nothing followed it.
    pub fn accept_before_argument(&mut self, keyword: &str) -> bool {
        let after = self.tokens.get(self.next + 1);
        after.is_some_and(|after| after.kind != Kind::Symbol || after.text == "(")
            && self.accept(keyword)
    }

    pub fn expect(&mut self, sign: &str) -> Result<()> {
        if self.accept(sign) {
            return Ok(());
        }
        let follows_name = self.next > 0 && self.tokens[self.next - 1].kind == Kind::Word;
        let advice = match self.peek().kind {
            Kind::End if self.source.matches('(').count() == 1 && !self.in_condition => {
                "; if YAML has cut the field off at a comma, put it in quotes"
            }
            Kind::End => "",
            _ if follows_name && !self.sees(")") && !self.sees(",") => {
                "; a name with spaces or signs goes in backticks, as in `unit price`"
            }
            _ => "",
        };
        Err(self.mistake(format_args!("expected \"{sign}\", found {}{advice}", self.found())))
    }

    /// Checks that nothing is left. `expected` is what else could have come.
    pub fn finish(&self, expected: &str) -> Result<()> {
        if self.peek().kind == Kind::End { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// An error at the next token.
    pub fn mistake(&self, message: impl Display) -> Error {
        self.mistake_at(self.next, message)
    }

    fn mistake_at(&self, token: usize, message: impl Display) -> Error {
        tokens::mistake(self.source, self.tokens[token].start, message)
    }

    fn unexpected(&self, expected: &str) -> Error {
        self.mistake(format_args!("expected {expected}, found {}", self.found()))
    }

    fn found(&self) -> String {
        match self.peek() {
            Token { kind: Kind::End, .. } => "the end".into(),
            token => format!("\"{}\"", token.text),
        }
    }

    /// Reads one of a few words.
    pub fn choice<T: Copy>(&mut self, what: &str, choices: &[(&str, T)]) -> Result<T> {
        let choice = config::pick(what, self.peek().text, choices)?;
        self.next += 1;
        Ok(choice)
    }

    /// Reads a whole number from 1 to `most`.
    pub fn count(&mut self, most: usize) -> Result<usize> {
        let count = self.peek().text.parse().ok().filter(|count| (1..=most).contains(count));
        let count = count.ok_or_else(|| self.unexpected(&format!("a number from 1 to {most}")))?;
        self.next += 1;
        Ok(count)
    }

    /// Reads a path, or arithmetic. It refuses what could be taken for either, such as `-a`.
    pub fn argument(&mut self) -> Result<Expression> {
        let first = self.next;
        let argument = self.value(Self::sum)?;
        let text = &self.source[self.tokens[first].start..self.tokens[self.next - 1].end()];
        let name = self.tokens[first].kind.clone();
        let advice = match (&argument, name) {
            (Expression::Constant(_), Kind::Text(name)) => format!("write `{name}` for a name"),
            (Expression::Constant(_), _) => {
                format!(
                    "write `{text}` for a name or an item of a list, or count(*) to count records"
                )
            }
            (Expression::Arithmetic(_), _) if !text.contains(char::is_whitespace) => {
                format!("write `{text}` for a name, or {argument} for arithmetic")
            }
            _ => return Ok(argument),
        };
        Err(self.mistake_at(first, format_args!("{text} is ambiguous: {advice}")))
    }

    /// Reads what follows `where`.
    pub fn filter(&mut self) -> Result<Condition> {
        self.in_condition = true;
        self.condition(Self::or)
    }

    fn value(&mut self, rule: Rule<'a>) -> Result<Expression> {
        let first = self.next;
        let parsed = rule(self)?;
        self.as_value(parsed, first)
    }

    fn as_value(&self, parsed: Parsed, first: usize) -> Result<Expression> {
        match parsed {
            Parsed::Value(value) => Ok(value),
            Parsed::Condition(_) => {
                Err(self.mistake_at(first, "expected a value, found a condition"))
            }
        }
    }

    fn condition(&mut self, rule: Rule<'a>) -> Result<Condition> {
        let parsed = rule(self)?;
        self.as_condition(parsed)
    }

    fn as_condition(&self, parsed: Parsed) -> Result<Condition> {
        match parsed {
            Parsed::Condition(condition) => Ok(condition),
            Parsed::Value(path @ Expression::Path(_)) => Ok(Condition::Boolean(path)),
            Parsed::Value(Expression::Constant(doc)) if doc.finish().as_bool().is_some() => {
                Ok(Condition::Boolean(Expression::Constant(doc)))
            }
            Parsed::Value(_) => Err(self.unexpected("a comparison, such as > 100")),
        }
    }

    fn nested(&mut self, rule: Rule<'a>) -> Result<Parsed> {
        if self.nesting == MAX_NESTING {
            return Err(self.mistake(format_args!("it nests more than {MAX_NESTING} levels deep")));
        }
        self.nesting += 1;
        let parsed = rule(self);
        self.nesting -= 1;
        parsed
    }

    fn or(&mut self) -> Result<Parsed> {
        self.joined("or", Self::and, Condition::Or)
    }

    fn and(&mut self) -> Result<Parsed> {
        self.joined("and", Self::not, Condition::And)
    }

    fn joined(
        &mut self,
        keyword: &str,
        side: Rule<'a>,
        join: fn(Box<[Condition; 2]>) -> Condition,
    ) -> Result<Parsed> {
        let mut parsed = side(self)?;
        while self.sees(keyword) {
            let left = self.as_condition(parsed)?;
            self.next += 1;
            parsed = Parsed::Condition(join(Box::new([left, self.condition(side)?])));
        }
        Ok(parsed)
    }

    fn not(&mut self) -> Result<Parsed> {
        if !self.accept("not") {
            return self.comparison();
        }
        Ok(Parsed::Condition(self.condition(|parser| parser.nested(Self::not))?.negated()))
    }

    fn comparison(&mut self) -> Result<Parsed> {
        let first = self.next;
        let parsed = self.sum()?;
        let comparison = COMPARISONS.iter().find(|(sign, _)| self.sees(sign));
        if comparison.is_none() && !["is", "in", "not"].iter().any(|word| self.sees(word)) {
            return Ok(parsed);
        }
        let left = self.as_value(parsed, first)?;
        if let Some((_, comparison)) = comparison {
            self.next += 1;
            let right = self.value(Self::sum)?;
            return Ok(Parsed::Condition(Condition::Compare(left, *comparison, right)));
        }
        let asks_for_null = self.accept("is");
        let is_negated = self.accept("not");
        let condition = if asks_for_null {
            self.expect("null")?;
            Condition::IsNull(left)
        } else {
            self.expect("in")?;
            Condition::In(left, self.list()?)
        };
        Ok(Parsed::Condition(if is_negated { condition.negated() } else { condition }))
    }

    fn list(&mut self) -> Result<Vec<Expression>> {
        self.expect("(")?;
        let mut values = vec![self.value(Self::sum)?];
        while self.accept(",") {
            values.push(self.value(Self::sum)?);
        }
        self.expect(")")?;
        Ok(values)
    }

    fn sum(&mut self) -> Result<Parsed> {
        self.arithmetic(&ADDITIONS, Self::product)
    }

    fn product(&mut self) -> Result<Parsed> {
        self.arithmetic(&MULTIPLICATIONS, Self::factor)
    }

    fn arithmetic(&mut self, operators: &[(&str, Operator)], side: Rule<'a>) -> Result<Parsed> {
        let first = self.next;
        let mut parsed = side(self)?;
        while let Some((sign, operator)) = operators.iter().find(|(sign, _)| self.sees(sign)) {
            let [before, own, after] = [0, 1, 2].map(|index| &self.tokens[self.next + index - 1]);
            if before.end() == own.start || own.end() == after.start && after.kind != Kind::End {
                return Err(self.mistake(format_args!(
                    "put spaces around {sign} for arithmetic, or backticks around a name that has it"
                )));
            }
            let left = self.as_value(parsed, first)?;
            self.next += 1;
            parsed = Parsed::Value(Expression::arithmetic(left, *operator, self.value(side)?));
        }
        Ok(parsed)
    }

    fn factor(&mut self) -> Result<Parsed> {
        if self.accept("(") {
            let inner = self.nested(if self.in_condition { Self::or } else { Self::sum })?;
            self.expect(")")?;
            return Ok(inner);
        }
        if !self.accept("-") {
            return self.atom().map(Parsed::Value);
        }
        if self.peek().kind == Kind::Number {
            return self.number("-").map(Parsed::Value);
        }
        let (zero, operand) = (
            Expression::constant(|doc| doc.int(0)),
            self.value(|parser| parser.nested(Self::factor))?,
        );
        Ok(Parsed::Value(Expression::arithmetic(zero, Operator::Subtract, operand)))
    }

    fn number(&mut self, sign: &str) -> Result<Expression> {
        let mut doc = Builder::new();
        doc.json([sign, self.peek().text].concat().as_bytes())?;
        self.next += 1;
        Ok(Expression::Constant(doc))
    }

    fn atom(&mut self) -> Result<Expression> {
        const EXPECTED: &str = "a path or a number";
        let path = |text| Path::parse(text).map(Expression::Path).map_err(|it| self.mistake(it));
        let token = self.peek();
        let atom = match &token.kind {
            Kind::Word if self.in_condition && is_keyword(token.text) => {
                match token.text.to_ascii_lowercase().as_str() {
                    "true" => Expression::constant(|doc| doc.bool(true)),
                    "false" => Expression::constant(|doc| doc.bool(false)),
                    "null" => return Err(self.mistake("write is null, or is not null")),
                    _ => return Err(self.unexpected(EXPECTED)),
                }
            }
            Kind::Word => path(token.text)?,
            Kind::Name(name) => path(name)?,
            Kind::Text(text) => Expression::constant(|doc| doc.text(text)),
            Kind::Number => return self.number(""),
            Kind::Symbol | Kind::End => return Err(self.unexpected(EXPECTED)),
        };
        self.reads_topic |= matches!(&atom, Expression::Path(path) if path.canonical() == "$topic");
        self.next += 1;
        Ok(atom)
    }
}
