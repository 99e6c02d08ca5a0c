//! The conformance guest for Zig. ../../doc.go says what it must do.
const std = @import("std");
const ws = @import("wasmstreams");
const c = ws.c;

pub const panic = ws.panic;
comptime {
    ws.exportRoles(@This());
}

const Record = *const c.ws_record;

var setup: *const c.ws_setup = undefined;
var notes: c.ws_store = .{};
var rates: c.ws_store = .{};

fn has(map: c.ws_doc, name: [*:0]const u8) bool {
    return c.ws_doc_type(c.ws_doc_get(map, name)) != c.WS_TYPE_MISSING;
}

fn int(map: c.ws_doc, name: [*:0]const u8) i64 {
    var value: i64 = 0;
    _ = c.ws_doc_int(c.ws_doc_get(map, name), &value);
    return value;
}

fn text(map: c.ws_doc, name: [*:0]const u8) c.ws_bytes {
    return c.ws_doc_text(c.ws_doc_get(map, name));
}

fn contents(record: Record) []const u8 {
    return ws.slice(record.value.bytes) orelse "";
}

pub fn init(given: *const c.ws_setup) void {
    setup = given;
    const limits = c.ws_doc_get(setup.config, "limits");
    var max: i64 = 0;
    if (has(limits, "max") and !c.ws_doc_int(c.ws_doc_get(limits, "max"), &max)) c.ws_refuse("limits.max", "expected an integer");
    if (max < 0) c.ws_refuse("limits.max", "must not be negative");
    if (!c.ws_equals(setup.role, "processor")) return;

    if (!c.ws_find_store(setup, "notes", &notes)) c.ws_refuse(null, "the store notes is needed");
    if (!c.ws_find_global(setup, "rates", &rates)) c.ws_refuse(null, "the global rates is needed");
    if (has(setup.config, "every")) {
        _ = c.ws_schedule(c.WS_CLOCK_STREAM, int(setup.config, "every"));
        _ = c.ws_schedule(c.WS_CLOCK_WALL, int(setup.config, "every"));
    }
    if (has(setup.config, "idle")) c.ws_watermark_idle(int(setup.config, "idle"));
    if (has(setup.config, "table")) c.ws_declare(&table_manifest);
    if (has(setup.config, "declare")) c.ws_declare(&full_manifest);
}

const table_manifest: c.ws_manifest = .{
    .takes = c.WS_RECORDS_CHANGES,
    .gives = c.WS_RECORDS_TABLE,
    .rows = c.WS_ROWS_NAMED,
    .keeps_table = true,
    .needs_values = true,
};

const full_manifest: c.ws_manifest = .{
    .keys = c.WS_KEYS_CHANGED,
    .key_path = &[_][*c]const u8{ "a", "b", null },
    .takes = c.WS_RECORDS_EVENTS,
    .gives = c.WS_RECORDS_TABLE,
    .outputs = &[_][*c]const u8{null},
    .global = c.WS_FILLS_RESULTS,
    .keeps_time = true,
    .delay_ms = 5,
    .any_order = true,
    .silent_timers = true,
    .key_from = "a.b, in capitals",
    .store_count = 2,
    .stores = &[_]c.ws_store_use{
        .{
            .by = c.WS_BY_PATH,
            .path = &[_][*c]const u8{ "id", null },
            .access = c.WS_ACCESS_EXCLUSIVE,
            .layout = "notes",
            .history_ms = 7,
            .meaning = &[_]c.ws_meaning{ .{ .name = "window", .text = "size 1h" }, .{ .name = "field größe", .text = "max(größe)" }, .{} },
        },
        .{ .by = c.WS_BY_PATH, .path = &[_][*c]const u8{null} },
    },
};

fn emit(record: Record, key: c.ws_bytes, value: c.ws_value) void {
    c.ws_emit(&c.ws_record{ .key = key, .value = value, .timestamp = record.timestamp });
}

fn answer(record: Record, value: c.ws_value) void {
    emit(record, record.key, value);
}

fn answerInt(record: Record, number: i64) void {
    answer(record, build(number));
}

/// Makes a document of a number, of text, of another document, or of a structure of those.
fn build(item: anytype) c.ws_value {
    var doc: c.ws_builder = .{};
    put(&doc, null, item);
    return c.ws_doc_value(c.ws_built(&doc));
}

const Binary = struct { data: c.ws_bytes };

fn put(doc: *c.ws_builder, name: [*c]const u8, item: anytype) void {
    switch (@TypeOf(item)) {
        i64, i32, c_int, c_uint => c.ws_put_int(doc, name, item),
        f64 => c.ws_put_double(doc, name, item),
        c.ws_bytes => c.ws_put_text(doc, name, item),
        Binary => c.ws_put_bytes(doc, name, item.data),
        c.ws_doc => c.ws_put_doc(doc, name, item),
        else => {
            c.ws_begin_map(doc, name);
            inline for (std.meta.fields(@TypeOf(item))) |field| put(doc, field.name, @field(item, field.name));
            c.ws_end(doc);
        },
    }
}

