//! A transform on Redpanda's own SDK. It copies each record, with the variable PREFIX
//! before its value, unless the value is one of the commands in `transform`.

use std::error::Error;
use std::hint::black_box;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fs, process};

use redpanda_transform_sdk::{
    BorrowedRecord, RecordWriter, WriteEvent, WriteOptions, on_record_written,
};
use redpanda_transform_sdk_sr_sys::AbiSchemaRegistryClient;
use redpanda_transform_sdk_sr_types::{
    Reference, Schema, SchemaId, SchemaRegistryClientImpl, SchemaVersion,
};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() {
    let mut prefix = env::var("PREFIX").unwrap_or_default();
    match env::var("START").as_deref() {
        Ok("panic") => panic!("PATTERN is not set"),
        Ok("return") => return,
        Ok("register") => prefix = register("started", Vec::new()).unwrap(),
        _ => {}
    }
    on_record_written(|event, writer| transform(&prefix, event, writer))
}

fn transform(prefix: &str, event: WriteEvent, writer: &mut RecordWriter) -> Outcome<()> {
    let record = event.record;
    let text = String::from_utf8_lossy(record.value().unwrap_or_default());
    let registry = AbiSchemaRegistryClient::new();
    let answer = match text.split(' ').collect::<Vec<_>>()[..] {
        ["drop"] => return Ok(()),
        ["to", topic] => {
            return Ok(writer.write_with_options(&record, WriteOptions::to_topic(topic))?);
        }
        ["twice"] => {
            writer.write(&record)?;
            "again".into()
        }
        ["fail"] => {
            writer.write(&record)?;
            return Err("no good".into());
        }
        ["loop"] => loop {
            black_box(());
        },
        ["grow"] => loop {
            black_box(vec![1u8; 1 << 20].leak());
        },
        ["flood"] => loop {
            writer.write(&record)?;
        },
        ["recurse"] => recurse(0).to_string(),
        ["exit"] => process::exit(0),
        ["file"] => fs::read("pipeline.yaml").is_ok().to_string(),
        ["environment"] => {
            let variables = env::vars().map(|(name, value)| format!("{name}={value}"));
            env::args().chain(variables).collect::<Vec<_>>().join(" ")
        }
        ["clock"] => format!(
            "{} {}",
            millis(record.timestamp())?,
            millis(SystemTime::now())?
        ),
        ["id", id] => describe(&registry.lookup_schema_by_id(SchemaId(id.parse()?))?),
        ["subject", subject, version] => {
            let found =
                registry.lookup_schema_by_version(subject, SchemaVersion(version.parse()?))?;
            let schema = describe(found.schema());
            format!("{} {} {schema}", found.id().0, found.version().0)
        }
        ["register", subject, used] => register(
            subject,
            vec![Reference::new("Used", used, SchemaVersion(1))],
        )?,
        _ => {
            let value = record.value().map(|v| [prefix.as_bytes(), v].concat());
            let headers = record.headers().to_vec();
            let copy = BorrowedRecord::new_with_headers(record.key(), value.as_deref(), headers);
            return Ok(writer.write(copy)?);
        }
    };
    Ok(writer.write(BorrowedRecord::new(record.key(), Some(answer.as_bytes())))?)
}

fn recurse(depth: u64) -> u64 {
    let again: fn(u64) -> u64 = black_box(recurse);
    again(depth + 1) ^ depth
}

fn millis(time: SystemTime) -> Outcome<u128> {
    Ok(time.duration_since(UNIX_EPOCH)?.as_millis())
}

fn describe(schema: &Schema) -> String {
    let mut text = format!("{:?} {}", schema.format(), schema.schema());
    for used in schema.references() {
        text += &format!(" {}={}@{}", used.name(), used.subject(), used.version().0);
    }
    text
}

fn register(subject: &str, references: Vec<Reference>) -> Outcome<String> {
    let schema = Schema::new_avro(r#""long""#.into(), references);
    let created = AbiSchemaRegistryClient::new().create_schema(subject, schema)?;
    Ok(created.id().0.to_string())
}
