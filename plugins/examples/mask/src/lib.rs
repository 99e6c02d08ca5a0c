//! A processor that masks personal data in the fields with given names, at any depth.
//!
//! It leaves keys and headers alone. A value that it cannot read is an error, so that nothing
//! passes unmasked.

use serde::Deserialize;
use std::collections::BTreeMap;
use wasmstreams::doc::MAX_DEPTH;
use wasmstreams::{Builder, Doc, Error, Init, Item, Output, Processor, Record, Result};

const HIDDEN: &str = "***";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    fields: BTreeMap<String, Method>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Method {
    /// Leaves the field out.
    Remove,
    /// Hides the whole value.
    Redact,
    /// Keeps the domain of an e-mail address.
    Email,
    /// Keeps the last four characters, if at least as many stay hidden.
    Last4,
}

impl Method {
    /// The end of `text` that may be shown.
    fn visible(self, text: &str) -> &str {
        let start = match self {
            Self::Email => text.rfind('@'),
            Self::Last4 if text.chars().count() >= 8 => {
                text.char_indices().nth_back(3).map(|(at, _)| at)
            }
            _ => None,
        };
        start.map_or("", |at| &text[at..])
    }
}

impl Config {
    fn copy_masked(&self, doc: Doc, out: &mut Builder, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(Error::msg("the document is nested too deeply"));
        }
        match doc.item()? {
            Item::Array(items) => {
                out.array(items.len());
                for item in items {
                    self.copy_masked(item?, out, depth + 1)?;
                }
            }
            Item::Map(entries) => {
                let (map, mut len) = (out.open_map(), 0);
                for entry in entries {
                    let (name, value) = entry?;
                    match self.fields.get(name) {
                        Some(Method::Remove) => continue,
                        Some(method) if !value.is_null() => {
                            let visible = method.visible(value.as_str().unwrap_or(""));
                            out.text(name).text(&format!("{HIDDEN}{visible}"));
                        }
                        _ => self.copy_masked(value, out.text(name), depth + 1)?,
                    }
                    len += 1;
                }
                out.close(map, len);
            }
            _ => {
                out.doc(doc);
            }
        }
        Ok(())
    }
}

struct Mask {
    config: Config,
    doc: Builder,
}

impl Processor for Mask {
    fn new(init: &Init) -> Result<Self> {
        Ok(Self {
            config: init.config()?,
            doc: Builder::new(),
        })
    }

    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        // A tombstone must get through: it may be someone's request to be forgotten.
        if record.value().is_null() {
            out.emit(record);
            return Ok(());
        }
        let doc = record.value().doc()?;
        self.config.copy_masked(doc, self.doc.clear(), 0)?;
        out.emit(record.with_value(self.doc.finish()));
        Ok(())
    }
}

wasmstreams::export!(processor: Mask);

#[cfg(test)]
mod tests;
