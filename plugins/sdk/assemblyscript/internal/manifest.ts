// What a processor tells the host about itself.
import { Builder } from "./builder";
import * as host from "./host";

/** Whether results have the keys of their inputs. If that is unknown, the host stops at a changed key that reaches a store. */
export enum Keys { Unknown, Kept, Changed }
/** What records mean. Those of a table each replace the one before with the same key. Changes can only be taken: see `Record.old`. */
export enum Records { Any, Events, Table, Changes }
/** A table has one row for each key, or several that `emitRow` names, or several that cannot be told apart. */
export enum Rows { One, Named, Unnamed }
/** In a global: it writes the store, does so and needs only each key's latest record, has its results stored, or cannot be used. */
export enum Filling { Writes, Latest, Results, Never }
/** What picks the entries that a record needs. With Task, any task's part of the store will do. */
export enum Reach { Key, Path, Other, Task }
/** What a processor does to a store. With Exclusive it must be the only writer. */
export enum Access { Write, Read, Exclusive }

/** How a processor uses one store. */
export class StoreUse {
  by: Reach = Reach.Key;
  /** Leads into the value, for Reach.Path. */
  path: string[] | null = null;
  access: Access = Access.Write;
  /** Names what the entries are. Nodes that share a store must agree on it. */
  layout: string = "";
  /** With Access.Read: gets answer as of the record's time, if it is at most this many milliseconds out of order. */
  history: i64 = 0;
  /**
   * Each setting that gives the entries their meaning, as in `meaning.set("window", "1h")`. An edit that changes the
   * text under a name is refused while the store has state. Adding or removing a name is harmless.
   */
  meaning: Map<string, string> = new Map<string, string>();
}

/** Lets the host repartition where that is needed, and refuse a pipeline that would go wrong. Every field may be left out. */
export class Manifest {
  keys: Keys = Keys.Unknown;
  /** The field of the value that each result's key is taken from. */
  keyPath: string[] | null = null;
  /** What a changed key is made from, in words. An edit that changes this text is refused where a store below has entries. */
  keyFrom: string = "";
  /** Events, if the processor adds up or pairs its records, which would be wrong for a table's updates. */
  takes: Records = Records.Any;
  /** What the main output carries. Any is what came in. */
  gives: Records = Records.Any;
  rows: Rows = Rows.One;
  /** It writes no store, and a row for which it no longer gives a result is to leave the sinks below. */
  keepsTable: bool = false;
  /** It can make nothing of a tombstone, so the host keeps a table's from it where it can. */
  needsValues: bool = false;
  /** The named outputs. Null allows any. */
  outputs: string[] | null = null;
  global: Filling = Filling.Writes;
  /** Each result has its record's timestamp or its timer's due time, less `delay` at most, and the watermark is advanced to records' timestamps. */
  keepsTime: bool = false;
  delay: i64 = 0;
  /** What is stored in the end does not depend on the order of the records. */
  anyOrder: bool = false;
  /** Timers only delete what has expired, so the end of a batch leaves them. */
  silentTimers: bool = false;
  /** The node's stores, in their order. */
  stores: StoreUse[] = [];
}

function setNames(out: Builder, name: string, names: string[] | null): void {
  if (!names) return;
  out.name(name).beginArray();
  for (let i = 0; i < names.length; i++) out.add(names[i]);
  out.end();
}

/** Only for the function given to onInit. */
export function declareManifest(manifest: Manifest): void {
  const records = ["", "events", "table", "changes"];
  const out = new Builder().beginMap();
  out.set("keys", ["", "kept", "changed"][manifest.keys]);
  out.set("takes", records[manifest.takes]).set("gives", records[manifest.gives]);
  out.set("global", ["", "latest", "results", "never"][manifest.global]);
  setNames(out, "key_path", manifest.keyPath);
  out.set("key_from", manifest.keyFrom);
  setNames(out, "outputs", manifest.outputs);
  out.set("keeps_time", manifest.keepsTime).set("delay", manifest.delay).set("any_order", manifest.anyOrder);
  out.set("silent_timers", manifest.silentTimers);
  out.set("rows", ["", "named", "unnamed"][manifest.rows]);
  out.set("keeps_table", manifest.keepsTable).set("needs_values", manifest.needsValues);
  out.name("stores").beginArray();
  for (let i = 0; i < manifest.stores.length; i++) {
    const store = manifest.stores[i];
    out.beginMap().set("by", ["", "path", "other", "task"][store.by]);
    out.set("access", ["", "read", "exclusive"][store.access]).set("layout", store.layout).set("history", store.history);
    setNames(out, "path", store.path);
    out.name("meaning").beginMap();
    const names = store.meaning.keys();
    for (let j = 0; j < names.length; j++) out.set(names[j], store.meaning.get(names[j]));
    out.end().end();
  }
  const encoded = out.end().end().toDoc().encoded;
  host.declareManifest(encoded.dataStart, encoded.length);
}
