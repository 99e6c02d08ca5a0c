//! This serializer writes lines of the form "LEVEL MESSAGE".
const std = @import("std");
const ws = @import("wasmstreams");
const c = ws.c;

pub const panic = ws.panic;
comptime {
    ws.exportRoles(@This());
}

pub fn serialize(record: *const c.ws_record) !c.ws_value {
    const doc = try ws.open(record.value);
    const line = try std.mem.join(ws.scratch, " ", &.{ try text(doc, "level"), try text(doc, "message") });
    return c.ws_raw(ws.bytes(line));
}

fn text(doc: c.ws_doc, name: [:0]const u8) ![]const u8 {
    return ws.slice(c.ws_doc_text(c.ws_doc_get(doc, name))) orelse ws.fail("want text in level and message", .{});
}
