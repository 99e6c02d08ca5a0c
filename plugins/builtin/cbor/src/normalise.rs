//! Brings CBOR into the profile of documents: definite lengths, and text as the keys of maps.

use std::borrow::Cow;

use ciborium_ll::{Decoder, Header, simple, tag};
use wasmstreams::doc::MAX_DEPTH;
use wasmstreams::{Builder, Error, Result, json};

const TAG_DECIMAL: u64 = 4;

pub fn normalise(data: &[u8], out: &mut Builder) -> Result<()> {
    let mut reader = Reader { len: data.len(), rest: data, in_key: false };
    reader.item(out, 0)?;
    if reader.rest.is_empty() { Ok(()) } else { Err(fault("trailing bytes", reader.position())) }
}

fn fault(problem: impl std::fmt::Display, position: usize) -> Error {
    Error::msg(format_args!("{problem} at byte {position}"))
}

struct Reader<'a> {
    len: usize,
    rest: &'a [u8],
    in_key: bool,
}

impl<'a> Reader<'a> {
    fn position(&self) -> usize {
        self.len - self.rest.len()
    }

    fn ended(&self) -> Error {
        fault("unexpected end of input", self.len)
    }

    fn header(&mut self) -> Result<Header> {
        let at = self.position();
        Decoder::from(&mut self.rest).pull().map_err(|error| match error {
            ciborium_ll::Error::Io(_) => self.ended(),
            ciborium_ll::Error::Syntax(_) => fault("invalid CBOR", at),
        })
    }

    /// Whether a container goes on after `count` items. It takes the break that ends an indefinite one.
    fn has_more(&mut self, len: Option<usize>, count: usize) -> bool {
        match (len, self.rest) {
            (Some(len), _) => count < len,
            (None, [0xff, rest @ ..]) => {
                self.rest = rest;
                false
            }
            (None, _) => true,
        }
    }

    fn item(&mut self, out: &mut Builder, depth: usize) -> Result<()> {
        let (at, start) = (self.position(), out.finish().as_cbor().len());
        let mut header = self.header()?;
        // Other tags are kept for a sink in CBOR, and readers see through them.
        while let Header::Tag(number @ (..tag::BIGPOS | 5..)) = header {
            out.tag(number);
            header = self.header()?;
        }
        match header {
            Header::Positive(value) => out.int(value),
            Header::Negative(value) => out.int(!i128::from(value)),
            Header::Float(value) => out.float(value),
            Header::Simple(value @ (simple::FALSE | simple::TRUE)) => {
                out.bool(value == simple::TRUE)
            }
            Header::Simple(simple::NULL | simple::UNDEFINED) => out.null(),
            Header::Simple(value) => {
                return Err(fault(format_args!("unassigned simple value {value}"), at));
            }
            Header::Break => return Err(fault("unexpected break", at)),
            Header::Bytes(len) => out.bytes(&self.string(len, false)?),
            Header::Text(len) => out.text(&self.text(len)?),
            Header::Tag(number) => {
                self.number(number, out)?;
                let written = wasmstreams::Doc::new(&out.finish().as_cbor()[start..]);
                return written.item().map(drop).map_err(|_| fault("number out of range", at));
            }
            Header::Array(_) | Header::Map(_) if depth == MAX_DEPTH => {
                return Err(fault(format_args!("nested more than {MAX_DEPTH} deep"), at));
            }
            Header::Array(len) | Header::Map(len) => {
                let is_map = matches!(header, Header::Map(_));
                let open = if is_map { out.open_map() } else { out.open_array() };
                let mut count = 0;
                while self.has_more(len, count) {
                    if is_map {
                        self.field_name(out, depth + 1)?;
                    }
                    self.item(out, depth + 1)?;
                    count += 1;
                }
                out.close(open, count)
            }
        };
        Ok(())
    }

    /// Reads what follows the tag of a big integer or a decimal.
    fn number(&mut self, tag: u64, out: &mut Builder) -> Result<()> {
        let at = self.position();
        let invalid = || fault(format_args!("invalid content for tag {tag}"), at);
        match (tag, self.header()?) {
            (tag::BIGPOS | tag::BIGNEG, Header::Bytes(len)) => {
                out.big_int(tag == tag::BIGNEG, &self.string(len, false)?);
            }
            (TAG_DECIMAL, Header::Array(len @ (None | Some(2)))) => {
                out.tag(TAG_DECIMAL).array(2);
                for _ in 0..2 {
                    match self.header()? {
                        Header::Positive(value) => _ = out.int(value),
                        Header::Negative(value) => _ = out.int(!i128::from(value)),
                        Header::Tag(big @ (tag::BIGPOS | tag::BIGNEG)) => self.number(big, out)?,
                        _ => return Err(invalid()),
                    }
                }
                if self.has_more(len, 2) {
                    return Err(invalid());
                }
            }
            _ => return Err(invalid()),
        }
        Ok(())
    }

    /// Writes text as it is, bytes in base64, and any other key as its JSON.
    fn field_name(&mut self, out: &mut Builder, depth: usize) -> Result<()> {
        if let Some(0x60..0x80) = self.rest.first() {
            return self.item(out, depth);
        }
        let at = self.position();
        // Each level of keys within keys would double the backslashes in their JSON.
        let was_in_key = std::mem::replace(&mut self.in_key, true);
        let (mut key, mut name) = (Builder::new(), Vec::new());
        self.item(&mut key, depth)?;
        self.in_key = was_in_key;
        let key = key.finish();
        if let Some(text) = key.as_str() {
            out.text(text);
            return Ok(());
        }
        json::write_sorted(key, &mut name).map_err(|error| fault(error, at))?;
        match &name[..] {
            [b'{' | b'[', ..] if was_in_key => {
                return Err(fault("a structure as a key within a key", at));
            }
            [b'"', name @ .., b'"'] | name => out.text_or_bytes(name),
        };
        Ok(())
    }

    fn text(&mut self, len: Option<usize>) -> Result<Cow<'a, str>> {
        let at = self.position();
        match self.string(len, true)? {
            Cow::Borrowed(bytes) => std::str::from_utf8(bytes)
                .map(Cow::Borrowed)
                .map_err(|error| fault("invalid UTF-8", at + error.valid_up_to())),
            Cow::Owned(bytes) => {
                String::from_utf8(bytes).map(Cow::Owned).map_err(|_| fault("invalid UTF-8", at))
            }
        }
    }

    /// The content of a string, with its chunks joined if its length is indefinite.
    fn string(&mut self, len: Option<usize>, is_text: bool) -> Result<Cow<'a, [u8]>> {
        if let Some(len) = len {
            return self.take(len).map(Cow::Borrowed);
        }
        let mut joined = Vec::new();
        loop {
            let at = self.position();
            match (self.header()?, is_text) {
                (Header::Break, _) => return Ok(Cow::Owned(joined)),
                (Header::Text(Some(len)), true) | (Header::Bytes(Some(len)), false) => {
                    joined.extend_from_slice(self.take(len)?);
                }
                _ => return Err(fault("invalid chunk of a string", at)),
            }
        }
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| self.ended())
    }
}
