// The module _wasmstreams: the remaining host calls, which wasmstreams.Context wraps.
#include "engine.h"

// The SDK's own forms take a struct, and text with no zero byte in it.
__attribute__((import_module("wasmstreams"), import_name("declare"))) void ws_host_declare(const char *, size_t);
__attribute__((import_module("wasmstreams"), import_name("log"))) void ws_host_log(ws_level, const char *, size_t);

static PyObject *declare(PyObject *module, PyObject *manifest) {
  ws_doc doc;
  if (!write_document(manifest, &doc)) return NULL;
  ws_bytes bytes = ws_doc_value(doc).bytes;
  ws_host_declare(bytes.data, bytes.len);
  Py_RETURN_NONE;
}

static PyObject *refuse(PyObject *module, PyObject *args) {
  const char *path, *message;
  if (!PyArg_ParseTuple(args, "zs:refuse", &path, &message)) return NULL;
  if (current_record) return PyErr_Format(PyExc_RuntimeError, "only init can refuse: raise an exception");
  ws_refuse(path, "%s", message);
  Py_RETURN_NONE;
}

static PyObject *resume_at(PyObject *module, PyObject *object) {
  ws_bytes position;
  if (!write_key(object, &position)) return NULL;
  ws_resume_at(position);
  Py_RETURN_NONE;
}

static PyObject *timer(PyObject *module, PyObject *args) {
  int is_set, clock;
  int64_t due;
  ws_bytes key;
  if (!PyArg_ParseTuple(args, "piLO&", &is_set, &clock, &due, write_key, &key)) return NULL;
  if (!key.data) return PyErr_Format(PyExc_TypeError, "a timer's key cannot be None: does the record have a key?");
  (is_set ? ws_timer_set : ws_timer_cancel)(clock, due, key);
  Py_RETURN_NONE;
}

static PyObject *schedule(PyObject *module, PyObject *args) {
  int clock;
  int64_t interval;
  return PyArg_ParseTuple(args, "iL", &clock, &interval) ? PyLong_FromLong(ws_schedule(clock, interval)) : NULL;
}

static PyObject *cancel_schedule(PyObject *module, PyObject *object) {
  int number;
  if (!PyArg_Parse(object, "i", &number)) return NULL;
  ws_schedule_cancel(number);
  Py_RETURN_NONE;
}

static PyObject *advance_watermark(PyObject *module, PyObject *object) {
  int64_t time;
  return PyArg_Parse(object, "L", &time) ? PyLong_FromLongLong(ws_watermark_advance(time)) : NULL;
}

static PyObject *highest_watermark(PyObject *module, PyObject *unused) {
  return PyLong_FromLongLong(ws_watermark_highest());
}

static PyObject *watermark_idle(PyObject *module, PyObject *object) {
  int64_t after;
  if (!PyArg_Parse(object, "L", &after)) return NULL;
  ws_watermark_idle(after);
  Py_RETURN_NONE;
}

static PyObject *zone_offset(PyObject *module, PyObject *args) {
  ws_bytes zone;
  int64_t time, offset;
  if (!PyArg_ParseTuple(args, "O&L", write_text, &zone, &time)) return NULL;
  return ws_zone_offset(zone, time, &offset) ? PyLong_FromLongLong(offset) : Py_None;
}

static PyObject *log_line(PyObject *module, PyObject *args) {
  int level;
  ws_bytes text;
  if (!PyArg_ParseTuple(args, "iO&", &level, write_text, &text)) return NULL;
  ws_host_log(level, text.data, text.len);
  Py_RETURN_NONE;
}

static PyObject *count(PyObject *module, PyObject *args) {
  const char *name;
  int64_t amount;
  if (!PyArg_ParseTuple(args, "sL:count", &name, &amount)) return NULL;
  ws_counter_add(name, amount);
  Py_RETURN_NONE;
}

static PyObject *gauge(PyObject *module, PyObject *args) {
  const char *name;
  double value;
  if (!PyArg_ParseTuple(args, "sd:gauge", &name, &value)) return NULL;
  ws_gauge_set(name, value);
  Py_RETURN_NONE;
}

static PyObject *schema(PyObject *module, PyObject *object) {
  ws_doc request, answer;
  if (!write_document(object, &request)) return NULL;
  ws_error error = ws_schema_get(request, &answer);
  return error ? PyErr_Format(PyExc_LookupError, "%s", error) : read_document(answer);
}

static PyMethodDef functions[] = {
    {"declare", declare, METH_O},
    {"refuse", refuse, METH_VARARGS},
    {"resume_at", resume_at, METH_O},
    {"timer", timer, METH_VARARGS},
    {"schedule", schedule, METH_VARARGS},
    {"cancel_schedule", cancel_schedule, METH_O},
    {"advance_watermark", advance_watermark, METH_O},
    {"highest_watermark", highest_watermark, METH_NOARGS},
    {"watermark_idle", watermark_idle, METH_O},
    {"zone_offset", zone_offset, METH_VARARGS},
    {"log", log_line, METH_VARARGS},
    {"count", count, METH_VARARGS},
    {"gauge", gauge, METH_VARARGS},
    {"schema", schema, METH_O},
    {0},
};

PyObject *create_host_module(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_wasmstreams", .m_size = -1, .m_methods = functions};
  PyObject *module = PyModule_Create(&definition);
  if (module && (PyModule_AddFunctions(module, value_functions) || PyModule_AddFunctions(module, record_functions) ||
                 PyModule_AddType(module, &record_type) || PyModule_AddType(module, &store_type) ||
                 PyModule_AddType(module, &scan_type))) {
    Py_CLEAR(module);
  }
  return module;
}
