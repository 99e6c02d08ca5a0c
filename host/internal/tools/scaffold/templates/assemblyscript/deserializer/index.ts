// This deserializer reads lines of the form "LEVEL MESSAGE".
import { Builder, Record, Value, fail, onDeserialize, text } from "wasmstreams";

export * from "wasmstreams/deserializer";

onDeserialize((record: Record): Value => {
  const line = text(record.value.bytes);
  const space = line.indexOf(" ");
  if (space < 0) {
    fail("want LEVEL MESSAGE");
    return Value.tombstone();
  }
  return new Builder().beginMap().set("level", line.slice(0, space)).set("message", line.slice(space + 1)).end().toValue();
});
