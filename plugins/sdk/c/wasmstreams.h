// The wasmstreams SDK for C. A plugin names its roles with the WS_* macros:
//
//   static ws_error process(const ws_record *record) {
//     ws_emit(record);
//     return WS_OK;
//   }
//   WS_PROCESSOR(process)
//
// Nothing that the SDK hands out is yours to free. It lasts until your callback
// returns, unless its comment says otherwise. The SDK copies what it must keep,
// so you may pass it the stack. Keep state in stores: the host may drop the
// instance at any time.
//
// Names that end in an underscore are the SDK's own. Structs may gain fields and
// enums values, so initialize with {0} or by name.
#ifndef WASMSTREAMS_H
#define WASMSTREAMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WS_PRINTF_(at) __attribute__((format(printf, at, at + 1)))
#define WS_CHECK_ __attribute__((warn_unused_result))

// ---- Bytes and errors ----

// Bytes with no terminator. Null, which differs from empty, has data == NULL.
typedef struct {
  const char *data;
  size_t len;
} ws_bytes;

#define WS_NULL ((ws_bytes){NULL, 0})
// The arguments of "%.*s".
#define WS_FMT(bytes) (int)(bytes).len, (bytes).data

ws_bytes ws_str(const char *text);
bool ws_equals(ws_bytes bytes, const char *text);
// Scratch memory, aligned for any type. Never NULL.
void *ws_alloc(size_t size);
// These two return scratch memory, with a zero byte after its end.
ws_bytes ws_copy(ws_bytes bytes);
ws_bytes ws_format(const char *format, ...) WS_PRINTF_(1);

// Growing bytes in scratch memory. Start from {0}.
typedef struct {
  char *data;
  size_t len, capacity;
} ws_writer;

void ws_write(ws_writer *writer, const void *data, size_t len);
ws_bytes ws_written(const ws_writer *writer);

// A message, or WS_OK. Returning one fails the record, and its handler decides.
typedef const char *ws_error;
#define WS_OK ((ws_error)NULL)
#define ws_errorf(...) (ws_format(__VA_ARGS__).data)

// Traps with a message, as a failed assert does. For bugs: it costs the instance.
__attribute__((noreturn)) void ws_panic(const char *format, ...) WS_PRINTF_(1);

// ---- Values ----

typedef enum { WS_KIND_NULL, WS_KIND_BYTES, WS_KIND_DOCUMENT } ws_kind;

typedef struct {
  ws_kind kind;
  ws_bytes bytes;
} ws_value;

#define WS_TOMBSTONE ((ws_value){WS_KIND_NULL, {NULL, 0}})

// Raw bytes as a value. Null makes a tombstone.
ws_value ws_raw(ws_bytes bytes);

// ---- Reading documents ----

// An item of a document, read in place. Looking into a missing item, or one of
// another type, gives a missing item, so look-ups can be chained.
typedef struct {
  const uint8_t *at;
} ws_doc;

typedef enum {
  WS_TYPE_MISSING,
  WS_TYPE_NULL,
  WS_TYPE_BOOL,
  WS_TYPE_INT,
  WS_TYPE_BIG_INT,
  WS_TYPE_FLOAT,
  WS_TYPE_DECIMAL,
  WS_TYPE_TEXT,
  WS_TYPE_BYTES,
  WS_TYPE_ARRAY,
  WS_TYPE_MAP,
} ws_type;

// Checks that the value is a well-formed document, and gives its root.
WS_CHECK_ ws_error ws_doc_open(ws_value value, ws_doc *root);
ws_value ws_doc_value(ws_doc doc);
ws_type ws_doc_type(ws_doc doc);
ws_doc ws_doc_get(ws_doc map, const char *name);
ws_doc ws_doc_at(ws_doc array, size_t index);
// The number of items in an array or fields in a map, else 0.
size_t ws_doc_len(ws_doc doc);

// These return false, and leave *out alone, for another type or a number that
// does not fit. ws_doc_double takes any number, and rounds.
bool ws_doc_bool(ws_doc doc, bool *out);
bool ws_doc_int(ws_doc doc, int64_t *out);
bool ws_doc_uint(ws_doc doc, uint64_t *out);
bool ws_doc_double(ws_doc doc, double *out);
// These return null for another type. ws_doc_digits prints any integer.
ws_bytes ws_doc_text(ws_doc doc);
ws_bytes ws_doc_bytes(ws_doc doc);
ws_bytes ws_doc_digits(ws_doc doc);
// A decimal is its mantissa, an integer, times ten to its exponent.
bool ws_doc_decimal(ws_doc doc, ws_doc *mantissa, int64_t *exponent);

