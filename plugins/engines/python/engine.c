// Starts CPython, and calls the script's function for each role.
#include "engine.h"

extern const struct _frozen frozen_library[]; // From freeze.py.
PyObject *PyInit_zlib(void);

static PyObject *context, *failure_type, *delete_entry;
// The script's functions, by event for a processor. One that it lacks is None.
static PyObject *on_event[WS_EVENT_PUNCTUATION + 1], *on_deserialize, *on_serialize, *on_error, *on_migrate;

// ---- Starting ----

static void check_started(PyStatus status) {
  if (PyStatus_Exception(status)) ws_panic("Python did not start: %s", status.err_msg);
}

static void start_python(void) {
  PyImport_FrozenModules = frozen_library;
  PyImport_AppendInittab("_wasmstreams", create_host_module);
  PyImport_AppendInittab("zlib", PyInit_zlib);

  PyPreConfig early;
  PyPreConfig_InitIsolatedConfig(&early);
  early.utf8_mode = true;
  check_started(Py_PreInitialize(&early));

  PyConfig config;
  PyConfig_InitIsolatedConfig(&config);
  config.site_import = config.write_bytecode = false;
  config.module_search_paths_set = config.use_frozen_modules = true;
  // With one seed for hashes, a set has the same order in every instance.
  config.use_hash_seed = true;
  config.hash_seed = 0;
  // A document's integer may be longer than Python converts by default.
  config.int_max_str_digits = 0;
  check_started(PyConfig_SetString(&config, &config.home, L"/python"));
  check_started(Py_InitializeFromConfig(&config));
  PyConfig_Clear(&config);
}

// The whole of ws_init's document, of which ws_setup lacks the script.
static ws_value setup_document;

static bool load_script(const ws_setup *setup) {
  ws_doc whole, code;
  ws_error error = ws_doc_open(setup_document, &whole);
  if (!error) error = ws_doc_open((ws_value){WS_KIND_DOCUMENT, ws_doc_bytes(ws_doc_get(whole, "script"))}, &code);
  if (error) ws_panic("the host gave no script that this engine can read: %s", error);

  if (!values_start()) return false;
  parent_names = ws_doc_len(setup->parents) ? read_document(setup->parents) : PyList_New(0);
  PyObject *start = parent_names ? PyImport_ImportModule("wasmstreams._start") : NULL;
  // What it returns is kept for the life of the instance.
  PyObject *loaded = start ? PyObject_CallMethod(start, "load", "NN", read_document(whole), read_document(code)) : NULL;
  return loaded && PyArg_ParseTuple(loaded, "OOO(OOOOOOO)", &context, &failure_type, &delete_entry,
                                    &on_event[WS_EVENT_RECORD], &on_event[WS_EVENT_TIMER],
                                    &on_event[WS_EVENT_PUNCTUATION], &on_deserialize, &on_serialize, &on_error, &on_migrate);
}

static void init(const ws_setup *setup) {
  start_python();
  if (!load_script(setup)) ws_refuse(NULL, "%s", take_exception(NULL));
  record_end();
}

__attribute__((export_name("ws_init"))) const void *ws_init(void *frame) {
  const struct {
    uint32_t header_size, record_size, count;
    const struct {
      ws_bytes key, value;
    } *first;
  } *header = frame;
  setup_document = (ws_value){WS_KIND_DOCUMENT, header->first->value};
  return ws_run_init_(frame, init);
}

// ---- Roles ----

static PyObject *call(PyObject *function, PyObject *argument) {
  return PyObject_Vectorcall(function, (PyObject *[]){argument, context}, 2, NULL);
}

// Ends the record. Unless it is done, an exception is pending.
static ws_error finish(bool done, PyObject *function, PyObject *result) {
  ws_error error = done ? WS_OK : take_exception(function);
  Py_XDECREF(result);
  record_end();
  return error;
}

