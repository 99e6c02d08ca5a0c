// This processor counts the records of each key.
import { Builder, Record, Setup, Store, emit, fail, onInit, onProcess } from "wasmstreams";

export * from "wasmstreams/processor";

let counts!: Store;

// Runs once for each instance. Read a config here, from setup.config.
onInit((setup: Setup): void => {
  counts = setup.store("counts");
});

onProcess((record: Record): void => {
  if (!record.key) return fail("the record has no key");
  const tally = counts.get(record.key).doc;
  const count: i64 = tally.present ? tally.get("count").asI64() : 0;
  record.value = new Builder().beginMap().set("count", count + 1).end().toValue();
  counts.put(record.key, record.value);
  emit(record);
});
