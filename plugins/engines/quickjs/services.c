// The other host calls. The prelude gives clocks and levels as their numbers.
#include <unistd.h>

#include "engine.h"

__attribute__((import_module("wasmstreams"), import_name("declare"))) void ws_host_declare(const char *manifest, size_t len);

// An option that is misspelt would send the record to the wrong place, so it is refused.
static bool destination_from_js(JSValueConst options, ws_bytes *output, ws_bytes *topic, ws_bytes *row) {
  static const char *const usage = "after the record, emit takes an object with output, topic or row";
  if (!JS_IsObject(options) || !qjs_is_ordinary(options)) return FAIL("%s", usage);
  bool ok = true;
  uint32_t index = 0;
  for (JSAtom atom; ok && (atom = qjs_next_field(js, options, &index)) != JS_ATOM_NULL;) {
    ws_bytes name = WS_NULL;
    name.data = qjs_name_ascii(js, atom, &name.len);
    ws_bytes *option = ws_equals(name, "output") ? output : ws_equals(name, "topic") ? topic : ws_equals(name, "row") ? row : NULL;
    if (!option) return FAIL("%s", usage);
    JSValue given = JS_GetProperty(js, options, atom);
    ok = JS_IsUndefined(given) || (!JS_IsException(given) && key_from_js(given, option));
    JS_FreeValue(js, given);
  }
  return ok;
}

NATIVE(emit) {
  ws_record record;
  ws_bytes output = WS_NULL, topic = WS_NULL, row = WS_NULL;
  if (!JS_IsUndefined(argv[1]) && !destination_from_js(argv[1], &output, &topic, &row)) return JS_EXCEPTION;
  if (!record_from_js(argv[0], &record)) return JS_EXCEPTION;
  if (row.len == 0) {
    ws_emit_to(&record, output, topic);
  } else if (output.len == 0 && topic.len == 0) {
    ws_emit_row(&record, row);
  } else {
    return JS_ThrowTypeError(js, "a named row goes to the main output, and takes no output or topic");
  }
  return JS_UNDEFINED;
}

NATIVE(settle) {
  ws_bytes key, row = WS_NULL;
  if (!key_from_js(argv[0], &key) || (!JS_IsUndefined(argv[1]) && !key_from_js(argv[1], &row))) return JS_EXCEPTION;
  ws_settle(key, row);
  return JS_UNDEFINED;
}

NATIVE(resume_at) {
  ws_bytes position;
  if (!key_from_js(argv[0], &position)) return JS_EXCEPTION;
  ws_resume_at(position);
  return JS_UNDEFINED;
}

NATIVE(get_record) { return JS_DupValue(js, current_record); }

// ---- Starting ----

NATIVE(declare) {
  ws_value manifest;
  if (!document_from_js(argv[0], &manifest)) return JS_EXCEPTION;
  ws_host_declare(manifest.bytes.data, manifest.bytes.len);
  return JS_UNDEFINED;
}

NATIVE(refuse) {
  ws_bytes path, message;
  if (!key_from_js(argv[0], &path) || !text_from_js(argv[1], BAD_REPLACED, &message)) return JS_EXCEPTION;
  ws_refuse(ws_copy(path).data, "%.*s", WS_FMT(message));
  return JS_UNDEFINED;
}

// ---- Time ----

static JSValue change_timer(JSValueConst *argv, void (*change)(ws_clock, int64_t, ws_bytes)) {
  int64_t due;
  ws_bytes key;
  if (!time_from_js(argv[1], &due) || !key_from_js(argv[2], &key)) return JS_EXCEPTION;
  if (!key.data) return JS_ThrowTypeError(js, "a timer's key cannot be null: does the record have a key?");
  change(JS_VALUE_GET_INT(argv[0]), due, key);
  return JS_UNDEFINED;
}

NATIVE(set_timer) { return change_timer(argv, ws_timer_set); }
NATIVE(cancel_timer) { return change_timer(argv, ws_timer_cancel); }

NATIVE(advance_watermark) {
  int64_t time;
  return time_from_js(argv[0], &time) ? integer_to_js(ws_watermark_advance(time)) : JS_EXCEPTION;
}

NATIVE(highest_watermark) { return integer_to_js(ws_watermark_highest()); }

NATIVE(watermark_idle) {
  int64_t after;
  if (!time_from_js(argv[0], &after)) return JS_EXCEPTION;
  ws_watermark_idle(after);
  return JS_UNDEFINED;
}

NATIVE(zone_offset) {
  ws_bytes zone;
  int64_t time, offset;
  if (!key_from_js(argv[0], &zone) || !time_from_js(argv[1], &time)) return JS_EXCEPTION;
  return ws_zone_offset(zone, time, &offset) ? integer_to_js(offset) : JS_ThrowRangeError(js, "unknown time zone \"%.*s\"", WS_FMT(zone));
}

