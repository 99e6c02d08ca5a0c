// Documents as Python objects, and back. The usual types are converted here, and
// the rest by wasmstreams._values.
#include "engine.h"

enum { MAX_DEPTH = 128, NAME_SLOTS = 1024, LONGEST_KEPT_NAME = 64 };

static PyObject *read_decimal, *simplify, *encoded_type;

bool values_start(void) {
  PyObject *module = PyImport_ImportModule("wasmstreams._values");
  return module && (read_decimal = PyObject_GetAttrString(module, "read_decimal")) &&
         (simplify = PyObject_GetAttrString(module, "simplify")) &&
         (encoded_type = PyObject_GetAttrString(module, "Encoded"));
}

static bool succeeded(ws_error error) {
  if (error) PyErr_SetString(PyExc_ValueError, error);
  return !error;
}

// ---- Reading ----

PyObject *read_text(ws_bytes text) {
  return text.data ? PyUnicode_DecodeUTF8(text.data, text.len, "surrogateescape") : Py_None;
}

PyObject *read_bytes(ws_bytes bytes) {
  return bytes.data ? PyBytes_FromStringAndSize(bytes.data, bytes.len) : Py_None;
}

// Records repeat their fields' names, so keeping those spares making and hashing them.
static PyObject *read_name(ws_bytes name) {
  static PyObject *kept[NAME_SLOTS];
  if (name.len > LONGEST_KEPT_NAME) return read_text(name);
  uint32_t hash = 0;
  for (size_t i = 0; i < name.len; i++) hash = hash * 31 + (uint8_t)name.data[i];
  PyObject **slot = &kept[hash % NAME_SLOTS];
  if (*slot && (size_t)PyUnicode_GET_LENGTH(*slot) == name.len &&
      memcmp(PyUnicode_DATA(*slot), name.data, name.len) == 0) {
    return Py_NewRef(*slot);
  }
  PyObject *text = read_text(name);
  if (text && PyUnicode_IS_ASCII(text)) Py_XSETREF(*slot, Py_NewRef(text));
  return text;
}

// Of two fields with one name, the first stays.
static PyObject *read_map(ws_doc doc) {
  PyObject *dict = PyDict_New();
  for (ws_items it = ws_doc_items(doc); dict && ws_items_next(&it);) {
    PyObject *name = read_name(it.name), *item = name ? read_document(it.item) : NULL;
    if (!item || !PyDict_SetDefault(dict, name, item)) Py_CLEAR(dict);
    Py_XDECREF(name);
    Py_XDECREF(item);
  }
  return dict;
}

static PyObject *read_array(ws_doc doc) {
  PyObject *list = PyList_New(0);
  for (ws_items it = ws_doc_items(doc); list && ws_items_next(&it);) {
    PyObject *item = read_document(it.item);
    if (!item || PyList_Append(list, item) < 0) Py_CLEAR(list);
    Py_XDECREF(item);
  }
  return list;
}

// Whether it is a big integer whose bytes begin with a zero.
static bool is_padded(ws_doc integer) {
  enum { TAG_BIG = 0xc2, TAG_NEGATIVE_BIG };
  if (*integer.at != TAG_BIG && *integer.at != TAG_NEGATIVE_BIG) return false;
  ws_bytes magnitude = ws_doc_bytes((ws_doc){integer.at + 1});
  return magnitude.len > 0 && magnitude.data[0] == 0;
}

