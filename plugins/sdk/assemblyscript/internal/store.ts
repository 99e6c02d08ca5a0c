// Stores and globals. A key is a string or a Uint8Array, and null is taken as empty.
import { EMPTY, bytesOf } from "./bytes";
import * as host from "./host";
import { Value } from "./value";

export enum Direction { Forward, Reverse }

const FIRST_BUFFER = 4 << 10;
// Pages start small, since many scans want one entry, and then double.
const FIRST_PAGE_ENTRIES = 8;
const LARGEST_PAGE_ENTRIES = 256;
const ENTRY_HEAD_SIZE = 9;

const firstBuffer = new Uint8Array(FIRST_BUFFER);

abstract class Table {
  constructor(protected index: i32, private global: bool) {}

  /** A key that is not there gives a null value. */
  get<K>(key: K): Value {
    const bytes = bytesOf(key);
    const len = this.read(bytes, firstBuffer);
    if (len < 0) return Value.tombstone();
    if (len <= FIRST_BUFFER) return new Value(firstBuffer[0], firstBuffer.slice(1, len));
    const found = new Uint8Array(len);
    this.read(bytes, found);
    return new Value(found[0], found.subarray(1));
  }

  /**
   * Visits `from <= key < to`. A null bound is open. Entries are read a page at
   * a time, so the scan may miss writes that are made ahead of it.
   */
  scan(from: Uint8Array | null = null, to: Uint8Array | null = null, direction: Direction = Direction.Forward): Scan {
    return new Scan(this.index, this.global, bytesOf(from).slice(), to ? to.slice() : null, direction);
  }

  private read(key: Uint8Array, buffer: Uint8Array): i32 {
    return this.global
      ? host.globalGet(this.index, key.dataStart, key.length, buffer.dataStart, buffer.length)
      : host.storeGet(this.index, key.dataStart, key.length, buffer.dataStart, buffer.length);
  }
}

/** One of the node's `globals`, by position. `Setup.global` finds one by name. */
export class Global extends Table {
  constructor(index: i32) {
    super(index, true);
  }
}

/** One of the node's `stores`, by position. `Setup.store` finds one by name. */
export class Store extends Table {
  constructor(index: i32) {
    super(index, false);
  }

  /** Putting a tombstone deletes. */
  put<K>(key: K, value: Value): void {
    const bytes = bytesOf(key);
    host.storePut(this.index, bytes.dataStart, bytes.length, value.kind, value.bytes.dataStart, value.bytes.length);
  }

  delete<K>(key: K): void {
    const bytes = bytesOf(key);
    host.storeDelete(this.index, bytes.dataStart, bytes.length);
  }
}

/** `for (const scan = store.scan(); scan.next(); ) { … scan.key … scan.value … }` */
export class Scan {
  key: Uint8Array = EMPTY;
  value: Value = Value.tombstone();
  // What is left of the page.
  private rest: Uint8Array = EMPTY;
  private pageSize: i32 = FIRST_BUFFER;
  private max: i32 = FIRST_PAGE_ENTRIES;

  constructor(
    private index: i32, private global: bool, private from: Uint8Array, private to: Uint8Array | null,
    private direction: Direction,
  ) {}

  next(): bool {
    if (this.rest.length == 0) this.readPage();
    const rest = this.rest;
    if (rest.length == 0) return false;
    const keyEnd = ENTRY_HEAD_SIZE + load<i32>(rest.dataStart);
    const valueEnd = keyEnd + load<i32>(rest.dataStart, 4);
    this.key = rest.subarray(ENTRY_HEAD_SIZE, keyEnd);
    this.value = new Value(rest[8], rest.subarray(keyEnd, valueEnd));
    this.rest = rest.subarray(valueEnd);
    if (this.rest.length == 0) this.movePast(this.key);
    return true;
  }

  private movePast(key: Uint8Array): void {
    if (this.direction == Direction.Reverse) {
      this.to = key.slice();
    } else {
      this.from = new Uint8Array(key.length + 1);
      this.from.set(key);
    }
  }

  // Each page is new, so that earlier keys and values stay as they are.
  private readPage(): void {
    const from = this.from;
    const to = bytesOf(this.to);
    const toLen = this.to ? to.length : -1;
    for (;;) {
      const page = new Uint8Array(this.pageSize);
      const len = this.global
        ? host.globalScan(
          this.index, from.dataStart, from.length, to.dataStart, toLen, this.direction, this.max, page.dataStart, page.length)
        : host.storeScan(
          this.index, from.dataStart, from.length, to.dataStart, toLen, this.direction, this.max, page.dataStart, page.length);
      if (len <= page.length) {
        this.rest = page.subarray(0, len);
        this.max = min(2 * this.max, LARGEST_PAGE_ENTRIES);
        return;
      }
      this.pageSize = len;
    }
  }
}
