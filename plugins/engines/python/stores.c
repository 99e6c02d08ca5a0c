// Stores, globals and their scans.
#include "engine.h"

typedef struct {
  PyObject_HEAD
  ws_store store;
} Store;

typedef struct {
  PyObject_HEAD
  ws_scan scan;
  uint64_t record; // The scan is in the scratch memory of this record.
  bool is_over;
} Scan;

static PyObject *scan_next(Scan *self) {
  if (self->record != records_ended) {
    return PyErr_Format(PyExc_RuntimeError, "a scan lasts only for the record that began it");
  }
  if (self->is_over || (self->is_over = !ws_scan_next(&self->scan))) return NULL;
  return Py_BuildValue("NN", read_text(self->scan.key), read_value(self->scan.value));
}

PyTypeObject scan_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "wasmstreams.Scan",
    .tp_basicsize = sizeof(Scan),
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = (iternextfunc)scan_next,
};

static PyObject *store_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  int index, is_global;
  if (!PyArg_ParseTuple(args, "ip", &index, &is_global)) return NULL;
  Store *self = PyObject_New(Store, type);
  if (self) self->store = (ws_store){index, is_global};
  return (PyObject *)self;
}

// Taking None as the empty key would mix the state of all records that have no key.
static int write_store_key(PyObject *key, ws_bytes *out) {
  if (key != Py_None) return write_key(key, out);
  PyErr_SetString(PyExc_TypeError, "a store's key cannot be None: does the record have a key?");
  return false;
}

static bool check_writable(Store *self) {
  if (self->store.global) PyErr_SetString(PyExc_TypeError, "a global is read-only");
  return !self->store.global;
}

static PyObject *store_get(Store *self, PyObject *args) {
  ws_bytes key;
  PyObject *otherwise = Py_None;
  if (!PyArg_ParseTuple(args, "O&|O:get", write_store_key, &key, &otherwise)) return NULL;
  ws_value value = ws_store_get(self->store, key);
  return value.kind == WS_KIND_NULL ? Py_NewRef(otherwise) : read_value(value);
}

static PyObject *store_put(Store *self, PyObject *args) {
  ws_bytes key;
  ws_value value;
  if (!check_writable(self) || !PyArg_ParseTuple(args, "O&O&:put", write_store_key, &key, write_value, &value)) {
    return NULL;
  }
  ws_store_put(self->store, key, value);
  Py_RETURN_NONE;
}

static PyObject *store_delete(Store *self, PyObject *object) {
  ws_bytes key;
  if (!check_writable(self) || !write_store_key(object, &key)) return NULL;
  ws_store_delete(self->store, key);
  Py_RETURN_NONE;
}

static int compare(ws_bytes a, ws_bytes b) {
  int order = memcmp(a.data, b.data, Py_MIN(a.len, b.len));
  return order ? order : (int)a.len - (int)b.len;
}

// The first key past all that begin with prefix, or null if there is none.
static ws_bytes end_of(ws_bytes prefix) {
  while (prefix.len > 0 && prefix.data[prefix.len - 1] == '\xff') prefix.len--;
  if (prefix.len == 0) return WS_NULL;
  unsigned char *end = memcpy(ws_alloc(prefix.len), prefix.data, prefix.len);
  end[prefix.len - 1]++;
  return (ws_bytes){(char *)end, prefix.len};
}

static PyObject *store_scan(Store *self, PyObject *args, PyObject *keywords) {
  static char *names[] = {"start", "stop", "prefix", "reverse", NULL};
  ws_bytes start = WS_NULL, stop = WS_NULL, prefix = WS_NULL;
  int reverse = false;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O&O&$O&p:scan", names, write_key, &start, write_key, &stop,
                                   write_store_key, &prefix, &reverse)) {
    return NULL;
  }
  ws_bytes end = end_of(prefix);
  if (compare(prefix, start) > 0) start = prefix;
  if (end.data && (!stop.data || compare(end, stop) < 0)) stop = end;
  Scan *scan = PyObject_New(Scan, &scan_type);
  if (!scan) return NULL;
  scan->scan = ws_store_scan(self->store, start, stop, reverse ? WS_REVERSE : WS_FORWARD);
  scan->record = records_ended;
  scan->is_over = false;
  return (PyObject *)scan;
}

PyTypeObject store_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "wasmstreams.Store",
    .tp_basicsize = sizeof(Store),
    .tp_new = store_new,
    .tp_methods =
        (PyMethodDef[]){
            {"get", (PyCFunction)store_get, METH_VARARGS},
            {"put", (PyCFunction)store_put, METH_VARARGS},
            {"delete", (PyCFunction)store_delete, METH_O},
            {"scan", (PyCFunction)(void (*)(void))store_scan, METH_VARARGS | METH_KEYWORDS},
            {0},
        },
};
