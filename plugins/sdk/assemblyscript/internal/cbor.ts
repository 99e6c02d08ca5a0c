// The encoding of documents. `Checker` checks the bytes once, so the functions
// above it trust them.

export const enum Major { Unsigned, Negative, Bytes, Text, Array, Map, Tag, Simple }
export const enum Tag { Big = 2, NegativeBig, Decimal }
export const enum Info { False = 20, True, Null, Bits8 = 24, Bits16, Bits32, Bits64 }
export const MAX_DEPTH = 128;

export function majorAt(at: usize): Major {
  return <i32>load<u8>(at) >> 5;
}

export function infoAt(at: usize): Info {
  return <i32>load<u8>(at) & 31;
}

/** The address after the head. */
export function bodyAt(at: usize): usize {
  const info = infoAt(at);
  return at + 1 + (info < Info.Bits8 ? 0 : 1 << (info - Info.Bits8));
}

export function argumentAt(at: usize): u64 {
  switch (infoAt(at)) {
    case Info.Bits8: return load<u8>(at, 1);
    case Info.Bits16: return bswap<u16>(load<u16>(at, 1));
    case Info.Bits32: return bswap<u32>(load<u32>(at, 1));
    case Info.Bits64: return bswap<u64>(load<u64>(at, 1));
    default: return infoAt(at);
  }
}

function isForeignTag(at: usize): bool {
  return majorAt(at) == Major.Tag && (argumentAt(at) < <u64>Tag.Big || argumentAt(at) > <u64>Tag.Decimal);
}

/** The head that says what an item is. */
export function untag(at: usize): usize {
  while (isForeignTag(at)) at = bodyAt(at);
  return at;
}

/** The address after the item. */
export function skip(at: usize): usize {
  for (let left: usize = 1; left > 0; left--) {
    const major = majorAt(at);
    const argument = <usize>argumentAt(at);
    at = bodyAt(at);
    if (major == Major.Bytes || major == Major.Text) at += argument;
    else if (major == Major.Array) left += argument;
    else if (major == Major.Map) left += 2 * argument;
    else if (major == Major.Tag) left++;
  }
  return at;
}

export function floatAt(at: usize): f64 {
  const bits = argumentAt(at);
  if (infoAt(at) == Info.Bits64) return reinterpret<f64>(bits);
  if (infoAt(at) == Info.Bits32) return reinterpret<f32>(<u32>bits);
  const exponent = <i32>(bits >> 10) & 31;
  const fraction = <f64>(bits & 1023);
  let size: f64 = fraction == 0 ? Infinity : NaN;
  if (exponent == 0) size = NativeMath.scalbn(fraction, -24);
  else if (exponent < 31) size = NativeMath.scalbn(fraction + 1024, exponent - 25);
  return bits >> 15 ? -size : size;
}

export function isUTF8(at: usize, end: usize): bool {
  while (end - at >= 8 && (load<u64>(at) & 0x80808080_80808080) == 0) at += 8;
  while (at < end) {
    const lead = <u32>load<u8>(at++);
    if (lead < 0x80) continue;
    const more: u32 = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
    if (lead < 0xc0 || lead >= 0xf8 || <usize>more > end - at) return false;
    let point = lead & (0x3f >> more);
    for (let i: u32 = 0; i < more; i++) {
      const next = <u32>load<u8>(at++);
      if ((next & 0xc0) != 0x80) return false;
      point = (point << 6) | (next & 0x3f);
    }
    const lowest: u32 = more == 1 ? 0x80 : more == 2 ? 0x800 : 0x10000;
    if (point < lowest || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) return false;
  }
  return true;
}

/** Says what is wrong with a document, or returns null. */
export function check(bytes: Uint8Array): string | null {
  const checker = new Checker(bytes.dataStart, bytes.dataStart + bytes.length);
  if (checker.item(0) && checker.at == checker.end) return null;
  return `malformed document at byte ${checker.at - bytes.dataStart}: ${checker.fault}`;
}

// Each method moves past what it checks, and returns false on a fault.
class Checker {
  fault: string = "bytes follow its end";
  private major: Major = Major.Simple;
  private info: Info = Info.Null;
  private argument: u64 = 0;

  constructor(public at: usize, readonly end: usize) {}

  item(depth: i32): bool {
    if (!this.head()) return false;
    const start = this.at;
    switch (this.major) {
      case Major.Bytes: return this.content();
      case Major.Text: return this.content() && this.need(isUTF8(start, this.at), "text that is not UTF-8");
      case Major.Array:
      case Major.Map: return this.members(depth + 1);
      case Major.Tag: return this.argument == <u64>Tag.Decimal ? this.decimal() : this.big();
      case Major.Simple:
        return this.need(
          this.info > Info.Bits8 || (this.info >= Info.False && this.info <= Info.Null), "an unknown simple value");
      default: return true;
    }
  }

  private need(condition: bool, fault: string): bool {
    if (!condition) this.fault = fault;
    return condition;
  }

  private head(): bool {
    let at: usize;
    do {
      at = this.at;
      if (!this.need(at < this.end, "it ends early")) return false;
      if (!this.need(infoAt(at) <= Info.Bits64, "an indefinite or reserved length")) return false;
      if (!this.need(bodyAt(at) <= this.end, "it ends early")) return false;
      this.at = bodyAt(at);
    } while (isForeignTag(at));
    this.major = majorAt(at);
    this.info = infoAt(at);
    this.argument = argumentAt(at);
    return true;
  }

  private content(): bool {
    if (!this.need(this.argument <= <u64>(this.end - this.at), "it ends early")) return false;
    this.at += <usize>this.argument;
    return true;
  }

  private members(depth: i32): bool {
    if (!this.need(depth <= MAX_DEPTH, "it is nested too deep")) return false;
    const named = this.major == Major.Map;
    for (let left = this.argument; left > 0; left--) {
      if (named && !this.name(depth)) return false;
      if (!this.item(depth)) return false;
    }
    return true;
  }

  private name(depth: i32): bool {
    const start = this.at;
    return this.item(depth) && this.need(majorAt(untag(start)) == Major.Text, "a map key that is not text");
  }

  private big(): bool {
    return this.head() && this.need(this.major == Major.Bytes, "a big integer that is not bytes") && this.content();
  }

  private decimal(): bool {
    const wrong = "a decimal that is not [exponent, mantissa]";
    if (!this.need(this.head() && this.major == Major.Array && this.argument == 2, wrong)) return false;
    if (!this.need(this.head() && this.major <= Major.Negative && <i64>this.argument >= 0, wrong)) return false;
    if (!this.head()) return false;
    if (this.major == Major.Tag && this.argument != <u64>Tag.Decimal) return this.big();
    return this.need(this.major <= Major.Negative, wrong);
  }
}
