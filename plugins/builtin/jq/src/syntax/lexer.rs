//! Cuts a program into tokens.

use wasmstreams::Result;

use super::located;
use crate::value::json;

/// Each comes before those that it begins with.
const MARKS: [&str; 35] = [
    "//=", "//", "==", "!=", "<=", ">=", "|=", "+=", "-=", "*=", "/=", "%=", "..", ".", "[", "]",
    "{", "}", "(", ")", "|", ",", ":", ";", "=", "<", ">", "+", "-", "*", "/", "%", "?", "$", "@",
];

#[derive(Clone)]
pub struct Token<'s> {
    pub kind: Kind,
    pub text: &'s str,
    pub at: usize,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// `.name`
    Field,
    /// `$name`
    Variable,
    /// `@name`
    Format,
    Number,
    Mark,
    /// A stretch of a string, which begins with `"` or `)` and ends with `"` or `\(`.
    Text(String),
    End,
}

/// The last token is `End`.
pub fn tokens(code: &str) -> Result<Vec<Token<'_>>> {
    let (mut tokens, mut rest) = (Vec::new(), code);
    // For each open parenthesis, whether it is that of a `\(`.
    let mut parentheses = Vec::new();
    loop {
        rest = skip_blanks(rest);
        let at = code.len() - rest.len();
        if rest.is_empty() {
            tokens.push(Token { kind: Kind::End, text: "", at });
            return Ok(tokens);
        }
        let is_text =
            rest.starts_with('"') || rest.starts_with(')') && parentheses.pop() == Some(true);
        let (kind, len) = match if is_text { Some(text(code, at)?) } else { plain(rest) } {
            Some(token) => token,
            None => return Err(located(code, at, &unexpected(rest))),
        };
        let (text, after) = rest.split_at(len);
        if text.ends_with('(') {
            parentheses.push(is_text);
        }
        tokens.push(Token { kind, text, at });
        rest = after;
    }
}

fn unexpected(rest: &str) -> String {
    match rest.chars().next().unwrap_or_default() {
        quote @ ('\'' | '‘' | '’' | '“' | '”') => {
            format!("a string needs straight double quotes, not {quote},")
        }
        other => format!("unexpected character {other:?}"),
    }
}

fn skip_blanks(mut rest: &str) -> &str {
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', '\r']);
        if !rest.starts_with('#') {
            return rest;
        }
        // A backslash carries a comment on to the next line, unless another escapes it.
        let mut is_carried_on = true;
        while is_carried_on {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            let line = line.strip_suffix('\r').unwrap_or(line);
            is_carried_on = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
            rest = after;
        }
    }
}

fn plain(rest: &str) -> Option<(Kind, usize)> {
    let digits = |from: usize| from + rest[from..].bytes().take_while(u8::is_ascii_digit).count();
    let name = |from: usize| {
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let len = rest[from..].bytes().take_while(is_part).count();
        (len > 0 && digits(from) == from).then_some(from + len)
    };
    for (sign, kind) in
        [("", Kind::Word), (".", Kind::Field), ("$", Kind::Variable), ("@", Kind::Format)]
    {
        if rest.starts_with(sign)
            && let Some(len) = name(sign.len())
        {
            return Some((kind, len));
        }
    }
    let mut len = digits(0);
    if rest[len..].starts_with('.') && (len > 0 || digits(1) > 1) {
        len = digits(len + 1);
    }
    if len == 0 {
        return MARKS
            .iter()
            .find(|mark| rest.starts_with(**mark))
            .map(|mark| (Kind::Mark, mark.len()));
    }
    if let Some(exponent) = rest[len..].strip_prefix(['e', 'E']) {
        let start = len + 1 + usize::from(exponent.starts_with(['+', '-']));
        len = if digits(start) > start { digits(start) } else { len };
    }
    Some((Kind::Number, len))
}

fn text(code: &str, start: usize) -> Result<(Kind, usize)> {
    let (mut text, mut rest) = (String::new(), &code[start + 1..]);
    loop {
        let Some(plain) = rest.find(['"', '\\']) else {
            return Err(located(code, start, "a closing quote is missing for the string"));
        };
        text.push_str(&rest[..plain]);
        let at = code.len() - rest.len() + plain;
        if let Some(end) = ["\"", "\\("].iter().find(|end| code[at..].starts_with(**end)) {
            return Ok((Kind::Text(text), at + end.len() - start));
        }
        rest = &code[at + 1..];
        let invalid = || located(code, at, r"invalid escape (write \\ for a backslash)");
        text.push(json::unescape(&mut rest).ok_or_else(invalid)?);
    }
}
