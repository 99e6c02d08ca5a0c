//! The ABI's imports.

#[link(wasm_import_module = "wasmstreams")]
unsafe extern "C" {
    pub fn store_get(
        store: u32,
        key: *const u8,
        key_len: usize,
        buffer: *mut u8,
        limit: usize,
    ) -> i32;
    pub fn global_get(
        global: u32,
        key: *const u8,
        key_len: usize,
        buffer: *mut u8,
        limit: usize,
    ) -> i32;
    pub fn store_put(
        store: u32,
        key: *const u8,
        key_len: usize,
        kind: u32,
        value: *const u8,
        value_len: usize,
    );
    pub fn store_delete(store: u32, key: *const u8, key_len: usize);
    pub fn store_scan(
        store: u32,
        from: *const u8,
        from_len: usize,
        to: *const u8,
        to_len: isize,
        reverse: u32,
        max: u32,
        buffer: *mut u8,
        limit: usize,
    ) -> i32;
    pub fn global_scan(
        global: u32,
        from: *const u8,
        from_len: usize,
        to: *const u8,
        to_len: isize,
        reverse: u32,
        max: u32,
        buffer: *mut u8,
        limit: usize,
    ) -> i32;
    pub fn timer_set(clock: u32, due: i64, key: *const u8, key_len: usize);
    pub fn timer_cancel(clock: u32, due: i64, key: *const u8, key_len: usize);
    pub fn resume_at(position: *const u8, len: usize);
    pub fn watermark_advance(time: i64) -> i64;
    pub fn watermark_highest() -> i64;
    pub fn zone_offset(zone: *const u8, zone_len: usize, time: i64) -> i64;
    pub fn watermark_idle(after: i64);
    pub fn schedule(clock: u32, interval: i64) -> u32;
    pub fn schedule_cancel(schedule: u32);
    pub fn declare(manifest: *const u8, len: usize);
    pub fn counter_add(name: *const u8, name_len: usize, amount: i64);
    pub fn gauge_set(name: *const u8, name_len: usize, value: f64);
    pub fn schema_get(request: *const u8, request_len: usize, buffer: *mut u8, limit: usize)
    -> i32;
    pub fn log(level: u32, text: *const u8, text_len: usize);
    pub fn abort(text: *const u8, text_len: usize);
}