PyObject *read_document(ws_doc doc) {
  bool truth;
  int64_t integer;
  double real;
  ws_doc mantissa;
  switch (ws_doc_type(doc)) {
  case WS_TYPE_BOOL:
    return PyBool_FromLong(ws_doc_bool(doc, &truth) && truth);
  case WS_TYPE_INT:
  case WS_TYPE_BIG_INT:
    if (ws_doc_int(doc, &integer)) return PyLong_FromLongLong(integer);
    return PyLong_FromString(ws_copy(ws_doc_digits(doc)).data, NULL, 10);
  case WS_TYPE_FLOAT:
    ws_doc_double(doc, &real);
    return PyFloat_FromDouble(real);
  case WS_TYPE_DECIMAL:
    ws_doc_decimal(doc, &mantissa, &integer);
    return PyObject_CallFunction(read_decimal, "NLii", read_document(mantissa), integer,
                                 ws_doc_type(mantissa) == WS_TYPE_BIG_INT, is_padded(mantissa));
  case WS_TYPE_TEXT:
    return read_text(ws_doc_text(doc));
  case WS_TYPE_BYTES:
    return read_bytes(ws_doc_bytes(doc));
  case WS_TYPE_ARRAY:
    return read_array(doc);
  case WS_TYPE_MAP:
    return read_map(doc);
  default:
    return Py_None;
  }
}

PyObject *read_value(ws_value value) {
  if (value.kind != WS_KIND_DOCUMENT) return read_bytes(value.bytes);
  ws_doc doc;
  return succeeded(ws_doc_open(value, &doc)) ? read_document(doc) : NULL;
}

// ---- Writing ----

static bool put(ws_builder *out, PyObject *object, int depth);

// The result lasts as long as text.
static bool borrow_utf8(PyObject *text, ws_bytes *out) {
  Py_ssize_t len;
  out->data = PyUnicode_AsUTF8AndSize(text, &len);
  out->len = len;
  return out->data;
}

static ws_bytes borrow_bytes(PyObject *bytes) {
  return (ws_bytes){PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes)};
}

// Converting an item may run code that takes it out of its container.
static bool put_item(ws_builder *out, PyObject *item, int depth) {
  bool done = put(out, Py_NewRef(item), depth + 1);
  Py_DECREF(item);
  return done;
}

static bool may_nest(int depth) {
  return depth < MAX_DEPTH || succeeded("the value is nested more than 128 deep, or contains itself");
}

static bool has_plain_names(PyObject *dict) {
  PyObject *name;
  for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &name, NULL);) {
    if (!PyUnicode_CheckExact(name)) return false;
  }
  return true;
}

static bool put_map(ws_builder *out, PyObject *dict, int depth) {
  ws_begin_map(out, NULL);
  PyObject *name, *item;
  for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &name, &item);) {
    ws_bytes text;
    if (!borrow_utf8(name, &text)) return false;
    ws_put_name(out, text);
    if (!put_item(out, item, depth)) return false;
  }
  ws_end(out);
  return true;
}

static bool put_array(ws_builder *out, PyObject *sequence, int depth) {
  ws_begin_array(out, NULL);
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence); i++) {
    if (!put_item(out, PySequence_Fast_GET_ITEM(sequence, i), depth)) return false;
  }
  ws_end(out);
  return true;
}

static bool put_simplified(ws_builder *out, PyObject *object, int depth) {
  PyObject *simple = PyObject_CallFunction(simplify, "Oi", object, depth);
  bool done = simple && put(out, simple, depth);
  Py_XDECREF(simple);
  return done;
}

static bool put(ws_builder *out, PyObject *object, int depth) {
  if (PyUnicode_Check(object)) {
    ws_bytes text;
    if (!borrow_utf8(object, &text)) return false;
    ws_put_text(out, NULL, text);
  } else if (PyBool_Check(object)) {
    ws_put_bool(out, NULL, object == Py_True);
  } else if (PyLong_Check(object)) {
    int overflow;
    int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow) return put_simplified(out, object, depth);
    ws_put_int(out, NULL, integer);
  } else if (PyFloat_CheckExact(object)) {
    ws_put_double(out, NULL, PyFloat_AS_DOUBLE(object));
  } else if (object == Py_None) {
    ws_put_null(out, NULL);
  } else if (PyDict_Check(object)) {
    if (!may_nest(depth)) return false;
    bool is_plain = PyDict_CheckExact(object) && has_plain_names(object);
    return is_plain ? put_map(out, object, depth) : put_simplified(out, object, depth);
  } else if (PyList_Check(object) || PyTuple_Check(object)) {
    return may_nest(depth) && put_array(out, object, depth);
  } else if (Py_IS_TYPE(object, (PyTypeObject *)encoded_type)) {
    ws_put_doc(out, NULL, (ws_doc){(const uint8_t *)PyBytes_AS_STRING(object)});
  } else if (PyBytes_Check(object)) {
    ws_put_bytes(out, NULL, borrow_bytes(object));
  } else {
    return put_simplified(out, object, depth);
  }
  return true;
}

