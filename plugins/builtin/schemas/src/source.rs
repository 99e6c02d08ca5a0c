use common::{Config, config};
use wasmstreams::host::{self, Schema, SchemaRequest};
use wasmstreams::{Error, Init, Result, bail};

const MAGIC: u8 = 0;

/// Where a format's schemas come from.
pub struct Source {
    /// Whether each record begins with the id of its schema.
    pub framed: bool,
    file: Option<Schema>,
    /// `AVRO`, `PROTOBUF` or `JSON`.
    kind: &'static str,
    subject: Option<String>,
    register: bool,
    part: &'static str,
}

impl Source {
    /// Reads the settings of a format that cannot work without a schema.
    pub fn required(config: &mut Config, init: &Init, kind: &'static str) -> Self {
        let source = Self::read(config, init, kind, host::has_registry());
        if !source.framed && !config.has("schema") && !config.has("subject") {
            let message = "needs a schema: name a file with config: {schema: FILE}, or read \
                           framed records with the setting schema.registry.url";
            config.refuse("", message);
        }
        source
    }

    /// Reads the settings of a format that uses the registry only when they say so.
    pub fn optional(config: &mut Config, init: &Init, kind: &'static str) -> Self {
        let framed = config.has("schema") || config.has("subject");
        Self::read(config, init, kind, framed)
    }

    fn read(config: &mut Config, init: &Init, kind: &'static str, framed: bool) -> Self {
        let file = config.optional("schema", |_| host::schema(SchemaRequest::File));
        let subject = config.optional("subject", |doc| match config::text(doc)? {
            "" => bail!("expected the name of a subject"),
            subject => Ok(subject.to_owned()),
        });
        let register = config.optional("register", config::boolean).unwrap_or(false);
        let framed = config.optional("framed", config::boolean).unwrap_or(framed);

        let users = [("subject", subject.is_some()), ("register", register)];
        let user = users.iter().find(|(_, uses)| *uses).map(|(name, _)| *name);
        if (framed || user.is_some()) && !host::has_registry() {
            let path = user.unwrap_or(if config.has("framed") { "framed" } else { "schema" });
            config.refuse(path, "needs a registry: add the setting schema.registry.url");
        } else if let (false, Some(name)) = (framed, user) {
            config.refuse(name, "has no effect unless records are framed: set framed: true");
        }
        if register && !config.has("schema") {
            config.refuse("register", "needs a schema to register: add schema: FILE");
        }
        let part = if init.is_key { "key" } else { "value" };
        Self { framed, file, kind, subject, register, part }
    }

    /// Parses the file, if there is one, and notes a mistake in it.
    pub fn parse_file<T>(
        &self,
        config: &mut Config,
        parse: impl FnOnce(&Schema) -> Result<T>,
    ) -> Option<T> {
        config.check(parse(self.file.as_ref()?).map_err(|error| Error::at("schema", error)))
    }

    /// The schema that a record was written with.
    pub fn by_id(&self, id: u32) -> Result<Schema> {
        self.fetch(SchemaRequest::Id(id))
    }

    /// The schema to write to `topic` with, and the bytes that go before each record.
    pub fn for_topic(&self, topic: &str) -> Result<(Schema, Vec<u8>)> {
        let subject = self.subject.clone().unwrap_or_else(|| format!("{topic}-{}", self.part));
        let (subject, kind, register) = (subject.as_str(), self.kind, self.register);
        let schema = match &self.file {
            Some(file) if !self.framed => return Ok((file.clone(), Vec::new())),
            Some(_) => self.fetch(SchemaRequest::FileUnder { subject, kind, register })?,
            None => self.fetch(SchemaRequest::Subject(subject))?,
        };
        let Some(id) = schema.id else { bail!("subject \"{subject}\" has a schema with no id") };
        Ok((schema, [&[MAGIC], &id.to_be_bytes()[..]].concat()))
    }

    fn fetch(&self, request: SchemaRequest) -> Result<Schema> {
        let schema = host::schema(request)?;
        if schema.kind != self.kind {
            bail!("schema {} is {}, not {}", schema.id.unwrap_or(0), schema.kind, self.kind);
        }
        Ok(schema)
    }
}

/// Splits a framed record into its schema's id and the rest.
#[inline]
pub fn unframe(data: &[u8]) -> Result<(u32, &[u8])> {
    match data.split_first_chunk() {
        Some((&[MAGIC, a, b, c, d], rest)) => Ok((u32::from_be_bytes([a, b, c, d]), rest)),
        _ => bail!(
            "expected a zero byte and a schema id first (for records without them, set framed: false)"
        ),
    }
}
