//! This serializer writes lines of the form "LEVEL MESSAGE".

use serde::Deserialize;
use std::io::Write;
use wasmstreams::{Init, Record, Result, Serializer, Value};

#[derive(Deserialize)]
struct Line<'a> {
    level: &'a str,
    message: &'a str,
}

struct Lines;

impl Serializer for Lines {
    /// Runs once for each instance. Read a config here with `init.config()`.
    fn new(_init: &Init) -> Result<Self> {
        Ok(Self)
    }

    fn serialize<'a>(
        &mut self,
        value: Value<'a>,
        _record: Record<'a>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>> {
        let line: Line = value.decode()?;
        write!(buffer, "{} {}", line.level, line.message)?;
        Ok(Some(buffer))
    }
}

wasmstreams::export!(serializer: Lines);

#[cfg(test)]
mod tests {
    use super::*;
    use wasmstreams::testing::{Input, Setup};

    #[test]
    fn writes_a_line() -> Result<()> {
        let mut plugin = Setup::new().serializer::<Lines>()?;
        let line = plugin.serialize(Input::json(r#"{"level":"INFO","message":"all is well"}"#))?;
        assert_eq!(line, Some(b"INFO all is well".to_vec()));
        Ok(())
    }
}
