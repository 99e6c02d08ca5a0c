//! Spells a part of a program in one way, whatever spaces and comments lay between its tokens.
//!
//! The host stores the result, so it must not change.

use super::lexer::{self, Kind, Token};

const KEYWORDS: [&str; 13] = [
    "and", "as", "catch", "def", "elif", "else", "foreach", "if", "label", "or", "reduce", "then",
    "try",
];

pub fn spell(code: &str) -> String {
    let (tokens, mut text) = (lexer::tokens(code).unwrap_or_default(), String::new());
    for (index, token) in tokens.iter().enumerate() {
        if index > 0 && !touch(&tokens[index - 1], token) {
            text.push(' ');
        }
        match &token.kind {
            Kind::Text(contents) => {
                text += &token.text[..1];
                text.extend(contents.chars().map(escape));
                text += if token.text.ends_with('"') { "\"" } else { "\\(" };
            }
            _ => text += token.text,
        }
    }
    text
}

fn escape(character: char) -> String {
    match character {
        '"' | '\\' => format!("\\{character}"),
        '\n' => "\\n".into(),
        '\t' => "\\t".into(),
        '\0'..' ' => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    }
}

/// Whether no space goes between two tokens.
fn touch(first: &Token, second: &Token) -> bool {
    let ends_a_term = match first.kind {
        Kind::Word => !KEYWORDS.contains(&first.text),
        Kind::Mark => first.text.starts_with(['.', '?', ')', ']', '}']),
        _ => true,
    };
    second.kind == Kind::End
        || first.text.ends_with(['(', '[', '{'])
        || second.text.starts_with([')', ']', '}', ',', ';', ':', '?'])
        || ends_a_term && second.text.starts_with(['.', '[', '('])
        || first.text == "." && second.text.starts_with('"')
}
