// Bytes, and the ways between them and strings.
import { isUTF8 } from "./cbor";
import { fail } from "./fault";

export const EMPTY = new Uint8Array(0);

/** Encodes a string. A lone surrogate becomes U+FFFD. */
export function utf8(value: string): Uint8Array {
  return Uint8Array.wrap(String.UTF8.encode(value, false, String.UTF8.ErrorMode.REPLACE));
}

/** Decodes UTF-8. Null gives the empty string, and so do bytes that are not UTF-8, which fail the record. */
export function text(bytes: Uint8Array | null): string {
  if (!bytes) return "";
  if (isUTF8(bytes.dataStart, bytes.dataStart + bytes.length)) return uncheckedText(bytes);
  fail("text is not valid UTF-8");
  return "";
}

/** Decodes bytes that are taken to be UTF-8, and garbles any others. */
export function uncheckedText(bytes: Uint8Array | null): string {
  return bytes ? String.UTF8.decodeUnsafe(bytes.dataStart, bytes.length) : "";
}

/** Takes a string or a Uint8Array, as keys may be either. Null is taken as empty. */
export function bytesOf<T>(value: T): Uint8Array {
  if (!isManaged<T>()) ERROR("expected a string or a Uint8Array; a bare null needs a type, as in <string | null>null");
  else if (!isString<T>() && idof<T>() != idof<Uint8Array>()) ERROR("expected a string or a Uint8Array");
  if (changetype<usize>(value) == 0) return EMPTY;
  if (isString<T>()) return utf8(changetype<string>(value));
  return changetype<Uint8Array>(value);
}

/** The part of `owner` that lies at an address. */
export function view(owner: Uint8Array, address: usize, len: i32): Uint8Array {
  const start = <i32>(address - owner.dataStart);
  return len > 0 ? owner.subarray(start, start + len) : EMPTY;
}

/** Whether the UTF-8 at an address is `value`. It allocates nothing for ASCII. */
export function spells(address: usize, len: i32, value: string): bool {
  for (let i = 0; i < value.length; i++) {
    const unit = value.charCodeAt(i);
    if (unit >= 0x80) return String.UTF8.decodeUnsafe(address, len) == value;
    if (i == len || <i32>load<u8>(address + i) != unit) return false;
  }
  return len == value.length;
}

export function compare(a: Uint8Array, b: Uint8Array): i32 {
  const order = memory.compare(a.dataStart, b.dataStart, min(a.length, b.length));
  return order != 0 ? order : a.length - b.length;
}

/** Bytes that grow at the end. */
export class Writer {
  length: i32 = 0;
  private space: Uint8Array = new Uint8Array(64);

  get bytes(): Uint8Array {
    return this.space.subarray(0, this.length);
  }

  get start(): usize {
    return this.space.dataStart;
  }

  /** Adds `size` bytes, and returns their address, which holds until the next call. */
  extend(size: i32): usize {
    if (size > this.space.length - this.length) {
      const larger = new Uint8Array(2 * this.length + size);
      memory.copy(larger.dataStart, this.start, this.length);
      this.space = larger;
    }
    this.length += size;
    return this.start + this.length - size;
  }

  byte(value: u32): void {
    store<u8>(this.extend(1), value);
  }

  write(bytes: Uint8Array): void {
    memory.copy(this.extend(bytes.length), bytes.dataStart, bytes.length);
  }

  ascii(value: string): void {
    for (let i = 0; i < value.length; i++) this.byte(value.charCodeAt(i));
  }
}
