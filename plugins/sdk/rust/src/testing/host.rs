use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::Data;
use crate::Clock;
use crate::host::Level;

pub type Entries = BTreeMap<Vec<u8>, Data>;
pub type StoredTimer = (Clock, i64, Vec<u8>);

/// All that host calls reach.
#[derive(Default)]
pub struct Host {
    pub stores: Vec<Entries>,
    pub globals: Vec<Entries>,
    pub timers: BTreeSet<StoredTimer>,
    pub progress: Progress,
    pub manifest: Data,
    pub idle: Option<i64>,
    pub logs: Vec<(Level, String)>,
    /// Answers by the JSON of their request.
    pub schemas: BTreeMap<String, Data>,
    pub starting: bool,
    /// Where the call in progress has asked to resume.
    pub position: Option<Vec<u8>>,
    pub undo: Vec<Undo>,
}

/// The small part of the state, which is undone by keeping a copy.
#[derive(Clone, Default)]
pub struct Progress {
    pub watermark: Option<i64>,
    pub counters: BTreeMap<String, u64>,
    pub gauges: BTreeMap<String, f64>,
    pub schedules: Vec<Ticker>,
}

#[derive(Clone)]
pub struct Ticker {
    pub clock: Clock,
    pub interval: i64,
    /// None once it is cancelled.
    pub due: Option<i64>,
}

pub enum Undo {
    Entry(usize, Vec<u8>, Option<Data>),
    Timer(StoredTimer, bool),
}

thread_local!(static CURRENT: RefCell<Option<Host>> = const { RefCell::new(None) });

/// Gives a host call the host of the plugin that is running.
pub fn current<T>(call: impl FnOnce(&mut Host) -> T) -> T {
    CURRENT.with_borrow_mut(|host| call(host.as_mut().expect("a host call outside testing::Setup")))
}

impl Host {
    /// Runs plugin code with this as its host.
    pub fn serve<T>(&mut self, plugin: impl FnOnce() -> T) -> T {
        CURRENT.set(Some(std::mem::take(self)));
        let result = plugin();
        *self = CURRENT.take().expect("the host is still installed");
        result
    }

    pub fn write(&mut self, store: usize, key: &[u8], value: Option<Data>) {
        let old = self.set_entry(store, key.into(), value);
        self.undo.push(Undo::Entry(store, key.into(), old));
    }

    pub fn write_timer(&mut self, timer: StoredTimer, present: bool) {
        assert!(!self.stores.is_empty(), "timers need a store");
        let old = self.set_timer(timer.clone(), present);
        self.undo.push(Undo::Timer(timer, old));
    }

    pub fn roll_back(&mut self, progress: Progress) {
        self.progress = progress;
        while let Some(undo) = self.undo.pop() {
            match undo {
                Undo::Entry(store, key, old) => _ = self.set_entry(store, key, old),
                Undo::Timer(timer, present) => _ = self.set_timer(timer, present),
            }
        }
    }

    fn set_entry(&mut self, store: usize, key: Vec<u8>, value: Option<Data>) -> Option<Data> {
        match value {
            Some(value) => self.stores[store].insert(key, value),
            None => self.stores[store].remove(&key),
        }
    }

    fn set_timer(&mut self, timer: StoredTimer, present: bool) -> bool {
        if present { !self.timers.insert(timer) } else { self.timers.remove(&timer) }
    }
}
