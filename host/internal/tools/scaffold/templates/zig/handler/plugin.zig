//! This error handler sets unreadable records aside, and stops on any other failure.
const ws = @import("wasmstreams");
const c = ws.c;

pub const panic = ws.panic;
comptime {
    ws.exportRoles(@This());
}

pub fn handleError(_: *const c.ws_record, failure: *const c.ws_failure) c.ws_decision {
    return if (c.ws_equals(failure.stage, "deserialize")) c.WS_DEAD_LETTER else c.WS_STOP;
}
