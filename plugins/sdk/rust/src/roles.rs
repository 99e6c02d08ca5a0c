use crate::{Builder, Clock, Init, Output, Record, Result, Schedule, Value};

/// Turns records into other records.
///
/// One instance serves many tasks and may be dropped at any time, so its fields are for
/// configuration and scratch buffers. Keep state in a [`Store`](crate::Store).
pub trait Processor: Sized {
    /// Starts an instance, or refuses its configuration.
    fn new(init: &Init) -> Result<Self>;

    /// Handles a record. An error undoes all that the input record caused.
    fn process(&mut self, record: Record, out: &mut Output) -> Result<()>;

    /// Handles a timer that was set with [`Clock::set_timer`].
    fn on_timer(&mut self, _timer: Timer, _out: &mut Output) -> Result<()> {
        Ok(())
    }

    /// Handles a tick of a schedule that was made with [`Init::schedule`].
    fn on_punctuation(&mut self, _tick: Punctuation, _out: &mut Output) -> Result<()> {
        Ok(())
    }

    /// Runs after the last record of each call from the host, as a part of that record, unless one
    /// has failed. It is where to make the writes that were [deferred](Output::may_defer_writes).
    #[inline]
    fn end_frame(&mut self, _out: &mut Output) -> Result<()> {
        Ok(())
    }
}

/// A timer that is due.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Timer<'a> {
    /// The clock that it was set on.
    pub clock: Clock,
    /// The time that it was set for.
    pub due: i64,
    /// The key that it was set with.
    pub key: &'a [u8],
    /// The task's partition.
    pub partition: i32,
    /// The task's stream time.
    pub stream_time: Option<i64>,
    /// The host's clock.
    pub wall_time: i64,
}

/// A tick of a schedule.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Punctuation {
    /// Whose tick it is.
    pub schedule: Schedule,
    /// The reading of the schedule's clock.
    pub time: i64,
    /// The task's partition.
    pub partition: i32,
    /// The task's stream time.
    pub stream_time: Option<i64>,
    /// The host's clock.
    pub wall_time: i64,
}

/// Reads keys or values from the wire.
pub trait Deserializer: Sized {
    /// Starts an instance, or refuses its configuration.
    fn new(init: &Init) -> Result<Self>;

    /// Converts `data`, which is never null. `doc` is an empty builder for the result.
    /// For a key, return a document or the text form as bytes.
    fn deserialize<'a>(
        &mut self,
        data: &'a [u8],
        record: Record<'a>,
        doc: &'a mut Builder,
    ) -> Result<Value<'a>>;
}

/// Writes keys or values for the wire.
pub trait Serializer: Sized {
    /// Starts an instance, or refuses its configuration.
    fn new(init: &Init) -> Result<Self>;

    /// Converts `value`, which is never null, into bytes or null. `buffer` is empty, for the result.
    /// A key comes as the bytes of its text form.
    fn serialize<'a>(
        &mut self,
        value: Value<'a>,
        record: Record<'a>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>>;
}

/// Turns a store's old entries into new ones, when the pipeline raises the store's `version`.
///
/// It runs in an instance of its own, which reaches no store. The host may ask about an entry
/// several times, so the result must depend on nothing but the entry and the [`Init`].
pub trait Migration: Sized {
    /// Starts an instance, or refuses its configuration, which is that of the node that writes the store.
    fn new(init: &Init) -> Result<Self>;

    /// Returns the entry's value at [`Init::version`]. `doc` is an empty builder for it.
    /// [`Value::Null`] deletes the entry, and an error fails the migration.
    fn migrate<'a>(&'a mut self, entry: OldEntry<'a>, doc: &'a mut Builder) -> Result<Value<'a>>;
}

/// An entry of a store that is to be migrated.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OldEntry<'a> {
    /// Its key, which stays.
    pub key: &'a [u8],
    /// Its value, which is never null.
    pub value: Value<'a>,
    /// The version that it is at. That may be more than one below [`Init::version`].
    pub version: i64,
}

/// Decides what becomes of an input record that failed.
pub trait Handler: Sized {
    /// Starts an instance, or refuses its configuration.
    fn new(init: &Init) -> Result<Self>;

    /// Decides about `record`, which is as it was read from Kafka.
    fn handle(&mut self, record: Record, failure: Failure) -> Decision;
}

/// What went wrong with a record.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Failure<'a> {
    /// `deserialize`, `timestamp`, `process`, `serialize` or `produce`. More may come.
    pub stage: &'a str,
    /// `error`, `trap`, `timeout` or `limit`. More may come.
    pub kind: &'a str,
    /// The cause, in words.
    pub message: &'a str,
    /// The node that failed.
    pub node: &'a str,
    /// The plugin that failed.
    pub plugin: &'a str,
}

impl<'a> Failure<'a> {
    /// A failure to test a handler with. It names no node or plugin.
    pub fn new(stage: &'a str, kind: &'a str, message: &'a str) -> Self {
        Self { stage, kind, message, node: "", plugin: "" }
    }
}

/// A handler's decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Stop the application.
    Stop = 1,
    /// Go on without the record.
    Skip = 2,
    /// Send the record to the dead-letter topic, and go on. In a global, this stops.
    DeadLetter = 3,
}
