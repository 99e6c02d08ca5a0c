//! Spells jq's tokens in one way, whatever spaces and comments lay between them.
//!
//! The host stores the result, so it must not change.

use jaq_core::load::lex::{self, StrPart, Tok};

pub type Token<'a> = lex::Token<&'a str>;

const KEYWORDS: [&str; 13] = [
    "and", "as", "catch", "def", "elif", "else", "foreach", "if", "label", "or", "reduce", "then",
    "try",
];

pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (index, token) in tokens.iter().enumerate() {
        if index > 0 && !touch(&tokens[index - 1], token) {
            text.push(' ');
        }
        match &token.1 {
            // A block's tokens end with its closing bracket.
            Tok::Block(inner) => text += &format!("{}{}", &token.0[..1], spell(inner)),
            Tok::Str(parts) => {
                text += &format!("\"{}\"", parts.iter().map(spell_part).collect::<String>())
            }
            _ => text += token.0,
        }
    }
    text
}

fn spell_part(part: &StrPart<&str, Token>) -> String {
    let escape = |character| match character {
        '"' | '\\' => format!("\\{character}"),
        '\n' => "\\n".into(),
        '\t' => "\\t".into(),
        '\0'..' ' => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    };
    match part {
        StrPart::Str(text) => text.chars().map(escape).collect(),
        StrPart::Char(character) => escape(*character),
        StrPart::Term(block) => format!("\\{}", spell(std::slice::from_ref(block))),
    }
}

/// Whether no space goes between two tokens.
fn touch(first: &Token, second: &Token) -> bool {
    let ends_a_term = match first.1 {
        Tok::Word => !KEYWORDS.contains(&first.0),
        Tok::Sym => first.0.starts_with(['.', '?']),
        _ => true,
    };
    matches!(second.0, ")" | "]" | "}" | "," | ";" | ":" | "?")
        || ends_a_term && second.0.starts_with(['.', '[', '('])
        || first.0 == "." && second.0.starts_with('"')
}
