// Documents as JSON, and the text form of keys.
import { Writer, compare, uncheckedText, utf8 } from "./bytes";
import { shortest } from "./digits";
import { Doc, Field, Type } from "./document";

const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const ESCAPED = "\"\\\b\f\n\r\t";
const ESCAPE_LETTERS = "\"\\bfnrt";

/** Prints a document. A missing item, or a float that is not finite, fails the record. */
export function toJSON(doc: Doc): string {
  return uncheckedText(print(doc, false));
}

/**
 * The text form of a key: text and bytes as they are, null as the null key,
 * anything else as JSON with sorted fields. It fails as `toJSON` does.
 */
export function toKey(doc: Doc): Uint8Array | null {
  if (doc.type == Type.Null) return null;
  return doc.type == Type.Text || doc.type == Type.Bytes ? doc.asBytes() : print(doc, true);
}

function print(doc: Doc, sorted: bool): Uint8Array {
  const out = new Writer();
  write(out, doc, sorted);
  return out.bytes;
}

function write(out: Writer, doc: Doc, sorted: bool): void {
  switch (doc.type) {
    case Type.Missing: return doc.fail("the item is missing");
    case Type.Null: return out.ascii("null");
    case Type.Bool: return out.ascii(doc.asBool() ? "true" : "false");
    case Type.Int:
    case Type.BigInt: return out.ascii(doc.asDigits());
    case Type.Float: return writeFloat(out, doc);
    case Type.Decimal: return writeDecimal(out, doc.mantissa.asDigits(), doc.exponent);
    case Type.Text: return writeQuoted(out, doc.asBytes());
    case Type.Bytes: return writeBase64(out, doc.asBytes());
    case Type.Array: return writeArray(out, doc.items(), sorted);
    case Type.Map: return writeMap(out, doc.fields(), sorted);
  }
}

function writeArray(out: Writer, items: Doc[], sorted: bool): void {
  out.ascii("[");
  for (let i = 0; i < items.length; i++) {
    if (i > 0) out.ascii(",");
    write(out, items[i], sorted);
  }
  out.ascii("]");
}

function writeMap(out: Writer, fields: Field[], sorted: bool): void {
  // Strings compare as UTF-16, which is not the order of their bytes.
  if (sorted) fields.sort((a: Field, b: Field): i32 => compare(utf8(a.name), utf8(b.name)));
  out.ascii("{");
  for (let i = 0; i < fields.length; i++) {
    if (i > 0) out.ascii(",");
    writeQuoted(out, utf8(fields[i].name));
    out.ascii(":");
    write(out, fields[i].value, sorted);
  }
  out.ascii("}");
}

function writeQuoted(out: Writer, bytes: Uint8Array): void {
  out.ascii('"');
  let written = 0;
  for (let i = 0; i < bytes.length; i++) {
    const byte = load<u8>(bytes.dataStart + i);
    if (byte >= 0x20 && byte != 0x22 && byte != 0x5c) continue;
    out.write(bytes.subarray(written, i));
    written = i + 1;
    const known = ESCAPED.indexOf(String.fromCharCode(byte));
    out.ascii(known >= 0 ? "\\" + ESCAPE_LETTERS.charAt(known) : "\\u" + byte.toString(16).padStart(4, "0"));
  }
  out.write(bytes.subarray(written));
  out.ascii('"');
}

function writeBase64(out: Writer, bytes: Uint8Array): void {
  out.ascii('"');
  for (let i = 0; i < bytes.length; i += 3) {
    const taken = min(bytes.length - i, 3);
    let group = 0;
    for (let k = 0; k < taken; k++) group |= <i32>bytes[i + k] << (16 - 8 * k);
    for (let k = 0; k <= taken; k++) out.byte(BASE64.charCodeAt((group >> (18 - 6 * k)) & 63));
    for (let k = taken; k < 3; k++) out.ascii("=");
  }
  out.ascii('"');
}

// Puts the point after the first `point` digits, padding with zeros.
function pointed(digits: string, point: i32): string {
  if (point <= 0) return "0." + "0".repeat(-point) + digits;
  if (point >= digits.length) return digits.padEnd(point, "0");
  return `${digits.slice(0, point)}.${digits.slice(point)}`;
}

// Prints as ECMAScript does.
function writeFloat(out: Writer, doc: Doc): void {
  const value = doc.asF64();
  if (!isFinite(value)) return doc.fail("JSON cannot hold a float that is not finite");
  if (reinterpret<i64>(value) < 0) out.ascii("-");
  if (value == 0) return out.ascii("0");
  const number = shortest(abs(value));
  const point = number.digits.length + number.exponent;
  if (point > -6 && point <= 21) return out.ascii(pointed(number.digits, point));
  out.ascii(`${pointed(number.digits, 1)}e${point > 0 ? "+" : ""}${point - 1}`);
}

function writeDecimal(out: Writer, mantissa: string, exponent: i64): void {
  if (exponent < -64 || exponent > 0) return out.ascii(`${mantissa}e${exponent}`);
  if (mantissa.startsWith("-")) {
    out.ascii("-");
    mantissa = mantissa.slice(1);
  }
  out.ascii(pointed(mantissa, mantissa.length + <i32>exponent));
}