NATIVE(schedule) {
  int64_t interval;
  return time_from_js(argv[1], &interval) ? integer_to_js(ws_schedule(JS_VALUE_GET_INT(argv[0]), interval)) : JS_EXCEPTION;
}

NATIVE(cancel_schedule) {
  int64_t number;
  if (!time_from_js(argv[0], &number)) return JS_EXCEPTION;
  ws_schedule_cancel(number);
  return JS_UNDEFINED;
}

// ---- Logs, metrics and schemas ----

NATIVE(write_log) {
  ws_bytes text;
  if (!text_from_js(argv[1], BAD_REPLACED, &text)) return JS_EXCEPTION;
  ws_log(JS_VALUE_GET_INT(argv[0]), "%.*s", WS_FMT(text));
  return JS_UNDEFINED;
}

NATIVE(count) {
  ws_bytes name;
  int64_t amount = 1;
  if (!text_from_js(argv[0], BAD_REPLACED, &name) || (!JS_IsUndefined(argv[1]) && !time_from_js(argv[1], &amount))) return JS_EXCEPTION;
  ws_counter_add(ws_copy(name).data, amount);
  return JS_UNDEFINED;
}

NATIVE(gauge) {
  ws_bytes name;
  double value;
  if (!text_from_js(argv[0], BAD_REPLACED, &name) || JS_ToFloat64(js, &value, argv[1]) < 0) return JS_EXCEPTION;
  ws_gauge_set(ws_copy(name).data, value);
  return JS_UNDEFINED;
}

NATIVE(schema) {
  ws_value request;
  ws_doc asked, answer;
  if (!document_from_js(argv[0], &request)) return JS_EXCEPTION;
  ws_error error = ws_doc_open(request, &asked);
  if (!error) error = ws_schema_get(asked, &answer);
  return error ? JS_ThrowPlainError(js, "%s", error) : doc_to_js(answer);
}

// ---- For the prelude's own use ----

NATIVE(key_bytes) {
  ws_bytes key;
  return key_from_js(argv[0], &key) ? bytes_to_js(key) : JS_EXCEPTION;
}

NATIVE(key_text) {
  ws_bytes key;
  return key_from_js(argv[0], &key) ? key_to_js(key) : JS_EXCEPTION;
}

NATIVE(encode_utf8) {
  ws_bytes text;
  return text_from_js(argv[0], BAD_REPLACED, &text) ? bytes_to_js(text) : JS_EXCEPTION;
}

// Takes bytes, and whether those that are not UTF-8 are an error.
NATIVE(decode_utf8) {
  ws_bytes bytes;
  const uint8_t *data = JS_GetUint8Array(js, &bytes.len, argv[0]);
  bytes.data = (const char *)data;
  return data ? text_to_js(bytes, JS_ToBool(js, argv[1]) ? BAD_REFUSED : BAD_REPLACED) : JS_EXCEPTION;
}

NATIVE(fill_random) {
  enum { MOST_AT_ONCE = 256 };
  size_t len;
  uint8_t *bytes = JS_GetUint8Array(js, &len, argv[0]);
  if (!bytes) return JS_EXCEPTION;
  for (size_t at = 0; at < len; at += MOST_AT_ONCE) {
    if (getentropy(bytes + at, len - at < MOST_AT_ONCE ? len - at : MOST_AT_ONCE) != 0) ws_panic("the host gave no random bytes");
  }
  return JS_UNDEFINED;
}

void add_services(JSValueConst native) {
  add_function(native, "emit", emit, 2);
  add_function(native, "settle", settle, 2);
  add_function(native, "resumeAt", resume_at, 1);
  add_function(native, "record", get_record, 0);
  add_function(native, "declare", declare, 1);
  add_function(native, "refuse", refuse, 2);
  add_function(native, "setTimer", set_timer, 3);
  add_function(native, "cancelTimer", cancel_timer, 3);
  add_function(native, "advanceWatermark", advance_watermark, 1);
  add_function(native, "highestWatermark", highest_watermark, 0);
  add_function(native, "watermarkIdle", watermark_idle, 1);
  add_function(native, "zoneOffset", zone_offset, 2);
  add_function(native, "schedule", schedule, 2);
  add_function(native, "cancelSchedule", cancel_schedule, 1);
  add_function(native, "log", write_log, 2);
  add_function(native, "count", count, 2);
  add_function(native, "gauge", gauge, 2);
  add_function(native, "schema", schema, 1);
  add_function(native, "keyBytes", key_bytes, 1);
  add_function(native, "keyText", key_text, 1);
  add_function(native, "encodeUtf8", encode_utf8, 1);
  add_function(native, "decodeUtf8", decode_utf8, 2);
  add_function(native, "fillRandom", fill_random, 1);
}
