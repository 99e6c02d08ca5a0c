//! jq's regular expressions are those of Oniguruma, in Perl's syntax. This respells one for
//! `fancy-regex`, wherever the two read the same text differently.

use std::fmt::Write;

/// In Oniguruma these classes take in all of Unicode.
const POSIX_CLASSES: [(&str, &str); 14] = [
    ("alnum", r"\p{Alphabetic}\p{Nd}"),
    ("alpha", r"\p{Alphabetic}"),
    ("ascii", r"\x00-\x7f"),
    ("blank", r"\p{Zs}\t"),
    ("cntrl", r"\p{Cc}"),
    ("digit", r"\p{Nd}"),
    ("graph", r"[^\s\p{Cc}\p{Cn}]"),
    ("lower", r"\p{Lowercase}"),
    ("print", r"[^\s\p{Cc}\p{Cn}]\p{Zs}"),
    ("punct", r"\p{P}\p{S}"),
    ("space", r"\s"),
    ("upper", r"\p{Uppercase}"),
    ("word", r"\w"),
    ("xdigit", "0-9a-fA-F"),
];

/// With `ends_in_newline`, the ends of the text include the place before that newline.
pub fn translate(pattern: &str, is_extended: bool, ends_in_newline: bool) -> String {
    let mut translator = Translator { rest: pattern, out: String::new(), ends_in_newline };
    translator.expression(is_extended);
    translator.out
}

struct Translator<'p> {
    rest: &'p str,
    out: String,
    ends_in_newline: bool,
}

