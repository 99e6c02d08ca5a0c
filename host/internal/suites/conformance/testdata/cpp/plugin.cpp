// The conformance guest for C++. ../../doc.go says what it must do.
#include <cassert>
#include <string>
#include <vector>

#include "wasmstreams.hpp"

static const ws_setup *setup;
static ws_store notes, rates;
// Set by a constructor, which must have run before any role.
static const std::string copied_header = std::string("cop") + "ied";

static int64_t int_field(ws_doc map, const char *name) {
  int64_t value = 0;
  ws_doc_int(ws_doc_get(map, name), &value);
  return value;
}

static ws_bytes text_field(ws_doc map, const char *name) { return ws_doc_text(ws_doc_get(map, name)); }

static void init(const ws_setup *given) {
  setup = given;
  ws_doc max = ws_doc_get(ws_doc_get(setup->config, "limits"), "max");
  int64_t limit = 0;
  if (ws_doc_type(max) != WS_TYPE_MISSING && !ws_doc_int(max, &limit)) ws_refuse("limits.max", "expected an integer");
  if (limit < 0) ws_refuse("limits.max", "must not be negative");
  if (ws::view(setup->role) != "processor") return;

  if (!ws_find_store(setup, "notes", &notes)) ws_refuse(nullptr, "the store notes is needed");
  if (!ws_find_global(setup, "rates", &rates)) ws_refuse(nullptr, "the global rates is needed");
  int64_t every = int_field(setup->config, "every"), idle = int_field(setup->config, "idle");
  if (every > 0) {
    ws_schedule(WS_CLOCK_STREAM, every);
    ws_schedule(WS_CLOCK_WALL, every);
  }
  if (idle > 0) ws_watermark_idle(idle);
  if (ws_doc_type(ws_doc_get(setup->config, "table")) != WS_TYPE_MISSING) {
    ws_manifest table{.takes = WS_RECORDS_CHANGES,
                      .gives = WS_RECORDS_TABLE,
                      .rows = WS_ROWS_NAMED,
                      .keeps_table = true,
                      .needs_values = true};
    ws_declare(&table);
  }
  if (ws_doc_type(ws_doc_get(setup->config, "declare")) == WS_TYPE_MISSING) return;
  const char *none[] = {nullptr}, *id[] = {"id", nullptr}, *key_path[] = {"a", "b", nullptr};
  const ws_meaning meaning[] = {{"window", "size 1h"}, {"field größe", "max(größe)"}, {}};
  std::vector<ws_store_use> uses{{WS_BY_PATH, id, WS_ACCESS_EXCLUSIVE, "notes", 7, meaning},
                                 {.by = WS_BY_PATH, .path = none}};
  ws_manifest manifest{
      .keys = WS_KEYS_CHANGED,
      .key_path = key_path,
      .takes = WS_RECORDS_EVENTS,
      .gives = WS_RECORDS_TABLE,
      .outputs = none,
      .global = WS_FILLS_RESULTS,
      .stores = uses.data(),
      .store_count = uses.size(),
      .keeps_time = true,
      .delay_ms = 5,
      .any_order = true,
      .silent_timers = true,
      .key_from = "a.b, in capitals",
  };
  ws_declare(&manifest);
}
WS_INIT(init)

static void emit(const ws_record &record) { ws_emit(&record); }

static void answer(const ws_record *record, ws_value value) {
  emit({.key = record->key, .value = value, .timestamp = record->timestamp});
}

static void answer_built(const ws_record *record, const ws_builder *doc) {
  answer(record, ws_doc_value(ws_built(doc)));
}

static void answer_int(const ws_record *record, int64_t number) {
  ws_builder doc{};
  ws_put_int(&doc, nullptr, number);
  answer_built(record, &doc);
}

static void describe(const ws_record *record) {
  ws_builder doc{};
  ws_begin_map(&doc, nullptr);
  if (record->event == WS_EVENT_TIMER) {
    ws_put_int(&doc, "clock", record->clock);
  } else if (record->event == WS_EVENT_PUNCTUATION) {
    ws_put_int(&doc, "schedule", record->schedule);
  } else {
    ws_put_doc(&doc, "parent", ws_doc_at(setup->parents, record->parent));
    ws_put_text(&doc, "topic", record->topic);
    ws_put_int(&doc, "partition", record->partition);
    ws_put_int(&doc, "offset", record->offset);
    ws_put_int(&doc, "stream_time", record->stream_time);
    ws_put_int(&doc, "wall_time", record->wall_time);
  }
  ws_end(&doc);
  answer_built(record, &doc);
}

static void describe_setup(const ws_record *record) {
  ws_builder doc{};
  ws_begin_map(&doc, nullptr);
  ws_put_text(&doc, "plugin", setup->plugin);
  ws_put_text(&doc, "node", setup->node);
  ws_put_doc(&doc, "config", setup->config);
  ws_end(&doc);
  answer_built(record, &doc);
}

