// Finds the script's own file and line, for exceptions and for the host's faults.
// Only CPython's internal frames can be walked without allocating.
#define Py_BUILD_CORE_MODULE
#include "engine.h"

#include "internal/pycore_frame.h"

enum { TEXT_SIZE = 4096, MOST_FRAMES = 16 };

typedef struct {
  char data[TEXT_SIZE];
  size_t len;
} text;

static void add_byte(text *out, int byte) {
  if (out->len + 1 < TEXT_SIZE) out->data[out->len++] = byte;
  out->data[out->len] = '\0';
}

static void add_ascii(text *out, const char *ascii) {
  while (*ascii) add_byte(out, *ascii++);
}

// PyUnicode_AsUTF8 would allocate.
static void add_str(text *out, PyObject *str) {
  static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
  for (Py_ssize_t i = 0; i < PyUnicode_GET_LENGTH(str); i++) {
    Py_UCS4 point = PyUnicode_READ_CHAR(str, i);
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    add_byte(out, leads[more] | point >> 6 * more);
    while (more--) add_byte(out, 0x80 | (point >> 6 * more & 0x3f));
  }
}

static void add_place(text *out, PyCodeObject *code, int line) {
  char number[16];
  snprintf(number, sizeof number, ":%d", line > 0 ? line : code->co_firstlineno);
  add_str(out, code->co_filename);
  add_ascii(out, number);
}

static bool starts_with(PyObject *str, const char *prefix) {
  for (Py_ssize_t i = 0; prefix[i]; i++) {
    if (i == PyUnicode_GET_LENGTH(str) || PyUnicode_READ_CHAR(str, i) != (Py_UCS4)prefix[i]) return false;
  }
  return true;
}

// The standard library's files are named like "<frozen json>".
static bool is_the_scripts(PyCodeObject *code) {
  return !starts_with(code->co_filename, "<") && !starts_with(code->co_filename, "packages/");
}

__attribute__((export_name("script_backtrace"))) const char *script_backtrace(void) {
  static text out;
  out.len = out.data[0] = 0;
  PyThreadState *thread = PyThreadState_GetUnchecked();
  int frames = 0;
  for (_PyInterpreterFrame *at = thread ? thread->current_frame : NULL; at && frames < MOST_FRAMES; at = at->previous) {
    if (at->owner == FRAME_OWNED_BY_CSTACK || !PyCode_Check(at->f_executable)) continue;
    PyCodeObject *code = _PyFrame_GetCode(at);
    if (!is_the_scripts(code)) continue;
    if (frames++) add_ascii(&out, "\n");
    add_place(&out, code, PyUnstable_InterpreterFrame_GetLine(at));
    add_ascii(&out, " in ");
    add_str(&out, code->co_qualname);
  }
  return out.data;
}

static void add_origin(text *out, PyObject *exception, PyObject *function) {
  PyCodeObject *code = function && PyFunction_Check(function) ? (PyCodeObject *)PyFunction_GET_CODE(function) : NULL;
  int line = 0;
  PyTracebackObject *at = (PyTracebackObject *)((PyBaseExceptionObject *)exception)->traceback;
  for (; at && PyTraceBack_Check(at); at = at->tb_next) {
    PyCodeObject *each = _PyFrame_GetCode(at->tb_frame->f_frame);
    if (!is_the_scripts(each)) continue;
    code = each;
    line = PyCode_Addr2Line(code, at->tb_lasti);
  }
  if (!code) return;
  add_place(out, code, line);
  add_ascii(out, ": ");
}

ws_error take_exception(PyObject *function) {
  PyObject *exception = PyErr_GetRaisedException();
  static text origin;
  origin.len = origin.data[0] = 0;
  add_origin(&origin, exception, function);
  // A trap makes the host start a new instance, which frees all that the script was holding.
  if (PyErr_GivenExceptionMatches(exception, PyExc_MemoryError)) {
    ws_panic("%sout of memory: see the plugin's limits.memory", origin.data);
  }
  PyObject *errors = PyImport_ImportModule("wasmstreams._errors");
  PyObject *described = errors ? PyObject_CallMethod(errors, "describe", "yO", origin.data, exception) : NULL;
  ws_error error = described ? ws_format("%s", PyBytes_AS_STRING(described)).data
                             : ws_format("%s%s", origin.data, Py_TYPE(exception)->tp_name).data;
  PyErr_Clear();
  Py_XDECREF(described);
  Py_XDECREF(errors);
  Py_DECREF(exception);
  return error;
}
