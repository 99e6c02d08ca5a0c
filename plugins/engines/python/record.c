// The Record that a script gets, and emitting. Fields are converted when they are
// first read, and those that never are go out as the bytes that came in.
#include "engine.h"

typedef struct Record {
  PyObject_HEAD
  ws_record raw;
  PyObject *key, *value, *headers; // NULL until they are read or set.
  bool value_is_set;
  struct Record *old;
  char *storage; // What raw points to, once the record has outlived its frame.
} Record;

PyObject *current_record, *parent_names;
uint64_t records_ended;
static bool emitting;

// ---- Lifetime ----

static Record *record_new(const ws_record *raw) {
  Record *self = (Record *)PyType_GenericAlloc(&record_type, 0);
  if (!self) return NULL;
  self->raw = *raw;
  if (raw->old && !(self->old = record_new(raw->old))) Py_CLEAR(self);
  return self;
}

static int record_traverse(Record *self, visitproc visit, void *arg) {
  Py_VISIT(self->key);
  Py_VISIT(self->value);
  Py_VISIT(self->headers);
  Py_VISIT(self->old);
  return 0;
}

static int record_clear(Record *self) {
  Py_CLEAR(self->key);
  Py_CLEAR(self->value);
  Py_CLEAR(self->headers);
  Py_CLEAR(self->old);
  return 0;
}

static void record_dealloc(Record *self) {
  PyObject_GC_UnTrack(self);
  record_clear(self);
  free(self->storage);
  PyObject_GC_Del(self);
}

// Copies what the record needs out of the frame, which the host will write over.
static void detach(Record *self) {
  ws_record *raw = &self->raw;
  ws_bytes *parts[] = {&raw->key, &raw->value.bytes, &raw->headers.encoded_, &raw->topic, &raw->resumed_at, NULL};
  size_t size = 1;
  for (ws_bytes **part = parts; *part; part++) size += (*part)->len;
  char *at = self->storage = malloc(size);
  if (!at) ws_panic("out of memory for a record that the script keeps: see the plugin's limits.memory");
  for (ws_bytes **part = parts; *part; part++) {
    if ((*part)->data) (*part)->data = memcpy(at, (*part)->data, (*part)->len);
    at += (*part)->len;
  }
}

bool record_begin(const ws_record *record, bool may_emit) {
  emitting = may_emit;
  return (current_record = (PyObject *)record_new(record));
}

void record_end(void) {
  Record *self = (Record *)current_record;
  current_record = NULL;
  emitting = false;
  records_ended++;
  if (!self) return;
  bool kept = Py_REFCNT(self) > 1;
  if (kept) detach(self);
  if (self->old && (kept || Py_REFCNT(self->old) > 1)) detach(self->old);
  Py_DECREF(self);
}

// ---- Converting fields ----

static PyObject *read_headers(ws_headers rest) {
  PyObject *list = PyList_New(0);
  for (ws_bytes name, value; list && ws_headers_next(&rest, &name, &value);) {
    PyObject *pair = Py_BuildValue("NN", read_text(name), read_bytes(value));
    if (!pair || PyList_Append(list, pair) < 0) Py_CLEAR(list);
    Py_XDECREF(pair);
  }
  return list;
}

// Takes pairs, a dict or None, and gives a list.
static PyObject *list_headers(PyObject *headers) {
  return headers == Py_None ? PyList_New(0) : PyDict_Check(headers) ? PyDict_Items(headers) : PySequence_List(headers);
}

static bool add_header(ws_headers *headers, PyObject *pair) {
  if (!(PyTuple_Check(pair) || PyList_Check(pair)) || PySequence_Fast_GET_SIZE(pair) != 2 ||
      PySequence_Fast_GET_ITEM(pair, 0) == Py_None) {
    PyErr_Format(PyExc_TypeError, "a header is a pair of a name and a value, not %.80R", pair);
    return false;
  }
  ws_bytes name, value;
  if (!write_text(PySequence_Fast_GET_ITEM(pair, 0), &name)) return false;
  if (!write_text(PySequence_Fast_GET_ITEM(pair, 1), &value)) return false;
  ws_headers_add(headers, name, value);
  return true;
}

static bool write_headers(PyObject *headers, ws_headers *out) {
  PyObject *list = list_headers(headers);
  bool done = list;
  *out = (ws_headers){0};
  for (Py_ssize_t i = 0; done && i < PyList_GET_SIZE(list); i++) done = add_header(out, PyList_GET_ITEM(list, i));
  Py_XDECREF(list);
  return done;
}

bool record_has_value(PyObject *object) { return ((Record *)current_record)->value == object; }

// Only a dict or a list can have changed without being set.
bool record_write_value(PyObject *record, ws_value *out) {
  Record *self = (Record *)record;
  *out = self->raw.value;
  if (!self->value || !(self->value_is_set || PyDict_Check(self->value) || PyList_Check(self->value))) return true;
  PyObject *value = Py_NewRef(self->value);
  bool done = write_value(value, out);
  Py_DECREF(value);
  return done;
}

