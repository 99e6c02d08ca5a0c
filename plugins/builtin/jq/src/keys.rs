//! Tells from a program's text whether it sets the record's key.

/// Whether the program assigns to `.key`, or builds an object that gives `key` a value.
///
/// This need not be exact. A wrong yes costs a repartition, and after a wrong no the host stops at
/// the first changed key that reaches a store.
pub fn are_set(code: &str) -> bool {
    code.match_indices("key").any(|(at, name)| {
        let (before, after) = (&code[..at], &code[at + name.len()..]);
        let (before, after) = match (before.strip_suffix('"'), after.strip_prefix('"')) {
            (Some(before), Some(after)) => (before, after),
            _ => (before, after),
        };
        let (before, after) = match (before.strip_suffix('['), after.strip_prefix(']')) {
            (Some(before), Some(after)) => (before, after),
            _ => (before, after.trim_start()),
        };
        match before.strip_suffix('.') {
            Some(start) => !start.ends_with(ends_a_path) && assigns(after.trim_start()),
            None => before.trim_end().ends_with(['{', ',']) && gives_another(after),
        }
    })
}

fn ends_a_path(last: char) -> bool {
    last.is_alphanumeric() || matches!(last, '_' | ']' | '"' | '?' | ')')
}

fn assigns(rest: &str) -> bool {
    let operator = rest.trim_start_matches(['|', '+', '-', '*', '/', '%']);
    operator.starts_with('=') && !operator.starts_with("==")
}

fn gives_another(rest: &str) -> bool {
    rest.strip_prefix(':').is_some_and(|value| {
        let same = value.trim_start().strip_prefix(".key");
        !same.is_some_and(|rest| rest.trim_start().starts_with([',', '}']))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn sees_what_sets_the_key() {
        for (program, sets) in [
            (".key = .value.c", true),
            (".value.n += 1 | .key|=ascii_upcase", true),
            (r#".["key"] //= "none""#, true),
            (r#"."key" = 1"#, true),
            ("{key: .value.c, value}", true),
            (r#"{value, "key": .key + "x"}"#, true),
            ("{key, value: .value.n}", false),
            ("{key: .key, value}", false),
            (r#"select(.key == "a") | .output = "keys""#, false),
            (".value.key = .key", false),
            (".value.monkey = 1 | .value.keys = keys", false),
        ] {
            assert_eq!(super::are_set(program), sets, "{program}");
        }
    }
}
