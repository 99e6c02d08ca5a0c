//! Write wasmstreams plugins in Rust.
//!
//! Implement [`Processor`], [`Deserializer`], [`Serializer`], [`Handler`] or [`Migration`], name
//! the type in [`export!`], and build a `cdylib` for `wasm32-unknown-unknown`. On any other target
//! the same code runs against the in-memory host in [`testing`].
//!
//! ```
//! use wasmstreams::testing::{Input, Setup};
//! use wasmstreams::{Builder, Init, Output, Processor, Record, Result, Store};
//!
//! struct Count {
//!     counts: Store,
//!     doc: Builder,
//! }
//!
//! impl Processor for Count {
//!     fn new(init: &Init) -> Result<Self> {
//!         Ok(Self { counts: init.store("counts")?, doc: Builder::new() })
//!     }
//!
//!     fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
//!         let Some(key) = record.key() else { return Ok(()) };
//!         let count = self.counts.load::<u64>(key)?.unwrap_or(0) + 1;
//!         self.counts.save(key, &count)?;
//!         out.emit(record.with_value(self.doc.encode(&count)?));
//!         Ok(())
//!     }
//! }
//!
//! wasmstreams::export!(processor: Count);
//!
//! # fn main() -> Result<()> {
//! let mut plugin = Setup::new().stores(["counts"]).processor::<Count>()?;
//! plugin.send(Input::json("{}").key("a"))?;
//! assert_eq!(plugin.send(Input::json("{}").key("a"))?[0].json(), "2");
//! # Ok(()) }
//! ```

#![warn(missing_docs, unnameable_types)]
// What may gain a field or a variant must say so from the start.
#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod abi;
pub mod doc;
#[doc(hidden)]
pub mod driver;
mod error;
mod headers;
pub mod host;
mod init;
pub mod json;
mod manifest;
mod output;
mod record;
mod roles;
mod short;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;

pub use doc::{Builder, Doc, Item};
pub use error::{Error, Result};
pub use headers::{Headers, HeadersBuilder, HeadersIter};
pub use host::{Clock, Schedule, Store, Table};
pub use init::Init;
pub use manifest::{Manifest, StoreUse};
pub use output::{Message, Output};
pub use record::{Record, Value};
pub use roles::{
    Decision, Deserializer, Failure, Handler, Migration, OldEntry, Processor, Punctuation,
    Serializer, Timer,
};
