//! `aggregate`: counts, sums, extremes and more for each key, over all time or in windows.

mod chores;
mod field;
mod functions;
mod grid;
mod hopping;
mod order;
mod repeats;
mod session;
mod sets;
mod sliding;
mod state;
mod syntax;
#[cfg(test)]
mod tests;
mod times;
mod totals;
mod window;

use common::{Config, config};
use wasmstreams::host::PRIVATE_PREFIX;
use wasmstreams::{
    Clock, Init, Manifest, Output, Processor, Record, Result, StoreUse, Timer, bail,
};

use chores::Chore;
use field::Field;
use functions::SETS;
use repeats::Links;
use sets::Sets;
use state::State;
use totals::{Totals, WINDOW_END, WINDOW_START};
use window::Window;

wasmstreams::export!(processor: Aggregate);

struct Aggregate {
    window: Option<Window>,
    state: State,
}

/// Updates come at once whatever the grace, so waiting costs them nothing.
const GRACE_OF_UPDATES: i64 = 60_000;

fn manifest(fields: &[Field], window: Option<&Window>, only_final: bool) -> Manifest {
    let mut manifest = Manifest::new().keeps_keys().takes_events();
    manifest = if only_final { manifest.gives_events() } else { manifest.gives_table() };
    let layout = match window {
        None => common::KEYED_ENTRIES,
        Some(Window::Hopping(_)) => "windows",
        Some(Window::Session(_)) => "sessions",
        Some(Window::Sliding(_)) => "totals by the millisecond",
    };
    manifest = match window {
        None => manifest.keeps_time(0).any_order().outputs(&[]),
        Some(window) => {
            let delay = if only_final { window.delay() } else { 0 };
            // A global has no timers to close windows with.
            manifest
                .keeps_time(delay)
                .grace(window.grace())
                .outputs(&[common::LATE])
                .fills_no_global()
        }
    };
    let mut store = StoreUse::new().exclusive().layout(layout).meaning("plugin", "aggregate");
    store = store.meaning("window", &window.map_or("none".into(), Window::canonical));
    if window.is_some() {
        // An open window that is owed a final result would get no update in its place.
        store = store.meaning("emit", if only_final { "final" } else { "updates" });
    }
    for field in fields {
        store = store.meaning(&format!("field {}", field.name), &field.canonical);
        if field.function.section() == Some(SETS) {
            store = store.never_expires();
        }
    }
    manifest.store(store)
}

impl Processor for Aggregate {
    fn new(init: &Init) -> Result<Self> {
        let mut config = Config::new(init.config);
        let store = config.check(init.first_store());
        let fields = config.required("fields", "{orders: count, revenue: sum(amount)}", |doc| {
            config::named(doc, Field::read)
        });
        let emit = [("updates", false), ("final", true)];
        let only_final = config.optional("emit", |doc| config::choice(doc, &emit)) == Some(true);
        let grace = if only_final { 0 } else { GRACE_OF_UPDATES };
        let mut default_grace = false;
        let window = config.optional("window", |doc| {
            let window = Window::read(doc, grace)?;
            default_grace = doc.get("grace")?.is_none();
            Ok(window)
        });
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
            if only_final {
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
            let mut manifest =
                manifest(fields.as_deref().unwrap_or_default(), window.as_ref(), only_final);
            // The first release stored these windows with no grace.
            if default_grace && !only_final {
                manifest = manifest.grace_is_new();
            }
            init.declare(&manifest);
        }
        config.finish(|| {
            let is_sliding = matches!(window, Some(Window::Sliding(_)));
            let mut totals = Totals::new(fields?, Sets::new(store?, is_sliding));
            for (_, distinct) in totals.distinct() {
                distinct.links = is_sliding.then(Links::default);
            }
            Some(Self { window, state: State::new(store?, totals, only_final) })
        })
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        let Some(key) = common::event_key_or_count(record) else { return Ok(()) };
        if key.first() == PRIVATE_PREFIX.first() && key.starts_with(PRIVATE_PREFIX) {
            bail!("the key begins with the bytes that mark a store's private entries");
        }
        self.state.totals.measure(record)?;
        match &mut self.window {
            None => self.state.add((key, key), None, record, out).map(drop),
            Some(Window::Hopping(windows)) => windows.add(&mut self.state, key, record, out),
            Some(Window::Session(sessions)) => sessions.add(&mut self.state, key, record, out),
            Some(Window::Sliding(windows)) => windows.add(&mut self.state, key, record, out),
        }
    }

    fn on_timer(&mut self, timer: Timer, out: &mut Output) -> Result<()> {
        let state = &mut self.state;
        if timer.clock == Clock::Stream {
            return Chore::of_timer(timer.key).map_or(Ok(()), |chore| state.do_chore(chore, out));
        }
        match &mut self.window {
            None => Ok(()),
            Some(Window::Hopping(windows)) => {
                state.close(timer, |end| windows.closing_time(end), out)
            }
            Some(Window::Session(windows)) => {
                state.close(timer, |end| windows.closing_time(end), out)
            }
            Some(Window::Sliding(windows)) => windows.close(state, timer, out),
        }
    }
}
