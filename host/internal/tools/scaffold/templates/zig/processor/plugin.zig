//! This processor counts the records of each key.
const ws = @import("wasmstreams");
const c = ws.c;

pub const panic = ws.panic;
comptime {
    ws.exportRoles(@This());
}

var counts: c.ws_store = .{};

/// Runs once for each instance. Read a config here, from setup.config.
pub fn init(setup: *const c.ws_setup) void {
    if (!c.ws_find_store(setup, "counts", &counts)) c.ws_refuse(null, "add counts to the node's stores");
}

pub fn process(record: *const c.ws_record) !void {
    if (record.key.data == null) return ws.fail("the record has no key", .{});

    var count: i64 = 0;
    const stored = c.ws_store_get(counts, record.key);
    if (stored.kind != c.WS_KIND_NULL) {
        const tally = try ws.open(stored);
        if (!c.ws_doc_int(c.ws_doc_get(tally, "count"), &count)) return ws.fail("the stored count is no integer", .{});
    }

    var updated: c.ws_builder = .{};
    c.ws_begin_map(&updated, null);
    c.ws_put_int(&updated, "count", count + 1);
    c.ws_end(&updated);

    var out = record.*;
    out.value = c.ws_doc_value(c.ws_built(&updated));
    c.ws_store_put(counts, record.key, out.value);
    c.ws_emit(&out);
}
