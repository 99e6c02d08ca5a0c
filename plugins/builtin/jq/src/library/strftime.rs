//! Writes a time as the GNU C library does, which is what jq calls on Linux.

use std::fmt::Write;

use super::calendar::{self, MONTHS, Time, WEEKDAYS};

/// A directive is padded to no more than this.
const MAX_WIDTH: usize = 1000;

enum Field<'f> {
    /// A value, its usual width, and what it is padded with.
    Number(i64, usize, char),
    Text(&'f str),
    Format(&'static str),
}

pub fn write(time: &Time, zone: &str, mut format: &str, out: &mut String) {
    while let Some((plain, directive)) = format.split_once('%') {
        out.push_str(plain);
        let sized = directive.trim_start_matches(['_', '-', '0', '^', '#']);
        let modified = sized.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let flags = &directive[..directive.len() - sized.len()];
        let width = sized[..sized.len() - modified.len()].parse().unwrap_or(0).min(MAX_WIDTH);
        let mut rest = modified.strip_prefix(['E', 'O']).unwrap_or(modified).chars();
        let letter = rest.next().unwrap_or_default();
        let unknown = &format[plain.len()..format.len() - rest.as_str().len()];
        format = rest.as_str();

        let (start, padding) = (out.len(), flags.chars().rfind(|flag| "_-0".contains(*flag)));
        let (width, fill) = match field(time, zone, letter).unwrap_or(Field::Text(unknown)) {
            Field::Number(value, usual, fill) => {
                _ = write!(out, "{value}");
                if padding == Some('-') { (width, ' ') } else { (width.max(usual), fill) }
            }
            Field::Text(text) => {
                out.push_str(text);
                (width, ' ')
            }
            Field::Format(format) => {
                write(time, zone, format, out);
                (width, ' ')
            }
        };
        if flags.contains('#') && matches!(letter, 'p' | 'Z') {
            out[start..].make_ascii_lowercase();
        } else if letter != 'P'
            && (flags.contains('^') || flags.contains('#') && "aAbBh".contains(letter))
        {
            out[start..].make_ascii_uppercase();
        }
        let fill = padding.map_or(fill, |flag| if flag == '0' { '0' } else { ' ' });
        let at = start + usize::from(fill == '0' && out[start..].starts_with('-'));
        for _ in out.len() - start..width {
            out.insert(at, fill);
        }
    }
    out.push_str(format);
}

fn field<'f>(time: &Time, zone: &'f str, letter: char) -> Option<Field<'f>> {
    let two = |value| Field::Number(value, 2, '0');
    let (hour12, from_monday) = ((time.hour + 11) % 12 + 1, (time.weekday + 6) % 7);
    // A week of ISO 8601 belongs to the year of its Thursday.
    let thursday = || Time::of_days(time.days() - from_monday + 3);
    Some(match letter {
        'a' => Field::Text(&WEEKDAYS[time.weekday as usize][..3]),
        'A' => Field::Text(WEEKDAYS[time.weekday as usize]),
        'b' | 'h' => Field::Text(&MONTHS[time.month as usize][..3]),
        'B' => Field::Text(MONTHS[time.month as usize]),
        'C' => Field::Number(time.year.div_euclid(100), 1, '0'),
        'd' => two(time.day),
        'e' => Field::Number(time.day, 2, ' '),
        'g' => two(thursday().year.rem_euclid(100)),
        'G' => Field::Number(thursday().year, 1, '0'),
        'H' => two(time.hour),
        'I' => two(hour12),
        'j' => Field::Number(time.day_of_year + 1, 3, '0'),
        'k' => Field::Number(time.hour, 2, ' '),
        'l' => Field::Number(hour12, 2, ' '),
        'm' => two(time.month + 1),
        'M' => two(time.minute),
        'n' => Field::Text("\n"),
        'p' => Field::Text(if time.hour < 12 { "AM" } else { "PM" }),
        'P' => Field::Text(if time.hour < 12 { "am" } else { "pm" }),
        's' => Field::Number(time.seconds(), 1, ' '),
        'S' => two(time.second),
        't' => Field::Text("\t"),
        'u' => Field::Number(from_monday + 1, 1, '0'),
        'U' => two((time.day_of_year + 7 - time.weekday) / 7),
        'V' => two(thursday().day_of_year / 7 + 1),
        'w' => Field::Number(time.weekday, 1, '0'),
        'W' => two((time.day_of_year + 7 - from_monday) / 7),
        'y' => two(time.year.rem_euclid(100)),
        'Y' => Field::Number(time.year, 1, '0'),
        'z' => Field::Text("+0000"),
        'Z' => Field::Text(zone),
        '%' => Field::Text("%"),
        other => Field::Format(calendar::expansion(other)?),
    })
}
