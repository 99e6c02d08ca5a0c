// The conformance guest for the AssemblyScript SDK. ../../doc.go says what it must do.
import {
  Builder, Clock, Decision, Direction, Doc, Event, Failure, Global, Headers, Kind, Level, Record, Scan, Setup, Store,
  Type, Value, addToCounter, advanceWatermark, advanceWatermarkWhenIdle, cancelSchedule, cancelTimer, emit, fail,
  getSchema, log, onDeserialize, onError, onInit, onProcess, onSerialize, refuse, schedule, setGauge, setTimer, text,
  toJSON, toKey, utf8,
} from "wasmstreams";
import { Access, Filling, Keys, Reach, Records, UNKNOWN_ZONE, declareManifest, highestTime, zoneOffset } from "wasmstreams";
import { OldEntry, Rows, StoreUse, emitRow, onMigrate, resumeAt, settle } from "wasmstreams";

export * from "wasmstreams/deserializer";
export * from "wasmstreams/handler";
export * from "wasmstreams/migration";
export * from "wasmstreams/processor";
export * from "wasmstreams/serializer";

let setup!: Setup;
let notes!: Store;
let rates!: Global;

onInit((given: Setup): void => {
  setup = given;
  const config = setup.config;
  const max = config.get("limits").get("max");
  if (max.present && max.asI64() < 0) refuse("limits.max", "must not be negative");
  if (setup.role != "processor") return;

  notes = setup.store("notes");
  rates = setup.global("rates");
  if (config.get("every").present) {
    schedule(Clock.Stream, config.get("every").asI64());
    schedule(Clock.Wall, config.get("every").asI64());
  }
  if (config.get("idle").present) advanceWatermarkWhenIdle(config.get("idle").asI64());
  if (config.get("table").present) {
    declareManifest({ takes: Records.Changes, gives: Records.Table, rows: Rows.Named, keepsTable: true, needsValues: true });
  }
  if (!config.get("declare").present) return;
  const use: StoreUse = { by: Reach.Path, path: ["id"], access: Access.Exclusive, layout: "notes", history: 7 };
  use.meaning.set("window", "size 1h").set("field größe", "max(größe)");
  declareManifest({
    keys: Keys.Changed, keyPath: ["a", "b"], takes: Records.Events, gives: Records.Table, outputs: [], global: Filling.Results,
    stores: [use, { by: Reach.Path, path: [] }], keyFrom: "a.b, in capitals",
    keepsTime: true, delay: 5, anyOrder: true, silentTimers: true,
  });
});

function answer(record: Record, value: Value): void {
  emit(new Record(record.key, value, record.timestamp));
}

function describe(record: Record): void {
  const doc = new Builder().beginMap();
  if (record.event == Event.Timer) {
    doc.set("clock", record.clock);
  } else if (record.event == Event.Punctuation) {
    doc.set("schedule", record.schedule);
  } else {
    doc.set("parent", setup.parents[record.parent]).set("topic", record.topic).set("partition", record.partition);
    doc.set("offset", record.offset).set("stream_time", record.streamTime).set("wall_time", record.wallTime);
  }
  answer(record, doc.end().toValue());
}

function copy(record: Record): void {
  const all = record.headers.without("op").all();
  let headers = new Headers();
  for (let i = 0; i < all.length; i++) headers = headers.with(all[i].name, all[i].value);
  const key = record.key;
  const value = new Value(record.value.kind, record.value.bytes.slice());
  emit(new Record(key ? key.slice() : null, value, record.timestamp + 1, headers.with("copied", "yes")));
}

// Shorter integers than this fit in an i64.
const LONG_INTEGER = 19;

function isShort(integer: Doc): bool {
  return integer.type == Type.Int && integer.asDigits().length < LONG_INTEGER;
}

function rebuild(out: Builder, doc: Doc): Builder {
  switch (doc.type) {
    case Type.Map: {
      out.beginMap();
      const fields = doc.fields();
      for (let i = 0; i < fields.length; i++) rebuild(out.name(fields[i].name), fields[i].value);
      return out.end();
    }
    case Type.Array: {
      out.beginArray();
      const items = doc.items();
      for (let i = 0; i < items.length; i++) rebuild(out, items[i]);
      return out.end();
    }
    case Type.Null: return out.addNull();
    case Type.Bool: return out.add(doc.asBool());
    case Type.Text: return out.add(doc.asString());
    case Type.Bytes: return out.add(doc.asBytes());
    case Type.Float: return out.add(doc.asF64());
    case Type.Int:
      if (isShort(doc)) return out.add(doc.asI64());
      return doc.asDigits().startsWith("-") ? out.add(doc) : out.add(doc.asU64());
    case Type.Decimal: return isShort(doc.mantissa) ? out.addDecimal(doc.mantissa.asI64(), doc.exponent) : out.add(doc);
    default: return out.add(doc);
  }
}

function bound(doc: Doc): Uint8Array | null {
  return doc.present ? doc.asBytes() : null;
}

function direction(range: Doc): Direction {
  return range.get("reverse").asBool() ? Direction.Reverse : Direction.Forward;
}

function emitAll(record: Record, scan: Scan): void {
  while (scan.next()) emit(new Record(scan.key, scan.value, record.timestamp));
}

