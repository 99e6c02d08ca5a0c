//! Reads a time as the GNU C library does, which is what jq calls on Linux.

use super::calendar::{self, MONTHS, Time, WEEKDAYS, first_of, weekday_of};

pub struct Parsed<'t> {
    pub time: Time,
    /// How many seconds `time` is ahead of UTC.
    pub offset: i64,
    /// The name of a zone, if nothing else gives the offset and the name does not either.
    pub unknown_zone: Option<&'t str>,
    pub rest: &'t str,
}

#[derive(Default)]
struct Reader<'t> {
    rest: &'t str,
    year: Option<i64>,
    century: Option<i64>,
    /// Whether the year had two digits.
    is_short_year: bool,
    month: Option<i64>,
    day: Option<i64>,
    weekday: Option<i64>,
    day_of_year: Option<i64>,
    /// A week's number, and the weekday that begins it.
    week: Option<(i64, i64)>,
    hour: i64,
    is_hour12: bool,
    is_afternoon: bool,
    minute: i64,
    second: i64,
    offset: Option<i64>,
    zone: &'t str,
    /// Whether `%s` gave the time, which is then in UTC whatever the offset.
    is_utc: bool,
}

pub fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}

pub fn parse<'t>(text: &'t str, format: &str) -> Option<Parsed<'t>> {
    let mut reader = Reader { rest: text, ..Reader::default() };
    reader.format(format)?;
    let offset = if reader.is_utc { Some(0) } else { reader.offset };
    let offset = offset.or_else(|| offset_of_zone(reader.zone));
    let unknown_zone = offset.is_none().then_some(reader.zone);
    Some(Parsed {
        time: reader.time(),
        offset: offset.unwrap_or(0),
        unknown_zone,
        rest: reader.rest,
    })
}

/// Knows the names of UTC, and those that spell an offset, as `+03` and `GMT+01:00` do.
fn offset_of_zone(name: &str) -> Option<i64> {
    let name = name.to_ascii_uppercase();
    let rest = ["UTC", "UT", "GMT"].iter().find_map(|utc| name.strip_prefix(utc)).unwrap_or(&name);
    let mut reader = Reader { rest, ..Reader::default() };
    if rest.is_empty() { Some(0) } else { reader.zone_offset().filter(|_| reader.rest.is_empty()) }
}

