// This processor counts the records of each key.
import type { Context, Record } from "wasmstreams";

export function process(record: Record, ctx: Context): void {
  if (record.key === null) throw new Error("the record has no key");
  const counts = ctx.store<number>("counts");
  const count = (counts.get(record.key) ?? 0) + 1;
  counts.put(record.key, count);
  ctx.emit({ value: { count } });
}