// for (ws_items it = ws_doc_items(doc); ws_items_next(&it);) ...
typedef struct {
  ws_bytes name; // Null in an array.
  ws_doc item;
  const uint8_t *next_;
  size_t left_;
  bool named_;
} ws_items;

ws_items ws_doc_items(ws_doc array_or_map);
bool ws_items_next(ws_items *items);

// Both fail on a missing item, and on a float that is not finite.
WS_CHECK_ ws_error ws_doc_json(ws_doc doc, ws_bytes *json);
// The text form of a key: text and bytes as they are, null as the null key,
// anything else as JSON with sorted fields.
WS_CHECK_ ws_error ws_doc_key(ws_doc doc, ws_bytes *key);

// ---- Building documents ----

// Start from {0}. Each call takes the name of the field that it adds, or NULL
// at the root, in an array, and after ws_put_name.
typedef struct {
  ws_writer out_;
  struct ws_container *open_;
} ws_builder;

void ws_begin_map(ws_builder *builder, const char *name);
void ws_begin_array(ws_builder *builder, const char *name);
void ws_end(ws_builder *builder);
void ws_put_name(ws_builder *builder, ws_bytes name);
void ws_put_null(ws_builder *builder, const char *name);
void ws_put_bool(ws_builder *builder, const char *name, bool value);
void ws_put_int(ws_builder *builder, const char *name, int64_t value);
void ws_put_uint(ws_builder *builder, const char *name, uint64_t value);
void ws_put_double(ws_builder *builder, const char *name, double value);
void ws_put_decimal(ws_builder *builder, const char *name, int64_t mantissa, int64_t exponent);
// Null bytes and missing items are put as null. In text, each byte that is not
// UTF-8 becomes U+FFFD.
void ws_put_text(ws_builder *builder, const char *name, ws_bytes text);
void ws_put_bytes(ws_builder *builder, const char *name, ws_bytes bytes);
// The depth of doc is not counted, so the result may be nested deeper than the
// 128 levels that a reader accepts.
void ws_put_doc(ws_builder *builder, const char *name, ws_doc doc);
// The finished document. ws_doc_value makes it a value.
ws_doc ws_built(const ws_builder *builder);

// ---- Records ----

typedef enum { WS_EVENT_RECORD, WS_EVENT_TIMER, WS_EVENT_PUNCTUATION } ws_event;
typedef enum { WS_CLOCK_STREAM, WS_CLOCK_WALL, WS_CLOCK_WATERMARK } ws_clock;

// Read with ws_headers_next. Start from {0} for none.
typedef struct {
  ws_bytes encoded_;
} ws_headers;

// Times are milliseconds since the Unix epoch.
typedef struct ws_record {
  ws_bytes key;
  ws_value value;
  ws_headers headers;
  int64_t timestamp;

  // Emitting ignores the rest.
  ws_event event;
  union {
    int parent;     // Of a record: an index into ws_setup.parents.
    ws_clock clock; // Of a timer.
    int schedule;   // Of a punctuation.
  };
  ws_bytes topic;
  int32_t partition;
  int64_t offset;
  int64_t stream_time; // -1 when there is none.
  int64_t wall_time;
  // Only a processor that takes WS_RECORDS_CHANGES gets changes of a table's rows. Old is the row
  // that one replaces or deletes, exactly as the processor got it. It is NULL for a new row.
  bool is_change;
  const struct ws_record *old;
  ws_bytes resumed_at; // What was last given to ws_resume_at for this record. Null at first.
} ws_record;

// Takes the first header off *rest, which should be a copy.
bool ws_headers_next(ws_headers *rest, ws_bytes *name, ws_bytes *value);
// Finds the last header of that name.
bool ws_headers_get(ws_headers headers, const char *name, ws_bytes *value);
void ws_headers_add(ws_headers *headers, ws_bytes name, ws_bytes value);

// Sends a record on. Whatever still points into the input is not copied.
void ws_emit(const ws_record *record);
// Sends to a named output, and for a sink with `topics` to a topic. Either may be null.
void ws_emit_to(const ws_record *record, ws_bytes output, ws_bytes topic);
// For a table with WS_ROWS_NAMED: says which of its key's rows the record replaces.
void ws_emit_row(const ws_record *record, ws_bytes row);
// Says that a row of the table will never change again, as when its window has closed. It stays
// in all results, and the host can forget it. The row is null unless rows are named.
void ws_settle(ws_bytes key, ws_bytes row);
// Asks for the current record again, to answer it in instalments. Commits may fall between them,
// and the node gets nothing else meanwhile. It must write its first store. A position is not empty.
void ws_resume_at(ws_bytes position);

// ---- Roles ----

