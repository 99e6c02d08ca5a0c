//! When results are emitted, and under which key.

use common::{Config, config};
use wasmstreams::{
    Builder, Doc, Headers, HeadersBuilder, Item, Message, Output, Result, Store, Timer, Value, json,
};

use crate::held::{self, Held};
use crate::totals::{Bounds, WINDOW_END, WINDOW_START, Written};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Emit {
    Updates,
    /// At most one update for each key in this span of wall time.
    Every(i64),
    Final,
}

impl Emit {
    pub fn read(doc: Doc) -> Result<Self> {
        let Item::Map(_) = doc.item()? else {
            return config::choice(doc, &[("updates", Self::Updates), ("final", Self::Final)]);
        };
        let mut config = Config::new(doc);
        let span = config.required("every", "1s", config::positive_span);
        config.finish(|| span.map(Self::Every))
    }
}

/// A new value of one result.
#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub key: &'a [u8],
    pub window: Option<Bounds>,
    /// Null if the result has ceased to exist.
    pub value: Value<'a>,
    /// The fields of the result as they are stored, by which results are compared.
    pub fields: Option<&'a [u8]>,
    pub timestamp: i64,
    pub headers: Headers<'a>,
}

/// Stands for the fields of an earlier result that are not at hand. No result has these.
pub const SOME_FIELDS: Option<&[u8]> = Some(&[]);

impl<'a> Update<'a> {
    #[inline(always)]
    pub fn new(key: &'a [u8], window: Option<Bounds>, written: &Written<'a>) -> Self {
        let (value, fields) = (written.result.into(), Some(written.fields));
        Self { value, fields, ..Self::tombstone(key, window, written.timestamp) }
    }

    #[inline(always)]
    pub fn tombstone(key: &'a [u8], window: Option<Bounds>, timestamp: i64) -> Self {
        Self {
            key,
            window,
            value: Value::Null,
            fields: None,
            timestamp,
            headers: Headers::default(),
        }
    }

    #[inline(always)]
    pub fn with_headers(self, headers: Headers<'a>) -> Self {
        Self { headers, ..self }
    }
}

pub struct Results {
    emit: Emit,
    /// Whether an update that changes nothing is left out.
    pub skips_unchanged: bool,
    /// That of the current record or timer.
    pub wall_time: i64,
    held: Held,
    sender: Sender,
}

/// Gives results their keys and the names of their rows.
#[derive(Default)]
struct Sender {
    has_window_in_key: bool,
    key: Vec<u8>,
    key_document: Builder,
    headers: HeadersBuilder,
}

impl Results {
    pub fn new(store: Store, emit: Emit, has_window_in_key: bool) -> Self {
        Self {
            emit,
            skips_unchanged: matches!(emit, Emit::Every(_)),
            wall_time: 0,
            held: Held::new(store),
            sender: Sender { has_window_in_key, ..Sender::default() },
        }
    }

    pub fn only_final(&self) -> bool {
        self.emit == Emit::Final
    }

    pub fn emits_at_once(&self) -> bool {
        self.emit == Emit::Updates
    }

    /// Whether the key's next update, unless that is emitted at once, sets no timer. One must be set
    /// while a record of that key is current, because the host notes how the key was spelled.
    #[inline]
    pub fn needs_no_timer(&mut self, key: &[u8]) -> bool {
        self.only_final() || self.held.is_waiting(key)
    }

    /// Whether a session is retracted before every update, and not only when its bounds change.
    pub fn always_retracts(&self) -> bool {
        !self.skips_unchanged && !self.sender.has_window_in_key
    }

    /// Emits an update, at once or later, unless results are final. `before` is the fields that the
    /// result had, if it existed. They are needed only with `skips_unchanged`.
    #[inline(always)]
    pub fn update(
        &mut self,
        update: Update,
        before: Option<&[u8]>,
        out: &mut Output,
    ) -> Result<()> {
        match self.emit {
            _ if self.skips_unchanged && before == update.fields => Ok(()),
            Emit::Updates => self.sender.send(update, out),
            Emit::Every(span) => self.held.hold(update, before, self.wall_time + span),
            Emit::Final => Ok(()),
        }
    }

