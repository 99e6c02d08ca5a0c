// This serializer writes lines of the form "LEVEL MESSAGE".
import { Record, Value, onSerialize } from "wasmstreams";

export * from "wasmstreams/serializer";

// A field that is missing, or is not text, fails the record by itself.
onSerialize((record: Record): Value => {
  const doc = record.value.doc;
  return Value.raw(`${doc.get("level").asString()} ${doc.get("message").asString()}`);
});
