//! Calls to the host: stores, time, logs, metrics and schemas.
//!
//! A call that breaks one of the host's rules does not return. The host ends the plugin's call with
//! a message that names the rule.

// Every `unsafe` block in this module passes the host the address and length of live slices.

mod schema;
mod store;

pub use schema::{Schema, SchemaRequest, has_registry, schema};
pub use store::{PRIVATE_PREFIX, Scan, Store, Table};

#[cfg(not(target_arch = "wasm32"))]
pub(crate) use crate::testing::sys;
#[cfg(target_arch = "wasm32")]
pub(crate) mod sys;

/// A source of time for timers and schedules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Clock {
    /// The highest timestamp that the task has taken from its inputs.
    Stream = 0,
    /// The host's clock.
    Wall = 1,
    /// The highest time that this node has passed to [`advance_watermark`].
    Watermark = 2,
}

impl Clock {
    pub(crate) const ALL: [Self; 3] = [Self::Stream, Self::Wall, Self::Watermark];

    /// Stores a timer with the node's first store. Setting it twice is setting it once.
    #[inline]
    pub fn set_timer(self, due: i64, key: &[u8]) {
        unsafe { sys::timer_set(self as u32, due, key.as_ptr(), key.len()) }
    }

    /// Removes that timer, if it exists.
    #[inline]
    pub fn cancel_timer(self, due: i64, key: &[u8]) {
        unsafe { sys::timer_cancel(self as u32, due, key.as_ptr(), key.len()) }
    }
}

/// Raises this node's watermark to `time`, if that is higher, and returns it. It starts at -1.
#[inline]
pub fn advance_watermark(time: i64) -> i64 {
    unsafe { sys::watermark_advance(time) }
}

/// The highest time passed to [`advance_watermark`], or the watermark if that is higher. The
/// watermark stays behind a record that comes ahead of its time.
#[inline]
pub fn highest_time() -> i64 {
    unsafe { sys::watermark_highest() }
}

/// How many milliseconds the clocks of a zone, such as `Europe/Berlin`, are ahead of UTC at `time`.
/// The host in memory knows only `UTC`.
pub fn zone_offset(zone: &str, time: i64) -> Option<i64> {
    let offset = unsafe { sys::zone_offset(zone.as_ptr(), zone.len(), time) };
    (offset != i64::MIN).then_some(offset)
}

/// A series of punctuations, from [`Init::schedule`](crate::Init::schedule).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule(pub(crate) u32);

impl Schedule {
    /// Ends the schedule for the current task, until that task is next opened.
    pub fn cancel(self) {
        unsafe { sys::schedule_cancel(self.0) }
    }
}

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Level {
    Debug = 0,
    Info = 1,
    Warning = 2,
    Error = 3,
}

/// Writes a line to the host's log.
pub fn log(level: Level, text: &str) {
    unsafe { sys::log(level as u32, text.as_ptr(), text.len()) }
}

/// Adds to a counter, whose name matches `[a-z][a-z0-9_]{0,63}`.
#[inline]
pub fn counter_add(name: &str, amount: u64) {
    unsafe { sys::counter_add(name.as_ptr(), name.len(), amount as i64) }
}

/// Sets a gauge, whose name matches `[a-z][a-z0-9_]{0,63}`.
pub fn gauge_set(name: &str, value: f64) {
    unsafe { sys::gauge_set(name.as_ptr(), name.len(), value) }
}

/// Ends the call as a trap with this message, as a panic does.
pub fn abort(message: &str) -> ! {
    unsafe { sys::abort(message.as_ptr(), message.len()) };
    std::process::abort()
}

/// Fills `buffer` from a call that takes `(buffer, limit)` and returns the true length.
/// A negative result is passed on as the error.
#[inline(always)]
fn fetch(buffer: &mut Vec<u8>, mut call: impl FnMut(*mut u8, usize) -> i32) -> Result<(), i32> {
    buffer.clear();
    loop {
        let result = call(buffer.as_mut_ptr(), buffer.capacity());
        let len = usize::try_from(result).map_err(|_| result)?;
        if len <= buffer.capacity() {
            // SAFETY: the host has written `len` bytes.
            unsafe { buffer.set_len(len) };
            return Ok(());
        }
        buffer.reserve(len);
    }
}
