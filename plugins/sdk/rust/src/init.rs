use crate::host::sys;
use crate::{Builder, Clock, Doc, Item, Manifest, Result, Schedule, Store, Table, bail};

/// What the host tells an instance as it starts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Init<'a> {
    /// `deserializer`, `serializer`, `processor`, `handler` or `migration`.
    pub role: &'a str,
    /// The plugin's name in the pipeline.
    pub plugin: &'a str,
    /// The node's name in the pipeline.
    pub node: &'a str,
    /// Whether a format converts keys rather than values.
    pub is_key: bool,
    /// A format's topic. Empty for a sink with `topics`.
    pub topic: &'a str,
    /// The `config` of the plugin and the node: a map, perhaps empty.
    pub config: Doc<'a>,
    /// A processor's `from` list.
    pub parents: Vec<&'a str>,
    /// Which of a processor's [stages](Manifest::stage) this is. Empty for the node itself.
    pub stage: &'a str,
    /// The names of the stores that a processor may reach, or of the one that a migration is for.
    pub stores: Vec<&'a str>,
    /// The names of the globals that a processor may read.
    pub globals: Vec<&'a str>,
    /// The version that a migration brings entries to. 0 in other roles.
    pub version: i64,
}

impl<'a> Init<'a> {
    pub(crate) fn read(doc: Doc<'a>) -> Result<Self> {
        let names = |field| -> Result<Vec<&str>> {
            let Some(Item::Array(items)) = doc.get(field)?.map(Doc::item).transpose()? else {
                return Ok(Vec::new());
            };
            items.map(|name| Ok(name?.as_str().unwrap_or_default())).collect()
        };
        Ok(Self {
            role: doc.text_field("role"),
            plugin: doc.text_field("plugin"),
            node: doc.text_field("node"),
            is_key: doc.text_field("part") == "key",
            topic: doc.text_field("topic"),
            config: doc.get("config")?.filter(|map| !map.is_null()).unwrap_or(Doc::EMPTY_MAP),
            parents: names("parents")?,
            stage: doc.text_field("stage"),
            stores: names("stores")?,
            globals: names("globals")?,
            version: doc.get("version")?.and_then(Doc::as_i64).unwrap_or(0),
        })
    }

    /// Reads the configuration with serde. An error names the field, so the host can show its line.
    #[cfg(feature = "serde")]
    pub fn config<T: serde::Deserialize<'a>>(&self) -> Result<T> {
        self.config.decode()
    }

    /// The store with this name.
    pub fn store(&self, name: &str) -> Result<Store> {
        match self.stores.iter().position(|store| *store == name) {
            Some(index) => Ok(Store::new(index)),
            None => bail!("needs the store \"{name}\": add it to this processor's stores"),
        }
    }

    /// The first store that the node names. In a global's own processor, that global.
    pub fn first_store(&self) -> Result<Store> {
        if self.stores.is_empty() {
            bail!("needs a store: add stores: [{}] to this processor", self.node);
        }
        Ok(Store::new(0))
    }

    /// The global with this name.
    pub fn global(&self, name: &str) -> Result<Table> {
        match self.globals.iter().position(|global| *global == name) {
            Some(index) => Ok(Table::global(index)),
            None => bail!("needs the global \"{name}\": add it to this processor's globals"),
        }
    }

    /// Hands the host a processor's manifest.
    pub fn declare(&self, manifest: &Manifest) {
        let mut doc = Builder::new();
        manifest.write(&mut doc);
        let encoded = doc.finish().as_cbor();
        // SAFETY: the address and length are those of a live slice.
        unsafe { sys::declare(encoded.as_ptr(), encoded.len()) }
    }

    /// Asks for a punctuation in every task, each `interval` milliseconds of the stream or wall clock.
    pub fn schedule(&self, clock: Clock, interval: i64) -> Schedule {
        // SAFETY: the call takes no address.
        Schedule(unsafe { sys::schedule(clock as u32, interval) })
    }

    /// Has the host raise the watermark to its last timer when a task has had no input and no lag
    /// for `after` milliseconds.
    pub fn advance_watermark_when_idle(&self, after: i64) {
        // SAFETY: the call takes no address.
        unsafe { sys::watermark_idle(after) }
    }
}
