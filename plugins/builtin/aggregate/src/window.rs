use common::{Config, config};
use wasmstreams::{Doc, Result};

use crate::hopping::Hopping;
use crate::session::Sessions;

/// Each window costs a record a read and a write, and this many stay well within the host's limits.
const MAX_OVERLAP: i64 = 10_000;

pub enum Window {
    /// Tumbling windows too, which advance by their size.
    Hopping(Hopping),
    Session(Sessions),
}

impl Window {
    pub fn read(doc: Doc) -> Result<Self> {
        config::map(doc)?;
        let mut config = Config::new(doc);
        let size = config.optional("size", config::positive_span);
        let advance = config.optional("advance", config::positive_span);
        let gap = config.optional("gap", config::span);
        let grace = config.optional("grace", config::span).unwrap_or(0);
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
        config.finish(|| match size {
            Some(size) => Some(Self::Hopping(Hopping::new(size, advance.unwrap_or(size), grace))),
            None => Some(Self::Session(Sessions::new(gap?, grace))),
        })
    }

    /// The watermark from which a window with this end takes no more records.
    pub fn closing_time(&self, end: i64) -> i64 {
        match self {
            Self::Hopping(windows) => windows.closing_time(end),
            Self::Session(sessions) => sessions.closing_time(end),
        }
    }
}
