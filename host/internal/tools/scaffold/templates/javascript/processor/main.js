// This processor counts the records of each key.

/**
 * @param {import("wasmstreams").Record} record
 * @param {import("wasmstreams").Context} ctx
 */
export function process(record, ctx) {
  if (record.key === null) throw new Error("the record has no key");
  const counts = ctx.store("counts");
  const count = (counts.get(record.key) ?? 0) + 1;
  counts.put(record.key, count);
  ctx.emit({ value: { count } });
}
