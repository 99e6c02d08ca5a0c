//! The whole record as one object, for `record: true`.

use common::config;
use jaq_json::{Num, Val};
use wasmstreams::{Builder, Headers, HeadersBuilder, Message, Record, Result, Value, bail};

use crate::convert;

const FIELDS: [&str; 8] =
    ["key", "value", "headers", "timestamp", "output", "topic", "partition", "offset"];

/// The object that the program gets, with `value` as the record's value.
pub fn wrap(record: Record, value: Val) -> Val {
    let headers = record.headers().into_iter().map(|(name, value)| {
        (
            Val::from(String::from_utf8_lossy(name).into_owned()),
            value.map_or(Val::Null, convert::text_or_bytes),
        )
    });
    let integer = |value: i64| Val::Num(Num::from_integral(value));
    let parts = [
        record.key().map_or(Val::Null, convert::text_or_bytes),
        value,
        Val::obj(headers.collect()),
        integer(record.timestamp()),
        Val::Null,
        Val::from(record.topic().to_owned()),
        integer(record.partition().into()),
        integer(record.offset()),
    ];
    Val::obj(FIELDS.into_iter().map(Val::utf8_str).zip(parts).collect())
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
    pub fn unwrap<'a>(
        &'a mut self,
        result: &'a Val,
        record: Record<'a>,
    ) -> Result<(Message<'a>, Option<&'a Val>)> {
        let fields = match result {
            Val::Obj(fields) => fields,
            Val::Null => return Ok((record.with_value(Value::Null), None)),
            _ => bail!("with record: true, each result must be an object such as {{key, value}}"),
        };
        let mut message = Message::from(record);
        let (mut key, mut value, mut headers) = (None, None, None);
        for (name, part) in fields.iter() {
            match text(name, "the name of a field")? {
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
            message.key = convert::to_key(key, &mut self.doc, &mut self.key)?;
        }
        Ok((message, value))
    }

    /// An object has one value for a name, so the record's own headers are kept, repeats and order
    /// included, wherever that value is untouched. The others follow them.
    fn set_headers(&mut self, wanted: &Val, own: Headers) -> Result<()> {
        self.headers.clear();
        let wanted = match wanted {
            Val::Obj(wanted) => wanted,
            Val::Null => return Ok(()),
            _ => bail!("headers must be an object"),
        };
        let is_untouched = |name: &[u8]| {
            let last = own.into_iter().filter(|(other, _)| *other == name).last();
            let given = wanted.get(&Val::from(String::from_utf8_lossy(name).into_owned()));
            last.zip(given).is_some_and(|((_, last), given)| {
                last.map_or(Val::Null, convert::text_or_bytes) == *given
            })
        };
        for (name, value) in own.into_iter().filter(|(name, _)| is_untouched(name)) {
            self.headers.push(name, value);
        }
        for (name, value) in wanted.iter() {
            let name = text(name, "the name of a header")?;
            if !is_untouched(name.as_bytes()) {
                self.headers.push(name, convert::to_key(value, &mut self.doc, &mut self.key)?);
            }
        }
        Ok(())
    }
}

/// Null counts as empty.
fn text<'a>(value: &'a Val, what: &str) -> Result<&'a str> {
    match value {
        Val::Null => Ok(""),
        Val::TStr(text) => Ok(std::str::from_utf8(text)?),
        _ => bail!("{what} must be text"),
    }
}

fn timestamp(value: &Val) -> Result<i64> {
    let milliseconds = match value {
        Val::Num(Num::Int(value)) => Some(*value as i64),
        Val::Num(Num::BigInt(value)) => i64::try_from(&**value).ok(),
        other => jaq_std::ValT::as_f64(other)
            .filter(|value| (0.0..9e18).contains(value))
            .map(|value| value.round() as i64),
    };
    match milliseconds {
        Some(milliseconds @ 0..) => Ok(milliseconds),
        _ => bail!("timestamp must be epoch milliseconds, and not negative"),
    }
}
