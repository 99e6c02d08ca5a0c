use wasmstreams::{Builder, Error, Result};

/// Bounds the depth of recursion, when parsing and later.
const MAX_TOKENS: usize = 2000;

/// Longer ones come before those that they begin with.
const SYMBOLS: [&str; 15] =
    ["<=", ">=", "<>", "!=", "==", "<", ">", "=", "(", ")", ",", "+", "-", "*", "/"];

#[derive(Clone, PartialEq, Eq)]
pub enum Kind {
    /// A path or a keyword.
    Word,
    /// A path in backticks.
    Name(String),
    Text(String),
    Number,
    Symbol,
    End,
}

#[derive(Clone)]
pub struct Token<'a> {
    pub kind: Kind,
    /// As it is written.
    pub text: &'a str,
    /// The offset of its first byte.
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// An error at a byte of `source`.
pub fn mistake(source: &str, offset: usize, message: impl std::fmt::Display) -> Error {
    let column = source[..offset].chars().count() + 1;
    Error::msg(format_args!("at character {column} of \"{source}\": {message}"))
}

/// A hyphen is part of a word, as in `unit-price`.
fn ends_word(character: char) -> bool {
    character.is_ascii_whitespace() || "(),'\"`+*/<>=!".contains(character)
}

/// Whether the text is read as one word.
pub fn is_word(text: &str) -> bool {
    matches!(&split(text).unwrap_or_default()[..], [word, _] if word.kind == Kind::Word && word.text == text)
}

/// The last token is always `End`.
pub fn split(source: &str) -> Result<Vec<Token<'_>>> {
    let (mut tokens, mut rest) = (Vec::new(), source);
    loop {
        rest = rest.trim_ascii_start();
        let start = source.len() - rest.len();
        if tokens.len() > MAX_TOKENS {
            return Err(Error::msg(format_args!("it has more than {MAX_TOKENS} words and signs")));
        }
        let (kind, len) = first(rest).map_err(|message| mistake(source, start, message))?;
        tokens.push(Token { kind, text: &rest[..len], start });
        if len == 0 {
            return Ok(tokens);
        }
        rest = &rest[len..];
    }
}

/// The kind and length of the token that `text` begins with.
fn first(text: &str) -> Result<(Kind, usize), &'static str> {
    if let Some(symbol) = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
        return Ok((Kind::Symbol, symbol.len()));
    }
    let word_len = |from: usize| from + text[from..].find(ends_word).unwrap_or(text.len() - from);
    let is_number = |len: usize| Builder::new().json(&text.as_bytes()[..len]).is_ok();
    let len = word_len(0);
    Ok(match text.chars().next() {
        None => (Kind::End, 0),
        Some('!') => return Err("expected != or not"),
        Some('`') => quoted(text, '`').map(|(name, len)| (Kind::Name(name), len))?,
        Some(quote @ ('\'' | '"')) => {
            quoted(text, quote).map(|(text, len)| (Kind::Text(text), len))?
        }
        Some('0'..='9') if is_number(len) => (Kind::Number, len),
        Some('0'..='9') if text[len..].starts_with('+') && is_number(word_len(len + 1)) => {
            (Kind::Number, word_len(len + 1))
        }
        Some(_) => (Kind::Word, len),
    })
}

/// What is between the quotes, and the length with them. As in SQL, a doubled quote stands for one.
fn quoted(text: &str, quote: char) -> Result<(String, usize), &'static str> {
    let (mut content, mut rest) = (String::new(), &text[1..]);
    loop {
        let (part, after) = rest.split_once(quote).ok_or("this quote is never closed")?;
        content += part;
        let Some(more) = after.strip_prefix(quote) else {
            return Ok((content, text.len() - after.len()));
        };
        content.push(quote);
        rest = more;
    }
}
