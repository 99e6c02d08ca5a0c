//! Joins of two tables.

mod by_key;
mod foreign;
mod results;
mod row;
#[cfg(test)]
mod tests;

use common::{Config, Key};
use wasmstreams::{Init, Manifest, Output, Record, Result, StoreUse, bail};

use crate::sides::{Side, Sides};
use by_key::ByKey;
use foreign::{ForeignKey, Pairs, Partners, References};

pub enum Tables {
    ByKey(ByKey),
    References(References),
    Partners(Partners),
    Pairs(Pairs),
}

/// The stages of a join by foreign key.
const REFERENCES: &str = "references";
const PARTNERS: &str = "partners";

impl Tables {
    pub fn new(mut config: Config, init: &Init) -> Result<Self> {
        let store = config.check(init.first_store());
        let sides = Sides::read(&mut config, init);
        let foreign_key = config.optional("foreign_key", read_foreign_key);
        for name in ["grace", "idle", "input"] {
            config.optional(name, |_| -> Result<()> {
                bail!("{name} is for a join of streams, which needs before, after or both (such as after: 10m)")
            });
        }
        // Known, so that a misspelling is told of them.
        for name in ["before", "after"] {
            config.optional(name, |_| Ok(()));
        }
        if config.has("foreign_key")
            && sides.is_some_and(|sides| sides.keeps_unmatched(Side::Right))
        {
            config.refuse(
                "type",
                "a join by foreign key has the left row's key, so it cannot be outer: use left",
            );
        }
        let (store, sides) = config.finish(|| store.zip(sides))?;
        init.declare(&manifest(init, sides, foreign_key.as_ref()));
        Ok(match (foreign_key.map(ForeignKey::new), init.stage) {
            (None, _) => Self::ByKey(ByKey::new(store, sides)),
            (Some(key), REFERENCES) => Self::References(References::new(store, key)),
            (Some(_), PARTNERS) => Self::Partners(Partners::new(store)),
            (Some(key), _) => Self::Pairs(Pairs::new(store, sides, key)),
        })
    }

    pub fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        let Some(key) = common::key_or_count(record) else { return Ok(()) };
        match self {
            Self::ByKey(join) => join.process(key, record, out),
            Self::References(stage) => stage.process(key, record, out),
            Self::Partners(stage) => stage.process(key, record, out),
            Self::Pairs(join) => join.process(key, record, out),
        }
    }
}

fn read_foreign_key(doc: wasmstreams::Doc) -> Result<Key> {
    let key = Key::read(doc)?;
    let reads_topic = |path: &common::Path| path.canonical() == "$topic";
    let found = match &key {
        Key::Single(path) => reads_topic(path),
        Key::Structure(fields) => fields.iter().any(|(_, path)| reads_topic(path)),
    };
    if found {
        bail!("$topic is no part of a row: name a field of the left value");
    }
    Ok(key)
}

fn manifest(init: &Init, sides: Sides, foreign_key: Option<&Key>) -> Manifest {
    let manifest =
        Manifest::new().takes_table().keeps_time(0).any_order().outputs(&[]).fills_no_global();
    let store = StoreUse::new().exclusive().layout("rows of a join").meaning("plugin", "join");
    let by =
        foreign_key.map_or("the key".into(), |key| format!("the foreign key {}", key.canonical()));
    let store = sides.describe(store.meaning("pairing", &by), &init.parents);
    let manifest = manifest.store(store);
    match (foreign_key, init.stage) {
        (None, _) => manifest.keeps_keys().gives_table(),
        (Some(_), REFERENCES) => manifest.key_from("the foreign key").gives_events(),
        (Some(_), PARTNERS) => manifest.key_from("the left row's key").gives_events(),
        (Some(_), _) => {
            let [left, right] = [Side::Left, Side::Right].map(|side| sides.parent_of(side));
            let (references, partners) = (2, 3);
            let staged = manifest.stage(REFERENCES, &[left]).stage(PARTNERS, &[right, references]);
            staged.reads(&[left, partners]).keeps_keys().gives_table()
        }
    }
}