impl<'p> Translator<'p> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn take(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// The text up to `end`, or all of it.
    fn until(&mut self, end: &str) -> &'p str {
        let (before, after) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = after;
        before
    }

    fn literal(&mut self, character: char) {
        _ = write!(self.out, r"\x{{{:x}}}", u32::from(character));
    }

    fn end_of_text(&mut self, anchor: &str) {
        if self.ends_in_newline {
            _ = write!(self.out, r"(?:{anchor}|(?=\n\z))");
        } else {
            self.out.push_str(anchor);
        }
    }

    fn expression(&mut self, mut is_extended: bool) {
        // Whether spaces and comments were left out before each open group.
        let mut outer = Vec::new();
        while let Some(character) = self.next() {
            match character {
                '\\' => self.escape(false),
                '[' => self.class(),
                '$' => self.end_of_text("$"),
                '{' if !self.is_repetition() => self.literal('{'),
                '#' if is_extended => _ = self.until("\n"),
                ' ' | '\t' | '\n' | '\r' | '\x0c' if is_extended => {}
                '(' if self.take("?#") => _ = self.until(")"),
                '(' => {
                    let before = is_extended;
                    if self.group(&mut is_extended) {
                        outer.push(before);
                    }
                }
                ')' => {
                    is_extended = outer.pop().unwrap_or(is_extended);
                    self.out.push(')');
                }
                _ => self.out.push(character),
            }
        }
    }

    /// Whether `N}`, `N,}` or `N,M}` comes next.
    fn is_repetition(&self) -> bool {
        let Some((counts, _)) = self.rest.split_once('}') else { return false };
        let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
        !least.is_empty() && least.bytes().chain(most.bytes()).all(|digit| digit.is_ascii_digit())
    }

    /// Writes the start of a group, and says whether it stays open: `(?i)` does not.
    fn group(&mut self, is_extended: &mut bool) -> bool {
        let flags =
            self.rest.strip_prefix('?').and_then(|rest| rest.split_inclusive([':', ')']).next());
        let is_flag = |flag| "imsx-:)".contains(flag);
        let Some(flags) = flags.filter(|flags| flags.chars().all(is_flag)) else {
            self.out.push('(');
            return true;
        };
        if let Some(at) = flags.find('x') {
            *is_extended = !flags[..at].contains('-');
        }
        self.rest = &self.rest[1 + flags.len()..];
        let others = flags.replace('x', "").replace("-:", ":").replace("-)", ")");
        if others != ")" {
            _ = write!(self.out, "(?{others}");
        }
        flags.ends_with(':')
    }

    /// What follows a backslash.
    fn escape(&mut self, is_in_class: bool) {
        let Some(letter) = self.next() else { return self.out.push('\\') };
        match letter {
            'Q' => self.until(r"\E").chars().for_each(|character| self.literal(character)),
            'Z' if !is_in_class => self.end_of_text(r"\z"),
            'b' if is_in_class => self.literal('\x08'),
            'c' if let Some(control) = self.next() => self.literal(char::from(control as u8 & 31)),
            '0'..='7' if let Some(character) = self.octal(letter, is_in_class) => {
                self.literal(character)
            }
            'p' | 'P' if self.take("{") => self.property(letter == 'P'),
            'x' if self.take("{") => {
                let digits = self.until("}");
                _ = write!(self.out, r"\x{{{digits}}}");
            }
            'x' => {
                let (digits, rest) = self
                    .rest
                    .split_at(self.rest.bytes().take(2).take_while(u8::is_ascii_hexdigit).count());
                self.rest = rest;
                self.literal(u8::from_str_radix(digits, 16).unwrap_or(0).into());
            }
            'a' | 'd' | 'D' | 'e' | 'f' | 'n' | 'r' | 's' | 'S' | 't' | 'w' | 'W' => {
                self.out.extend(['\\', letter]);
            }
            'A'
            | 'b'
            | 'B'
            | 'g'
            | 'G'
            | 'k'
            | 'K'
            | 'N'
            | 'O'
            | 'R'
            | 'X'
            | 'y'
            | 'Y'
            | 'z'
            | '1'..='9'
                if !is_in_class =>
            {
                self.out.extend(['\\', letter]);
            }
            _ => self.literal(letter),
        }
    }

    /// None where the digits name a group.
    fn octal(&mut self, first: char, is_in_class: bool) -> Option<char> {
        let more =
            self.rest.bytes().take(2).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        if first != '0' && more < 2 && !is_in_class {
            return None;
        }
        let (digits, rest) = self.rest.split_at(more);
        self.rest = rest;
        u32::from_str_radix(&format!("{first}{digits}"), 8).ok().and_then(char::from_u32)
    }

    fn property(&mut self, is_negated: bool) {
        let negation = if is_negated != self.take("^") { "^" } else { "" };
        let name = self.until("}");
        // As a property, punctuation leaves out the symbols.
        match POSIX_CLASSES
            .iter()
            .find(|(posix, _)| posix.eq_ignore_ascii_case(name) && *posix != "punct")
        {
            Some((_, members)) => _ = write!(self.out, "[{negation}{members}]"),
            None => _ = write!(self.out, r"[{negation}\p{{{name}}}]"),
        }
    }

    /// What follows a `[`. Classes do not nest, and have no operators.
    fn class(&mut self) {
        let opening = if self.take("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        // A `-` makes a range only after a single character that is not itself the end of one.
        let (mut is_first, mut may_begin_range, mut ends_range) = (true, false, false);
        while let Some(character) = self.next() {
            let is_set = character == '\\'
                && self.rest.starts_with(['d', 'D', 'p', 'P', 's', 'S', 'w', 'W']);
            let is_range = character == '-' && may_begin_range && !self.rest.starts_with(']');
            may_begin_range = !is_set && !is_range && !ends_range;
            ends_range = is_range;
            match character {
                ']' if !is_first => return self.out.push(']'),
                '\\' => self.escape(true),
                '[' if self.posix_class() => may_begin_range = false,
                '-' if is_range => self.out.push('-'),
                _ => self.literal(character),
            }
            is_first = false;
        }
    }

    /// Writes `:alpha:]` or its like, if that comes next.
    fn posix_class(&mut self) -> bool {
        for (name, members) in POSIX_CLASSES {
            for negation in ["", "^"] {
                if self.take(&format!(":{negation}{name}:]")) {
                    _ = write!(self.out, "[{negation}{members}]");
                    return true;
                }
            }
        }
        false
    }
}