// ---- Attributes ----

static PyObject *get_key(Record *self, void *unused) {
  if (!self->key) self->key = read_text(self->raw.key);
  return Py_XNewRef(self->key);
}

static PyObject *get_value(Record *self, void *unused) {
  if (!self->value) self->value = read_value(self->raw.value);
  return Py_XNewRef(self->value);
}

static PyObject *get_headers(Record *self, void *unused) {
  if (!self->headers) self->headers = read_headers(self->raw.headers);
  return Py_XNewRef(self->headers);
}

static bool is_given(PyObject *object) {
  if (!object) PyErr_SetString(PyExc_AttributeError, "a record's field cannot be deleted: set it to None");
  return object;
}

static int set_key(Record *self, PyObject *key, void *unused) {
  ws_bytes bytes;
  PyObject *text = is_given(key) && write_key(key, &bytes) ? read_text(bytes) : NULL;
  if (!text) return -1;
  Py_XSETREF(self->key, text);
  return 0;
}

static int set_value(Record *self, PyObject *value, void *unused) {
  if (!is_given(value)) return -1;
  self->value_is_set = true;
  Py_XSETREF(self->value, Py_NewRef(value));
  return 0;
}

static int set_headers(Record *self, PyObject *headers, void *unused) {
  PyObject *list = is_given(headers) ? list_headers(headers) : NULL;
  if (!list) return -1;
  Py_XSETREF(self->headers, list);
  return 0;
}

static PyObject *get_key_bytes(Record *self, void *unused) {
  ws_bytes key = self->raw.key;
  return !self->key || write_key(self->key, &key) ? read_bytes(key) : NULL;
}

static PyObject *get_is_tombstone(Record *self, void *unused) {
  return PyBool_FromLong(self->value_is_set ? self->value == Py_None : self->raw.value.kind == WS_KIND_NULL);
}

static PyObject *get_topic(Record *self, void *unused) { return read_text(self->raw.topic); }
static PyObject *get_resumed_at(Record *self, void *unused) { return read_text(self->raw.resumed_at); }
static PyObject *get_old(Record *self, void *unused) { return self->old ? Py_NewRef(self->old) : Py_None; }

static PyObject *get_parent(Record *self, void *unused) {
  bool has_one = self->raw.event == WS_EVENT_RECORD && self->raw.parent < PyList_GET_SIZE(parent_names);
  return has_one ? PyList_GetItemRef(parent_names, self->raw.parent) : Py_None;
}

static PyObject *get_clock(Record *self, void *unused) {
  static const char *const names[] = {"stream", "wall", "watermark"};
  bool has_one = self->raw.event == WS_EVENT_TIMER && self->raw.clock <= WS_CLOCK_WATERMARK;
  return has_one ? PyUnicode_FromString(names[self->raw.clock]) : Py_None;
}

static PyObject *get_schedule(Record *self, void *unused) {
  return self->raw.event == WS_EVENT_PUNCTUATION ? PyLong_FromLong(self->raw.schedule) : Py_None;
}

static PyObject *record_header(Record *self, PyObject *name) {
  ws_headers rest = self->raw.headers;
  ws_bytes wanted, found = WS_NULL;
  if (!write_text(name, &wanted) || (self->headers && !write_headers(self->headers, &rest))) return NULL;
  for (ws_bytes each, value; ws_headers_next(&rest, &each, &value);) {
    if (each.len == wanted.len && memcmp(each.data, wanted.data, each.len) == 0) found = value;
  }
  return read_bytes(found);
}

static PyObject *record_repr(Record *self) {
  PyObject *fields = Py_BuildValue("NNNL", get_key(self, NULL), get_value(self, NULL), get_headers(self, NULL),
                                   self->raw.timestamp);
  PyObject *form = fields ? PyUnicode_FromString("Record(key=%r, value=%r, headers=%r, timestamp=%r)") : NULL;
  PyObject *text = form ? PyUnicode_Format(form, fields) : NULL;
  Py_XDECREF(form);
  Py_XDECREF(fields);
  return text;
}