function runOnDocument(record: Record, op: string, doc: Doc): void {
  if (op == "json") {
    answer(record, Value.raw(toJSON(doc)));
  } else if (op == "key") {
    emit(new Record(toKey(doc), Value.tombstone(), record.timestamp));
  } else if (op == "rebuild") {
    answer(record, rebuild(new Builder(), doc).toValue());
  } else if (op == "pick") {
    answer(record, new Builder().add(doc.get("items").at(1).get("price").asF64()).toValue());
  } else if (op == "fan_out") {
    for (let i: i64 = 0, count = doc.get("count").asI64(); i < count; i++) answer(record, new Builder().add(i).toValue());
  } else if (op == "route") {
    emit(record, doc.get("output").asString(), doc.get("topic").asString());
  } else if (op == "scan") {
    emitAll(record, notes.scan(bound(doc.get("from")), bound(doc.get("to")), direction(doc)));
  } else if (op == "global_scan") {
    emitAll(record, rates.scan(bound(doc.get("from")), bound(doc.get("to")), direction(doc)));
  } else if (op == "timer_set") {
    setTimer(<Clock>doc.get("clock").asI64(), doc.get("due").asI64(), record.key);
  } else if (op == "timer_cancel") {
    cancelTimer(<Clock>doc.get("clock").asI64(), doc.get("due").asI64(), record.key);
  } else if (op == "highest") {
    answer(record, new Builder().add(highestTime()).toValue());
  } else if (op == "zone") {
    const key = record.key!;
    const offset = zoneOffset(String.UTF8.decodeUnsafe(key.dataStart, key.length), doc.get("time").asI64());
    answer(record, new Builder().add<i64>(offset == UNKNOWN_ZONE ? -1 : offset).toValue());
  } else if (op == "watermark") {
    answer(record, new Builder().add(advanceWatermark(doc.get("time").asI64())).toValue());
  } else if (op == "schedule_cancel") {
    cancelSchedule(<i32>doc.get("schedule").asI64());
  } else if (op == "log") {
    const level = <Level>doc.get("level").asI64();
    if (level == Level.Info) console.log(doc.get("text").asString());
    else log(level, doc.get("text").asString());
  } else if (op == "measure") {
    addToCounter("seen", doc.get("counter").asI64());
    setGauge("level", doc.get("gauge").asF64());
  } else if (op == "schema") {
    const found = getSchema(doc);
    if (found) answer(record, Value.raw(found.get("schema").asString()));
  } else {
    fail(`unknown op ${op}`);
  }
}

onProcess((record: Record): void => {
  if (record.event != Event.Record) return describe(record);
  const header = record.headers.get("op");
  if (!header) return emit(record);
  const op = text(header.value);
  if (op == "describe") {
    describe(record);
  } else if (op == "setup") {
    const doc = new Builder().beginMap().set("plugin", setup.plugin).set("node", setup.node).set("config", setup.config);
    answer(record, doc.end().toValue());
  } else if (op == "copy") {
    copy(record);
  } else if (op == "put") {
    notes.put(record.key, record.value);
  } else if (op == "delete") {
    notes.delete(record.key);
  } else if (op == "get") {
    answer(record, notes.get(record.key));
  } else if (op == "global_get") {
    answer(record, rates.get(record.key));
  } else if (op == "fail") {
    notes.put(record.key, record.value);
    emit(record);
    fail(text(record.value.bytes));
  } else if (op == "panic") {
    throw new Error(text(record.value.bytes));
  } else if (op == "old") {
    const old = record.old;
    if (old) emit(old);
    else answer(record, Value.raw(record.isChange ? "new" : "event"));
  } else if (op == "row") {
    emitRow(record, record.value.bytes);
    settle(record.key!, record.value.bytes);
  } else if (op == "resume") {
    answer(record, Value.raw(record.resumedAt));
    resumeAt(record.value.bytes);
  } else if (op == "bug") {
    emit(record, record.key![99].toString());
  } else {
    runOnDocument(record, op, record.value.doc);
  }
});

function holds(bytes: Uint8Array | null, word: string): bool {
  return bytes !== null && bytes.length == word.length && text(bytes) == word;
}

onDeserialize((record: Record): Value => {
  const data = record.value.bytes;
  if (holds(data, "bad")) fail("cannot read that");
  if (holds(data, "gone")) return Value.tombstone();
  return new Builder().beginMap().set("topic", setup.topic).set("part", setup.part).set("data", data).end().toValue();
});

onSerialize((record: Record): Value => {
  if (holds(record.value.bytes, "bad")) fail("cannot write that");
  const prefix = utf8(record.topic + ":");
  const body = record.value.kind == Kind.Document ? utf8(toJSON(record.value.doc)) : record.value.bytes;
  const wire = new Uint8Array(prefix.length + body.length);
  wire.set(prefix);
  wire.set(body, prefix.length);
  return Value.raw(wire);
});

onError((record: Record, failure: Failure): Decision => {
  console.log(`handling ${failure.stage}|${failure.kind}|${failure.node}|${failure.plugin}|${record.offset}|${failure.message}`);
  if (holds(record.key, "stop")) return Decision.Stop;
  return holds(record.key, "dead") ? Decision.DeadLetter : Decision.Skip;
});

onMigrate((entry: OldEntry): Value => {
  if (holds(entry.key, "bad")) fail("cannot migrate that");
  if (holds(entry.key, "gone")) return Value.tombstone();
  if (entry.value.kind != Kind.Document) return entry.value;
  const doc = new Builder().beginMap().set("store", setup.stores[0]).set("key", text(entry.key));
  return doc.set("old", entry.value.doc).set("from", entry.version).set("to", setup.version).end().toValue();
});
