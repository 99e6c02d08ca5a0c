// The conformance guest for TypeScript. ../../doc.go says what it must do.
import type { BaseContext, Clock, Context, Decision, Entry, Failure, Global, Punctuation, Record, Store, Timer } from "wasmstreams";

const clocks: Clock[] = ["stream", "wall", "watermark"];
const encoder = new TextEncoder();
const decoder = new TextDecoder();

let notes: Store;
let rates: Global;

export function init(ctx: Context): void {
  const { limits, every, idle, table, declare } = ctx.config;
  const max = limits?.max ?? 0;
  if (!Number.isInteger(max)) ctx.refuse("limits.max", "expected an integer");
  if (max < 0) ctx.refuse("limits.max", "must not be negative");
  if (ctx.role !== "processor") return;

  notes = ctx.store("notes");
  rates = ctx.global("rates");
  if (every) {
    ctx.schedule("stream", every);
    ctx.schedule("wall", every);
  }
  if (idle) ctx.watermarkIdle(idle);
  if (table) ctx.declare({ takes: "changes", gives: "table", rows: "named", keepsTable: true, needsValues: true });
  if (!declare) return;
  const meaning = { window: "size 1h", "field größe": "max(größe)" };
  ctx.declare({
    keys: "changed",
    keyPath: ["a", "b"],
    takes: "events",
    gives: "table",
    outputs: [],
    global: "results",
    keepsTime: true,
    delay: 5,
    anyOrder: true,
    silentTimers: true,
    keyFrom: "a.b, in capitals",
    stores: [
      { by: "path", path: ["id"], access: "exclusive", layout: "notes", history: 7, meaning },
      { by: "path", path: [], meaning: {} },
    ],
  });
}

function answer(ctx: Context, value: unknown): void {
  ctx.emit({ value, headers: null });
}

export function onTimer(timer: Timer, ctx: Context): void {
  answer(ctx, { clock: clocks.indexOf(timer.clock) });
}

export function onPunctuation({ schedule }: Punctuation, ctx: Context): void {
  answer(ctx, { schedule });
}

/** A store holds no tombstones, so null in one is the document. */
function stored(value: unknown): unknown {
  return value === null ? Document.from(null) : (value ?? null);
}

function documentOf(record: Record): Document {
  if (!record.document) throw new Error("expected a document");
  return record.document;
}

function rebuild(item: unknown): unknown {
  if (typeof item !== "object" || item === null || item instanceof Uint8Array || item instanceof Decimal) return item;
  const container = item as { [name: string]: unknown };
  for (const name of Object.keys(container)) container[name] = rebuild(container[name]);
  return container;
}

function toFloat(price: unknown): number {
  if (typeof price === "number") return price;
  if (typeof price === "bigint") return new Decimal(price).toNumber();
  if (price instanceof Decimal) return price.toNumber();
  throw new Error("expected a number");
}

function scan(source: Global, record: Record, ctx: Context): void {
  for (const [key, value] of source.scan(record.value)) ctx.emit({ key, value: stored(value), headers: null });
}

function zoneOffset(record: Record, ctx: Context): number {
  try {
    return ctx.zoneOffset(record.key ?? "", record.value.time);
  } catch {
    return -1;
  }
}

function textOf(value: unknown): string {
  return value instanceof Uint8Array ? decoder.decode(value) : String(value);
}

