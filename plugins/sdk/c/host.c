// The host calls.
#include "wasmstreams.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define IMPORT(name) __attribute__((import_module("wasmstreams"), import_name(#name))) ws_host_##name

typedef int32_t get_fn(int32_t store, const char *key, size_t key_len, char *buffer, size_t limit);
typedef int32_t scan_fn(int32_t store, const char *from, size_t from_len, const char *to,
                        int32_t to_len, int32_t reverse, int32_t max, char *buffer, size_t limit);
typedef void timer_fn(ws_clock clock, int64_t due, const char *key, size_t key_len);

get_fn IMPORT(store_get);
get_fn IMPORT(global_get);
scan_fn IMPORT(store_scan);
scan_fn IMPORT(global_scan);
timer_fn IMPORT(timer_set);
timer_fn IMPORT(timer_cancel);
void IMPORT(store_put)(int32_t store, const char *key, size_t key_len, ws_kind kind,
                       const char *value, size_t value_len);
void IMPORT(store_delete)(int32_t store, const char *key, size_t key_len);
int64_t IMPORT(watermark_advance)(int64_t time);
int64_t IMPORT(watermark_highest)(void);
int64_t IMPORT(zone_offset)(const char *zone, size_t len, int64_t time);
void IMPORT(watermark_idle)(int64_t after);
int32_t IMPORT(schedule)(ws_clock clock, int64_t interval);
void IMPORT(schedule_cancel)(int32_t schedule);
void IMPORT(declare)(const char *manifest, size_t len);
void IMPORT(log)(ws_level level, const char *text, size_t text_len);
void IMPORT(counter_add)(const char *name, size_t name_len, int64_t amount);
void IMPORT(gauge_set)(const char *name, size_t name_len, double value);
_Noreturn void IMPORT(abort)(const char *text, size_t text_len);
int32_t IMPORT(schema_get)(const char *request, size_t request_len, char *buffer, size_t limit);

enum {
  FIRST_BUFFER = 4 << 10,
  // Pages start small, since many scans want one entry, and then double.
  FIRST_PAGE_ENTRIES = 8,
  LARGEST_PAGE_ENTRIES = 256,
  MAX_MESSAGE = 4 << 10,
};

// ---- Stores ----

static bool find(ws_doc names, const char *name, ws_store first, ws_store *out) {
  for (ws_items it = ws_doc_items(names); ws_items_next(&it); first.index++) {
    if (!ws_equals(ws_doc_text(it.item), name)) continue;
    *out = first;
    return true;
  }
  return false;
}

bool ws_find_store(const ws_setup *setup, const char *name, ws_store *out) {
  return find(setup->stores, name, WS_STORE(0), out);
}

bool ws_find_global(const ws_setup *setup, const char *name, ws_store *out) {
  return find(setup->globals, name, WS_GLOBAL(0), out);
}

static int32_t get(ws_store store, ws_bytes key, char *buffer, size_t limit) {
  return store.global ? ws_host_global_get(store.index, key.data, key.len, buffer, limit)
                      : ws_host_store_get(store.index, key.data, key.len, buffer, limit);
}

ws_value ws_store_get(ws_store store, ws_bytes key) {
  static char first[FIRST_BUFFER];
  int32_t len = get(store, key, first, sizeof first);
  if (len < 0) return WS_TOMBSTONE;
  char *found = ws_alloc(len);
  if (len <= FIRST_BUFFER) {
    memcpy(found, first, len);
  } else {
    get(store, key, found, len);
  }
  return (ws_value){found[0], {found + 1, len - 1}};
}

static int32_t writable(ws_store store) {
  if (store.global) ws_panic("a global is read-only");
  return store.index;
}

void ws_store_put(ws_store store, ws_bytes key, ws_value value) {
  ws_host_store_put(writable(store), key.data, key.len, value.kind, value.bytes.data, value.bytes.len);
}

void ws_store_delete(ws_store store, ws_bytes key) {
  ws_host_store_delete(writable(store), key.data, key.len);
}