static void copy(const ws_record *record) {
  ws_record out = {.key = ws_copy(record->key),
                   .value = {record->value.kind, ws_copy(record->value.bytes)},
                   .timestamp = record->timestamp + 1};
  ws_bytes name, value;
  for (ws_headers rest = record->headers; ws_headers_next(&rest, &name, &value);) {
    if (ws::view(name) != "op") ws_headers_add(&out.headers, name, value);
  }
  ws_headers_add(&out.headers, ws::bytes(copied_header), ws_str("yes"));
  ws_emit(&out);
}

static void rebuild(ws_builder *out, ws_doc doc) {
  bool truth;
  int64_t integer, exponent;
  uint64_t natural;
  double real;
  ws_doc mantissa;
  ws_type type = ws_doc_type(doc);
  if (type == WS_TYPE_MAP || type == WS_TYPE_ARRAY) {
    (type == WS_TYPE_MAP ? ws_begin_map : ws_begin_array)(out, nullptr);
    for (ws_items it = ws_doc_items(doc); ws_items_next(&it);) {
      if (type == WS_TYPE_MAP) ws_put_name(out, it.name);
      rebuild(out, it.item);
    }
    ws_end(out);
  } else if (type == WS_TYPE_NULL) {
    ws_put_null(out, nullptr);
  } else if (type == WS_TYPE_TEXT) {
    ws_put_text(out, nullptr, ws_doc_text(doc));
  } else if (type == WS_TYPE_BYTES) {
    ws_put_bytes(out, nullptr, ws_doc_bytes(doc));
  } else if (ws_doc_bool(doc, &truth)) {
    ws_put_bool(out, nullptr, truth);
  } else if (ws_doc_int(doc, &integer)) {
    ws_put_int(out, nullptr, integer);
  } else if (ws_doc_uint(doc, &natural)) {
    ws_put_uint(out, nullptr, natural);
  } else if (type == WS_TYPE_FLOAT && ws_doc_double(doc, &real)) {
    ws_put_double(out, nullptr, real);
  } else if (ws_doc_decimal(doc, &mantissa, &exponent) && ws_doc_int(mantissa, &integer)) {
    ws_put_decimal(out, nullptr, integer, exponent);
  } else {
    ws_put_doc(out, nullptr, doc);
  }
}

static void scan(const ws_record *record, ws_store store, ws_doc range) {
  bool reverse = false;
  ws_doc_bool(ws_doc_get(range, "reverse"), &reverse);
  ws_scan scan = ws_store_scan(store, text_field(range, "from"), text_field(range, "to"),
                               reverse ? WS_REVERSE : WS_FORWARD);
  while (ws_scan_next(&scan)) {
    emit({.key = scan.key, .value = scan.value, .timestamp = record->timestamp});
  }
}

static ws_error run_on_document(const ws_record *record, ws_bytes op, ws_doc doc) {
  ws_error error = WS_OK;
  ws_builder built{};
  ws_bytes bytes;
  double real = 0;
  if (ws::view(op) == "json") {
    if (!(error = ws_doc_json(doc, &bytes))) answer(record, ws_raw(bytes));
  } else if (ws::view(op) == "key") {
    if (!(error = ws_doc_key(doc, &bytes))) emit({.key = bytes, .timestamp = record->timestamp});
  } else if (ws::view(op) == "rebuild") {
    rebuild(&built, doc);
    answer_built(record, &built);
  } else if (ws::view(op) == "pick") {
    ws_doc price = ws_doc_get(ws_doc_at(ws_doc_get(doc, "items"), 1), "price");
    if (!ws_doc_double(price, &real)) return "expected a number";
    ws_put_double(&built, nullptr, real);
    answer_built(record, &built);
  } else if (ws::view(op) == "fan_out") {
    for (int64_t i = 0, count = int_field(doc, "count"); i < count; i++) answer_int(record, i);
  } else if (ws::view(op) == "route") {
    ws_emit_to(record, text_field(doc, "output"), text_field(doc, "topic"));
  } else if (ws::view(op) == "scan") {
    scan(record, notes, doc);
  } else if (ws::view(op) == "global_scan") {
    scan(record, rates, doc);
  } else if (ws::view(op) == "timer_set") {
    ws_timer_set(ws_clock(int_field(doc, "clock")), int_field(doc, "due"), record->key);
  } else if (ws::view(op) == "timer_cancel") {
    ws_timer_cancel(ws_clock(int_field(doc, "clock")), int_field(doc, "due"), record->key);
  } else if (ws::view(op) == "highest") {
    answer_int(record, ws_watermark_highest());
  } else if (ws::view(op) == "zone") {
    int64_t offset = -1;
    ws_zone_offset(record->key, int_field(doc, "time"), &offset);
    answer_int(record, offset);
  } else if (ws::view(op) == "watermark") {
    answer_int(record, ws_watermark_advance(int_field(doc, "time")));
  } else if (ws::view(op) == "schedule_cancel") {
    ws_schedule_cancel(int_field(doc, "schedule"));
  } else if (ws::view(op) == "log") {
    ws_log(ws_level(int_field(doc, "level")), "%.*s", WS_FMT(text_field(doc, "text")));
  } else if (ws::view(op) == "measure") {
    ws_doc_double(ws_doc_get(doc, "gauge"), &real);
    ws_counter_add("seen", int_field(doc, "counter"));
    ws_gauge_set("level", real);
  } else if (ws::view(op) == "schema") {
    ws_doc found;
    if (!(error = ws_schema_get(doc, &found))) answer(record, ws_raw(text_field(found, "schema")));
  } else {
    return ws_errorf("unknown op %.*s", WS_FMT(op));
  }
  return error;
}