static bool write_nested(PyObject *object, int depth, ws_doc *out) {
  ws_builder builder = {0};
  if (!put(&builder, object, depth)) return false;
  *out = ws_built(&builder);
  return true;
}

int write_document(PyObject *object, ws_doc *out) { return write_nested(object, 0, out); }

static bool is_raw(PyObject *object) {
  return PyBytes_Check(object) || PyByteArray_Check(object) || PyMemoryView_Check(object);
}

int write_text(PyObject *object, ws_bytes *out) {
  if (object == Py_None) {
    *out = WS_NULL;
    return true;
  }
  if (PyUnicode_Check(object) && PyUnicode_IS_ASCII(object)) {
    *out = ws_copy((ws_bytes){PyUnicode_DATA(object), PyUnicode_GET_LENGTH(object)});
    return true;
  }
  PyObject *bytes = PyUnicode_Check(object) ? PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape")
                    : is_raw(object)        ? PyBytes_FromObject(object)
                                            : PyErr_Format(PyExc_TypeError, "expected str or bytes, not %T", object);
  if (!bytes) return false;
  *out = ws_copy(borrow_bytes(bytes));
  Py_DECREF(bytes);
  return true;
}

int write_key(PyObject *key, ws_bytes *out) {
  if (PyUnicode_Check(key) || key == Py_None || is_raw(key)) return write_text(key, out);
  ws_doc doc;
  return write_document(key, &doc) && succeeded(ws_doc_key(doc, out));
}

int write_value(PyObject *object, ws_value *out) {
  if (object == Py_None || is_raw(object)) {
    ws_bytes bytes;
    if (!write_text(object, &bytes)) return false;
    *out = ws_raw(bytes);
    return true;
  }
  ws_doc doc;
  if (!write_document(object, &doc)) return false;
  *out = ws_doc_value(doc);
  return true;
}

// ---- For Python ----

static PyObject *encode(PyObject *module, PyObject *args) {
  PyObject *object;
  int depth;
  ws_doc doc;
  if (!PyArg_ParseTuple(args, "Oi", &object, &depth) || !write_nested(object, depth, &doc)) return NULL;
  return read_bytes(ws_doc_value(doc).bytes);
}

// A record stands for its value, which then need not be converted.
static bool write_printable(PyObject *object, ws_doc *out) {
  if (!Py_IS_TYPE(object, &record_type)) return write_document(object, out);
  ws_value value;
  return record_write_value(object, &value) && succeeded(ws_doc_open(value, out));
}

static PyObject *to_json(PyObject *module, PyObject *object) {
  ws_doc doc;
  ws_bytes json;
  return write_printable(object, &doc) && succeeded(ws_doc_json(doc, &json)) ? read_text(json) : NULL;
}

static PyObject *to_key(PyObject *module, PyObject *object) {
  ws_doc doc;
  ws_bytes key;
  return write_printable(object, &doc) && succeeded(ws_doc_key(doc, &key)) ? read_text(key) : NULL;
}

PyMethodDef value_functions[] = {
    {"encode", encode, METH_VARARGS},
    {"to_json", to_json, METH_O},
    {"to_key", to_key, METH_O},
    {0},
};
