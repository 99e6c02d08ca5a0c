use crate::Builder;

/// Tells the host what a processor does, so that it can repartition where that is needed, and
/// refuse a pipeline that would go wrong. Hand it to [`Init::declare`](crate::Init::declare).
///
/// ```
/// use wasmstreams::{Manifest, StoreUse};
///
/// let counter = Manifest::new().keeps_keys().takes_events().gives_table();
/// let counter = counter.store(StoreUse::new().exclusive().layout("counts"));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Manifest {
    keys: &'static str,
    key_path: Option<Vec<String>>,
    key_from: String,
    takes: &'static str,
    gives: &'static str,
    outputs: Option<Vec<String>>,
    global: &'static str,
    delay: Option<i64>,
    grace: Option<i64>,
    grace_is_new: bool,
    any_order: bool,
    silent_timers: bool,
    lazy_timers: bool,
    holds_updates: bool,
    stores: Vec<StoreUse>,
    rows: &'static str,
    keeps_table: bool,
    needs_values: bool,
    stages: Vec<(String, Vec<usize>)>,
    from: Vec<usize>,
}

/// How a processor uses one store. By default it reads and writes, and goes by the record's key.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct StoreUse {
    by: &'static str,
    path: Option<Vec<String>>,
    fields: Vec<(String, Vec<String>)>,
    never_expires: bool,
    access: &'static str,
    layout: String,
    meaning: Vec<(String, String)>,
    history: i64,
}

fn owned(names: &[impl AsRef<str>]) -> Option<Vec<String>> {
    Some(names.iter().map(|name| name.as_ref().to_owned()).collect())
}

impl Manifest {
    /// A manifest that says nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Each result has the key of its input.
    pub fn keeps_keys(self) -> Self {
        Self { keys: "kept", ..self }
    }

    /// Results may have other keys, so the host repartitions them ahead of a store.
    pub fn changes_keys(self) -> Self {
        Self { keys: "changed", ..self }
    }

    /// Each result's key is this field of its value.
    pub fn takes_keys_from(self, path: &[impl AsRef<str>]) -> Self {
        Self { key_path: owned(path), ..self.changes_keys() }
    }

    /// Results have other keys, and this says in words what they are made from. An edit that
    /// changes the text is refused where a store below has entries under the old keys.
    pub fn key_from(self, text: &str) -> Self {
        Self { key_from: text.to_owned(), ..self.changes_keys() }
    }

    /// It adds up or pairs its records, which would be wrong for a table's updates.
    pub fn takes_events(self) -> Self {
        Self { takes: "events", ..self }
    }

    /// It keeps the rows of tables that have one for each key, and is told of every row that leaves.
    pub fn takes_table(self) -> Self {
        Self { takes: "table", ..self }
    }

    /// It takes events, or else a table's changes, each with the [row that it replaces](crate::Record::old).
    pub fn takes_changes(self) -> Self {
        Self { takes: "changes", ..self }
    }

    /// It writes no store, and a row for which it no longer gives a result is to leave the sinks below.
    pub fn keeps_table(self) -> Self {
        Self { keeps_table: true, ..self }
    }

    /// It can make nothing of a tombstone, so the host keeps a table's from it where it can.
    pub fn needs_values(self) -> Self {
        Self { needs_values: true, ..self }
    }

    /// Its table has several rows for a key, and each result says [which](crate::Message::with_row) it replaces.
    pub fn named_rows(self) -> Self {
        Self { rows: "named", ..self }
    }

    /// Its table has several rows for a key that cannot be told apart, so nothing can follow their changes.
    pub fn unnamed_rows(self) -> Self {
        Self { rows: "unnamed", ..self }
    }

    /// Asks for another node in front of this one, with the same plugin and config and a store of its
    /// own. `from` numbers what it reads: first come the node's parents, and then the stages so far.
    pub fn stage(mut self, name: &str, from: &[usize]) -> Self {
        self.stages.push((name.to_owned(), from.to_vec()));
        self
    }

