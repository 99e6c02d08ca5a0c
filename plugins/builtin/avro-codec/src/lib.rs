//! Avro's binary encoding, for the formats `avro` and `debezium`.
//!
//! apache-avro parses schemas. Records go straight between the wire and documents, because its
//! tree of values would cost an allocation for every field.

mod decode;
mod encode;
mod resolve;
mod schema;

pub use decode::decode;
pub use encode::Encoder;
pub use resolve::resolve;
pub use schema::Graph;
