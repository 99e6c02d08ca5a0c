use wasmstreams::{Doc, Item, Record, Result, StoreUse, json};

use crate::{Path, config};

/// How a key is made from a record: by a PATH, or as a structure, `{NAME: PATH, …}`.
pub enum Key {
    Single(Path),
    /// Sorted by name, as the text form of a key is.
    Structure(Vec<(String, Path)>),
}

/// What a record has for a [`Key`].
pub enum Found<'a> {
    /// The key in text form, or the null key.
    Key(Option<&'a [u8]>),
    /// The record lacks the path with this index.
    Absent(usize),
}

impl Key {
    /// Reads a setting that is a key.
    pub fn read(doc: Doc) -> Result<Self> {
        let Item::Map(_) = doc.item()? else { return Path::read(doc).map(Self::Single) };
        let mut fields = config::named(doc, |name, path| Ok((name.to_owned(), Path::read(path)?)))?;
        fields.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(Self::Structure(fields))
    }

    /// The one spelling that manifests use. The host stores it, so it must not change.
    pub fn canonical(&self) -> String {
        match self {
            Self::Single(path) => path.canonical(),
            Self::Structure(fields) => {
                let field = |(name, path): &(String, Path)| format!("{name}: {}", path.canonical());
                format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// The use of a store whose keys are made this way.
    pub fn store_use(&self) -> StoreUse {
        let fields = match self {
            Self::Single(path) => return path.store_use(),
            Self::Structure(fields) => fields,
        };
        let store = StoreUse::new().layout(crate::KEYED_ENTRIES);
        let routed = fields.iter().try_fold(store.clone(), |store, (name, path)| {
            Some(store.by_field(name, path.within_value()?))
        });
        routed.unwrap_or_else(|| store.by_other())
    }

    /// Whether any of its paths leads into the value.
    pub fn reads_value(&self) -> bool {
        match self {
            Self::Single(path) => path.within_value().is_some(),
            Self::Structure(fields) => fields.iter().any(|(_, path)| path.within_value().is_some()),
        }
    }

    /// The path that [`Found::Absent`] refers to.
    pub fn path(&self, index: usize) -> &Path {
        match self {
            Self::Single(path) => path,
            Self::Structure(fields) => &fields[index].1,
        }
    }

    #[inline]
    pub fn find<'a>(
        &'a mut self,
        record: Record<'a>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Found<'a>> {
        let fields = match self {
            Self::Single(path) if path.is_record_key() => return Ok(Found::Key(record.key())),
            Self::Single(path) => {
                let Some(found) = path.find(record)? else { return Ok(Found::Absent(0)) };
                return Ok(Found::Key(json::key_text(found, buffer)?));
            }
            Self::Structure(fields) => fields,
        };
        buffer.clear();
        for (index, (name, path)) in fields.iter_mut().enumerate() {
            let Some(found) = path.find(record)? else { return Ok(Found::Absent(index)) };
            buffer.push(if index == 0 { b'{' } else { b',' });
            json::write_text(name, buffer);
            buffer.push(b':');
            json::write_sorted(found, buffer)?;
        }
        buffer.push(b'}');
        Ok(Found::Key(Some(buffer)))
    }
}