impl Reader<'_> {
    fn format(&mut self, format: &str) -> Option<()> {
        let mut format = format.chars();
        while let Some(character) = format.next() {
            match character {
                '%' => self.directive(format.find(|letter| {
                    !matches!(letter, '_' | '-' | '^' | '#' | '0'..='9' | 'E' | 'O')
                })?)?,
                _ if is_space(character) => self.skip_spaces(),
                _ => self.rest = self.rest.strip_prefix(character)?,
            }
        }
        Some(())
    }

    fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_start_matches(is_space);
    }

    fn directive(&mut self, letter: char) -> Option<()> {
        match letter {
            'a' | 'A' => self.weekday = Some(self.name(&WEEKDAYS)?),
            'b' | 'B' | 'h' => self.month = Some(self.name(&MONTHS)?),
            'C' => self.century = Some(self.number(0, 99)?),
            'd' | 'e' => self.day = Some(self.number(1, 31)?),
            'g' => _ = self.number(0, 99)?,
            'G' => _ = self.digits()?,
            'H' | 'k' => (self.hour, self.is_hour12) = (self.number(0, 23)?, false),
            'I' | 'l' => (self.hour, self.is_hour12) = (self.number(1, 12)? % 12, true),
            'j' => self.day_of_year = Some(self.number(1, 366)? - 1),
            'm' => self.month = Some(self.number(1, 12)? - 1),
            'M' => self.minute = self.number(0, 59)?,
            'n' | 't' => self.skip_spaces(),
            'p' => self.is_afternoon = self.name(&["AM", "PM"])? == 1,
            's' => self.epoch_seconds()?,
            'S' => self.second = self.number(0, 61)?,
            'u' => self.weekday = Some(self.number(1, 7)? % 7),
            'U' | 'W' => self.week = Some((self.number(0, 53)?, (letter == 'W').into())),
            'V' => _ = self.number(0, 53)?,
            'w' => self.weekday = Some(self.number(0, 6)?),
            'y' => {
                let year = self.number(0, 99)?;
                (self.year, self.is_short_year) =
                    (Some(year + if year < 69 { 2000 } else { 1900 }), true);
            }
            'Y' => (self.year, self.is_short_year) = (Some(self.number(0, 9999)?), false),
            'z' => self.offset = Some(self.zone_offset()?),
            'Z' => {
                self.skip_spaces();
                (self.zone, self.rest) =
                    self.rest.split_at(self.rest.find(is_space).unwrap_or(self.rest.len()));
            }
            '%' => self.rest = self.rest.strip_prefix('%')?,
            other => self.format(calendar::expansion(other)?)?,
        }
        Some(())
    }

    /// Stops where another digit would make it too large, so that fields need nothing between them.
    fn number(&mut self, least: i64, most: i64) -> Option<i64> {
        self.skip_spaces();
        let (mut value, mut len) = (0, 0);
        for digit in
            self.rest.bytes().take(most.ilog10() as usize + 1).take_while(u8::is_ascii_digit)
        {
            if value * 10 > most {
                break;
            }
            (value, len) = (value * 10 + i64::from(digit - b'0'), len + 1);
        }
        self.rest = &self.rest[len..];
        (len > 0 && (least..=most).contains(&value)).then_some(value)
    }

    fn digits(&mut self) -> Option<i64> {
        let (digits, rest) =
            self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        self.rest = rest;
        digits.parse().ok()
    }

    /// The position of a name, which may be cut to three letters and be in any case.
    fn name(&mut self, names: &[&str]) -> Option<i64> {
        let spellings = names
            .iter()
            .zip(0..)
            .flat_map(|(name, index)| [(*name, index), (&name[..name.len().min(3)], index)]);
        let is_next = |name: &str| {
            self.rest.get(..name.len()).is_some_and(|next| next.eq_ignore_ascii_case(name))
        };
        let (name, index) = { spellings }.find(|(name, _)| is_next(name))?;
        self.rest = &self.rest[name.len()..];
        Some(index)
    }

    fn epoch_seconds(&mut self) -> Option<()> {
        let time = Time::at(self.digits().filter(|seconds| *seconds < 1 << 55)?);
        (self.year, self.month, self.day) = (Some(time.year), Some(time.month), Some(time.day));
        (self.hour, self.minute, self.second) = (time.hour, time.minute, time.second);
        self.is_utc = true;
        Some(())
    }

    /// `Z`, `+01`, `+0100` or `+01:00`.
    fn zone_offset(&mut self) -> Option<i64> {
        self.skip_spaces();
        let (sign, rest) = self.rest.split_at_checked(1)?;
        self.rest = rest;
        let sign = match sign {
            "Z" => return Some(0),
            "+" => 1,
            "-" => -1,
            _ => return None,
        };
        let hours = self.two_digits()?;
        self.rest = self.rest.strip_prefix(':').unwrap_or(self.rest);
        let has_minutes = self.rest.starts_with(|digit: char| digit.is_ascii_digit());
        let minutes =
            if has_minutes { self.two_digits().filter(|minutes| *minutes < 60)? } else { 0 };
        Some(sign * (hours * 3600 + minutes * 60))
    }

    fn two_digits(&mut self) -> Option<i64> {
        let (digits, rest) = self.rest.split_at_checked(2)?;
        self.rest = rest;
        digits.chars().try_fold(0, |value, digit| Some(value * 10 + i64::from(digit.to_digit(10)?)))
    }

    /// Fills in what follows from the fields that were read. jq's marks stand for the rest.
    fn time(&self) -> Time {
        let mut year = self.year.unwrap_or(1900);
        if let Some(century) = self.century {
            year = century * 100 + if self.is_short_year { year % 100 } else { 0 };
        }
        let new_year = first_of(year, 0);
        let has_date = self.year.or(self.century).or(self.month).or(self.day).is_some();
        let by_week = self.week.zip(self.weekday).map(|((week, first), weekday)| {
            (first - weekday_of(new_year)).rem_euclid(7)
                + (week - 1) * 7
                + (weekday - first).rem_euclid(7)
        });
        let day_of_year = self.day_of_year.or(by_week);
        let derived =
            day_of_year.filter(|_| by_week.is_some() || has_date && self.weekday.is_none());
        let derived = derived.map(|day| Time::of_days(new_year + day));
        let mut time = Time {
            year,
            month: self
                .month
                .or(derived.map(|date| date.month + 12 * (date.year - year)))
                .unwrap_or(0),
            day: self.day.or(derived.map(|date| date.day)).unwrap_or(0),
            hour: self.hour + if self.is_hour12 && self.is_afternoon { 12 } else { 0 },
            minute: self.minute,
            second: self.second,
            weekday: self.weekday.unwrap_or(8),
            day_of_year: day_of_year.unwrap_or(367),
        };
        if has_date {
            time.weekday = self.weekday.unwrap_or(weekday_of(time.days()));
            time.day_of_year = day_of_year.unwrap_or(time.days() - new_year);
        }
        time
    }
}
