use super::host::{Entries, Host};
use super::{Data, Input, Running};
use crate::{Builder, Deserializer, Handler, Init, Migration, Processor, Result, Serializer};

/// The place of a plugin in a pipeline. End it with the role to start.
#[derive(Default)]
#[must_use]
pub struct Setup {
    config: Data,
    is_key: bool,
    topic: String,
    parents: Vec<String>,
    stage: String,
    stores: Vec<String>,
    globals: Vec<String>,
    version: i64,
    host: Host,
}

fn owned<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    names.into_iter().map(String::from).collect()
}

impl Setup {
    /// A node named `node`, with no configuration, stores or globals.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the configuration, as JSON.
    #[track_caller]
    pub fn config(self, json: &str) -> Self {
        Self { config: Data::from_json(json), ..self }
    }

    /// Makes a format convert keys.
    pub fn for_keys(self) -> Self {
        Self { is_key: true, ..self }
    }

    /// Sets a format's topic.
    pub fn topic(self, topic: &str) -> Self {
        Self { topic: topic.into(), ..self }
    }

    /// Sets a processor's `from` list.
    pub fn parents<'a>(self, names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { parents: owned(names), ..self }
    }

    /// Makes a processor this one of its stages.
    pub fn stage(self, name: &str) -> Self {
        Self { stage: name.into(), ..self }
    }

    /// Gives a processor these stores, empty.
    pub fn stores<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.stores = owned(names);
        self.host.stores = vec![Entries::new(); self.stores.len()];
        self
    }

    /// Gives a processor a global with these keys and JSON values.
    #[track_caller]
    pub fn global<'a>(
        mut self,
        name: &str,
        entries: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let entries = entries.into_iter().map(|(key, json)| (key.into(), Data::from_json(json)));
        self.globals.push(name.into());
        self.host.globals.push(entries.collect());
        self
    }

    /// Answers a request for a schema. Both are JSON, with their fields as the ABI lists them.
    /// With no answer, the registry is still being asked.
    #[track_caller]
    pub fn schema(mut self, request: &str, answer: Option<&str>) -> Self {
        let answer = answer.map(Data::from_json).unwrap_or_default();
        self.host.schemas.insert(Data::from_json(request).json(), answer);
        self
    }

    /// Starts a processor.
    pub fn processor<P: Processor>(self) -> Result<Running<P>> {
        self.start("processor", P::new)
    }

    /// Starts a deserializer.
    pub fn deserializer<P: Deserializer>(self) -> Result<Running<P>> {
        self.start("deserializer", P::new)
    }

    /// Starts a serializer.
    pub fn serializer<P: Serializer>(self) -> Result<Running<P>> {
        self.start("serializer", P::new)
    }

    /// Starts an error handler.
    pub fn handler<P: Handler>(self) -> Result<Running<P>> {
        self.start("handler", P::new)
    }

    /// Starts a migration to this version. Its store is the first of [`stores`](Self::stores), or else `store`.
    pub fn migration<P: Migration>(self, version: i64) -> Result<Running<P>> {
        let store = self.stores.first().map_or("store", String::as_str).to_owned();
        Self { version, stores: vec![store], host: Host::default(), ..self }
            .start("migration", P::new)
    }

    fn start<P>(self, role: &str, new: fn(&Init) -> Result<P>) -> Result<Running<P>> {
        let mut doc = Builder::new();
        doc.map(11).text("role").text(role).text("plugin").text("plugin").text("node").text("node");
        doc.text("part").text(if self.is_key { "key" } else { "value" });
        doc.text("topic").text(&self.topic).text("config").value(self.config.value());
        doc.text("version").int(self.version).text("stage").text(&self.stage);
        for (field, names) in
            [("parents", &self.parents), ("stores", &self.stores), ("globals", &self.globals)]
        {
            doc.text(field).array(names.len());
            for name in names {
                doc.text(name);
            }
        }
        Running::start(self.host, self.stores, &Input::new(doc.finish()), new)
    }
}