struct ws_pager {
  ws_store store;
  ws_direction direction;
  ws_bytes from, to;
  ws_writer bound; // Holds whichever of from and to moves.
  ws_writer page;
  size_t read;
  int32_t max;
};

ws_scan ws_store_scan(ws_store store, ws_bytes from, ws_bytes to, ws_direction direction) {
  struct ws_pager *pager = ws_alloc(sizeof *pager);
  *pager = (struct ws_pager){
      .store = store,
      .direction = direction,
      .from = ws_copy(from),
      .to = ws_copy(to),
      .page = {.data = ws_alloc(FIRST_BUFFER), .capacity = FIRST_BUFFER},
      .max = FIRST_PAGE_ENTRIES,
  };
  return (ws_scan){.pager_ = pager};
}

static void move_past(struct ws_pager *p, ws_bytes key) {
  p->bound.len = 0;
  ws_write(&p->bound, key.data, key.len);
  if (p->direction == WS_REVERSE) {
    p->to = ws_written(&p->bound);
  } else {
    ws_write(&p->bound, "\0", 1);
    p->from = ws_written(&p->bound);
  }
}

static void read_page(struct ws_pager *p) {
  scan_fn *scan = p->store.global ? ws_host_global_scan : ws_host_store_scan;
  for (;;) {
    p->page.len = scan(p->store.index, p->from.data, p->from.len, p->to.data,
                       p->to.data ? (int32_t)p->to.len : -1, p->direction, p->max, p->page.data,
                       p->page.capacity);
    if (p->page.len <= p->page.capacity) break;
    p->page.capacity += p->page.len;
    p->page.data = ws_alloc(p->page.capacity);
  }
  p->read = 0;
  if (p->max < LARGEST_PAGE_ENTRIES) p->max *= 2;
}

bool ws_scan_next(ws_scan *scan) {
  struct ws_pager *p = scan->pager_;
  if (p->read == p->page.len) read_page(p);
  if (p->page.len == 0) return false;
  struct __attribute__((packed)) {
    uint32_t key_len, value_len;
    uint8_t kind;
  } head;
  memcpy(&head, p->page.data + p->read, sizeof head);
  scan->key = (ws_bytes){p->page.data + p->read + sizeof head, head.key_len};
  scan->value = (ws_value){head.kind, {scan->key.data + head.key_len, head.value_len}};
  p->read += sizeof head + head.key_len + head.value_len;
  if (p->read == p->page.len) move_past(p, scan->key);
  return true;
}

// ---- The manifest ----

static void put_names(ws_builder *out, const char *name, const char *const *names) {
  if (!names) return;
  ws_begin_array(out, name);
  while (*names) ws_put_text(out, NULL, ws_str(*names++));
  ws_end(out);
}

void ws_declare(const ws_manifest *manifest) {
  static const char *const keys[] = {"", "kept", "changed"};
  static const char *const records[] = {"", "events", "table", "changes"};
  static const char *const rows[] = {"", "named", "unnamed"};
  static const char *const fillings[] = {"", "latest", "results", "never"};
  static const char *const reaches[] = {"", "path", "other", "task"};
  static const char *const accesses[] = {"", "read", "exclusive"};
  ws_builder out = {0};
  ws_begin_map(&out, NULL);
  ws_put_text(&out, "keys", ws_str(keys[manifest->keys]));
  ws_put_text(&out, "takes", ws_str(records[manifest->takes]));
  ws_put_text(&out, "gives", ws_str(records[manifest->gives]));
  ws_put_text(&out, "global", ws_str(fillings[manifest->global]));
  put_names(&out, "key_path", manifest->key_path);
  if (manifest->key_from) ws_put_text(&out, "key_from", ws_str(manifest->key_from));
  put_names(&out, "outputs", manifest->outputs);
  ws_put_bool(&out, "keeps_time", manifest->keeps_time);
  ws_put_int(&out, "delay", manifest->delay_ms);
  ws_put_bool(&out, "any_order", manifest->any_order);
  ws_put_bool(&out, "silent_timers", manifest->silent_timers);
  ws_put_text(&out, "rows", ws_str(rows[manifest->rows]));
  ws_put_bool(&out, "keeps_table", manifest->keeps_table);
  ws_put_bool(&out, "needs_values", manifest->needs_values);
  ws_begin_array(&out, "stores");
  for (size_t i = 0; i < manifest->store_count; i++) {
    const ws_store_use *store = &manifest->stores[i];
    ws_begin_map(&out, NULL);
    ws_put_text(&out, "by", ws_str(reaches[store->by]));
    ws_put_text(&out, "access", ws_str(accesses[store->access]));
    if (store->layout) ws_put_text(&out, "layout", ws_str(store->layout));
    put_names(&out, "path", store->path);
    ws_put_int(&out, "history", store->history_ms);
    ws_begin_map(&out, "meaning");
    for (const ws_meaning *part = store->meaning; part && part->name; part++) {
      ws_put_text(&out, part->name, ws_str(part->text));
    }
    ws_end(&out);
    ws_end(&out);
  }
  ws_end(&out);
  ws_end(&out);
  ws_bytes encoded = ws_doc_value(ws_built(&out)).bytes;
  ws_host_declare(encoded.data, encoded.len);
}

