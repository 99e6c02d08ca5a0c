//! What `aggregate` and `top` do alike: their common settings, their manifest, and the way of a
//! record to its group's totals.

use common::{Config, config};
use wasmstreams::host::PRIVATE_PREFIX;
use wasmstreams::{Clock, Init, Manifest, Output, Record, Result, StoreUse, Timer, bail};

use crate::chores::Chore;
use crate::field::Field;
use crate::functions::SETS;
use crate::repeats::Links;
use crate::results::{Emit, Results};
use crate::sets::Sets;
use crate::state::State;
use crate::totals::{Totals, WINDOW_END, WINDOW_START};
use crate::window::{Shape, Window};

/// Updates come at once whatever the grace, so waiting costs them nothing.
const GRACE_OF_UPDATES: i64 = 60_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plugin {
    Aggregate,
    Top,
}

pub struct Groups {
    shape: Option<Shape>,
    state: State,
}

impl Groups {
    pub fn new(
        init: &Init,
        plugin: Plugin,
        read_fields: impl FnOnce(&mut Config) -> Option<Vec<Field>>,
    ) -> Result<Self> {
        let mut config = Config::new(init.config);
        let store = config.check(init.first_store());
        let fields = read_fields(&mut config);
        let emit = config.optional("emit", Emit::read).unwrap_or(Emit::Updates);
        let grace = if emit == Emit::Final { 0 } else { GRACE_OF_UPDATES };
        let window = config.optional("window", |doc| Window::read(doc, grace));
        let idle = config.optional("idle", config::positive_span);
        // Only the host acts on this, when it checks what lies upstream.
        config.optional("input", |doc| config::choice(doc, &[("events", ())]));

        if config.has("window") {
            for name in fields.iter().flatten().map(|field| field.name.as_str()) {
                if [WINDOW_START, WINDOW_END].contains(&name) {
                    config.refuse(
                        &format!("fields.{name}"),
                        "a windowed result has this field already",
                    );
                }
            }
        } else {
            if emit == Emit::Final {
                config.refuse("emit", "emit: final needs a window, such as window: {size: 1h}");
            }
            if idle.is_some() {
                config.refuse("idle", "idle needs a window, such as window: {size: 1h}");
            }
        }
        if let Some(after) = idle {
            init.advance_watermark_when_idle(after);
        }
        if store.is_some() {
            let store =
                store_use(plugin, fields.as_deref().unwrap_or_default(), window.as_ref(), emit);
            let mut manifest = manifest(window.as_ref(), emit);
            if fields.iter().flatten().any(|field| field.function.keeps_ties()) {
                manifest = manifest.takes_events();
            }
            init.declare(&manifest.store(store));
        }
        config.finish(|| {
            let (store, in_key) = (store?, window.as_ref().is_some_and(|window| window.in_key));
            let shape = window.map(|window| window.shape);
            let is_sliding = matches!(shape, Some(Shape::Sliding(_)));
            let mut totals = Totals::new(fields?, Sets::new(store, is_sliding));
            totals.is_held = matches!(emit, Emit::Every(_));
            totals.is_bare = plugin == Plugin::Top && shape.is_none();
            for (_, distinct) in totals.distinct() {
                distinct.links = is_sliding.then(Links::default);
                distinct.has_runs = matches!(shape, None | Some(Shape::Hopping(_)));
            }
            let mut results = Results::new(store, emit, in_key);
            results.skips_unchanged |= plugin == Plugin::Top;
            Some(Self { shape, state: State::new(store, totals, results) })
        })
    }

