// The wasmstreams SDK for AssemblyScript. A plugin exports each role that it
// has, and registers a function for it:
//
//   import { Record, emit, onProcess } from "wasmstreams";
//   export * from "wasmstreams/processor";
//
//   onProcess((record: Record): void => emit(record));
//
// The bytes and documents of a record are views of the host's frame, which the
// next frame overwrites. Keep state in stores: the host may drop the instance
// at any time.
//
// The API is what this file exports, less the constructors of Doc, Failure,
// OldEntry, Scan and Setup, which only the SDK calls.
import "./internal/environment";

export { Builder } from "./internal/builder";
export { utf8, text } from "./internal/bytes";
export { Doc, Field, Type } from "./internal/document";
export { fail, failed } from "./internal/fault";
export { emit, emitRow, resumeAt, settle } from "./internal/frame";
export { toJSON, toKey } from "./internal/json";
export { Access, Filling, Keys, Manifest, Reach, Records, Rows, StoreUse, declareManifest } from "./internal/manifest";
export { Event, Header, Headers, Record } from "./internal/record";
export {
  Decision, Failure, OldEntry, Setup,
  onDeserialize, onError, onInit, onMigrate, onProcess, onSerialize, refuse,
} from "./internal/roles";
export { Level, addToCounter, getSchema, log, setGauge } from "./internal/services";
export { Direction, Global, Scan, Store } from "./internal/store";
export {
  Clock, UNKNOWN_ZONE, advanceWatermark, advanceWatermarkWhenIdle, cancelSchedule, cancelTimer, highestTime, schedule, setTimer, zoneOffset,
} from "./internal/time";
export { Kind, Value } from "./internal/value";