// ---- Time ----

void ws_timer_set(ws_clock clock, int64_t due, ws_bytes key) {
  ws_host_timer_set(clock, due, key.data, key.len);
}

void ws_timer_cancel(ws_clock clock, int64_t due, ws_bytes key) {
  ws_host_timer_cancel(clock, due, key.data, key.len);
}

int64_t ws_watermark_advance(int64_t time) { return ws_host_watermark_advance(time); }
int64_t ws_watermark_highest(void) { return ws_host_watermark_highest(); }
void ws_watermark_idle(int64_t after_ms) { ws_host_watermark_idle(after_ms); }

bool ws_zone_offset(ws_bytes zone, int64_t time, int64_t *offset_ms) {
  int64_t offset = ws_host_zone_offset(zone.data, zone.len, time);
  if (offset != INT64_MIN) *offset_ms = offset;
  return offset != INT64_MIN;
}
int ws_schedule(ws_clock clock, int64_t interval_ms) { return ws_host_schedule(clock, interval_ms); }
void ws_schedule_cancel(int schedule) { ws_host_schedule_cancel(schedule); }

// ---- Logs, metrics and schemas ----

// Allocates nothing, so that running out of memory can be reported. It cuts
// what is too long.
static ws_bytes format_message(const char *format, va_list arguments) {
  static char text[MAX_MESSAGE];
  vsnprintf(text, sizeof text, format, arguments);
  return ws_str(text);
}

void ws_log(ws_level level, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  ws_bytes text = format_message(format, arguments);
  va_end(arguments);
  ws_host_log(level, text.data, text.len);
}

void ws_panic(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  ws_bytes text = format_message(format, arguments);
  va_end(arguments);
  ws_host_abort(text.data, text.len);
}

// Replaces libc's, whose message would go to the log and not into the failure.
_Noreturn void __assert_fail(const char *expression, const char *file, int line, const char *function) {
  ws_panic("assertion failed: %s (%s:%d, in %s)", expression, file, line, function);
}

void ws_counter_add(const char *name, int64_t amount) {
  ws_host_counter_add(name, strlen(name), amount);
}

void ws_gauge_set(const char *name, double value) { ws_host_gauge_set(name, strlen(name), value); }

ws_error ws_schema_get(ws_doc request, ws_doc *answer) {
  ws_bytes asked = ws_doc_value(request).bytes;
  char *buffer;
  int32_t limit, len = FIRST_BUFFER;
  do {
    buffer = ws_alloc(limit = len);
    len = ws_host_schema_get(asked.data, asked.len, buffer, limit);
  } while (len > limit);
  if (len < 0) return "the schema registry has not answered yet";
  ws_error error = ws_doc_open((ws_value){WS_KIND_DOCUMENT, {buffer, len}}, answer);
  return error ? error : ws_copy(ws_doc_text(ws_doc_get(*answer, "error"))).data;
}
