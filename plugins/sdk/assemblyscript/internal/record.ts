import { EMPTY, Writer, bytesOf, spells, uncheckedText, utf8, view } from "./bytes";
import { Clock } from "./time";
import { Value } from "./value";

export enum Event { Record, Timer, Punctuation }

export class Header {
  constructor(readonly name: string, readonly value: Uint8Array | null) {}
}

const HEADER_HEAD_SIZE = 8;

/** Names may repeat, and order is kept. Changes give new headers. */
export class Headers {
  constructor(readonly encoded: Uint8Array = EMPTY) {}

  all(): Header[] {
    const all: Header[] = [];
    for (let at = this.encoded.dataStart; at < this.end; at = this.after(at)) {
      all.push(new Header(uncheckedText(view(this.encoded, at + HEADER_HEAD_SIZE, load<i32>(at))), this.valueAt(at)));
    }
    return all;
  }

  /** The last header of that name. */
  get(name: string): Header | null {
    let last: usize = 0;
    for (let at = this.encoded.dataStart; at < this.end; at = this.after(at)) {
      if (this.isNamed(at, name)) last = at;
    }
    return last ? new Header(name, this.valueAt(last)) : null;
  }

  /** These headers and one more, whose value is a string or a Uint8Array, and may be null. */
  with<T>(name: string, value: T): Headers {
    const nameBytes = utf8(name);
    const valueBytes = bytesOf(value);
    const out = new Writer();
    out.write(this.encoded);
    const head = out.extend(HEADER_HEAD_SIZE);
    store<i32>(head, nameBytes.length);
    store<i32>(head, changetype<usize>(value) ? valueBytes.length : -1, 4);
    out.write(nameBytes);
    out.write(valueBytes);
    return new Headers(out.bytes);
  }

  /** These headers, less all of that name. */
  without(name: string): Headers {
    const out = new Writer();
    for (let at = this.encoded.dataStart; at < this.end; at = this.after(at)) {
      if (!this.isNamed(at, name)) out.write(view(this.encoded, at, <i32>(this.after(at) - at)));
    }
    return new Headers(out.bytes);
  }

  private get end(): usize {
    return this.encoded.dataStart + this.encoded.length;
  }

  private isNamed(at: usize, name: string): bool {
    return spells(at + HEADER_HEAD_SIZE, load<i32>(at), name);
  }

  private valueAt(at: usize): Uint8Array | null {
    const len = load<i32>(at, 4);
    return len < 0 ? null : view(this.encoded, at + HEADER_HEAD_SIZE + load<u32>(at), len);
  }

  private after(at: usize): usize {
    return at + HEADER_HEAD_SIZE + load<u32>(at) + max(load<i32>(at, 4), 0);
  }
}

/** Change a record and emit it as often as you like. Times are milliseconds since the Unix epoch. */
export class Record {
  // Emitting takes only what the constructor takes.
  event: Event = Event.Record;
  /** For a record, an index into `Setup.parents`. */
  parent: i32 = 0;
  /** For a timer. */
  clock: Clock = Clock.Stream;
  /** For a punctuation. */
  schedule: i32 = 0;
  topic: string = "";
  partition: i32 = 0;
  offset: i64 = -1;
  /** -1 when there is none. */
  streamTime: i64 = -1;
  wallTime: i64 = 0;
  /** Whether it is a change of a table's row. Only a processor that takes `Records.Changes` gets those. */
  isChange: bool = false;
  /** The row that a change replaces or deletes, exactly as the processor got it. Null for a new row. */
  old: Record | null = null;
  /** What was last given to `resumeAt` for this record. Null at first. */
  resumedAt: Uint8Array | null = null;

  constructor(
    public key: Uint8Array | null, public value: Value, public timestamp: i64, public headers: Headers = new Headers(),
  ) {}
}
