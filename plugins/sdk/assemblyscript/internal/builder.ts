// Building documents.
import { Writer, utf8 } from "./bytes";
import { Info, MAX_DEPTH, Major, Tag } from "./cbor";
import { Doc, Type } from "./document";
import { Kind, Value } from "./value";

class Container {
  count: i32 = 0;
  hasName: bool = false;

  constructor(readonly major: Major, readonly start: i32) {}
}

function argumentSize(argument: u64): i32 {
  if (argument < <u64>Info.Bits8) return 0;
  return argument <= 0xff ? 1 : argument <= 0xffff ? 2 : argument <= 0xffffffff ? 4 : 8;
}

function storeHead(at: usize, major: Major, argument: u64, size: i32): void {
  store<u8>(at, (major << 5) | (size == 0 ? <i32>argument : Info.Bits8 + ctz(size)));
  for (let i = size; i > 0; i--, argument >>= 8) store<u8>(at + i, <u8>argument);
}

/**
 * Writes a document from front to back:
 *
 *   new Builder().beginMap().set("id", 7).name("tags").beginArray().add("new").end().end().toValue()
 */
export class Builder {
  private out: Writer = new Writer();
  private open: Container[] = [];

  beginMap(): Builder {
    return this.begin(Major.Map);
  }

  beginArray(): Builder {
    return this.begin(Major.Array);
  }

  /** Ends the innermost map or array. */
  end(): Builder {
    assert(this.open.length > 0, "no map or array is open");
    const container = this.open.pop();
    assert(!container.hasName, "the last field has no value");
    // The head was given one byte. A larger count moves the items along.
    const size = argumentSize(container.count);
    const itemBytes = this.out.length - container.start - 1;
    this.out.extend(size);
    const at = this.out.start + container.start;
    if (size > 0) memory.copy(at + 1 + size, at + 1, itemBytes);
    storeHead(at, container.major, container.count, size);
    return this;
  }

  /** Begins a field of a map. The next item is its value. */
  name(name: string): Builder {
    const container = this.innermost;
    if (!container || container.major != Major.Map || container.hasName) {
      throw new Error(`the name "${name}" does not begin a field of a map`);
    }
    container.hasName = true;
    return this.content(Major.Text, utf8(name));
  }

  /** Adds a field, of any type that `add` takes. */
  set<T>(name: string, value: T): Builder {
    return this.name(name).add(value);
  }

  /**
   * Adds a bool, integer, float, string, Uint8Array or Doc. A null one, or a missing Doc, is null.
   * A Doc's own depth is not counted, so the result may be nested deeper than the 128 levels that a reader accepts.
   */
  add<T>(value: T): Builder {
    if (isBoolean<T>()) return this.item().head(Major.Simple, value ? Info.True : Info.False);
    else if (isInteger<T>()) return isSigned<T>() ? this.item().int(<i64>value) : this.item().head(Major.Unsigned, <u64>value);
    else if (isFloat<T>()) return this.item().head(Major.Simple, reinterpret<u64>(<f64>value), sizeof<f64>());
    else if (changetype<usize>(value) == 0) return this.addNull();
    else if (isString<T>()) return this.item().content(Major.Text, utf8(changetype<string>(value)));
    else if (idof<T>() == idof<Uint8Array>()) return this.item().content(Major.Bytes, changetype<Uint8Array>(value));
    else if (idof<T>() == idof<Doc>()) return this.copy(changetype<Doc>(value));
    else return <Builder>ERROR("expected a bool, number, string, Uint8Array or Doc");
  }

  addNull(): Builder {
    return this.item().head(Major.Simple, Info.Null);
  }

  /** Adds exactly `mantissa` times ten to `exponent`. */
  addDecimal(mantissa: i64, exponent: i64): Builder {
    return this.item().head(Major.Tag, Tag.Decimal).head(Major.Array, 2).int(exponent).int(mantissa);
  }

  toValue(): Value {
    assert(this.open.length == 0 && this.out.length > 0, "the document is not finished");
    return new Value(Kind.Document, this.out.bytes);
  }

  toDoc(): Doc {
    return this.toValue().doc;
  }

  private get innermost(): Container | null {
    return this.open.length > 0 ? this.open[this.open.length - 1] : null;
  }

  private item(): Builder {
    const container = this.innermost;
    if (container) {
      assert(container.major == Major.Array || container.hasName, "a field of a map needs a name");
      container.hasName = false;
      container.count++;
    } else {
      assert(this.out.length == 0, "a document has one root");
    }
    return this;
  }

  private begin(major: Major): Builder {
    assert(this.open.length < MAX_DEPTH, "the document is nested too deep");
    this.item().open.push(new Container(major, this.out.length));
    return this.head(major, 0);
  }

  private head(major: Major, argument: u64, size: i32 = argumentSize(argument)): Builder {
    storeHead(this.out.extend(1 + size), major, argument, size);
    return this;
  }

  private int(value: i64): Builder {
    return value < 0 ? this.head(Major.Negative, -1 - value) : this.head(Major.Unsigned, value);
  }

  private content(major: Major, bytes: Uint8Array): Builder {
    this.head(major, bytes.length).out.write(bytes);
    return this;
  }

  private copy(doc: Doc): Builder {
    if (doc.type == Type.Missing) return this.addNull();
    this.item().out.write(doc.encoded);
    return this;
  }
}
