//! Documents as a target for serde. Types take the shapes that they have in `serde_json`.

use serde::ser::{self, Serialize};

use super::serde_error::SerdeError;
use super::{Builder, Doc, Item, Open, head};

type Result<T = ()> = std::result::Result<T, SerdeError>;

impl Builder {
    /// Starts a new document, writes `value` with serde, and returns the document.
    pub fn encode<T: Serialize + ?Sized>(&mut self, value: &T) -> crate::Result<Doc<'_>> {
        Ok(self.clear().serialize(value)?.finish())
    }

    /// Writes `value` with serde, as the next item.
    pub fn serialize<T: Serialize + ?Sized>(&mut self, value: &T) -> crate::Result<&mut Self> {
        value.serialize(Writer(self)).map_err(SerdeError::into_error)?;
        Ok(self)
    }
}

struct Writer<'a>(&'a mut Builder);

impl<'a> Writer<'a> {
    fn variant(self, name: &str) -> Self {
        Self(self.0.map(1).text(name))
    }
}

macro_rules! scalars {
    ($($method:ident($($type:ty)*) => |$doc:ident, $value:pat_param| $write:expr;)*) => {$($(
        #[inline]
        fn $method(self, $value: $type) -> Result {
            let $doc = self.0;
            $write;
            Ok(())
        }
    )*)*};
}

impl<'a> ser::Serializer for Writer<'a> {
    type Ok = ();
    type Error = SerdeError;
    type SerializeSeq = Compound<'a>;
    type SerializeTuple = Compound<'a>;
    type SerializeTupleStruct = Compound<'a>;
    type SerializeTupleVariant = Compound<'a>;
    type SerializeMap = Compound<'a>;
    type SerializeStruct = Compound<'a>;
    type SerializeStructVariant = Compound<'a>;

    scalars! {
        serialize_bool(bool) => |doc, value| doc.bool(value);
        serialize_i8(i8) => |doc, value| doc.int(value);
        serialize_i16(i16) => |doc, value| doc.int(value);
        serialize_i32(i32) => |doc, value| doc.int(value);
        serialize_i64(i64) => |doc, value| doc.int(value);
        serialize_i128(i128) => |doc, value| doc.int(value);
        serialize_u8(u8) => |doc, value| doc.int(value);
        serialize_u16(u16) => |doc, value| doc.int(value);
        serialize_u32(u32) => |doc, value| doc.int(value);
        serialize_u64(u64) => |doc, value| doc.int(value);
        serialize_u128(u128) => |doc, value| doc.big_int(false, &value.to_be_bytes());
        serialize_f32(f32) => |doc, value| doc.float(widen(value));
        serialize_f64(f64) => |doc, value| doc.float(value);
        serialize_char(char) => |doc, value| doc.text(value.encode_utf8(&mut [0; 4]));
        serialize_str(&str) => |doc, value| doc.text(value);
        serialize_bytes(&[u8]) => |doc, value| doc.bytes(value);
        serialize_unit_struct(&'static str) => |doc, _| doc.null();
    }

    fn serialize_unit(self) -> Result {
        self.serialize_unit_struct("")
    }

    fn serialize_none(self) -> Result {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result {
        value.serialize(self.variant(variant))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Compound<'a>> {
        Ok(Compound { open: self.0.open_array(), doc: self.0, len: 0 })
    }

    fn serialize_tuple(self, _: usize) -> Result<Compound<'a>> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Compound<'a>> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Compound<'a>> {
        self.variant(variant).serialize_seq(None)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Compound<'a>> {
        Ok(Compound { open: self.0.open_map(), doc: self.0, len: 0 })
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Compound<'a>> {
        self.serialize_map(None)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Compound<'a>> {
        self.variant(variant).serialize_map(None)
    }
}

/// The float that prints as `value` does: 0.1, where a cast would give 0.10000000149011612.
fn widen(value: f32) -> f64 {
    let short = ryu_js::Buffer::new().format(value).parse::<f64>().ok();
    // Rounding twice can lead to the float next door.
    let short = short.filter(|short| *short as f32 == value);
    short.map_or(value.into(), |short| short.copysign(value.into()))
}

struct Compound<'a> {
    doc: &'a mut Builder,
    open: Open,
    len: usize,
}

impl Compound<'_> {
    #[inline]
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.len += 1;
        value.serialize(Writer(self.doc))
    }

    #[inline]
    fn close(self) -> Result {
        self.doc.close(self.open, self.len);
        Ok(())
    }
}

macro_rules! compounds {
    ($($trait:ident::$method:ident($($name:ident)?);)*) => {$(
        impl ser::$trait for Compound<'_> {
            type Ok = ();
            type Error = SerdeError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result {
                $(self.doc.text($name);)?
                self.item(value)$(.map_err(|error| error.within($name)))?
            }

            #[inline]
            fn end(self) -> Result {
                self.close()
            }
        }
    )*};
}

compounds! {
    SerializeSeq::serialize_element();
    SerializeTuple::serialize_element();
    SerializeTupleStruct::serialize_field();
    SerializeTupleVariant::serialize_field();
    SerializeStruct::serialize_field(name);
    SerializeStructVariant::serialize_field(name);
}

impl ser::SerializeMap for Compound<'_> {
    type Ok = ();
    type Error = SerdeError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        let start = self.doc.bytes.len();
        key.serialize(Writer(self.doc))?;
        if self.doc.bytes[start] >> 5 == head::TEXT {
            return Ok(());
        }
        let name = match Doc::new(&self.doc.bytes[start..]).item()? {
            Item::Int(value) => value.to_string(),
            Item::Decimal(value) => value.to_string(),
            Item::Bool(value) => value.to_string(),
            other => {
                return Err(SerdeError::new(format_args!("a map's key is {}", other.describe())));
            }
        };
        self.doc.bytes.truncate(start);
        self.doc.text(&name);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.item(value)
    }

    fn end(self) -> Result {
        self.close()
    }
}
