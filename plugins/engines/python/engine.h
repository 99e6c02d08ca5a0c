// What the parts of the Python engine share. A function that returns NULL or
// false has set a Python exception, and objects are returned as new references.
#ifndef ENGINE_H
#define ENGINE_H

#include <Python.h>

#include "wasmstreams.h"

// ---- values.c ----

bool values_start(void);
extern PyMethodDef value_functions[];

// Null is None. Bytes of a text that are not UTF-8 become surrogate escapes.
PyObject *read_text(ws_bytes text);
PyObject *read_bytes(ws_bytes bytes);
PyObject *read_document(ws_doc doc);
PyObject *read_value(ws_value value);

// These leave their result in scratch memory, and are fit for the format "O&".
int write_text(PyObject *text_or_bytes, ws_bytes *out);
int write_key(PyObject *key, ws_bytes *out);
int write_document(PyObject *object, ws_doc *out);
int write_value(PyObject *object, ws_value *out);

// ---- record.c ----

extern PyTypeObject record_type;
extern PyMethodDef record_functions[];
// The record that the script is being called for, or NULL.
extern PyObject *current_record;
// Scratch memory is freed whenever this changes.
extern uint64_t records_ended;
// The names of the node's parents.
extern PyObject *parent_names;

bool record_begin(const ws_record *record, bool may_emit);
void record_end(void);
// Tells whether the script has this very object from the current record's value.
bool record_has_value(PyObject *object);
bool record_write_value(PyObject *record, ws_value *out);

// ---- stores.c ----

extern PyTypeObject store_type, scan_type;

// ---- services.c ----

// Makes the module _wasmstreams.
PyObject *create_host_module(void);

// ---- errors.c ----

// Takes the pending exception, and gives "FILE:LINE: Type: message". An exception
// that passed through no line of the script is blamed on function, which may be NULL.
ws_error take_exception(PyObject *function);

#endif
