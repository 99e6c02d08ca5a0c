//! This deserializer reads lines of the form "LEVEL MESSAGE".

use serde::Serialize;
use wasmstreams::{Builder, Deserializer, Error, Init, Record, Result, Value};

#[derive(Serialize)]
struct Line<'a> {
    level: &'a str,
    message: &'a str,
}

struct Lines;

impl Deserializer for Lines {
    /// Runs once for each instance. Read a config here with `init.config()`.
    fn new(_init: &Init) -> Result<Self> {
        Ok(Self)
    }

    fn deserialize<'a>(
        &mut self,
        data: &'a [u8],
        _record: Record<'a>,
        doc: &'a mut Builder,
    ) -> Result<Value<'a>> {
        let Some((level, message)) = str::from_utf8(data)?.split_once(' ') else {
            return Err(Error::msg("want LEVEL MESSAGE"));
        };
        Ok(doc.encode(&Line { level, message })?.into())
    }
}

wasmstreams::export!(deserializer: Lines);

#[cfg(test)]
mod tests {
    use super::*;
    use wasmstreams::testing::{Input, Setup};

    #[test]
    fn reads_a_line() -> Result<()> {
        let mut plugin = Setup::new().deserializer::<Lines>()?;
        let line = plugin.deserialize(Input::bytes("INFO all is well"))?;
        assert_eq!(line.json(), r#"{"level":"INFO","message":"all is well"}"#);
        assert!(plugin.deserialize(Input::bytes("garbage")).is_err());
        Ok(())
    }
}
