// Records as scripts see them. A field is converted when it is first read, and one that never is goes
// out as the bytes that came in. Yet key, value, headers and timestamp are a record's own properties,
// so that {...record} copies them.
#include <string.h>

#include "engine.h"

typedef enum {
  KEY, VALUE, HEADERS, TIMESTAMP,
  // These cannot be set, and are not listed.
  TOPIC, PARTITION, OFFSET, PARENT, STREAM_TIME, WALL_TIME, IS_CHANGE, OLD, RESUMED_AT, KEY_BYTES, DOCUMENT, CLOCK, SCHEDULE, VERSION,
  FIELD_COUNT,
  OWN_COUNT = TOPIC,
} field;

static const char *const field_names[FIELD_COUNT] = {
    "key", "value", "headers", "timestamp", "topic", "partition", "offset", "parent", "streamTime",
    "wallTime", "isChange", "old", "resumedAt", "keyBytes", "document", "clock", "schedule", "version",
};

typedef struct {
  ws_record source;
  // Each is uninitialized until it is read or set.
  JSValue own[OWN_COUNT];
  bool value_was_set;
  JSValue old;
  // Holds the bytes of source, once the record has outlived its frame.
  char *copy;
} record;

static JSClassID record_class;
static JSAtom field_atoms[FIELD_COUNT];
static JSValue object_prototype, parents;

JSValue current_record = JS_UNDEFINED;
// The current record and its old row, for as long as they exist.
static record *in_frame[2];

static record *record_of(JSValueConst object) { return JS_GetOpaque(object, record_class); }

static JSValue new_record(const ws_record *source, record **held) {
  JSValue object = JS_NewObjectClass(js, record_class);
  record *r = *held = js_malloc(js, sizeof *r);
  r->source = *source;
  for (field f = 0; f < OWN_COUNT; f++) r->own[f] = JS_UNINITIALIZED;
  r->value_was_set = false;
  r->copy = NULL;
  r->old = source->old ? new_record(source->old, &in_frame[1]) : JS_NULL;
  JS_SetOpaque(object, r);
  return object;
}

static void free_record(JSRuntime *runtime, JSValueConst object) {
  record *r = record_of(object);
  for (field f = 0; f < OWN_COUNT; f++) JS_FreeValueRT(runtime, r->own[f]);
  JS_FreeValueRT(runtime, r->old);
  for (int i = 0; i < 2; i++) {
    if (in_frame[i] == r) in_frame[i] = NULL;
  }
  js_free_rt(runtime, r->copy);
  js_free_rt(runtime, r);
}

static void mark_record(JSRuntime *runtime, JSValueConst object, JS_MarkFunc *mark) {
  record *r = record_of(object);
  if (!r) return;
  for (field f = 0; f < OWN_COUNT; f++) JS_MarkValue(runtime, r->own[f], mark);
  JS_MarkValue(runtime, r->old, mark);
}

static void copy_out_of_frame(record *r) {
  ws_record *s = &r->source;
  ws_bytes *parts[] = {&s->key, &s->value.bytes, &s->headers.encoded_, &s->topic, &s->resumed_at, NULL};
  size_t size = 1;
  for (ws_bytes **part = parts; *part; part++) size += (*part)->len;
  char *to = r->copy = js_malloc(js, size);
  for (ws_bytes **part = parts; *part; part++) {
    if ((*part)->data) (*part)->data = memcpy(to, (*part)->data, (*part)->len);
    to += (*part)->len;
  }
}

void open_record(const ws_record *source) { current_record = new_record(source, &in_frame[0]); }

void close_record(void) {
  JS_FreeValue(js, current_record);
  current_record = JS_UNDEFINED;
  for (int i = 0; i < 2; i++) {
    if (in_frame[i]) copy_out_of_frame(in_frame[i]);
    in_frame[i] = NULL;
  }
}

// ---- Properties ----

