// The imports of the ABI.

@external("wasmstreams", "store_get")
export declare function storeGet(store: i32, key: usize, keyLen: i32, buffer: usize, limit: i32): i32;
@external("wasmstreams", "global_get")
export declare function globalGet(global: i32, key: usize, keyLen: i32, buffer: usize, limit: i32): i32;
@external("wasmstreams", "store_put")
export declare function storePut(store: i32, key: usize, keyLen: i32, kind: i32, value: usize, valueLen: i32): void;
@external("wasmstreams", "store_delete")
export declare function storeDelete(store: i32, key: usize, keyLen: i32): void;
@external("wasmstreams", "store_scan")
export declare function storeScan(
  store: i32, from: usize, fromLen: i32, to: usize, toLen: i32, reverse: i32, max: i32, buffer: usize, limit: i32,
): i32;
@external("wasmstreams", "global_scan")
export declare function globalScan(
  global: i32, from: usize, fromLen: i32, to: usize, toLen: i32, reverse: i32, max: i32, buffer: usize, limit: i32,
): i32;

@external("wasmstreams", "timer_set")
export declare function timerSet(clock: i32, due: i64, key: usize, keyLen: i32): void;
@external("wasmstreams", "timer_cancel")
export declare function timerCancel(clock: i32, due: i64, key: usize, keyLen: i32): void;
@external("wasmstreams", "resume_at")
export declare function resumeAt(position: usize, len: i32): void;
@external("wasmstreams", "watermark_advance")
export declare function watermarkAdvance(time: i64): i64;
@external("wasmstreams", "watermark_highest")
export declare function watermarkHighest(): i64;
@external("wasmstreams", "zone_offset")
export declare function zoneOffset(zone: usize, len: i32, time: i64): i64;
@external("wasmstreams", "watermark_idle")
export declare function watermarkIdle(after: i64): void;
@external("wasmstreams", "schedule")
export declare function schedule(clock: i32, interval: i64): i32;
@external("wasmstreams", "schedule_cancel")
export declare function scheduleCancel(schedule: i32): void;

@external("wasmstreams", "declare")
export declare function declareManifest(manifest: usize, len: i32): void;

@external("wasmstreams", "log")
export declare function log(level: i32, text: usize, textLen: i32): void;
@external("wasmstreams", "counter_add")
export declare function counterAdd(name: usize, nameLen: i32, amount: i64): void;
@external("wasmstreams", "gauge_set")
export declare function gaugeSet(name: usize, nameLen: i32, value: f64): void;
@external("wasmstreams", "abort")
export declare function trap(text: usize, textLen: i32): void;
@external("wasmstreams", "schema_get")
export declare function schemaGet(request: usize, requestLen: i32, buffer: usize, limit: i32): i32;

@external("wasi_snapshot_preview1", "random_get")
export declare function randomGet(buffer: usize, len: i32): i32;