PyTypeObject record_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "wasmstreams.Record",
    .tp_basicsize = sizeof(Record),
    .tp_flags = Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)record_traverse,
    .tp_clear = (inquiry)record_clear,
    .tp_dealloc = (destructor)record_dealloc,
    .tp_repr = (reprfunc)record_repr,
    .tp_methods = (PyMethodDef[]){{"header", (PyCFunction)record_header, METH_O}, {0}},
    .tp_members =
        (PyMemberDef[]){
            {"timestamp", Py_T_LONGLONG, offsetof(Record, raw.timestamp)},
            {"partition", Py_T_INT, offsetof(Record, raw.partition), Py_READONLY},
            {"offset", Py_T_LONGLONG, offsetof(Record, raw.offset), Py_READONLY},
            // The ABI gives the version of an entry that is migrated as its offset.
            {"version", Py_T_LONGLONG, offsetof(Record, raw.offset), Py_READONLY},
            {"stream_time", Py_T_LONGLONG, offsetof(Record, raw.stream_time), Py_READONLY},
            {"wall_time", Py_T_LONGLONG, offsetof(Record, raw.wall_time), Py_READONLY},
            {"is_change", Py_T_BOOL, offsetof(Record, raw.is_change), Py_READONLY},
            {0},
        },
    .tp_getset =
        (PyGetSetDef[]){
            {"key", (getter)get_key, (setter)set_key},
            {"value", (getter)get_value, (setter)set_value},
            {"headers", (getter)get_headers, (setter)set_headers},
            {"key_bytes", (getter)get_key_bytes},
            {"is_tombstone", (getter)get_is_tombstone},
            {"topic", (getter)get_topic},
            {"resumed_at", (getter)get_resumed_at},
            {"old", (getter)get_old},
            {"parent", (getter)get_parent},
            {"clock", (getter)get_clock},
            {"schedule", (getter)get_schedule},
            {0},
        },
};

// ---- Emitting ----

enum { KEY, VALUE, HEADERS, TIMESTAMP, OUTPUT, TOPIC, ROW, RECORD, OPTION_COUNT };

static bool check_emitting(void) {
  if (!emitting) PyErr_SetString(PyExc_RuntimeError, "only process, on_timer and on_punctuation can emit");
  return emitting;
}

// By hand, since PyArg_ParseTupleAndKeywords makes a string of each name on every call.
static bool read_options(PyObject *const *values, PyObject *names, PyObject **options) {
  static const char *const known[] = {"key", "value", "headers", "timestamp", "output", "topic", "row", "record"};
  for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++) {
    int option = 0;
    while (option < OPTION_COUNT && !PyUnicode_EqualToUTF8(PyTuple_GET_ITEM(names, i), known[option])) option++;
    if (option == OPTION_COUNT) {
      PyErr_Format(PyExc_TypeError, "emit() got an unexpected keyword argument %R", PyTuple_GET_ITEM(names, i));
      return false;
    }
    options[option] = values[i];
  }
  return true;
}

static bool write_record(Record *self, PyObject **options, ws_record *out) {
  *out = self->raw;
  PyObject *key = options[KEY] ? options[KEY] : self->key;
  if (key && !write_key(key, &out->key)) return false;
  PyObject *headers = options[HEADERS] ? options[HEADERS] : self->headers;
  if (headers && !write_headers(headers, &out->headers)) return false;
  if (options[TIMESTAMP] && !PyArg_Parse(options[TIMESTAMP], "L", &out->timestamp)) return false;
  return options[VALUE] ? write_value(options[VALUE], &out->value) : record_write_value((PyObject *)self, &out->value);
}

static PyObject *emit(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *names) {
  PyObject *options[OPTION_COUNT] = {[RECORD] = count ? args[0] : current_record};
  if (!check_emitting() || !read_options(args + count, names, options)) return NULL;
  if (count > 1 || !Py_IS_TYPE(options[RECORD], &record_type)) {
    return PyErr_Format(PyExc_TypeError, "emit() takes one record, or fields by name, as in ctx.emit(key=k, value=v)");
  }
  ws_record record;
  ws_bytes output = WS_NULL, topic = WS_NULL, row = WS_NULL;
  if (!write_record((Record *)options[RECORD], options, &record) ||
      (options[OUTPUT] && !write_text(options[OUTPUT], &output)) ||
      (options[TOPIC] && !write_text(options[TOPIC], &topic)) || (options[ROW] && !write_key(options[ROW], &row))) {
    return NULL;
  }
  if (row.len == 0) {
    ws_emit_to(&record, output, topic);
  } else if (output.len == 0 && topic.len == 0) {
    ws_emit_row(&record, row);
  } else {
    return PyErr_Format(PyExc_ValueError, "a named row goes to the main output, and takes no output or topic");
  }
  Py_RETURN_NONE;
}

static PyObject *settle(PyObject *module, PyObject *args) {
  ws_bytes key, row;
  if (!check_emitting() || !PyArg_ParseTuple(args, "O&O&", write_key, &key, write_key, &row)) return NULL;
  ws_settle(key, row);
  Py_RETURN_NONE;
}

static PyObject *get_current(PyObject *module, PyObject *unused) {
  return current_record ? Py_NewRef(current_record) : PyErr_Format(PyExc_RuntimeError, "there is no record in init");
}

PyMethodDef record_functions[] = {
    {"emit", (PyCFunction)(void (*)(void))emit, METH_FASTCALL | METH_KEYWORDS},
    {"settle", settle, METH_VARARGS},
    {"current_record", get_current, METH_NOARGS},
    {0},
};