static JSValue convert(const record *r, field f) {
  static const char *const clocks[] = {"stream", "wall", "watermark"};
  const ws_record *s = &r->source;
  switch (f) {
  case KEY: return key_to_js(s->key);
  case VALUE: return value_to_js(s->value);
  case HEADERS: return headers_to_js(s->headers);
  case TIMESTAMP: return integer_to_js(s->timestamp);
  case TOPIC: return key_to_js(s->topic);
  case PARTITION: return integer_to_js(s->partition);
  case OFFSET:
  case VERSION: return integer_to_js(s->offset);
  case PARENT: return s->event == WS_EVENT_RECORD ? JS_GetPropertyUint32(js, parents, s->parent) : JS_UNDEFINED;
  case STREAM_TIME: return integer_to_js(s->stream_time);
  case WALL_TIME: return integer_to_js(s->wall_time);
  case IS_CHANGE: return JS_NewBool(js, s->is_change);
  case OLD: return JS_DupValue(js, r->old);
  case RESUMED_AT: return key_to_js(s->resumed_at);
  case KEY_BYTES: return bytes_to_js(s->key);
  case DOCUMENT: return s->value.kind == WS_KIND_DOCUMENT ? new_document(s->value.bytes) : JS_NULL;
  case CLOCK: return s->event == WS_EVENT_TIMER && s->clock <= WS_CLOCK_WATERMARK ? JS_NewString(js, clocks[s->clock]) : JS_UNDEFINED;
  case SCHEDULE: return s->event == WS_EVENT_PUNCTUATION ? integer_to_js(s->schedule) : JS_UNDEFINED;
  default: return JS_UNDEFINED;
  }
}

static JSValue read_field(record *r, field f) {
  if (f >= OWN_COUNT) return convert(r, f);
  if (JS_IsUninitialized(r->own[f])) {
    JSValue value = convert(r, f);
    if (JS_IsException(value)) return value;
    r->own[f] = value;
  }
  return JS_DupValue(js, r->own[f]);
}

JSValue current_value(void) { return read_field(record_of(current_record), VALUE); }

static field field_named(JSAtom name) {
  field f = 0;
  while (f < FIELD_COUNT && field_atoms[f] != name) f++;
  return f;
}

static JSValue get_property(JSContext *js, JSValueConst object, JSAtom name, JSValueConst receiver) {
  field f = field_named(name);
  return f < FIELD_COUNT ? read_field(record_of(object), f) : JS_GetProperty(js, object_prototype, name);
}

static int get_own_property(JSContext *js, JSPropertyDescriptor *found, JSValueConst object, JSAtom name) {
  field f = field_named(name);
  if (f == FIELD_COUNT || !found) return f < FIELD_COUNT;
  *found = (JSPropertyDescriptor){f < OWN_COUNT ? JS_PROP_C_W_E : 0, read_field(record_of(object), f), JS_UNDEFINED, JS_UNDEFINED};
  return JS_IsException(found->value) ? -1 : true;
}

static int get_own_property_names(JSContext *js, JSPropertyEnum **names, uint32_t *count, JSValueConst object) {
  *names = js_malloc(js, OWN_COUNT * sizeof **names);
  for (field f = 0; f < OWN_COUNT; f++) (*names)[f] = (JSPropertyEnum){true, JS_DupAtom(js, field_atoms[f])};
  *count = OWN_COUNT;
  return 0;
}

static bool refuse_field(JSAtom name) {
  const char *text = JS_AtomToCString(js, name);
  JS_ThrowTypeError(js, "only key, value, headers and timestamp can be set in a record, and not %s; fields belong in its value", text);
  JS_FreeCString(js, text);
  return false;
}

static int set_property(JSContext *js, JSValueConst object, JSAtom name, JSValueConst value, JSValueConst receiver, int flags) {
  record *r = record_of(object);
  field f = field_named(name);
  if (f >= OWN_COUNT) return refuse_field(name), -1;
  JSValue before = r->own[f];
  r->own[f] = JS_DupValue(js, value);
  r->value_was_set |= f == VALUE;
  JS_FreeValue(js, before);
  return true;
}