// The setup, and all that it points to, lasts as long as the instance.
typedef struct {
  ws_bytes role, plugin, node, part, topic;
  ws_doc config;
  ws_doc parents, stores, globals; // Arrays of names.
  int64_t version; // That a migration brings the entries of its one store to.
} ws_setup;

// Refuses the configuration. The path is dotted within `config`, or NULL. Call
// it once for each mistake.
void ws_refuse(const char *path, const char *format, ...) WS_PRINTF_(2);

typedef struct {
  ws_bytes stage; // deserialize, timestamp, process, serialize or produce
  ws_bytes kind;  // error, trap, timeout or limit
  ws_bytes message, node, plugin;
} ws_failure;

typedef enum { WS_STOP = 1, WS_SKIP, WS_DEAD_LETTER } ws_decision;

// An entry of a store that is to be migrated.
typedef struct {
  ws_bytes key;
  ws_value value;  // Never null.
  int64_t version; // That it is at. It may be more than one below ws_setup.version.
} ws_old_entry;

typedef void ws_init_fn(const ws_setup *setup);
// The data to convert is record->value, for keys too. It is never null.
typedef ws_error ws_convert_fn(const ws_record *record, ws_value *out);
// Gets timers and punctuations too, if the plugin asks for any: see record->event.
typedef ws_error ws_process_fn(const ws_record *record);
typedef ws_decision ws_handle_fn(const ws_record *record, const ws_failure *failure);
// Sets *out to the entry's new value, or to a tombstone to delete it. An error fails the
// migration. It reaches no store, and must give the same result each time that it is asked.
typedef ws_error ws_migrate_fn(const ws_old_entry *entry, ws_value *out);

#define WS_INIT(fn) WS_EXPORT_(ws_init, ws_run_init_, fn)
#define WS_DESERIALIZER(fn) WS_EXPORT_(ws_deserialize, ws_run_convert_, fn)
#define WS_SERIALIZER(fn) WS_EXPORT_(ws_serialize, ws_run_convert_, fn)
#define WS_PROCESSOR(fn) WS_EXPORT_(ws_process, ws_run_process_, fn)
#define WS_ERROR_HANDLER(fn) WS_EXPORT_(ws_handle_error, ws_run_handle_, fn)
#define WS_MIGRATION(fn) WS_EXPORT_(ws_migrate, ws_run_migrate_, fn)

// ---- Stores ----

// A store or a global. Globals are read-only.
typedef struct {
  int32_t index;
  bool global;
} ws_store;

// By position in the node's `stores` or `globals`.
#define WS_STORE(index) ((ws_store){(index), false})
#define WS_GLOBAL(index) ((ws_store){(index), true})

// By name. They return false when the node does not list it.
bool ws_find_store(const ws_setup *setup, const char *name, ws_store *out);
bool ws_find_global(const ws_setup *setup, const char *name, ws_store *out);

// A key that is not there gives a tombstone, and putting one deletes. The null
// key is taken as the empty key.
ws_value ws_store_get(ws_store store, ws_bytes key);
void ws_store_put(ws_store store, ws_bytes key, ws_value value);
void ws_store_delete(ws_store store, ws_bytes key);

typedef enum { WS_FORWARD, WS_REVERSE } ws_direction;

// for (ws_scan scan = ws_store_scan(...); ws_scan_next(&scan);) ...
typedef struct {
  // Both last until the next ws_scan_next. Keep them with ws_copy.
  ws_bytes key;
  ws_value value;
  struct ws_pager *pager_;
} ws_scan;

// Visits from <= key < to. A null bound is open. Entries are read a page at a
// time, so the scan may miss writes that are made ahead of it.
ws_scan ws_store_scan(ws_store store, ws_bytes from, ws_bytes to, ws_direction direction);
bool ws_scan_next(ws_scan *scan);

// ---- The manifest ----

// Whether results have the keys of their inputs. If that is unknown, the host
// stops at a changed key that reaches a store.
typedef enum { WS_KEYS_UNKNOWN, WS_KEYS_KEPT, WS_KEYS_CHANGED } ws_keys;
// What records mean. Those of a table each replace the one before with the same key.
// Changes can only be taken: they are events, or else a table's records with their old rows.
typedef enum { WS_RECORDS_ANY, WS_RECORDS_EVENTS, WS_RECORDS_TABLE, WS_RECORDS_CHANGES } ws_records;
// A table has one row for each key, or several that are named, or several that cannot be told apart.
typedef enum { WS_ROWS_ONE, WS_ROWS_NAMED, WS_ROWS_UNNAMED } ws_rows;
// In a global: it writes the store, does so and needs only each key's latest
// record, has its results stored, or cannot be used.
typedef enum { WS_FILLS_WRITES, WS_FILLS_LATEST, WS_FILLS_RESULTS, WS_FILLS_NEVER } ws_filling;
// What picks the entries that a record needs. By task, any task's part will do.
typedef enum { WS_BY_KEY, WS_BY_PATH, WS_BY_OTHER, WS_BY_TASK } ws_reach;
// With exclusive access, the processor must be the only writer.
typedef enum { WS_ACCESS_WRITE, WS_ACCESS_READ, WS_ACCESS_EXCLUSIVE } ws_access;

