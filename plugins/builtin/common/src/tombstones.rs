use wasmstreams::{Manifest, Output, Record, host};

use crate::config::{self, Config};

/// What a processor does with a record whose value is null.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tombstones {
    Pass,
    Drop,
    Process,
}

impl Tombstones {
    /// Reads the setting `tombstones`.
    pub fn read(config: &mut Config, default: Self) -> Self {
        let choices = [("pass", Self::Pass), ("drop", Self::Drop), ("process", Self::Process)];
        config.optional("tombstones", |doc| config::choice(doc, &choices)).unwrap_or(default)
    }

    /// Begins the manifest of a stateless processor. One that passes tombstones keeps a table a table.
    pub fn manifest(self) -> Manifest {
        if self == Self::Pass { Manifest::new().keeps_table() } else { Manifest::new() }
    }

    /// Passes on or drops a tombstone as configured, and says whether that is the end of the record.
    #[inline]
    pub fn handle(self, record: Record, out: &mut Output) -> bool {
        if !record.value().is_null() {
            return false;
        }
        match self {
            Self::Pass => out.emit(record),
            Self::Drop => count_dropped(),
            Self::Process => return false,
        }
        true
    }
}

pub(crate) fn count_dropped() {
    host::counter_add("dropped_tombstones", 1);
}
