// Raises an alarm when a key's reading reaches `raise`, and clears it when the
// reading falls to `clear`. Between the two nothing changes, so a reading that
// hovers around one limit does not flap.
//
// Every record goes on to the main output. Changes go to `raised` and `cleared`.
import {
  Builder, Record, Setup, Store, addToCounter, emit, fail, failed, onInit, onProcess, refuse,
} from "wasmstreams";

export * from "wasmstreams/processor";

// For each key with an alarm: when it was raised, and its highest reading.
const alarms = new Store(0);
let field = "";
let raise: f64 = 0;
let clear: f64 = 0;

onInit((setup: Setup): void => {
  field = setup.config.get("field").asString();
  raise = setup.config.get("raise").asF64();
  clear = setup.config.get("clear").asF64();
  if (!failed() && clear >= raise) refuse("clear", "must be below raise");
  if (setup.stores.length == 0) fail("the node must name a store");
});

onProcess((record: Record): void => {
  if (!record.key) return fail("a reading needs a key");
  emit(record);
  if (record.value.isNull) return alarms.delete(record.key);

  const reading = record.value.doc.get(field).asF64();
  const alarm = alarms.get(record.key).doc;
  if (failed() || (!alarm.present && reading < raise)) return;

  const since = alarm.present ? alarm.get("since").asI64() : record.timestamp;
  const peak = alarm.present ? max(alarm.get("peak").asF64(), reading) : reading;
  const next = new Builder().beginMap().set("since", since).set("peak", peak);

  if (reading <= clear) {
    alarms.delete(record.key);
    record.value = next.set("until", record.timestamp).end().toValue();
    return emit(record, "cleared");
  }
  record.value = next.end().toValue();
  alarms.put(record.key, record.value);
  if (!alarm.present) {
    addToCounter("alarms_raised");
    emit(record, "raised");
  }
});
