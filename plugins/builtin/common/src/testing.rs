//! Helpers for the plugins' tests.

use wasmstreams::Result;
use wasmstreams::testing::{Emitted, Running};

/// What was emitted, a line for each record.
#[track_caller]
pub fn lines(emitted: Result<Vec<Emitted>>) -> Vec<String> {
    emitted.expect("the record is accepted").iter().map(Emitted::to_string).collect()
}

/// Each problem of an error, after its path if it has one.
#[track_caller]
pub fn problems<T>(result: Result<T>) -> Vec<String> {
    let error = result.err().expect("an error");
    error
        .problems()
        .map(|(path, message)| wasmstreams::Error::at(path, message).to_string())
        .collect()
}

/// The contents of a store, a line for each entry.
pub fn stored<P>(plugin: &mut Running<P>, store: &str) -> Vec<String> {
    plugin
        .store(store)
        .iter()
        .map(|(key, value)| format!("{} {value:?}", key.escape_ascii()))
        .collect()
}

/// The `meaning` that a plugin declares for its first store, as JSON.
pub fn meaning<P>(plugin: &Running<P>) -> String {
    let find = || {
        plugin
            .manifest()
            .value()
            .doc()
            .ok()?
            .get("stores")
            .ok()??
            .at(0)
            .ok()??
            .get("meaning")
            .ok()?
    };
    find().expect("the manifest describes a store").to_string()
}

/// The `key_from` that a plugin declares.
pub fn key_from<P>(plugin: &Running<P>) -> String {
    let find = || plugin.manifest().value().doc().ok()?.get("key_from").ok()??.as_str();
    find().expect("the plugin has a manifest").into()
}

/// Numbers that are the same on every run with the same seed.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: i64) -> i64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as i64 % bound
    }

    /// Timestamps that rise slowly and repeat, with one in three out of order.
    pub fn times(&mut self, count: usize) -> Vec<i64> {
        let mut now = 0;
        let mut next = || {
            now += self.below(5);
            let most = [1, 1, 1, 1, 10, 90][self.below(6) as usize];
            (now - self.below(most)).max(0)
        };
        (0..count).map(|_| next()).collect()
    }
}
