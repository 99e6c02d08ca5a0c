//! A migration, against the in-memory host.

use wasmstreams::testing::{Data, Setup};
use wasmstreams::{Builder, Init, Migration, OldEntry, Result, Value, bail};

struct Describe {
    target: String,
    buffer: Vec<u8>,
}

impl Migration for Describe {
    fn new(init: &Init) -> Result<Self> {
        let target = format!("{:?} {} {}", init.stores, init.config, init.version);
        Ok(Self { target, buffer: Vec::new() })
    }

    fn migrate<'a>(&'a mut self, entry: OldEntry<'a>, doc: &'a mut Builder) -> Result<Value<'a>> {
        match entry.key {
            b"bad" => bail!("no good"),
            b"gone" => Ok(Value::Null),
            b"raw" => {
                self.buffer = self.target.clone().into_bytes();
                Ok(Value::Bytes(&self.buffer))
            }
            _ => Ok(doc.array(2).value(entry.value).int(entry.version).finish().into()),
        }
    }
}

wasmstreams::export!(migration: Describe);

#[test]
fn replaces_deletes_or_fails_an_entry() {
    let setup = Setup::new().stores(["totals", "other"]).config(r#"{"a":1}"#);
    let mut plugin = setup.migration::<Describe>(5).unwrap();
    let mut migrate = |key| plugin.migrate(key, Data::from_json("7"), 3);
    assert_eq!(migrate("bad").unwrap_err().to_string(), "no good");
    assert_eq!(migrate("k").unwrap().json(), "[7,3]");
    assert!(migrate("gone").unwrap().value().is_null());
    assert_eq!(migrate("raw").unwrap(), Data::from(&br#"["totals"] {"a":1} 5"#[..]));
}