fn rebuild(out: *c.ws_builder, doc: c.ws_doc) void {
    var truth = false;
    var integer: i64 = 0;
    var exponent: i64 = 0;
    var natural: u64 = 0;
    var real: f64 = 0;
    var mantissa: c.ws_doc = .{};
    const kind = c.ws_doc_type(doc);
    switch (kind) {
        c.WS_TYPE_MAP, c.WS_TYPE_ARRAY => {
            if (kind == c.WS_TYPE_MAP) c.ws_begin_map(out, null) else c.ws_begin_array(out, null);
            var items = c.ws_doc_items(doc);
            while (c.ws_items_next(&items)) {
                if (kind == c.WS_TYPE_MAP) c.ws_put_name(out, items.name);
                rebuild(out, items.item);
            }
            return c.ws_end(out);
        },
        c.WS_TYPE_NULL => return c.ws_put_null(out, null),
        c.WS_TYPE_TEXT => return c.ws_put_text(out, null, c.ws_doc_text(doc)),
        c.WS_TYPE_BYTES => return c.ws_put_bytes(out, null, c.ws_doc_bytes(doc)),
        else => {},
    }
    if (c.ws_doc_bool(doc, &truth)) return c.ws_put_bool(out, null, truth);
    if (c.ws_doc_int(doc, &integer)) return c.ws_put_int(out, null, integer);
    if (c.ws_doc_uint(doc, &natural)) return c.ws_put_uint(out, null, natural);
    if (kind == c.WS_TYPE_FLOAT and c.ws_doc_double(doc, &real)) return c.ws_put_double(out, null, real);
    if (c.ws_doc_decimal(doc, &mantissa, &exponent) and c.ws_doc_int(mantissa, &integer)) return c.ws_put_decimal(out, null, integer, exponent);
    c.ws_put_doc(out, null, doc);
}

fn copy(record: Record) void {
    var out: c.ws_record = .{
        .key = c.ws_copy(record.key),
        .value = .{ .kind = record.value.kind, .bytes = c.ws_copy(record.value.bytes) },
        .timestamp = record.timestamp + 1,
    };
    var rest = record.headers;
    var name: c.ws_bytes = .{};
    var value: c.ws_bytes = .{};
    while (c.ws_headers_next(&rest, &name, &value)) {
        if (!c.ws_equals(name, "op")) c.ws_headers_add(&out.headers, name, value);
    }
    c.ws_headers_add(&out.headers, ws.bytes("copied"), ws.bytes("yes"));
    c.ws_emit(&out);
}

fn scan(record: Record, store: c.ws_store, range: c.ws_doc) void {
    var reverse = false;
    _ = c.ws_doc_bool(c.ws_doc_get(range, "reverse"), &reverse);
    var entries = c.ws_store_scan(store, text(range, "from"), text(range, "to"), if (reverse) c.WS_REVERSE else c.WS_FORWARD);
    while (c.ws_scan_next(&entries)) emit(record, entries.key, entries.value);
}

const RecordOp = enum { describe, setup, copy, put, delete, get, global_get, fail, panic, old, row, @"resume", bug };
const DocumentOp = enum { json, key, rebuild, pick, fan_out, route, scan, global_scan, timer_set, timer_cancel, highest, zone, watermark, schedule_cancel, log, measure, schema };

pub fn process(record: Record) !void {
    const source = record.unnamed_0;
    if (record.event == c.WS_EVENT_TIMER) return answer(record, build(.{ .clock = source.clock }));
    if (record.event == c.WS_EVENT_PUNCTUATION) return answer(record, build(.{ .schedule = source.schedule }));
    var header: c.ws_bytes = .{};
    if (!c.ws_headers_get(record.headers, "op", &header)) return c.ws_emit(record);
    const op = ws.slice(header) orelse "";
    switch (std.meta.stringToEnum(RecordOp, op) orelse return runOnDocument(record, op, try ws.open(record.value))) {
        .describe => answer(record, build(.{
            .parent = c.ws_doc_at(setup.parents, @intCast(source.parent)),
            .topic = record.topic,
            .partition = record.partition,
            .offset = record.offset,
            .stream_time = record.stream_time,
            .wall_time = record.wall_time,
        })),
        .setup => answer(record, build(.{ .plugin = setup.plugin, .node = setup.node, .config = setup.config })),
        .copy => copy(record),
        .put => c.ws_store_put(notes, record.key, record.value),
        .delete => c.ws_store_delete(notes, record.key),
        .get => answer(record, c.ws_store_get(notes, record.key)),
        .global_get => answer(record, c.ws_store_get(rates, record.key)),
        .fail => {
            c.ws_store_put(notes, record.key, record.value);
            c.ws_emit(record);
            return ws.fail("{s}", .{contents(record)});
        },
        .panic => @panic(contents(record)),
        .old => if (record.old != null) c.ws_emit(record.old) else answer(record, c.ws_raw(ws.bytes(if (record.is_change) "new" else "event"))),
        .row => {
            c.ws_emit_row(record, record.value.bytes);
            c.ws_settle(record.key, record.value.bytes);
        },
        .@"resume" => {
            answer(record, c.ws_raw(record.resumed_at));
            c.ws_resume_at(record.value.bytes);
        },
        .bug => answerInt(record, op[99]),
    }
}

