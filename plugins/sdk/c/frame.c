// Frames in, replies out, and the memory that both need.
#include "wasmstreams.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- Memory ----

enum { BLOCK_SIZE = 64 << 10, ALIGNMENT = _Alignof(max_align_t) };

// An arena is a list of blocks, newest first, that are freed together.
typedef struct block {
  struct block *older;
  size_t used, size;
  _Alignas(ALIGNMENT) char data[];
} block;

static block *record_arena, *reply_arena;

static void *resize(void *old, uint64_t size) {
  void *memory = size <= INT32_MAX ? realloc(old, size ? size : 1) : NULL;
  if (!memory) ws_panic("out of memory for %llu bytes: see the plugin's limits.memory", size);
  return memory;
}

static void *arena_alloc(block **arena, size_t size) {
  uint64_t aligned = ((uint64_t)size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (!*arena || (*arena)->size - (*arena)->used < aligned) {
    uint64_t capacity = aligned > BLOCK_SIZE ? aligned : BLOCK_SIZE;
    block *fresh = resize(NULL, sizeof(block) + capacity);
    *fresh = (block){.older = *arena, .size = capacity};
    *arena = fresh;
  }
  void *memory = (*arena)->data + (*arena)->used;
  (*arena)->used += aligned;
  return memory;
}

// Keeps one ordinary block, so that small records never reach malloc.
static void arena_reset(block **arena) {
  while (*arena && ((*arena)->older || (*arena)->size > BLOCK_SIZE)) {
    block *older = (*arena)->older;
    free(*arena);
    *arena = older;
  }
  if (*arena) (*arena)->used = 0;
}

void *ws_alloc(size_t size) { return arena_alloc(&record_arena, size); }

ws_bytes ws_str(const char *text) { return (ws_bytes){text, text ? strlen(text) : 0}; }

bool ws_equals(ws_bytes bytes, const char *text) {
  return bytes.data && bytes.len == strlen(text) && memcmp(bytes.data, text, bytes.len) == 0;
}

ws_bytes ws_copy(ws_bytes bytes) {
  if (!bytes.data) return WS_NULL;
  char *copy = memcpy(ws_alloc(bytes.len + 1), bytes.data, bytes.len);
  copy[bytes.len] = '\0';
  return (ws_bytes){copy, bytes.len};
}

static ws_bytes format_list(const char *format, va_list arguments) {
  char small[256];
  va_list again;
  va_copy(again, arguments);
  int len = vsnprintf(small, sizeof small, format, arguments);
  if (len < 0) ws_panic("cannot format \"%s\"", format);
  char *text = ws_alloc((size_t)len + 1);
  if ((size_t)len < sizeof small) {
    memcpy(text, small, len + 1);
  } else {
    vsnprintf(text, (size_t)len + 1, format, again);
  }
  va_end(again);
  return (ws_bytes){text, len};
}

// Declares text, and formats the enclosing function's arguments into it.
#define FORMAT(text, format)                      \
  va_list arguments;                              \
  va_start(arguments, format);                    \
  ws_bytes text = format_list(format, arguments); \
  va_end(arguments)

ws_bytes ws_format(const char *format, ...) {
  FORMAT(text, format);
  return text;
}

void ws_write(ws_writer *writer, const void *data, size_t len) {
  if (len == 0) return;
  if (len > writer->capacity - writer->len) {
    writer->capacity = 2 * writer->len + len + 128;
    char *larger = ws_alloc(writer->capacity);
    if (writer->len) memcpy(larger, writer->data, writer->len);
    writer->data = larger;
  }
  memcpy(writer->data + writer->len, data, len);
  writer->len += len;
}

ws_bytes ws_written(const ws_writer *writer) {
  return (ws_bytes){writer->data ? writer->data : "", writer->len};
}

ws_value ws_raw(ws_bytes bytes) {
  return (ws_value){bytes.data ? WS_KIND_BYTES : WS_KIND_NULL, bytes};
}

// ---- Headers ----

typedef struct {
  uint32_t name_len;
  int32_t value_len;
} header_head;

bool ws_headers_next(ws_headers *rest, ws_bytes *name, ws_bytes *value) {
  if (rest->encoded_.len == 0) return false;
  header_head head;
  memcpy(&head, rest->encoded_.data, sizeof head);
  *name = (ws_bytes){rest->encoded_.data + sizeof head, head.name_len};
  *value = head.value_len < 0 ? WS_NULL : (ws_bytes){name->data + name->len, head.value_len};
  size_t size = sizeof head + name->len + value->len;
  rest->encoded_.data += size;
  rest->encoded_.len -= size;
  return true;
}

bool ws_headers_get(ws_headers headers, const char *name, ws_bytes *value) {
  bool found = false;
  for (ws_bytes each, its_value; ws_headers_next(&headers, &each, &its_value);) {
    if (!ws_equals(each, name)) continue;
    *value = its_value;
    found = true;
  }
  return found;
}

void ws_headers_add(ws_headers *headers, ws_bytes name, ws_bytes value) {
  header_head head = {name.len, value.data ? (int32_t)value.len : -1};
  size_t size = headers->encoded_.len + sizeof head + name.len + value.len;
  ws_writer out = {.data = ws_alloc(size), .capacity = size};
  ws_write(&out, headers->encoded_.data, headers->encoded_.len);
  ws_write(&out, &head, sizeof head);
  ws_write(&out, name.data, name.len);
  ws_write(&out, value.data, value.len);
  headers->encoded_ = ws_written(&out);
}

// ---- The layouts of the ABI ----

typedef struct {
  const char *data;
  int32_t len;
} span;

typedef struct {
  uint32_t header_size, record_size, count;
  const char *records;
  // Volatile, since the host reads it during calls and after traps.
  volatile uint32_t cursor;
  uint32_t reserved;
  int64_t wall_time;
} frame_header;

typedef struct {
  span key, value, headers;
  int64_t timestamp;
  uint8_t kind, event;
  uint16_t origin;
  int32_t partition;
  int64_t offset;
  span topic;
  int64_t stream_time;
  span detail;
} frame_record;

typedef struct {
  span key, value, headers;
  int64_t timestamp;
  uint8_t kind, status;
  uint16_t zero;
  uint32_t index;
  span output, topic, row;
} reply_entry;

_Static_assert(sizeof(frame_header) == 32 && sizeof(frame_record) == 72 && sizeof(reply_entry) == 64,
               "build for wasm32");

enum { STATUS_RESULT, STATUS_ERROR, STATUS_SETTLED = 4 };

static char *buffer;
static size_t buffer_size;
static frame_header *frame;
static size_t reply_capacity;
// The current record is to come again, so the rest of the frame must wait.
static bool resumes;
static struct {
  uint32_t header_size, entry_size, count;
  reply_entry *entries;
} reply = {sizeof reply, sizeof(reply_entry), 0, NULL};

__attribute__((export_name("wasmstreams_abi_v1"))) void wasmstreams_abi_v1(void) {}

__attribute__((export_name("ws_buffer"))) void *ws_buffer(size_t size) {
  free(buffer);
  buffer_size = size;
  return buffer = resize(NULL, size);
}

// ---- Frames ----

static void begin_frame(void *address) {
  frame = address;
  reply.count = 0;
  resumes = false;
  arena_reset(&reply_arena);
}

// An empty span may have any address, 0 included.
static ws_bytes from_span(span s) {
  return s.len < 0 ? WS_NULL : (ws_bytes){s.len ? s.data : "", s.len};
}

// Returns the record's detail.
static ws_bytes read_record(const char *at, ws_record *record) {
  frame_record raw;
  memcpy(&raw, at, sizeof raw);
  *record = (ws_record){
      .key = from_span(raw.key),
      .value = {raw.kind, raw.kind == WS_KIND_NULL ? WS_NULL : from_span(raw.value)},
      .headers = {from_span(raw.headers)},
      .timestamp = raw.timestamp,
      .event = raw.event,
      .parent = raw.origin,
      .topic = from_span(raw.topic),
      .partition = raw.partition,
      .offset = raw.offset,
      .stream_time = raw.stream_time,
      .wall_time = frame->wall_time,
  };
  return from_span(raw.detail);
}

// Moves the cursor to a record and reads it. Returns its detail.
static ws_bytes begin_record(uint32_t index, ws_record *record) {
  frame->cursor = index;
  arena_reset(&record_arena);
  return read_record(frame->records + index * frame->record_size, record);
}

// Gives the record under the cursor the row that it replaces, if there is one.
static void read_old(ws_record *record, ws_record *old) {
  const char *at;
  if (frame->record_size < sizeof(frame_record) + sizeof at) return;
  memcpy(&at, frame->records + frame->cursor * frame->record_size + sizeof(frame_record), sizeof at);
  if (!at) return;
  read_record(at, old);
  record->is_change = true;
  record->old = old->value.kind == WS_KIND_NULL ? NULL : old;
}

// ---- Replies ----

// Makes bytes last until the host has read the reply. The frame already does.
static span keep(ws_bytes bytes) {
  if (bytes.len == 0) return (span){0};
  if ((uintptr_t)bytes.data - (uintptr_t)buffer < buffer_size) return (span){bytes.data, bytes.len};
  return (span){memcpy(arena_alloc(&reply_arena, bytes.len), bytes.data, bytes.len), bytes.len};
}

static reply_entry *add_entry(uint8_t status, ws_value value) {
  if (reply.count == reply_capacity) {
    reply_capacity = 2 * reply_capacity + 64;
    reply.entries = resize(reply.entries, (uint64_t)reply_capacity * sizeof(reply_entry));
  }
  reply_entry *entry = &reply.entries[reply.count++];
  *entry = (reply_entry){
      .value = keep(value.bytes), .kind = value.kind, .status = status, .index = frame->cursor};
  return entry;
}

static reply_entry *add_error(ws_error error) {
  return add_entry(STATUS_ERROR, ws_raw(ws_str(error)));
}

void ws_emit(const ws_record *record) { ws_emit_to(record, WS_NULL, WS_NULL); }

void ws_emit_to(const ws_record *record, ws_bytes output, ws_bytes topic) {
  reply_entry *entry = add_entry(STATUS_RESULT, record->value);
  entry->key = record->key.data ? keep(record->key) : (span){NULL, -1};
  entry->headers = keep(record->headers.encoded_);
  entry->timestamp = record->timestamp;
  entry->output = keep(output);
  entry->topic = keep(topic);
}

void ws_emit_row(const ws_record *record, ws_bytes row) {
  ws_emit(record);
  reply.entries[reply.count - 1].row = keep(row);
}

void ws_settle(ws_bytes key, ws_bytes row) {
  ws_emit_row(&(ws_record){.key = key}, row);
  reply.entries[reply.count - 1].status = STATUS_SETTLED;
}

__attribute__((import_module("wasmstreams"), import_name("resume_at"))) void ws_host_resume_at(
    const char *position, size_t len);

void ws_resume_at(ws_bytes position) {
  ws_host_resume_at(position.data, position.len);
  resumes = true;
}

void ws_refuse(const char *path, const char *format, ...) {
  FORMAT(message, format);
  add_error(message.data)->key = keep(ws_str(path));
}

// ---- Roles ----

static ws_doc open_from_host(const char *data, size_t len) {
  ws_doc doc;
  ws_error error = ws_doc_open((ws_value){WS_KIND_DOCUMENT, {data, len}}, &doc);
  if (error) ws_panic("from the host: %s", error);
  return doc;
}

static ws_bytes text_field(ws_doc map, const char *name) {
  return ws_doc_text(ws_doc_get(map, name));
}

const void *ws_run_init_(void *address, ws_init_fn *init) {
  static ws_setup setup;
  ws_record record;
  begin_frame(address);
  begin_record(0, &record);
  ws_bytes bytes = record.value.bytes;
  ws_doc doc = open_from_host(memcpy(resize(NULL, bytes.len), bytes.data, bytes.len), bytes.len);
  setup = (ws_setup){
      .role = text_field(doc, "role"),
      .plugin = text_field(doc, "plugin"),
      .node = text_field(doc, "node"),
      .part = text_field(doc, "part"),
      .topic = text_field(doc, "topic"),
      .config = ws_doc_get(doc, "config"),
      .parents = ws_doc_get(doc, "parents"),
      .stores = ws_doc_get(doc, "stores"),
      .globals = ws_doc_get(doc, "globals"),
  };
  ws_doc_int(ws_doc_get(doc, "version"), &setup.version);
  init(&setup);
  return &reply;
}

static void answer(ws_error error, ws_value result) {
  if (error) {
    add_error(error);
  } else {
    add_entry(STATUS_RESULT, result);
  }
}

const void *ws_run_convert_(void *address, ws_convert_fn *convert) {
  begin_frame(address);
  for (uint32_t i = 0; i < frame->count; i++) {
    ws_record record;
    begin_record(i, &record);
    ws_value out = WS_TOMBSTONE;
    ws_error error = convert(&record, &out);
    answer(error, out);
  }
  return &reply;
}

const void *ws_run_migrate_(void *address, ws_migrate_fn *migrate) {
  begin_frame(address);
  for (uint32_t i = 0; i < frame->count; i++) {
    ws_record record;
    begin_record(i, &record);
    ws_old_entry entry = {.key = record.key, .value = record.value, .version = record.offset};
    ws_value out = WS_TOMBSTONE;
    ws_error error = migrate(&entry, &out);
    answer(error, out);
  }
  return &reply;
}

const void *ws_run_process_(void *address, ws_process_fn *process) {
  begin_frame(address);
  for (uint32_t i = 0; i < frame->count && !resumes; i++) {
    ws_record record, old;
    ws_bytes position = begin_record(i, &record);
    if (record.event > WS_EVENT_PUNCTUATION) continue;
    if (position.len > 0) record.resumed_at = position;
    read_old(&record, &old);
    uint32_t earlier = reply.count;
    ws_error error = process(&record);
    if (error) {
      reply.count = earlier;
      add_error(error);
      break;
    }
  }
  return &reply;
}

const void *ws_run_handle_(void *address, ws_handle_fn *handle) {
  begin_frame(address);
  for (uint32_t i = 0; i < frame->count; i++) {
    ws_record record;
    ws_bytes bytes = begin_record(i, &record);
    ws_doc detail = open_from_host(bytes.data, bytes.len);
    ws_failure failure = {
        .stage = text_field(detail, "stage"),
        .kind = text_field(detail, "kind"),
        .message = text_field(detail, "message"),
        .node = text_field(detail, "node"),
        .plugin = text_field(detail, "plugin"),
    };
    add_entry(handle(&record, &failure), WS_TOMBSTONE);
  }
  return &reply;
}