    /// Holds back an update that stands for several. Its fields may be back at what they were `before`.
    pub fn update_merged(&mut self, update: Update, before: Option<&[u8]>) -> Result<()> {
        let Emit::Every(span) = self.emit else { return Ok(()) };
        self.held.hold(update, before, self.wall_time + span)
    }

    /// Emits the final result of a window.
    pub fn finish(&mut self, result: Update, out: &mut Output) -> Result<()> {
        self.sender.send(result, out)
    }

    /// Emits what is held back of a window that has closed, and says that it will not change again.
    pub fn settle(&mut self, key: &[u8], window: Bounds, out: &mut Output) -> Result<()> {
        // Updates may be left from before an edit, so this does not go by `emit`.
        self.held.release_up_to(key, window, |update| self.sender.send(update, out))?;
        if self.sender.has_window_in_key {
            self.sender.set_key(key, window)?;
            out.settle(&self.sender.key, &[]);
        } else {
            out.settle(key, &held::row_name(window));
        }
        Ok(())
    }

    /// Emits a key's updates that are still held from before `every` was taken out of the config.
    /// They must not come after newer ones.
    #[inline(never)]
    pub fn release_left_over(&mut self, key: &[u8], out: &mut Output) -> Result<()> {
        if self.emit != Emit::Updates {
            return Ok(());
        }
        self.held.release_up_to(key, (0, i64::MAX), |update| self.sender.send(update, out))
    }

    /// Emits the updates that were held back until this timer.
    pub fn release(&mut self, timer: Timer, out: &mut Output) -> Result<()> {
        self.held.release(timer, |update| self.sender.send(update, out))
    }
}

impl Sender {
    #[inline(never)]
    fn send(&mut self, update: Update, out: &mut Output) -> Result<()> {
        let message = Message::new(Some(update.key), update.value, update.timestamp);
        let message = message.with_headers(update.headers);
        match update.window {
            None => out.emit(message),
            Some(window) => self.send_windowed(message, window, out)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn send_windowed(&mut self, message: Message, window: Bounds, out: &mut Output) -> Result<()> {
        if self.has_window_in_key {
            self.set_key(message.key.unwrap_or_default(), window)?;
            out.emit(message.with_key(Some(&self.key)));
            return Ok(());
        }
        let mut headers = message.headers;
        if message.value.is_null() {
            let builder = self.headers.clear().extend(headers);
            builder.push(WINDOW_START, Some(itoa::Buffer::new().format(window.0).as_bytes()));
            builder.push(WINDOW_END, Some(itoa::Buffer::new().format(window.1).as_bytes()));
            headers = builder.finish();
        }
        out.emit(message.with_headers(headers).with_row(&held::row_name(window)));
        Ok(())
    }

    /// Makes the text form of `{key, window_start, window_end}`.
    fn set_key(&mut self, key: &[u8], (start, end): Bounds) -> Result<()> {
        let text = &mut self.key;
        text.clear();
        text.extend_from_slice(br#"{"key":"#);
        let key_start = text.len();
        let written = json::write_sorted(common::key_document(key, &mut self.key_document), text);
        // Text that only looks like JSON stays text, or two keys could become one.
        if written.is_err() || text[key_start..] != *key {
            text.truncate(key_start);
            json::write(self.key_document.clear().text_or_bytes(key).finish(), text)?;
        }
        for (name, time) in [(WINDOW_END, end), (WINDOW_START, start)] {
            text.push(b',');
            json::write_text(name, text);
            text.push(b':');
            text.extend_from_slice(itoa::Buffer::new().format(time).as_bytes());
        }
        text.push(b'}');
        Ok(())
    }
}
