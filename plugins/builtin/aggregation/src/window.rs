use common::{Config, config};
use wasmstreams::{Doc, Result, host};

use crate::grid::{Grid, Zone};
use crate::hopping::Hopping;
use crate::session::Sessions;
use crate::sliding::Sliding;

/// Each window costs a record a read and a write, and this many stay well within the host's limits.
const MAX_OVERLAP: i64 = 10_000;

pub struct Window {
    pub shape: Shape,
    /// Whether results have it in their keys.
    pub in_key: bool,
    pub has_default_grace: bool,
}

pub enum Shape {
    /// Tumbling windows too, which advance by their size.
    Hopping(Hopping),
    Session(Sessions),
    Sliding(Sliding),
}

/// Notes a record that has missed some of its windows, but not all. The second name is there
/// because the host logs the counters that begin with `dropped_`.
pub fn count_partly_late() {
    host::counter_add("partly_late", 1);
    host::counter_add("dropped_from_closed_windows", 1);
}

impl Window {
    pub fn read(doc: Doc, default_grace: i64) -> Result<Self> {
        config::map(doc)?;
        let mut config = Config::new(doc);
        let size = config.optional("size", config::positive_span);
        let advance = config.optional("advance", config::positive_span);
        let gap = config.optional("gap", config::span);
        let grace = config.optional("grace", config::span).unwrap_or(default_grace);
        let offset = config.optional("offset", config::span).unwrap_or(0);
        let zone = config.optional("zone", Zone::read);
        let sliding = config.optional("sliding", config::boolean) == Some(true);
        let in_key = config.optional("in_key", config::boolean) == Some(true);
        let has_default_grace = !config.has("grace");
        if sliding && config.has("gap") {
            config.refuse("sliding", "sessions do not slide");
        }
        for name in ["offset", "zone"] {
            if config.has(name) && (sliding || config.has("gap")) {
                config.refuse(name, "these windows begin where their records do");
            }
        }
        if sliding && config.has("advance") {
            config.refuse("advance", "sliding windows begin where their records do");
        }
        match (config.has("size"), config.has("gap")) {
            (false, false) => config.refuse("", "a window needs a size, or a gap for sessions"),
            (true, true) => config.refuse("gap", "a window has a size or a gap, not both"),
            (false, true) if config.has("advance") => {
                config.refuse("advance", "sessions do not advance")
            }
            _ => {}
        }
        match size.zip(advance) {
            Some((size, advance)) if advance > size => {
                config.refuse(
                    "advance",
                    "advance is longer than size, so records would fall between windows",
                );
            }
            Some((size, advance)) if size / advance > MAX_OVERLAP => {
                config.refuse(
                    "advance",
                    &format!("each record would be in more than {MAX_OVERLAP} windows"),
                );
            }
            _ => {}
        }
        let shape = config.finish(|| match size {
            Some(size) if sliding => Some(Shape::Sliding(Sliding::new(size, grace))),
            Some(size) => {
                let grid = Grid { size, advance: advance.unwrap_or(size), offset, zone };
                Some(Shape::Hopping(Hopping::new(grid, grace)))
            }
            None => Some(Shape::Session(Sessions::new(gap?, grace))),
        })?;
        Ok(Self { shape, in_key, has_default_grace })
    }

    /// Where the windows begin and end, as the manifest has it.
    pub fn canonical(&self) -> String {
        let shape = match &self.shape {
            Shape::Hopping(windows) => windows.grid.canonical(),
            Shape::Session(sessions) => format!("gap {}", config::span_text(sessions.gap)),
            Shape::Sliding(windows) => format!("size {}, sliding", config::span_text(windows.size)),
        };
        if self.in_key { shape + ", in key" } else { shape }
    }

    pub fn grace(&self) -> i64 {
        match &self.shape {
            Shape::Hopping(windows) => windows.grace,
            Shape::Session(sessions) => sessions.grace,
            Shape::Sliding(windows) => windows.grace,
        }
    }

    /// How far a final result's timestamp can be behind the watermark that closes its window.
    pub fn delay(&self) -> i64 {
        match &self.shape {
            Shape::Hopping(windows) => windows.closing_time(windows.grid.longest()),
            Shape::Session(sessions) => sessions.closing_time(0),
            Shape::Sliding(windows) => windows.closing_time(0),
        }
    }
}
