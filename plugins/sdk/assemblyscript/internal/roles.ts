// The roles: each export runs the function that the plugin registered for it.
import { Doc, open } from "./document";
import { fail, takeFault } from "./fault";
import { Status, addEntry, addError, beginFrame, beginRecord, detail, dropEntries, endFrame, readChange, resumes } from "./frame";
import { Event, Record } from "./record";
import { Global, Store } from "./store";
import { Value } from "./value";

function optionalText(doc: Doc): string {
  return doc.present ? doc.asString() : "";
}

function names(doc: Doc): string[] {
  return doc.present ? doc.items().map<string>((name: Doc): string => name.asString()) : [];
}

function find(listed: string[], name: string, setting: string): i32 {
  const index = listed.indexOf(name);
  if (index < 0) fail(`the plugin needs "${name}" among the node's ${setting}`);
  return index;
}

/** Where the instance runs. It lasts as long as the instance, and so does its config. */
export class Setup {
  readonly role: string;
  readonly plugin: string;
  readonly node: string;
  /** For a format, "key" or "value". */
  readonly part: string;
  readonly topic: string;
  /** Reading a field as the wrong type refuses the configuration at that field. */
  readonly config: Doc;
  readonly parents: string[];
  readonly stores: string[];
  readonly globals: string[];
  /** For a migration, the version that it brings the entries of its one store to. */
  readonly version: i64;

  constructor(doc: Doc) {
    this.role = optionalText(doc.get("role"));
    this.plugin = optionalText(doc.get("plugin"));
    this.node = optionalText(doc.get("node"));
    this.part = optionalText(doc.get("part"));
    this.topic = optionalText(doc.get("topic"));
    this.config = open(doc.get("config").encoded.slice());
    this.parents = names(doc.get("parents"));
    this.stores = names(doc.get("stores"));
    this.globals = names(doc.get("globals"));
    const version = doc.get("version");
    this.version = version.present ? version.asI64() : 0;
  }

  /** Refuses the configuration if the node does not list that store. */
  store(name: string): Store {
    return new Store(find(this.stores, name, "stores"));
  }

  /** Refuses the configuration if the node does not list that global. */
  global(name: string): Global {
    return new Global(find(this.globals, name, "globals"));
  }
}

export class Failure {
  /** "deserialize", "timestamp", "process", "serialize" or "produce". */
  readonly stage: string;
  /** "error", "trap", "timeout" or "limit". */
  readonly kind: string;
  readonly message: string;
  readonly node: string;
  readonly plugin: string;

  constructor(doc: Doc) {
    this.stage = optionalText(doc.get("stage"));
    this.kind = optionalText(doc.get("kind"));
    this.message = optionalText(doc.get("message"));
    this.node = optionalText(doc.get("node"));
    this.plugin = optionalText(doc.get("plugin"));
  }
}

export enum Decision { Stop = 1, Skip, DeadLetter }

/** An entry of a store that is to be migrated. The version that it is at may be more than one below `Setup.version`. */
export class OldEntry {
  constructor(readonly key: Uint8Array, readonly value: Value, readonly version: i64) {}
}

type Init = (setup: Setup) => void;
type Convert = (record: Record) => Value;
type Process = (record: Record) => void;
type Handle = (record: Record, failure: Failure) => Decision;
type Migrate = (entry: OldEntry) => Value;

let init: Init | null = null;
let deserialize: Convert | null = null;
let serialize: Convert | null = null;
let process: Process | null = null;
let handle: Handle | null = null;
let migrate: Migrate | null = null;

/** Runs once for each instance, before any record. */
export function onInit(callback: Init): void {
  init = callback;
}

/** The data to convert is `record.value`, for keys too. It is never null. */
export function onDeserialize(callback: Convert): void {
  deserialize = callback;
}

/** The data to convert is `record.value`, for keys too. It is never null. */
export function onSerialize(callback: Convert): void {
  serialize = callback;
}

/** Gets timers and punctuations too, if the plugin asks for any: see `record.event`. */
export function onProcess(callback: Process): void {
  process = callback;
}

/** A handler that fails stops the application. */
export function onError(callback: Handle): void {
  handle = callback;
}

/**
 * Returns the entry's new value, or a tombstone to delete it. A failure fails the migration.
 * It reaches no store, and must give the same result each time that it is asked.
 */
export function onMigrate(callback: Migrate): void {
  migrate = callback;
}

/** In `onInit`, refuses the field of `config` at a dotted path. Call it once for each mistake. */
export function refuse(path: string, message: string): void {
  addError(message, path);
}

export function ws_init(frame: usize): usize {
  beginFrame(frame);
  const record = beginRecord(0);
  const callback = init;
  if (callback) callback(new Setup(record.value.doc));
  const fault = takeFault();
  if (fault) refuse(fault.path, fault.message);
  return endFrame();
}

function convertAll(frame: usize, convert: Convert): usize {
  for (let i = 0, count = beginFrame(frame); i < count; i++) {
    const value = convert(beginRecord(i));
    const fault = takeFault();
    if (fault) addError(fault.toString());
    else addEntry(Status.Result, value);
  }
  return endFrame();
}

export function ws_deserialize(frame: usize): usize {
  return convertAll(frame, assert(deserialize, "the plugin must call onDeserialize"));
}

export function ws_serialize(frame: usize): usize {
  return convertAll(frame, assert(serialize, "the plugin must call onSerialize"));
}

export function ws_migrate(frame: usize): usize {
  return convertAll(frame, (record: Record): Value => {
    const callback = assert(migrate, "the plugin must call onMigrate");
    return callback(new OldEntry(record.key!, record.value, record.offset));
  });
}

export function ws_process(frame: usize): usize {
  const callback = assert(process, "the plugin must call onProcess");
  for (let i = 0, count = beginFrame(frame); i < count && !resumes(); i++) {
    const record = beginRecord(i);
    if (record.event > Event.Punctuation) continue;
    readChange(record);
    callback(record);
    const fault = takeFault();
    if (fault) {
      dropEntries();
      addError(fault.toString());
      break;
    }
  }
  return endFrame();
}

export function ws_handle_error(frame: usize): usize {
  const callback = assert(handle, "the plugin must call onError");
  for (let i = 0, count = beginFrame(frame); i < count; i++) {
    const record = beginRecord(i);
    const decision = callback(record, new Failure(open(detail())));
    const fault = takeFault();
    if (fault) throw new Error(fault.toString());
    addEntry(decision, Value.tombstone());
  }
  return endFrame();
}