    /// What a node with [stages](Self::stage) reads itself, numbered as there.
    pub fn reads(self, from: &[usize]) -> Self {
        Self { from: from.to_vec(), ..self }
    }

    /// Each result stands for itself. By default, results are of the kind that came in.
    pub fn gives_events(self) -> Self {
        Self { gives: "events", ..self }
    }

    /// Each result replaces the one before with the same key.
    pub fn gives_table(self) -> Self {
        Self { gives: "table", ..self }
    }

    /// It has these named outputs, and no others.
    pub fn outputs(self, names: &[&str]) -> Self {
        Self { outputs: owned(names), ..self }
    }

    /// In a global, it writes the store itself, and needs only each key's latest record.
    pub fn fills_global_with_latest(self) -> Self {
        Self { global: "latest", ..self }
    }

    /// In a global, the host is to store its results.
    pub fn fills_global_with_results(self) -> Self {
        Self { global: "results", ..self }
    }

    /// It cannot fill a global.
    pub fn fills_no_global(self) -> Self {
        Self { global: "never", ..self }
    }

    /// Each result has its record's timestamp or its timer's due time, less `delay` milliseconds at
    /// most, and the watermark is advanced to records' timestamps.
    pub fn keeps_time(self, delay: i64) -> Self {
        Self { delay: Some(delay), ..self }
    }

    /// It waits this many milliseconds for records that are out of order. The span is part of every
    /// watermark timer's due time, and of a `delay` that is not 0. When an edit changes it, the host
    /// moves those timers, and keeps closed what has closed. The host in memory does neither.
    pub fn grace(self, span: i64) -> Self {
        Self { grace: Some(span), ..self }
    }

    /// State from before it declared a grace was written with none.
    pub fn grace_is_new(self) -> Self {
        Self { grace_is_new: true, ..self }
    }

    /// What it stores in the end does not depend on the order of its records.
    pub fn any_order(self) -> Self {
        Self { any_order: true, ..self }
    }

    /// Its timers only delete what has expired, so the end of a batch leaves them.
    pub fn silent_timers(self) -> Self {
        Self { silent_timers: true, ..self }
    }

    /// Its watermark timers emit nothing, and no result depends on when they fire. The host stores
    /// them in bundles, so they may fire late, out of order or twice, and cannot be cancelled.
    pub fn lazy_timers(self) -> Self {
        Self { lazy_timers: true, ..self }
    }

    /// Its timers on the wall clock emit updates that it has held back. A drain ends by firing them,
    /// and nothing below may depend on when the updates come.
    pub fn holds_updates(self) -> Self {
        Self { holds_updates: true, ..self }
    }

    /// Describes the next of the node's stores.
    pub fn store(mut self, store: StoreUse) -> Self {
        self.stores.push(store);
        self
    }