fn runOnDocument(record: Record, op: []const u8, doc: c.ws_doc) !void {
    var bytes: c.ws_bytes = .{};
    var real: f64 = 0;
    switch (std.meta.stringToEnum(DocumentOp, op) orelse return ws.fail("unknown op {s}", .{op})) {
        .json => {
            try ws.check(c.ws_doc_json(doc, &bytes));
            answer(record, c.ws_raw(bytes));
        },
        .key => {
            try ws.check(c.ws_doc_key(doc, &bytes));
            emit(record, bytes, .{});
        },
        .rebuild => {
            var built: c.ws_builder = .{};
            rebuild(&built, doc);
            answer(record, c.ws_doc_value(c.ws_built(&built)));
        },
        .pick => {
            const price = c.ws_doc_get(c.ws_doc_at(c.ws_doc_get(doc, "items"), 1), "price");
            if (!c.ws_doc_double(price, &real)) return ws.fail("expected a number", .{});
            answer(record, build(real));
        },
        .fan_out => for (0..@intCast(int(doc, "count"))) |i| answerInt(record, i),
        .route => c.ws_emit_to(record, text(doc, "output"), text(doc, "topic")),
        .scan => scan(record, notes, doc),
        .global_scan => scan(record, rates, doc),
        .timer_set => c.ws_timer_set(@intCast(int(doc, "clock")), int(doc, "due"), record.key),
        .timer_cancel => c.ws_timer_cancel(@intCast(int(doc, "clock")), int(doc, "due"), record.key),
        .highest => answerInt(record, c.ws_watermark_highest()),
        .zone => {
            var offset: i64 = -1;
            _ = c.ws_zone_offset(record.key, int(doc, "time"), &offset);
            answerInt(record, offset);
        },
        .watermark => answerInt(record, c.ws_watermark_advance(int(doc, "time"))),
        .schedule_cancel => c.ws_schedule_cancel(@intCast(int(doc, "schedule"))),
        .log => c.ws_log(@intCast(int(doc, "level")), "%s", c.ws_copy(text(doc, "text")).data),
        .measure => {
            _ = c.ws_doc_double(c.ws_doc_get(doc, "gauge"), &real);
            c.ws_counter_add("seen", int(doc, "counter"));
            c.ws_gauge_set("level", real);
        },
        .schema => {
            var found: c.ws_doc = .{};
            try ws.check(c.ws_schema_get(doc, &found));
            answer(record, c.ws_raw(text(found, "schema")));
        },
    }
}

pub fn deserialize(record: Record) !c.ws_value {
    if (c.ws_equals(record.value.bytes, "bad")) return ws.fail("cannot read that", .{});
    if (c.ws_equals(record.value.bytes, "gone")) return .{};
    return build(.{ .topic = setup.topic, .part = setup.part, .data = Binary{ .data = record.value.bytes } });
}

pub fn serialize(record: Record) !c.ws_value {
    var body = record.value.bytes;
    if (c.ws_equals(body, "bad")) return ws.fail("cannot write that", .{});
    if (record.value.kind == c.WS_KIND_DOCUMENT) try ws.check(c.ws_doc_json(try ws.open(record.value), &body));
    return c.ws_raw(ws.bytes(try std.mem.join(ws.scratch, ":", &.{ ws.slice(record.topic) orelse "", ws.slice(body).? })));
}

pub fn handleError(record: Record, failure: *const c.ws_failure) c.ws_decision {
    c.ws_log(
        c.WS_LEVEL_INFO,
        "handling %s|%s|%s|%s|%lld|%s",
        c.ws_copy(failure.stage).data,
        c.ws_copy(failure.kind).data,
        c.ws_copy(failure.node).data,
        c.ws_copy(failure.plugin).data,
        record.offset,
        c.ws_copy(failure.message).data,
    );
    if (c.ws_equals(record.key, "stop")) return c.WS_STOP;
    return if (c.ws_equals(record.key, "dead")) c.WS_DEAD_LETTER else c.WS_SKIP;
}

pub fn migrate(entry: *const c.ws_old_entry) !c.ws_value {
    if (c.ws_equals(entry.key, "bad")) return ws.fail("cannot migrate that", .{});
    if (c.ws_equals(entry.key, "gone")) return .{};
    if (entry.value.kind != c.WS_KIND_DOCUMENT) return entry.value;
    return build(.{ .store = c.ws_doc_at(setup.stores, 0), .key = entry.key, .old = try ws.open(entry.value), .from = entry.version, .to = setup.version });
}
