//! Finds a field or an item of a document in place.
//!
//! A document can only be read from its start. So the first look-up in an array or object notes
//! where each part lies, and later ones go by those notes.

use std::cell::RefCell;

use wasmstreams::doc::Malformed;
use wasmstreams::{Doc, Item};

use super::object::{FEW, digest, hash};

/// How many arrays and objects have notes at a time.
const REMEMBERED: usize = 8;

struct Notes {
    /// The address of the document, or 0.
    address: usize,
    last_used: u64,
    /// In the document's order. More than `FEW` fields are in that of their names' hashes.
    parts: Vec<Part>,
}

/// Offsets in the document. A field's name ends where its value starts.
struct Part {
    digest: u32,
    name: usize,
    start: usize,
    end: usize,
}

struct Recent {
    notes: [Notes; REMEMBERED],
    clock: u64,
}

thread_local! {
    static RECENT: RefCell<Recent> = const {
        let notes = [const { Notes { address: 0, last_used: 0, parts: Vec::new() } }; REMEMBERED];
        RefCell::new(Recent { notes, clock: 0 })
    };
}

/// Must come before each record, whose documents may lie where the last one's did.
pub fn forget_documents() {
    RECENT.with_borrow_mut(|recent| {
        for notes in &mut recent.notes {
            (notes.address, notes.last_used) = (0, 0);
        }
    });
}

/// The last field with this name, as in jq.
#[inline]
pub fn field<'a>(object: Doc<'a>, name: &str) -> Result<Option<Doc<'a>>, Malformed> {
    let (bytes, name) = (object.as_cbor(), name.as_bytes());
    RECENT.with_borrow_mut(|recent| {
        let (mut parts, mut wanted) = (recent.parts(object)?, digest(name));
        if parts.len() > FEW {
            wanted = hash(name) as u32;
            parts = &parts[parts.partition_point(|part| part.digest < wanted)..];
            parts = &parts[..parts.partition_point(|part| part.digest == wanted)];
        }
        let is_it = |part: &&Part| part.digest == wanted && bytes[part.name..part.start] == *name;
        let found = parts.iter().rfind(is_it);
        Ok(found.map(|part| Doc::new(&bytes[part.start..part.end])))
    })
}

pub fn item(array: Doc<'_>, index: usize) -> Result<Option<Doc<'_>>, Malformed> {
    if index < 4 {
        return array.at(index);
    }
    RECENT.with_borrow_mut(|recent| {
        let found = recent.parts(array)?.get(index);
        Ok(found.map(|part| Doc::new(&array.as_cbor()[part.start..part.end])))
    })
}

impl Recent {
    #[inline]
    fn parts(&mut self, doc: Doc) -> Result<&[Part], Malformed> {
        let address = doc.as_cbor().as_ptr().addr();
        let at = match self.notes.iter().position(|notes| notes.address == address) {
            Some(at) => at,
            None => self.take_notes(doc)?,
        };
        self.clock += 1;
        self.notes[at].last_used = self.clock;
        Ok(&self.notes[at].parts)
    }

    /// Replaces the notes that were used longest ago, and returns their position.
    #[inline(never)]
    fn take_notes(&mut self, doc: Doc) -> Result<usize, Malformed> {
        let oldest = (0..REMEMBERED).min_by_key(|&at| self.notes[at].last_used).unwrap_or(0);
        let (notes, address) = (&mut self.notes[oldest], doc.as_cbor().as_ptr().addr());
        notes.address = 0;
        notes.parts.clear();
        let mut note = |name: &[u8], value: Doc| {
            let start = value.as_cbor().as_ptr().addr() - address;
            let end = start + value.as_cbor().len();
            notes.parts.push(Part { digest: digest(name), name: start - name.len(), start, end });
        };
        match doc.item()? {
            Item::Map(entries) => {
                for entry in entries {
                    let (name, value) = entry?;
                    note(name.as_bytes(), value);
                }
                if notes.parts.len() > FEW {
                    for part in &mut notes.parts {
                        part.digest = hash(&doc.as_cbor()[part.name..part.start]) as u32;
                    }
                    notes.parts.sort_unstable_by_key(|part| (part.digest, part.start));
                }
            }
            Item::Array(items) => {
                for item in items {
                    note(&[], item?);
                }
            }
            _ => {}
        }
        notes.address = address;
        Ok(oldest)
    }
}
