//! Documents as JSON (RFC 8259), and the text form of keys.
//!
//! [`Builder::json`](crate::Builder::json) reads JSON, and [`write`] writes it. No number changes
//! its value either way.

mod block;
mod key;
pub(crate) mod number;
mod parse;
mod print;

pub use key::{key_text, write_sorted};
pub use parse::SyntaxError;
pub use print::{write, write_text};
