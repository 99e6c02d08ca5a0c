// Reading documents in place.
import { EMPTY, spells, uncheckedText, view } from "./bytes";
import { Info, Major, Tag, argumentAt, bodyAt, check, floatAt, infoAt, majorAt, skip, untag } from "./cbor";
import { Natural } from "./digits";
import { fail, failAt } from "./fault";

export enum Type { Missing, Null, Bool, Int, BigInt, Float, Decimal, Text, Bytes, Array, Map }

const TYPE_NAMES: StaticArray<string> = [
  "nothing", "null", "a boolean", "an integer", "a big integer", "a float", "a decimal",
  "text", "bytes", "an array", "a map",
];

export class Field {
  constructor(readonly name: string, readonly value: Doc) {}
}

/** Checks a document and gives its root. A malformed one fails the record, and is missing. */
export function open(bytes: Uint8Array): Doc {
  const fault = check(bytes);
  if (fault) fail(fault);
  return new Doc(bytes, fault ? 0 : bytes.dataStart);
}

/**
 * An item of a document. `get` and `at` give a missing item when there is none,
 * so they can be chained. The `as` methods, `items` and `fields` fail the
 * record when the item has another type, naming its path, and return a zero.
 */
export class Doc {
  private head: usize;

  constructor(
    private owner: Uint8Array, private start: usize, private parent: Doc | null = null,
    private name: string | null = null, private index: i32 = 0,
  ) {
    this.head = start ? untag(start) : 0;
  }

  get type(): Type {
    const head = this.head;
    if (!head) return Type.Missing;
    switch (majorAt(head)) {
      case Major.Unsigned:
      case Major.Negative: return Type.Int;
      case Major.Bytes: return Type.Bytes;
      case Major.Text: return Type.Text;
      case Major.Array: return Type.Array;
      case Major.Map: return Type.Map;
      case Major.Tag: return argumentAt(head) == <u64>Tag.Decimal ? Type.Decimal : Type.BigInt;
      default: return infoAt(head) > Info.Bits8 ? Type.Float : infoAt(head) == Info.Null ? Type.Null : Type.Bool;
    }
  }

  /** False for a missing item and for null. */
  get present(): bool {
    return this.type > Type.Null;
  }

  /** The number of items in an array or fields in a map, else 0. */
  get length(): i32 {
    return this.type >= Type.Array ? <i32>argumentAt(this.head) : 0;
  }

  /** The dotted path from the root. */
  get path(): string {
    const parent = this.parent;
    if (!parent) return "";
    const name = this.name;
    const step = name !== null ? name.replaceAll(".", "\\.") : this.index.toString();
    return parent.parent ? `${parent.path}.${step}` : step;
  }

  /** The item as CBOR. Empty when it is missing. */
  get encoded(): Uint8Array {
    return view(this.owner, this.start, this.start ? <i32>(skip(this.start) - this.start) : 0);
  }

  get(name: string): Doc {
    if (this.type == Type.Map) {
      let at = bodyAt(this.head);
      for (let left = this.length; left > 0; left--) {
        at = untag(at);
        const len = <i32>argumentAt(at);
        const value = bodyAt(at) + len;
        if (spells(bodyAt(at), len, name)) return new Doc(this.owner, value, this, name);
        at = skip(value);
      }
    }
    return new Doc(this.owner, 0, this, name);
  }

  at(index: i32): Doc {
    let at: usize = 0;
    if (this.type == Type.Array && index >= 0 && index < this.length) {
      at = bodyAt(this.head);
      for (let i = 0; i < index; i++) at = skip(at);
    }
    return new Doc(this.owner, at, this, null, index);
  }

  items(): Doc[] {
    const items: Doc[] = [];
    if (!this.expect(Type.Array)) return items;
    for (let i = 0, at = bodyAt(this.head); i < this.length; i++, at = skip(at)) {
      items.push(new Doc(this.owner, at, this, null, i));
    }
    return items;
  }