static ws_error process(const ws_record *record) {
  static const char *const names[] = {"process", "on_timer", "on_punctuation"};
  PyObject *function = on_event[record->event];
  if (function == Py_None) return ws_errorf("the script needs a function %s", names[record->event]);
  PyObject *result = record_begin(record, true) ? call(function, current_record) : NULL;
  // Passing over a returned record, a generator or a coroutine would drop results silently.
  if (result && result != Py_None) {
    PyErr_Format(PyExc_TypeError, "%s returned a %T: send results with ctx.emit, and return nothing",
                 names[record->event], result);
  }
  return finish(result == Py_None, function, result);
}
WS_PROCESSOR(process)

// Gives None for a tombstone. If the script's None meant one, a forgotten return would delete keys.
static PyObject *convert(PyObject *function, const char *name, const ws_record *record) {
  PyObject *value = record_begin(record, false) ? read_value(record->value) : NULL;
  PyObject *result = value ? call(function, value) : NULL;
  Py_XDECREF(value);
  if (result != Py_None && result != delete_entry) return result;
  bool forgotten = result == Py_None;
  Py_DECREF(result);
  if (!forgotten) Py_RETURN_NONE;
  return PyErr_Format(PyExc_TypeError, "%s returned None: return the result, or wasmstreams.DELETE for a tombstone", name);
}

static ws_error deserialize(const ws_record *record, ws_value *out) {
  PyObject *result = convert(on_deserialize, "deserialize", record);
  return finish(result && write_value(result, out), on_deserialize, result);
}
WS_DESERIALIZER(deserialize)

static ws_error serialize(const ws_record *record, ws_value *out) {
  PyObject *result = convert(on_serialize, "serialize", record);
  ws_bytes bytes = WS_NULL;
  bool done = result && write_text(result, &bytes);
  *out = ws_raw(bytes);
  return finish(done, on_serialize, result);
}
WS_SERIALIZER(serialize)

static bool read_decision(PyObject *result, ws_decision *out) {
  static const char *const names[] = {[WS_STOP] = "stop", [WS_SKIP] = "skip", [WS_DEAD_LETTER] = "dead-letter"};
  for (*out = WS_STOP; PyUnicode_Check(result) && *out <= WS_DEAD_LETTER; ++*out) {
    if (PyUnicode_EqualToUTF8(result, names[*out])) return true;
  }
  PyErr_Format(PyExc_ValueError, "handle_error returned %.80R, not 'stop', 'skip' or 'dead-letter'", result);
  return false;
}

static ws_decision handle(const ws_record *record, const ws_failure *failure) {
  PyObject *told = !record_begin(record, false)
                       ? NULL
                       : PyObject_CallFunction(failure_type, "NNNNN", read_text(failure->stage), read_text(failure->kind),
                                               read_text(failure->message), read_text(failure->node),
                                               read_text(failure->plugin));
  PyObject *result = told ? PyObject_CallFunctionObjArgs(on_error, told, current_record, context, NULL) : NULL;
  Py_XDECREF(told);
  ws_decision decision = WS_STOP;
  ws_error error = finish(result && read_decision(result, &decision), on_error, result);
  if (error) ws_panic("%s", error);
  return decision;
}
WS_ERROR_HANDLER(handle)

static bool write_migrated(PyObject *result, ws_value *out) {
  if (result == delete_entry) return write_value(Py_None, out);
  if (record_has_value(result)) return record_write_value(current_record, out);
  if (result != Py_None) return write_value(result, out);
  // If None deleted, a forgotten return would empty the store.
  PyErr_SetString(PyExc_TypeError, "migrate returned None: return the new value, or wasmstreams.DELETE");
  return false;
}

static ws_error migrate(const ws_old_entry *entry, ws_value *out) {
  ws_record record = {.key = entry->key, .value = entry->value, .offset = entry->version, .stream_time = -1};
  PyObject *result = record_begin(&record, false) ? call(on_migrate, current_record) : NULL;
  return finish(result && write_migrated(result, out), on_migrate, result);
}
WS_MIGRATION(migrate)
