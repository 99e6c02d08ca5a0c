// Frames in and replies out.
import { EMPTY, Writer, spells, uncheckedText, utf8, view } from "./bytes";
import * as host from "./host";
import { Event, Headers, Record } from "./record";
import { Kind, Value } from "./value";

@unmanaged
class FrameHeader {
  headerSize: u32;
  recordSize: u32;
  count: u32;
  records: usize;
  cursor: u32;
  reserved: u32;
  wallTime: i64;
}

@unmanaged
class FrameRecord {
  key: u64;
  value: u64;
  headers: u64;
  timestamp: i64;
  kind: u8;
  event: u8;
  origin: u16;
  partition: i32;
  offset: i64;
  topic: u64;
  streamTime: i64;
  detail: u64;
}

@unmanaged
class ReplyHeader {
  headerSize: u32;
  entrySize: u32;
  count: u32;
  entries: usize;
}

@unmanaged
class ReplyEntry {
  key: u64;
  value: u64;
  headers: u64;
  timestamp: i64;
  kind: u8;
  status: u8;
  zero: u16;
  index: u32;
  output: u64;
  topic: u64;
  row: u64;
}

export const enum Status { Result, Error, Settled = 4 }

// A span is one u64: its address in the low half, its length in the high.
const NULL_SPAN: u64 = 0xffffffff_00000000;

let buffer = EMPTY;
let lastTopic = "";
let frame = changetype<FrameHeader>(0);
const reply = changetype<ReplyHeader>(memory.data(offsetof<ReplyHeader>()));
const entries = new Writer();
// The collector cannot see into entries, so this keeps what they point to.
let kept: Uint8Array[] = [];
let resuming = false;

export function wasmstreams_abi_v1(): void {}

export function ws_buffer(size: i32): usize {
  buffer = new Uint8Array(size);
  return buffer.dataStart;
}

/** Starts on a frame, and returns the number of its records. */
export function beginFrame(address: usize): i32 {
  frame = changetype<FrameHeader>(address);
  entries.length = 0;
  kept = [];
  resuming = false;
  return frame.count;
}

export function endFrame(): usize {
  reply.headerSize = offsetof<ReplyHeader>();
  reply.entrySize = offsetof<ReplyEntry>();
  reply.count = entries.length / offsetof<ReplyEntry>();
  reply.entries = entries.start;
  return changetype<usize>(reply);
}

function fromSpan(span: u64): Uint8Array {
  return view(buffer, <usize>span, <i32>(span >> 32));
}

function current(): FrameRecord {
  return changetype<FrameRecord>(frame.records + frame.cursor * frame.recordSize);
}

/** Moves the cursor to a record and reads it. */
export function beginRecord(index: i32): Record {
  frame.cursor = index;
  return read(current());
}

/** Adds what only a processor gets to the record under the cursor. */
export function readChange(record: Record): void {
  const raw = current();
  if (raw.detail >> 32 > 0) record.resumedAt = fromSpan(raw.detail);
  const size = offsetof<FrameRecord>();
  const address = <usize>frame.recordSize > size ? load<usize>(changetype<usize>(raw) + size) : 0;
  if (address == 0) return;
  const old = changetype<FrameRecord>(address);
  record.isChange = true;
  if (old.kind != Kind.Null) record.old = read(old);
}

function read(raw: FrameRecord): Record {
  const record = new Record(
    <i64>raw.key < 0 ? null : fromSpan(raw.key),
    raw.kind == Kind.Null ? Value.tombstone() : new Value(raw.kind, fromSpan(raw.value)),
    raw.timestamp,
    new Headers(fromSpan(raw.headers)),
  );
  record.event = raw.event;
  if (record.event == Event.Record) record.parent = raw.origin;
  else if (record.event == Event.Timer) record.clock = raw.origin;
  else record.schedule = raw.origin;
  if (!spells(<usize>raw.topic, <i32>(raw.topic >> 32), lastTopic)) lastTopic = uncheckedText(fromSpan(raw.topic));
  record.topic = lastTopic;
  record.partition = raw.partition;
  record.offset = raw.offset;
  record.streamTime = raw.streamTime;
  record.wallTime = frame.wallTime;
  return record;
}

export function detail(): Uint8Array {
  return fromSpan(current().detail);
}

// Makes bytes last, unchanged, until the host has read the reply. The frame already does.
function keep(bytes: Uint8Array): u64 {
  if (bytes.length == 0) return 0;
  if (bytes.buffer !== buffer.buffer) {
    bytes = bytes.slice();
    kept.push(bytes);
  }
  return <u64>bytes.dataStart | (<u64>bytes.length << 32);
}

/** Answers the record under the cursor. The entry holds until the next is added. */
export function addEntry(status: i32, value: Value): ReplyEntry {
  const address = entries.extend(offsetof<ReplyEntry>());
  memory.fill(address, 0, offsetof<ReplyEntry>());
  const entry = changetype<ReplyEntry>(address);
  entry.value = keep(value.bytes);
  entry.kind = <u8>value.kind;
  entry.status = <u8>status;
  entry.index = frame.cursor;
  return entry;
}

export function addError(message: string, path: string = ""): void {
  const entry = addEntry(Status.Error, Value.raw(message));
  entry.key = keep(utf8(path));
}

/** Takes back the entries of the record under the cursor. */
export function dropEntries(): void {
  const size = <i32>offsetof<ReplyEntry>();
  while (entries.length > 0 && changetype<ReplyEntry>(entries.start + entries.length - size).index == frame.cursor) {
    entries.length -= size;
  }
}

/**
 * Sends a record on: to the main output or a named one, and for a sink with
 * `topics` to a topic. Whatever is still a view of the input is not copied.
 */
export function emit(record: Record, output: string = "", topic: string = ""): void {
  const entry = addEntry(Status.Result, record.value);
  const key = record.key;
  entry.key = key ? keep(key) : NULL_SPAN;
  entry.headers = keep(record.headers.encoded);
  entry.timestamp = record.timestamp;
  if (output.length > 0) entry.output = keep(utf8(output));
  if (topic.length > 0) entry.topic = keep(utf8(topic));
}

function lastEntry(): ReplyEntry {
  return changetype<ReplyEntry>(entries.start + entries.length - offsetof<ReplyEntry>());
}

/** `emit` for a table with `Rows.Named`. `row` says which of its key's rows the record replaces. */
export function emitRow(record: Record, row: Uint8Array): void {
  emit(record);
  lastEntry().row = keep(row);
}

/**
 * Says that a row of the table will never change again, as when its window has closed. It
 * stays in all results, and the host can forget it. Leave `row` out unless rows are named.
 */
export function settle(key: Uint8Array, row: Uint8Array = EMPTY): void {
  emitRow(new Record(key, Value.tombstone(), 0), row);
  lastEntry().status = <u8>Status.Settled;
}

/**
 * Asks for the current record again, to answer it in instalments. Commits may fall between them, and
 * the node gets nothing else meanwhile. It must write its first store. `position` must not be empty.
 */
export function resumeAt(position: Uint8Array): void {
  host.resumeAt(position.dataStart, position.length);
  resuming = true;
}

/** Whether the current record is to come again, so that the rest of the frame must wait. */
export function resumes(): bool {
  return resuming;
}
