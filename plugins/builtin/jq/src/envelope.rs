//! The whole record as one object, for `record: true`.

use common::config;
use exact::Rounding;
use wasmstreams::{Builder, Headers, HeadersBuilder, Message, Record, Result, Value, bail};

use crate::value::{Number, Object, Shared, Text, Val, document};

const FIELDS: [&str; 8] =
    ["key", "value", "headers", "timestamp", "output", "topic", "partition", "offset"];

/// The object that the program gets, with `value` as the record's value.
pub fn wrap<'a>(record: Record<'a>, value: Val<'a>) -> Val<'a> {
    let mut headers = Shared::<Object>::new();
    for (name, value) in record.headers() {
        headers.edit().insert(header_name(name), value.map(Val::text_or_bytes).into());
    }
    Val::object([
        ("key", record.key().map(Val::text_or_bytes).into()),
        ("value", value),
        ("headers", Val::Object(headers)),
        ("timestamp", record.timestamp().into()),
        ("output", Val::Null),
        ("topic", record.topic().into()),
        ("partition", i64::from(record.partition()).into()),
        ("offset", record.offset().into()),
    ])
}

fn header_name(name: &[u8]) -> Text<'_> {
    str::from_utf8(name).map_or_else(|_| Text::copy(&String::from_utf8_lossy(name)), Text::Borrowed)
}

/// Holds the parts of a result that is taken apart.
#[derive(Default)]
pub struct Unwrapper {
    doc: Builder,
    key: Vec<u8>,
    headers: HeadersBuilder,
}

impl Unwrapper {
    /// The message that a result describes, and its value if it has one. The rest is the record's.
    pub fn unwrap<'r, 'a>(
        &'r mut self,
        result: &'r Val<'a>,
        record: Record<'r>,
    ) -> Result<(Message<'r>, Option<&'r Val<'a>>)> {
        let fields = match result {
            Val::Object(fields) => fields,
            Val::Null => return Ok((record.with_value(Value::Null), None)),
            _ => bail!("with record: true, each result must be an object such as {{key, value}}"),
        };
        let mut message = Message::from(record);
        let (mut key, mut value, mut headers) = (None, None, None);
        for (name, part) in fields.iter() {
            match &**name {
                "key" => key = Some(part),
                "value" => value = Some(part),
                "headers" => headers = Some(part),
                "timestamp" => message.timestamp = timestamp(part)?,
                "output" => message.output = text(part, "output")?,
                // The input's own topic is what an untouched record has, so it chooses nothing.
                "topic" => {
                    message.topic = Some(text(part, "topic")?)
                        .filter(|topic| *topic != record.topic())
                        .unwrap_or("")
                }
                "partition" | "offset" => {}
                other => return Err(config::unknown("field of a record", other, &FIELDS)),
            }
        }
        if let Some(headers) = headers {
            self.set_headers(headers, record.headers())?;
            message.headers = self.headers.finish();
        }
        if let Some(key) = key {
            message.key = document::to_key(key, &mut self.doc, &mut self.key)?;
        }
        Ok((message, value))
    }

    /// An object has one value for a name, so the record's own headers are kept, repeats and order
    /// included, wherever that value is untouched. The others follow them.
    fn set_headers(&mut self, wanted: &Val, own: Headers) -> Result<()> {
        self.headers.clear();
        let wanted = match wanted {
            Val::Null => return Ok(()),
            _ if let Ok(wanted) = wanted.clone().into_object() => wanted,
            _ => bail!("headers must be an object"),
        };
        let is_untouched = |name: &[u8]| {
            let last = own.into_iter().filter(|(other, _)| *other == name).last();
            last.zip(wanted.get(&header_name(name))).is_some_and(|((_, last), given)| {
                last.map_or(given.is_null(), |last| given.as_bytes() == Some(last))
            })
        };
        for (name, value) in own.into_iter().filter(|(name, _)| is_untouched(name)) {
            self.headers.push(name, value);
        }
        for (name, value) in wanted.iter() {
            if !is_untouched(name.as_bytes()) {
                self.headers.push(&**name, document::to_key(value, &mut self.doc, &mut self.key)?);
            }
        }
        Ok(())
    }
}

/// Null counts as empty.
fn text<'r>(value: &'r Val, what: &str) -> Result<&'r str> {
    match value {
        Val::Null => Ok(""),
        Val::Text(text) => Ok(text),
        _ => bail!("{what} must be text"),
    }
}

fn timestamp(value: &Val) -> Result<i64> {
    let milliseconds = value.as_number().map(|number| number.whole(Rounding::HalfAwayFromZero));
    match milliseconds {
        Some(Number::Integer(milliseconds @ 0..)) => Ok(milliseconds),
        _ => bail!("timestamp must be epoch milliseconds, and not negative"),
    }
}