    #[inline]
    pub fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        self.add(record, out).inspect_err(|_| self.state.unwritten.forget())
    }

    pub fn end_frame(&mut self) -> Result<()> {
        self.state.write_all().inspect_err(|_| self.state.unwritten.forget())
    }

    #[inline]
    fn add(&mut self, record: Record, out: &mut Output) -> Result<()> {
        let key = if record.is_change() {
            common::key_or_count(record)
        } else {
            common::event_key_or_count(record)
        };
        let Some(key) = key else { return Ok(()) };
        if key.first() == PRIVATE_PREFIX.first() && key.starts_with(PRIVATE_PREFIX) {
            bail!("the key begins with the bytes that mark a store's private entries");
        }
        self.state.results.wall_time = record.wall_time();
        if record.is_change() {
            return self.change(key, record, out);
        }
        self.state.totals.measure(record)?;
        match &mut self.shape {
            None => self.state.add(key, None, record, out).map(drop),
            Some(Shape::Hopping(windows)) => windows.add(&mut self.state, key, record, out),
            Some(Shape::Session(sessions)) => sessions.add(&mut self.state, key, record, out),
            Some(Shape::Sliding(windows)) => windows.add(&mut self.state, key, record, out),
        }
    }

    #[inline(never)]
    fn change(&mut self, key: &[u8], record: Record, out: &mut Output) -> Result<()> {
        let state = &mut self.state;
        state.totals.follow_rows()?;
        state.results.skips_unchanged = true;
        state.results.release_left_over(key, out)?;
        match &mut self.shape {
            None => {
                let new = Some(record).filter(|record| !record.value().is_null());
                state.change((key, key), None, [record.old(), new], record, out).map(drop)
            }
            Some(Shape::Hopping(windows)) => windows.change(state, key, record, out),
            Some(_) => bail!("sessions and sliding windows take no table"),
        }
    }

    pub fn on_timer(&mut self, timer: Timer, out: &mut Output) -> Result<()> {
        self.end_frame()?;
        let state = &mut self.state;
        state.results.wall_time = timer.wall_time;
        match (timer.clock, &mut self.shape) {
            (Clock::Wall, _) => state.results.release(timer, out),
            (Clock::Stream, _) => {
                Chore::of_timer(timer.key).map_or(Ok(()), |chore| state.do_chore(chore, out))
            }
            (_, None) => Ok(()),
            (_, Some(Shape::Hopping(windows))) => {
                state.close(timer, |end| windows.closing_time(end), out)
            }
            (_, Some(Shape::Session(windows))) => {
                state.close(timer, |end| windows.closing_time(end), out)
            }
            (_, Some(Shape::Sliding(windows))) => windows.close(state, timer, out),
        }
    }
}

fn manifest(window: Option<&Window>, emit: Emit) -> Manifest {
    let mut manifest = Manifest::new().keeps_keys().takes_changes();
    manifest = match emit {
        Emit::Updates => manifest.gives_table(),
        Emit::Every(_) => manifest.gives_table().holds_updates().fills_no_global(),
        Emit::Final => manifest.gives_events(),
    };
    let Some(window) = window else { return manifest.keeps_time(0).any_order().outputs(&[]) };

    if !matches!(window.shape, Shape::Hopping(_)) {
        // Taking a row back could part a session, or undo a sliding window.
        manifest = manifest.takes_events();
    }
    if window.in_key {
        manifest = manifest.key_from(&format!("the key and its window of {}", window.canonical()));
    } else if emit != Emit::Final {
        manifest = manifest.named_rows();
    }
    // The first release stored these windows with no grace.
    if window.has_default_grace && emit != Emit::Final {
        manifest = manifest.grace_is_new();
    }
    let delay = if emit == Emit::Final { window.delay() } else { 0 };
    // A global has no timers to close windows with.
    manifest.keeps_time(delay).grace(window.grace()).outputs(&[common::LATE]).fills_no_global()
}

fn store_use(plugin: Plugin, fields: &[Field], window: Option<&Window>, emit: Emit) -> StoreUse {
    let layout = match window.map(|window| &window.shape) {
        None => common::KEYED_ENTRIES,
        Some(Shape::Hopping(_)) => "windows",
        Some(Shape::Session(_)) => "sessions",
        Some(Shape::Sliding(_)) => "totals by the millisecond",
    };
    let name = if plugin == Plugin::Top { "top" } else { "aggregate" };
    let mut store = StoreUse::new().exclusive().layout(layout).meaning("plugin", name);
    store = store.meaning("window", &window.map_or("none".into(), Window::canonical));
    if window.is_some() {
        // An open window that is owed a final result would get no update in its place.
        store = store.meaning("emit", if emit == Emit::Final { "final" } else { "updates" });
    }
    for field in fields {
        store = store.meaning(&format!("field {}", field.name), &field.canonical);
    }
    let has_sets = fields.iter().any(|field| field.function.section() == Some(SETS));
    if has_sets || matches!(emit, Emit::Every(_)) { store.never_expires() } else { store }
}
