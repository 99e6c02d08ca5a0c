//! Undoes what Kafka Connect's converters do: JSON, JSON in an envelope with its schema, and Avro.

use avro_codec::Graph;
use schemas::Cache;
use wasmstreams::host::{self, SchemaRequest};
use wasmstreams::{Builder, Doc, Error, Item, Result, bail};

use crate::types::Type;
use crate::{avro_schema, connect_schema};

#[derive(Default)]
pub struct Converters {
    decoded: Builder,
    by_id: Cache<u32, (Graph, Type)>,
    /// By the schema's own bytes, which every record repeats.
    by_schema: Cache<Vec<u8>, Type>,
}

impl Converters {
    /// Returns a key or an event, with its type if it came with a schema.
    pub fn read(&mut self, data: &[u8]) -> Result<(Doc<'_>, Option<&Type>)> {
        let decoded = self.decoded.clear();
        if data.starts_with(&[0]) {
            let (id, body) = schemas::unframe(data)?;
            let (graph, schema) = self.by_id.get(&id, || fetch(id))?;
            avro_codec::decode(graph, graph.root, data, body, decoded).map_err(Error::msg)?;
            return Ok((decoded.finish(), Some(schema)));
        }
        let doc = decoded.json(data)?.finish();
        let Some((schema, payload)) = open_envelope(doc) else { return Ok((doc, None)) };
        if schema.is_null() {
            return Ok((payload, None));
        }
        Ok((payload, Some(self.by_schema.get(schema.as_cbor(), || connect_schema::read(schema))?)))
    }
}

fn open_envelope(doc: Doc<'_>) -> Option<(Doc<'_>, Doc<'_>)> {
    let has_two_fields = matches!(doc.item(), Ok(Item::Map(fields)) if fields.len() == 2);
    let schema = doc.get("schema").ok()?.filter(|_| has_two_fields)?;
    // A key may have columns of these two names.
    let is_schema = schema.is_null() || schema.get("type").ok()?.is_some();
    Some((schema, doc.get("payload").ok()??)).filter(|_| is_schema)
}

fn fetch(id: u32) -> Result<(Graph, Type)> {
    if !host::has_registry() {
        bail!("the record names schema {id} of a registry: add the setting schema.registry.url");
    }
    let schema = host::schema(SchemaRequest::Id(id))?;
    if schema.kind != "AVRO" {
        bail!("schema {id} is {}, and only AVRO is read from a registry", schema.kind);
    }
    Ok((Graph::parse(&schema)?, avro_schema::read(&schema)?))
}
