//! This deserializer reads lines of the form "LEVEL MESSAGE".
const std = @import("std");
const ws = @import("wasmstreams");
const c = ws.c;

pub const panic = ws.panic;
comptime {
    ws.exportRoles(@This());
}

pub fn deserialize(record: *const c.ws_record) !c.ws_value {
    const line = ws.slice(record.value.bytes).?;
    const space = std.mem.indexOfScalar(u8, line, ' ') orelse return ws.fail("want LEVEL MESSAGE", .{});

    var doc: c.ws_builder = .{};
    c.ws_begin_map(&doc, null);
    c.ws_put_text(&doc, "level", ws.bytes(line[0..space]));
    c.ws_put_text(&doc, "message", ws.bytes(line[space + 1 ..]));
    c.ws_end(&doc);
    return c.ws_doc_value(c.ws_built(&doc));
}