// A setting that gives a store's entries their meaning, such as {"window", "1h"}.
typedef struct {
  const char *name, *text;
} ws_meaning;

// Lists of names end in NULL.
typedef struct {
  ws_reach by;
  const char *const *path; // Into the value, for WS_BY_PATH.
  ws_access access;
  const char *layout; // What the entries are. Nodes that share a store must agree on it.
  // With read access: gets answer as of the record's time, if it is at most this far out of order.
  int64_t history_ms;
  // Ends in {0}. An edit that changes the text under a name is refused while the
  // store has state. Adding or removing a name is harmless.
  const ws_meaning *meaning;
} ws_store_use;

// Lets the host repartition where that is needed, and refuse a pipeline that
// would go wrong. Every field may be left zero.
typedef struct {
  ws_keys keys;
  const char *const *key_path; // The field of the value that each result's key is taken from.
  ws_records takes;            // Events, if it adds up or pairs them and takes none back.
  ws_records gives;            // On the main output. Any is what came in.
  const char *const *outputs;  // The named outputs. NULL allows any.
  ws_filling global;
  const ws_store_use *stores; // The node's stores, in their order.
  size_t store_count;
  // Each result has its record's timestamp or its timer's due time, less delay_ms at
  // most, and the watermark is advanced to records' timestamps.
  bool keeps_time;
  int64_t delay_ms;
  bool any_order; // What is stored in the end does not depend on the order of the records.
  bool silent_timers; // Timers only delete what has expired, so the end of a batch leaves them.
  // What a changed key is made from, in words. An edit that changes this text is
  // refused where a store below has entries under the old keys.
  const char *key_from;
  ws_rows rows;
  // It writes no store, and a row for which it no longer gives a result is to leave the sinks below.
  bool keeps_table;
  // It can make nothing of a tombstone, so the host keeps a table's from it where it can.
  bool needs_values;
} ws_manifest;

// For a processor's WS_INIT only.
void ws_declare(const ws_manifest *manifest);

// ---- Time ----

// Timers are kept with the node's first store, so it must name one.
void ws_timer_set(ws_clock clock, int64_t due, ws_bytes key);
void ws_timer_cancel(ws_clock clock, int64_t due, ws_bytes key);
// Raises the watermark if time is higher, and returns the watermark.
int64_t ws_watermark_advance(int64_t time);
// The highest time passed to that, or the watermark if that is higher.
int64_t ws_watermark_highest(void);
// Gives how far the clocks of a zone, such as Europe/Berlin, are ahead of UTC at
// a time. Returns false for an unknown zone.
bool ws_zone_offset(ws_bytes zone, int64_t time, int64_t *offset_ms);
// These two are for WS_INIT only. ws_schedule returns the schedule's number.
void ws_watermark_idle(int64_t after_ms);
int ws_schedule(ws_clock clock, int64_t interval_ms);
void ws_schedule_cancel(int schedule);

// ---- Logs, metrics and schemas ----

typedef enum { WS_LEVEL_DEBUG, WS_LEVEL_INFO, WS_LEVEL_WARNING, WS_LEVEL_ERROR } ws_level;

void ws_log(ws_level level, const char *format, ...) WS_PRINTF_(2);
void ws_counter_add(const char *name, int64_t amount);
void ws_gauge_set(const char *name, double value);

// Looks up a schema, by a request such as {"id": 7}. Return any error as it is:
// if the registry has only not answered yet, the host tries the record again.
WS_CHECK_ ws_error ws_schema_get(ws_doc request, ws_doc *answer);

// ---- For the macros above ----

#define WS_EXPORT_(name, run, fn) \
  __attribute__((export_name(#name))) const void *name(void *frame) { return run(frame, fn); }

const void *ws_run_init_(void *frame, ws_init_fn *init);
const void *ws_run_convert_(void *frame, ws_convert_fn *convert);
const void *ws_run_process_(void *frame, ws_process_fn *process);
const void *ws_run_handle_(void *frame, ws_handle_fn *handle);
const void *ws_run_migrate_(void *frame, ws_migrate_fn *migrate);

#ifdef __cplusplus
}
#endif

#endif