static int delete_property(JSContext *js, JSValueConst object, JSAtom name) {
  JS_ThrowTypeError(js, "the parts of a record cannot be deleted, only set");
  return -1;
}

void add_record_class(const ws_setup *setup) {
  static JSClassExoticMethods methods = {
      .get_property = get_property,
      .get_own_property = get_own_property,
      .get_own_property_names = get_own_property_names,
      .set_property = set_property,
      .delete_property = delete_property,
  };
  JSRuntime *runtime = JS_GetRuntime(js);
  JSClassDef class = {"Record", .finalizer = free_record, .gc_mark = mark_record, .exotic = &methods};
  JS_NewClass(runtime, JS_NewClassID(runtime, &record_class), &class);
  JSValue prototype = JS_NewObject(js);
  object_prototype = JS_GetPrototype(js, prototype);
  JS_SetClassProto(js, record_class, prototype);
  for (field f = 0; f < FIELD_COUNT; f++) field_atoms[f] = JS_NewAtom(js, field_names[f]);
  parents = doc_to_js(setup->parents);
}

// ---- Going out ----

// Null and bytes look the same as a document as they do without one, so they stay what they were.
static bool own_value_from_js(const record *r, JSValueConst given, ws_value *value) {
  bool was_document = r->source.value.kind == WS_KIND_DOCUMENT && !r->value_was_set && JS_IsStrictEqual(js, given, r->own[VALUE]);
  return was_document ? document_from_js(given, value) : value_from_js(given, value);
}

bool result_from_js(JSValueConst given, ws_value *value) { return own_value_from_js(record_of(current_record), given, value); }

// Lays the fields that are initialized over those that r came with.
static bool fields_from_js(const record *r, const JSValue fields[OWN_COUNT], bool own_value, ws_record *out) {
  *out = r->source;
  if (!JS_IsUninitialized(fields[KEY]) && !key_from_js(fields[KEY], &out->key)) return false;
  if (!JS_IsUninitialized(fields[HEADERS]) && !headers_from_js(fields[HEADERS], &out->headers)) return false;
  if (!JS_IsUninitialized(fields[TIMESTAMP]) && !time_from_js(fields[TIMESTAMP], &out->timestamp)) return false;
  if (JS_IsUninitialized(fields[VALUE])) return true;
  return own_value ? own_value_from_js(r, fields[VALUE], &out->value) : value_from_js(fields[VALUE], &out->value);
}

bool record_from_js(JSValueConst given, ws_record *out) {
  const record *r = record_of(given), *current = record_of(current_record);
  if (!current) return FAIL("a script can emit only in answer to a record, a timer or a punctuation");
  if (!r && !has_prototype(given, object_prototype)) return FAIL("emit takes a record, or an object such as {key, value}");
  JSValue fields[OWN_COUNT];
  for (field f = 0; f < OWN_COUNT; f++) fields[f] = JS_DupValue(js, (r ? r : current)->own[f]);
  bool ok = true, is_given[OWN_COUNT] = {0};
  uint32_t index = 0;
  for (JSAtom name; !r && ok && (name = qjs_next_field(js, given, &index)) != JS_ATOM_NULL;) {
    field f = field_named(name);
    if (f >= OWN_COUNT) {
      ok = refuse_field(name);
      break;
    }
    JS_FreeValue(js, fields[f]);
    fields[f] = JS_GetProperty(js, given, name);
    ok = !JS_IsException(fields[f]);
    is_given[f] = true;
  }
  // A copy made with {...record} shows by having the record's own headers.
  bool own_value = !is_given[VALUE] || (ok && is_given[HEADERS] && JS_IsStrictEqual(js, fields[HEADERS], current->own[HEADERS]));
  ok = ok && fields_from_js(r ? r : current, fields, own_value, out);
  for (field f = 0; f < OWN_COUNT; f++) JS_FreeValue(js, fields[f]);
  return ok;
}
