// The types for scripts in TypeScript and JavaScript: import type { Context, Record } from "wasmstreams".
// Times are milliseconds since the Unix epoch.

// biome-ignore-all lint/suspicious/noExplicitAny: a value has whatever shape its topic gives it.
declare module "wasmstreams" {
  /** Text and bytes are a key as they are. Anything else becomes JSON with sorted fields. Stores and timers refuse null. */
  export type Key = string | Uint8Array | number | bigint | boolean | object | null;
  export type Time = number | bigint | Date;
  export type Clock = "stream" | "wall" | "watermark";

  /** A record that came in. Its first four fields can be set, and `{...record}` copies them. */
  export interface Record<Value = any> {
    key: string | null;
    /** Null for a tombstone, a Uint8Array for raw bytes, and else plain data. */
    value: Value;
    headers: Headers;
    timestamp: number;

    /** The topic, partition and offset of the input record that caused this one. */
    readonly topic: string;
    readonly partition: number;
    readonly offset: number;
    /** The node that sent it, as `from` names it. */
    readonly parent: string;
    /** -1 when there is none. */
    readonly streamTime: number;
    readonly wallTime: number;
    /** Whether it changes a table's row. Only with `takes: "changes"` in the manifest. */
    readonly isChange: boolean;
    /** The row that a change replaces or deletes. Null for a new row. */
    readonly old: Record<Value> | null;
    /** What was last given to `ctx.resumeAt` for this record. Null at first. */
    readonly resumedAt: string | null;
    /** The key as it came in, as bytes. */
    readonly keyBytes: Uint8Array | null;
    /** The value as it came in. Null for a tombstone and for raw bytes. */
    readonly document: Document | null;
  }

  /** A record to emit. What it leaves out is taken from the current record, timer or punctuation. */
  export interface Output {
    key?: Key;
    /** Null is a tombstone. */
    value?: unknown;
    headers?: HeadersInit | null;
    timestamp?: Time;
  }

  export interface Destination {
    /** A named output. */
    output?: string;
    /** For a sink with `topics`. */
    topic?: string;
    /** With `rows: "named"` in the manifest, which of its key's rows the record replaces. */
    row?: Key;
  }

  export interface Timer {
    readonly key: string;
    /** When it was due. */
    readonly timestamp: number;
    readonly clock: Clock;
    readonly streamTime: number;
    readonly wallTime: number;
  }

  export interface Punctuation {
    /** The clock's reading. */
    readonly timestamp: number;
    /** What `ctx.schedule` returned. */
    readonly schedule: number;
    readonly streamTime: number;
    readonly wallTime: number;
  }

  /** The keys `from <= key < to`, or those with a prefix. Keys are ordered by their bytes. */
  export type Range = ({ from?: Key; to?: Key } | { prefix: NonNullable<Key> }) & { reverse?: boolean };

  export interface Global<Value = any> {
    /** Gives a copy. */
    get(key: Key): Value | undefined;
    /** Reads a page at a time, so it may miss writes that are made ahead of it. */
    scan(range?: Range): Generator<[key: string, value: Value], void>;
  }

  export interface Store<Value = any> extends Global<Value> {
    /** Null deletes. */
    put(key: Key, value: Value | null): void;
    delete(key: Key): void;
  }

  /** What every role is given. */
  export interface BaseContext<Config = any> {
    readonly role: "processor" | "deserializer" | "serializer" | "handler" | "migration";
    readonly plugin: string;
    readonly node: string;
    readonly config: Config;
    /** For a format: what it converts, and the topic of its source or sink. */
    readonly part: "key" | "value" | "";
    readonly topic: string;
    readonly parents: string[];
    readonly stores: string[];
    readonly globals: string[];
    /** For a migration: the version that it brings entries to. */
    readonly version: number;
    /** The record that is being worked on. */
    readonly record: Record;

    /** Only in `init`. Refuses the config, at a dotted path within it. */
    refuse(path: string | null, message: string): void;
    count(name: string, amount?: number | bigint): void;
    gauge(name: string, value: number): void;
    /** How far the clocks of a zone, such as Europe/Berlin, are ahead of UTC at a time. */
    zoneOffset(zone: string, time: Time): number;
    /** Let its exception pass: if the registry has only not answered yet, the record is tried again. */
    schema(request: { id: number } | { subject: string } | { file: true; subject?: string; type?: string; register?: boolean }): Schema;
  }

  /** What a processor is given. */
  export interface Context<Config = any> extends BaseContext<Config> {
    emit(record: Output, to?: Destination): void;
    store<Value = any>(name: string): Store<Value>;
    global<Value = any>(name: string): Global<Value>;

    /** Has `onTimer` called. Timers are kept with the node's first store. */
    setTimer(clock: Clock, due: Time, key: Key): void;
    cancelTimer(clock: Clock, due: Time, key: Key): void;
    /** Raises the watermark if the time is higher, and returns the watermark. */
    advanceWatermark(time: Time): number;
    highestWatermark(): number;
    cancelSchedule(schedule: number): void;

    /** Says that a row of the table will never change again. */
    settle(key: Key, row?: Key): void;
    /** Asks for the current record again, to answer it in instalments. Return after calling it. */
    resumeAt(position: Key): void;

    /** Only in `init`. Has `onPunctuation` called at each interval, and returns the schedule's number. */
    schedule(clock: "stream" | "wall", interval: number): number;
    /** Only in `init`. Moves the watermark on once the node has had no input for so long. */
    watermarkIdle(after: number): void;
    /** Only in `init`, for a manifest that depends on the config. Otherwise export `manifest`. */
    declare(manifest: Manifest): void;
  }

  /** Lets the host repartition where that is needed, and refuse a pipeline that would go wrong. */
  export interface Manifest {
    keys?: "kept" | "changed";
    keyPath?: string[];
    keyFrom?: string;
    takes?: "events" | "table" | "changes";
    gives?: "events" | "table";
    rows?: "named" | "unnamed";
    keepsTable?: boolean;
    needsValues?: boolean;
    outputs?: string[];
    global?: "latest" | "results" | "never";
    keepsTime?: boolean;
    delay?: number;
    anyOrder?: boolean;
    silentTimers?: boolean;
    /** The node's stores, in their order. */
    stores?: StoreUse[];
  }

  export interface StoreUse {
    by?: "path" | "other" | "task";
    path?: string[];
    access?: "read" | "exclusive";
    layout?: string;
    meaning?: { [setting: string]: string };
    history?: number;
  }

  export interface Schema {
    id?: number;
    type: string;
    schema: string;
    references: { name: string; schema: string }[];
  }

  export interface Failure {
    stage: "deserialize" | "timestamp" | "process" | "serialize" | "produce";
    kind: "error" | "trap" | "timeout" | "limit";
    message: string;
    node: string;
    plugin: string;
  }

  export type Decision = "stop" | "skip" | "dead-letter";

  /** An entry of a store that is to be migrated. */
  export interface Entry<Value = any> {
    readonly key: string;
    readonly value: Value;
    readonly document: Document | null;
    /** That it is at. It may be more than one below `ctx.version`. */
    readonly version: number;
  }
}