    pub(crate) fn write(&self, out: &mut Builder) {
        let has_stages = !self.stages.is_empty();
        let optional = usize::from(self.grace.is_some()) + usize::from(self.grace_is_new);
        let optional = optional + usize::from(self.lazy_timers);
        out.map(15 + optional + usize::from(self.holds_updates) + 2 * usize::from(has_stages));
        if self.lazy_timers {
            out.text("lazy_timers").bool(true);
        }
        if self.holds_updates {
            out.text("holds_updates").bool(true);
        }
        if self.grace_is_new {
            out.text("grace_is_new").bool(true);
        }
        if let Some(span) = self.grace {
            out.text("grace").int(span);
        }
        out.text("keeps_time").bool(self.delay.is_some());
        out.text("silent_timers").bool(self.silent_timers);
        out.text("delay").int(self.delay.unwrap_or(0)).text("any_order").bool(self.any_order);
        out.text("keys").text(self.keys).text("takes").text(self.takes);
        out.text("gives").text(self.gives).text("global").text(self.global);
        out.text("key_from").text(&self.key_from).text("rows").text(self.rows);
        out.text("keeps_table").bool(self.keeps_table).text("needs_values").bool(self.needs_values);
        if has_stages {
            write_numbers(out.text("from"), &self.from);
            out.text("stages").array(self.stages.len());
        }
        for (name, from) in &self.stages {
            write_numbers(out.map(2).text("name").text(name).text("from"), from);
        }
        write_names(out.text("key_path"), self.key_path.as_deref());
        write_names(out.text("outputs"), self.outputs.as_deref());
        out.text("stores").array(self.stores.len());
        for store in &self.stores {
            out.map(6 + usize::from(store.never_expires) + usize::from(!store.fields.is_empty()));
            if store.never_expires {
                out.text("never_expires").bool(true);
            }
            if !store.fields.is_empty() {
                out.text("fields").map(store.fields.len());
                for (name, path) in &store.fields {
                    write_names(out.text(name), Some(path));
                }
            }
            out.text("history").int(store.history);
            out.text("meaning").map(store.meaning.len());
            for (name, text) in &store.meaning {
                out.text(name).text(text);
            }
            out.text("by").text(store.by).text("access").text(store.access);
            write_names(out.text("layout").text(&store.layout).text("path"), store.path.as_deref());
        }
    }
}

fn write_numbers(out: &mut Builder, numbers: &[usize]) {
    numbers.iter().fold(out.array(numbers.len()), |out, &number| out.int(number as i64));
}

fn write_names(out: &mut Builder, names: Option<&[String]>) {
    match names {
        Some(names) => names.iter().fold(out.array(names.len()), |out, name| out.text(name)),
        None => out.null(),
    };
}

impl StoreUse {
    /// The default use.
    pub fn new() -> Self {
        Self::default()
    }

    /// This field of the value picks the entries that a record needs. The host routes records by it.
    pub fn by_path(self, path: &[impl AsRef<str>]) -> Self {
        Self { by: "path", path: owned(path), ..self }
    }

    /// A structure picks them, and has this field of the value under this name. Call it once for
    /// each of the structure's fields. The host routes records by the structure.
    pub fn by_field(mut self, name: &str, path: &[impl AsRef<str>]) -> Self {
        self.fields.push((name.to_owned(), owned(path).unwrap_or_default()));
        Self { by: "path", ..self }
    }

    /// Its entries refer to each other, so the host refuses a `ttl` on the store.
    pub fn never_expires(self) -> Self {
        Self { never_expires: true, ..self }
    }

    /// Something else picks them. The user must say that the input is partitioned by it.
    pub fn by_other(self) -> Self {
        Self { by: "other", ..self }
    }

    /// Any task's part of the store will do.
    pub fn by_task(self) -> Self {
        Self { by: "task", ..self }
    }

    /// It never writes.
    pub fn read_only(self) -> Self {
        Self { access: "read", ..self }
    }

    /// With [`read_only`](Self::read_only), gets answer as of the record's timestamp, for a record
    /// that is up to `history` milliseconds out of order.
    pub fn as_of(self, history: i64) -> Self {
        Self { history, ..self }
    }

    /// It must be the only writer.
    pub fn exclusive(self) -> Self {
        Self { access: "exclusive", ..self }
    }

    /// Names what the entries are. Nodes that share a store must agree on it.
    pub fn layout(self, name: &str) -> Self {
        Self { layout: name.to_owned(), ..self }
    }

    /// Names a setting that gives the entries their meaning, as in `meaning("window", "1h")`.
    /// An edit that changes the text under a name is refused while the store has state.
    /// Adding or removing a name is harmless.
    pub fn meaning(mut self, name: &str, text: &str) -> Self {
        self.meaning.retain(|(other, _)| other != name);
        self.meaning.push((name.to_owned(), text.to_owned()));
        self
    }
}
