//! An in-memory host, for testing a plugin with `cargo test`.
//!
//! It passes real frames, and keeps one task's stores, timers, schedules and watermark as the real
//! host does. A record that fails leaves nothing behind. A broken rule panics.
//! The example at the [top of the crate](crate) shows it in use.

mod data;
mod host;
mod setup;
pub(crate) mod sys;
mod task;

pub use data::{Data, Emitted, Input};
pub use setup::Setup;
pub use task::Running;
