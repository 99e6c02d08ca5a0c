//! Documents: CBOR that is read in place with [`Doc`] and written with [`Builder`].

mod build;
#[cfg(feature = "serde")]
mod de;
mod decimal;
pub(crate) mod head;
mod read;
#[cfg(feature = "serde")]
mod ser;
#[cfg(feature = "serde")]
mod serde_error;

pub use crate::short::utf8;
pub use build::{Builder, Open};
pub use decimal::{Decimal, MAX_DIGITS};
pub use read::{Doc, Entries, Item, Items, Malformed};

/// How deep arrays and maps may nest.
pub const MAX_DEPTH: usize = 128;
