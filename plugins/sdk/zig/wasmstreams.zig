//! The wasmstreams SDK for Zig. It is the C SDK, for which wasmstreams.h is the
//! reference, with slices, errors and exports as Zig has them:
//!
//!     const ws = @import("wasmstreams");
//!     pub const panic = ws.panic;
//!     comptime {
//!         ws.exportRoles(@This());
//!     }
//!
//!     pub fn process(record: *const ws.c.ws_record) !void {
//!         ws.c.ws_emit(record);
//!     }
const std = @import("std");

pub const c = @cImport(@cInclude("wasmstreams.h"));

/// Null stays null, which differs from empty.
pub fn bytes(data: ?[]const u8) c.ws_bytes {
    const given = data orelse return .{};
    return .{ .data = given.ptr, .len = given.len };
}

/// The reverse of `bytes`.
pub fn slice(data: c.ws_bytes) ?[]const u8 {
    return if (data.data == null) null else data.data[0..data.len];
}

/// Scratch memory. It lasts until your function returns, and needs no freeing.
pub const scratch: std.mem.Allocator = .{ .ptr = undefined, .vtable = &.{
    .alloc = allocate,
    .resize = std.mem.Allocator.noResize,
    .remap = std.mem.Allocator.noRemap,
    .free = std.mem.Allocator.noFree,
} };

fn allocate(_: *anyopaque, len: usize, alignment: std.mem.Alignment, _: usize) ?[*]u8 {
    const size = std.math.add(usize, len, alignment.toByteUnits()) catch return null;
    return @ptrFromInt(alignment.forward(@intFromPtr(c.ws_alloc(size))));
}

/// The message of the last PluginFailed. Any other error fails a record with its name.
var failure: c.ws_error = null;

/// Makes a Zig error of what a C function returned, and keeps its message.
pub fn check(result: c.ws_error) error{PluginFailed}!void {
    if (result == null) return;
    failure = result;
    return error.PluginFailed;
}

/// Return this to fail a record with a message.
pub fn fail(comptime format: []const u8, args: anytype) error{ PluginFailed, OutOfMemory } {
    failure = (try std.fmt.allocPrintSentinel(scratch, format, args, 0)).ptr;
    return error.PluginFailed;
}

/// Checks that a value is a well-formed document, and gives its root.
pub fn open(value: c.ws_value) error{PluginFailed}!c.ws_doc {
    var root: c.ws_doc = .{};
    try check(c.ws_doc_open(value, &root));
    return root;
}

/// With `pub const panic = ws.panic;` in plugin.zig, the host reports a panic's message.
pub const panic = std.debug.FullPanic(abort);

fn abort(message: []const u8, _: ?usize) noreturn {
    c.ws_panic("%.*s", @as(c_int, @intCast(message.len)), message.ptr);
}

fn describe(err: anyerror) c.ws_error {
    return if (err == error.PluginFailed) failure else @errorName(err).ptr;
}

/// Exports a role for each of these functions that Plugin has:
///
///     pub fn init(setup: *const c.ws_setup) void
///     pub fn process(record: *const c.ws_record) !void
///     pub fn deserialize(record: *const c.ws_record) !c.ws_value
///     pub fn serialize(record: *const c.ws_record) !c.ws_value
///     pub fn handleError(record: *const c.ws_record, failure: *const c.ws_failure) c.ws_decision
///     pub fn migrate(entry: *const c.ws_old_entry) !c.ws_value
pub fn exportRoles(comptime Plugin: type) void {
    const callbacks = struct {
        fn init(setup: [*c]const c.ws_setup) callconv(.c) void {
            Plugin.init(setup);
        }
        fn process(record: [*c]const c.ws_record) callconv(.c) c.ws_error {
            Plugin.process(record) catch |err| return describe(err);
            return null;
        }
        fn deserialize(record: [*c]const c.ws_record, out: [*c]c.ws_value) callconv(.c) c.ws_error {
            out.* = Plugin.deserialize(record) catch |err| return describe(err);
            return null;
        }
        fn serialize(record: [*c]const c.ws_record, out: [*c]c.ws_value) callconv(.c) c.ws_error {
            out.* = Plugin.serialize(record) catch |err| return describe(err);
            return null;
        }
        fn handleError(record: [*c]const c.ws_record, failed: [*c]const c.ws_failure) callconv(.c) c.ws_decision {
            return Plugin.handleError(record, failed);
        }
        fn migrate(entry: [*c]const c.ws_old_entry, out: [*c]c.ws_value) callconv(.c) c.ws_error {
            out.* = Plugin.migrate(entry) catch |err| return describe(err);
            return null;
        }
    };
    if (@hasDecl(Plugin, "init")) exportRole("ws_init", c.ws_run_init_, callbacks.init);
    if (@hasDecl(Plugin, "process")) exportRole("ws_process", c.ws_run_process_, callbacks.process);
    if (@hasDecl(Plugin, "deserialize")) exportRole("ws_deserialize", c.ws_run_convert_, callbacks.deserialize);
    if (@hasDecl(Plugin, "serialize")) exportRole("ws_serialize", c.ws_run_convert_, callbacks.serialize);
    if (@hasDecl(Plugin, "handleError")) exportRole("ws_handle_error", c.ws_run_handle_, callbacks.handleError);
    if (@hasDecl(Plugin, "migrate")) exportRole("ws_migrate", c.ws_run_migrate_, callbacks.migrate);
}

fn exportRole(comptime name: []const u8, comptime run: anytype, comptime callback: anytype) void {
    @export(&struct {
        fn call(frame: ?*anyopaque) callconv(.c) ?*const anyopaque {
            return run(frame, &callback);
        }
    }.call, .{ .name = name });
}