  fields(): Field[] {
    const fields: Field[] = [];
    if (!this.expect(Type.Map)) return fields;
    for (let i = 0, at = bodyAt(this.head); i < this.length; i++, at = skip(at)) {
      const name = uncheckedText(this.content(untag(at)));
      at = skip(at);
      fields.push(new Field(name, new Doc(this.owner, at, this, name)));
    }
    return fields;
  }

  asBool(): bool {
    return this.expect(Type.Bool) && infoAt(this.head) == Info.True;
  }

  asI64(): i64 {
    if (!this.expect(Type.Int)) return 0;
    const argument = <i64>argumentAt(this.head);
    if (argument >= 0) return majorAt(this.head) == Major.Negative ? -1 - argument : argument;
    this.fail(`${this.asDigits()} does not fit in an i64`);
    return 0;
  }

  asU64(): u64 {
    if (!this.expect(Type.Int)) return 0;
    if (majorAt(this.head) == Major.Unsigned) return argumentAt(this.head);
    this.fail(`${this.asDigits()} is negative`);
    return 0;
  }

  /** Takes any number. One with more digits than an f64 holds is approximated, and one beyond its range fails the record. */
  asF64(): f64 {
    const type = this.type;
    if (type == Type.Float) return floatAt(this.head);
    if (type == Type.Decimal) return this.finite(`${this.mantissa.asDigits()}e${this.exponent}`);
    if (type == Type.Int && <i64>argumentAt(this.head) >= 0) return <f64>this.asI64();
    if (type == Type.Int || type == Type.BigInt) return this.finite(this.asDigits());
    this.mismatch("a number");
    return 0;
  }

  /** Prints an integer of any size. */
  asDigits(): string {
    const head = this.head;
    let size: Natural;
    let negative: bool;
    if (this.type == Type.BigInt) {
      const magnitude = this.content(untag(bodyAt(head)));
      size = new Natural();
      for (let i = 0; i < magnitude.length; i++) size.multiplyAdd(256, magnitude[i]);
      negative = argumentAt(head) == <u64>Tag.NegativeBig;
    } else {
      if (!this.expect(Type.Int)) return "0";
      if (<i64>argumentAt(head) >= 0) return this.asI64().toString();
      size = new Natural(argumentAt(head));
      negative = majorAt(head) == Major.Negative;
    }
    return negative ? "-" + size.multiplyAdd(1, 1).toString() : size.toString();
  }

  /** A decimal is its mantissa, an integer, times ten to its exponent. */
  get mantissa(): Doc {
    return this.decimalPart(1);
  }

  get exponent(): i64 {
    return this.decimalPart(0).asI64();
  }

  asString(): string {
    return this.expect(Type.Text) ? uncheckedText(this.content(this.head)) : "";
  }

  /** Takes bytes, or text as UTF-8. */
  asBytes(): Uint8Array {
    return this.type == Type.Text || this.expect(Type.Bytes) ? this.content(this.head) : EMPTY;
  }

  /** Fails the record, naming this item. On the configuration, it refuses that field. */
  fail(message: string): void {
    failAt(this.path, message);
  }

  private finite(literal: string): f64 {
    const nearest = parseFloat(literal);
    if (isFinite(nearest)) return nearest;
    this.fail(`${literal} does not fit in an f64`);
    return 0;
  }

  private decimalPart(index: i32): Doc {
    return new Doc(this.owner, this.expect(Type.Decimal) ? bodyAt(this.head) : 0).at(index);
  }

  private content(head: usize): Uint8Array {
    return view(this.owner, bodyAt(head), <i32>argumentAt(head));
  }

  private expect(type: Type): bool {
    if (this.type != type) this.mismatch(TYPE_NAMES[type]);
    return this.type == type;
  }

  private mismatch(expected: string): void {
    this.fail(`expected ${expected}, found ${TYPE_NAMES[this.type]}`);
  }
}
