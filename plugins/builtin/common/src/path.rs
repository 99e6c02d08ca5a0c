use std::fmt;

use wasmstreams::{Builder, Doc, Record, Result, StoreUse, Value, bail, json};

use crate::config;

/// A PATH: a place in a record, such as `airport.state` or `$headers.trace`.
pub struct Path {
    text: String,
    root: Root,
    steps: Vec<String>,
    /// Holds what is found, where the record does not have it as a document.
    scratch: Builder,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Root {
    Value,
    Key,
    Headers,
    Topic,
    Timestamp,
}

const ROOTS: [(&str, Root); 5] = [
    ("$value", Root::Value),
    ("$key", Root::Key),
    ("$headers", Root::Headers),
    ("$topic", Root::Topic),
    ("$timestamp", Root::Timestamp),
];

impl Path {
    /// Reads a setting that is a path.
    pub fn read(doc: Doc) -> Result<Self> {
        Self::parse(config::text(doc)?)
    }

    /// The path `$key`.
    pub fn record_key() -> Self {
        Self { text: "$key".into(), root: Root::Key, steps: Vec::new(), scratch: Builder::new() }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut steps = split(text);
        if steps.iter().any(String::is_empty) {
            bail!("the path \"{text}\" has an empty name: write it like customer.country");
        }
        let root = if text.starts_with('$') {
            config::pick("start of a path", &steps.remove(0), &ROOTS)?
        } else {
            Root::Value
        };
        match root {
            Root::Headers if steps.is_empty() => {
                bail!("$headers needs a name, such as $headers.trace-id")
            }
            // A header has no fields, so dots are part of its name.
            Root::Headers => steps = vec![steps.join(".")],
            Root::Topic | Root::Timestamp if !steps.is_empty() => {
                bail!("the path \"{text}\" goes into something that has no fields")
            }
            _ => {}
        }
        Ok(Self { text: text.into(), root, steps, scratch: Builder::new() })
    }

    /// The one spelling of this path that manifests use. The host stores it, so it must not change.
    pub fn canonical(&self) -> String {
        let escaped = |step: &String| match self.root {
            Root::Headers => step.replace('\\', "\\\\"),
            _ => step.replace('\\', "\\\\").replace('.', "\\."),
        };
        let steps = self.steps.iter().map(escaped).collect::<Vec<_>>().join(".");
        let (root, _) = ROOTS.iter().find(|(_, root)| *root == self.root).expect("it is listed");
        match self.root {
            _ if steps.is_empty() => (*root).into(),
            Root::Value if steps.starts_with('$') => format!("\\{steps}"),
            Root::Value => steps,
            _ => format!("{root}.{steps}"),
        }
    }

    /// The steps into the value, if that is where the path leads.
    pub fn within_value(&self) -> Option<&[String]> {
        (self.root == Root::Value).then_some(&self.steps)
    }

    #[inline]
    pub(crate) fn is_record_key(&self) -> bool {
        self.root == Root::Key && self.steps.is_empty()
    }

    /// The use of a store whose keys are found at this path.
    pub fn store_use(&self) -> StoreUse {
        let store = StoreUse::new().layout(crate::KEYED_ENTRIES);
        match self.within_value() {
            Some(steps) => store.by_path(steps),
            None if self.is_record_key() => store,
            None => store.by_other(),
        }
    }

    /// What the record has there, or None when it is absent.
    #[inline(always)]
    pub fn find<'a>(&'a mut self, record: Record<'a>) -> Result<Option<Doc<'a>>> {
        match (self.root, record.value()) {
            (Root::Value, Value::Doc(doc)) => descend(doc, &self.steps),
            _ => self.find_elsewhere(record),
        }
    }

    fn find_elsewhere<'a>(&'a mut self, record: Record<'a>) -> Result<Option<Doc<'a>>> {
        let scratch = self.scratch.clear();
        let found = match (self.root, record.value(), record.key()) {
            (Root::Value, Value::Null, _) => None,
            (Root::Value, Value::Bytes(bytes), _) if self.steps.is_empty() => {
                Some(scratch.text_or_bytes(bytes))
            }
            (Root::Value, value, _) => return descend(value.doc()?, &self.steps),
            (Root::Key, _, None) => self.steps.is_empty().then(|| scratch.null()),
            (Root::Key, _, Some(key)) if self.steps.is_empty() => Some(scratch.text_or_bytes(key)),
            (Root::Key, _, Some(key)) => match scratch.json(key) {
                Ok(key) => return descend(key.finish(), &self.steps),
                Err(_) => None,
            },
            (Root::Headers, ..) => {
                record.headers().get(&self.steps[0]).map(|value| scratch.text_or_bytes(value))
            }
            (Root::Topic, ..) => Some(scratch.text(record.topic())),
            (Root::Timestamp, ..) => Some(scratch.int(record.timestamp())),
        };
        Ok(found.map(|scratch| scratch.finish()))
    }

    /// What the record has there, in the text form of a key. None when it is absent or null.
    #[inline]
    pub fn key<'a>(
        &'a mut self,
        record: Record<'a>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>> {
        if self.is_record_key() {
            return Ok(record.key());
        }
        self.find(record)?.map_or(Ok(None), |found| json::key_text(found, buffer))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[inline(always)]
fn descend<'a>(mut doc: Doc<'a>, steps: &[String]) -> Result<Option<Doc<'a>>> {
    for step in steps {
        doc = match doc.get(step)? {
            Some(field) => field,
            None => match step.parse().map_or(Ok(None), |index| doc.at(index))? {
                Some(item) => item,
                None => return Ok(None),
            },
        };
    }
    Ok(Some(doc))
}

/// Splits at dots. A backslash makes the next `.`, `$` or `\` part of the name.
fn split(text: &str) -> Vec<String> {
    let (mut steps, mut step) = (Vec::new(), String::new());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '.' => steps.push(std::mem::take(&mut step)),
            '\\' => step
                .push(characters.next_if(|next| matches!(next, '.' | '$' | '\\')).unwrap_or('\\')),
            _ => step.push(character),
        }
    }
    steps.push(step);
    steps
}