const ops: { [name: string]: (record: Record, ctx: Context) => unknown } = {
  describe({ parent, topic, partition, offset, streamTime, wallTime }, ctx) {
    answer(ctx, { parent, topic, partition, offset, stream_time: streamTime, wall_time: wallTime });
  },
  setup: (_, ctx) => answer(ctx, { plugin: ctx.plugin, node: ctx.node, config: ctx.config }),
  copy(record, ctx) {
    record.headers.delete("op");
    record.headers.append("copied", "yes");
    ctx.emit({ ...record, timestamp: BigInt(record.timestamp) + 1n });
  },
  put: (record) => notes.put(record.key, record.document ?? record.value),
  delete: (record) => notes.delete(record.key ?? ""),
  get: (record, ctx) => answer(ctx, stored(notes.get(record.key))),
  global_get: (record, ctx) => answer(ctx, stored(rates.get(record.key))),
  fail(record, ctx) {
    notes.put(record.key, record.value);
    ctx.emit(record);
    throw new Error(textOf(record.value));
  },
  panic(record) {
    throw textOf(record.value);
  },
  bug: (record) => record.value.missing.field,
  old(record, ctx) {
    if (record.old) ctx.emit(record.old);
    else answer(ctx, encoder.encode(record.isChange ? "new" : "event"));
  },
  row(record, ctx) {
    ctx.emit(record, { row: record.value });
    ctx.settle(record.key, record.value);
  },
  resume(record, ctx) {
    // As a key, the position turns into its bytes.
    answer(ctx, new Headers({ position: record.resumedAt }).getBytes("position"));
    ctx.resumeAt(record.value);
  },
  json: (record, ctx) => answer(ctx, encoder.encode(documentOf(record).json())),
  key: (record, ctx) => ctx.emit({ key: documentOf(record).key(), value: null, headers: null }),
  rebuild: (record, ctx) => answer(ctx, Document.from(rebuild(record.value))),
  pick: (record, ctx) => answer(ctx, toFloat(record.value.items[1].price)),
  fan_out(record, ctx) {
    for (let i = 0; i < record.value.count; i++) answer(ctx, i);
  },
  route: (record, ctx) => ctx.emit(record, record.value),
  scan: (record, ctx) => scan(notes, record, ctx),
  global_scan: (record, ctx) => scan(rates, record, ctx),
  timer_set: ({ key, value }, ctx) => ctx.setTimer(clocks[value.clock], value.due, key),
  timer_cancel: ({ key, value }, ctx) => ctx.cancelTimer(clocks[value.clock], value.due, key),
  watermark: ({ value }, ctx) => answer(ctx, ctx.advanceWatermark(value.time)),
  highest: (_, ctx) => answer(ctx, ctx.highestWatermark()),
  zone: (record, ctx) => answer(ctx, zoneOffset(record, ctx)),
  schedule_cancel: ({ value }, ctx) => ctx.cancelSchedule(value.schedule),
  log: ({ value }) => [console.debug, console.log, console.warn, console.error][value.level](value.text),
  measure({ value }, ctx) {
    ctx.count("seen", value.counter);
    ctx.gauge("level", value.gauge);
  },
  schema: ({ value }, ctx) => answer(ctx, encoder.encode(ctx.schema(value).schema)),
};

export function process(record: Record, ctx: Context): void {
  const op = record.headers.get("op");
  if (op) ops[op](record, ctx);
  else ctx.emit(record);
}

function is(data: unknown, text: string): boolean {
  return data instanceof Uint8Array && data.length === text.length && decoder.decode(data) === text;
}

export function deserialize(data: Uint8Array, { topic, part }: BaseContext) {
  if (is(data, "bad")) throw new Error("cannot read that");
  return is(data, "gone") ? null : { topic, part, data };
}

export function serialize(value: Uint8Array, { record }: BaseContext): Uint8Array | string {
  if (is(value, "bad")) throw new Error("cannot write that");
  if (record.document) return `${record.topic}:${record.document.json()}`;
  const head = encoder.encode(`${record.topic}:`);
  const wire = new Uint8Array(head.length + value.length);
  wire.set(head);
  wire.set(value, head.length);
  return wire;
}

export function handleError({ stage, kind, node, plugin, message }: Failure, record: Record): Decision {
  console.log(`handling ${stage}|${kind}|${node}|${plugin}|${record.offset}|${message}`);
  if (record.key === "stop") return "stop";
  return record.key === "dead" ? "dead-letter" : "skip";
}

export function migrate({ key, value, version }: Entry, ctx: BaseContext) {
  if (key === "bad") throw new Error("cannot migrate that");
  if (key === "gone") return null;
  return value instanceof Uint8Array ? value : { store: ctx.stores[0], key, old: value, from: version, to: ctx.version };
}