static ws_error process(const ws_record *record) {
  ws_bytes op;
  if (record->event != WS_EVENT_RECORD) {
    describe(record);
  } else if (!ws_headers_get(record->headers, "op", &op)) {
    ws_emit(record);
  } else if (ws::view(op) == "describe") {
    describe(record);
  } else if (ws::view(op) == "setup") {
    describe_setup(record);
  } else if (ws::view(op) == "copy") {
    copy(record);
  } else if (ws::view(op) == "put") {
    ws_store_put(notes, record->key, record->value);
  } else if (ws::view(op) == "delete") {
    ws_store_delete(notes, record->key);
  } else if (ws::view(op) == "get") {
    answer(record, ws_store_get(notes, record->key));
  } else if (ws::view(op) == "global_get") {
    answer(record, ws_store_get(rates, record->key));
  } else if (ws::view(op) == "fail") {
    ws_store_put(notes, record->key, record->value);
    ws_emit(record);
    return ws_errorf("%.*s", WS_FMT(record->value.bytes));
  } else if (ws::view(op) == "panic") {
    ws_panic("%.*s", WS_FMT(record->value.bytes));
  } else if (ws::view(op) == "old" && record->old) {
    ws_emit(record->old);
  } else if (ws::view(op) == "old") {
    answer(record, ws_raw(ws_str(record->is_change ? "new" : "event")));
  } else if (ws::view(op) == "row") {
    ws_emit_row(record, record->value.bytes);
    ws_settle(record->key, record->value.bytes);
  } else if (ws::view(op) == "resume") {
    answer(record, ws_raw(record->resumed_at));
    ws_resume_at(record->value.bytes);
  } else if (ws::view(op) == "bug") {
    assert(record->key.len > 99);
  } else {
    ws_doc doc;
    ws_error error = ws_doc_open(record->value, &doc);
    return error ? error : run_on_document(record, op, doc);
  }
  return WS_OK;
}
WS_PROCESSOR(process)

static ws_error deserialize(const ws_record *record, ws_value *out) {
  if (ws_equals(record->value.bytes, "bad")) return "cannot read that";
  if (ws_equals(record->value.bytes, "gone")) return WS_OK;
  ws_builder doc{};
  ws_begin_map(&doc, nullptr);
  ws_put_text(&doc, "topic", setup->topic);
  ws_put_text(&doc, "part", setup->part);
  ws_put_bytes(&doc, "data", record->value.bytes);
  ws_end(&doc);
  *out = ws_doc_value(ws_built(&doc));
  return WS_OK;
}
WS_DESERIALIZER(deserialize)

static ws_error serialize(const ws_record *record, ws_value *out) {
  ws_bytes body = record->value.bytes;
  if (ws_equals(body, "bad")) return "cannot write that";
  if (record->value.kind == WS_KIND_DOCUMENT) {
    ws_doc doc;
    ws_error error = ws_doc_open(record->value, &doc);
    if (error || (error = ws_doc_json(doc, &body))) return error;
  }
  *out = ws_raw(ws::bytes(std::string(ws::view(record->topic)).append(":").append(ws::view(body))));
  return WS_OK;
}
WS_SERIALIZER(serialize)

static ws_decision handle(const ws_record *record, const ws_failure *failure) {
  ws_log(WS_LEVEL_INFO, "handling %.*s|%.*s|%.*s|%.*s|%lld|%.*s", WS_FMT(failure->stage), WS_FMT(failure->kind),
         WS_FMT(failure->node), WS_FMT(failure->plugin), record->offset, WS_FMT(failure->message));
  if (ws_equals(record->key, "stop")) return WS_STOP;
  return ws_equals(record->key, "dead") ? WS_DEAD_LETTER : WS_SKIP;
}
WS_ERROR_HANDLER(handle)

static ws_error migrate(const ws_old_entry *entry, ws_value *out) {
  if (ws_equals(entry->key, "bad")) return "cannot migrate that";
  if (ws_equals(entry->key, "gone")) return WS_OK;
  *out = entry->value;
  if (entry->value.kind != WS_KIND_DOCUMENT) return WS_OK;
  ws_doc old;
  ws_error error = ws_doc_open(entry->value, &old);
  if (error) return error;
  ws_builder doc{};
  ws_begin_map(&doc, nullptr);
  ws_put_doc(&doc, "store", ws_doc_at(setup->stores, 0));
  ws_put_text(&doc, "key", entry->key);
  ws_put_doc(&doc, "old", old);
  ws_put_int(&doc, "from", entry->version);
  ws_put_int(&doc, "to", setup->version);
  ws_end(&doc);
  *out = ws_doc_value(ws_built(&doc));
  return WS_OK;
}
WS_MIGRATION(migrate)
