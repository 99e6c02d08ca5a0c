// The engine for JavaScript: QuickJS behind the SDK for C. What is done for each record is in C,
// and the rest of what scripts see is in prelude/.
//
// A function that returns bool returns false when it has thrown an exception. Bytes that it hands
// out last until the script's function returns.
#ifndef ENGINE_H
#define ENGINE_H

#include "internals.h"
#include "wasmstreams.h"

// The file name under which QuickJS knows the bundled script.
#define SCRIPT_NAME "script.js"

extern JSContext *js;

// Throws a TypeError, and is false.
#define FAIL(...) (JS_ThrowTypeError(js, __VA_ARGS__), false)
// Defines a function that scripts can call. Argv has as many items as add_function was told.
#define NATIVE(name) static JSValue name(JSContext *js, JSValueConst self, int argc, JSValueConst *argv)

// ---- roles.c ----

// Calls a function of the prelude, and frees the arguments.
JSValue call_hook(const char *name, int argc, JSValue *argv);
void add_function(JSValueConst object, const char *name, JSCFunction *function, int parameters);
// The number of the call of the script that is in progress.
extern uint32_t call_number;

// ---- text.c ----

// What becomes of bytes that are not UTF-8. Escaped, each is a lone surrogate that stands for it.
typedef enum { BAD_REPLACED, BAD_REFUSED, BAD_ESCAPED } bad_bytes;

JSValue text_to_js(ws_bytes text, bad_bytes bad);
bool text_from_js(JSValueConst string, bad_bytes bad, ws_bytes *text);
// Keys, and what else is bytes that are usually text.
JSValue key_to_js(ws_bytes key);
bool key_from_js(JSValueConst value, ws_bytes *key);
JSValue bytes_to_js(ws_bytes bytes);
bool is_bytes(JSValueConst value);
bool bytes_from_js(JSValueConst array, ws_bytes *bytes);

// ---- spellings.c ----

// Where a number lies: under a name or an index in its holder, and below the name of a field.
typedef struct {
  JSValueConst holder;
  uint32_t slot;
  JSAtom field;
} place;

#define AT_THE_TOP ((place){JS_UNDEFINED, 0, JS_ATOM_NULL})

void note_spelling(place at, JSValueConst number, ws_bytes spelling);
// Returns null if the number is to be written in the usual way.
ws_bytes find_spelling(place at, double number);
void forget_spellings(void);

// ---- decode.c and encode.c ----

JSValue value_to_js(ws_value value);
JSValue doc_to_js(ws_doc doc);
JSValue integer_to_js(int64_t integer);
// Null is a tombstone here, and a Uint8Array is raw bytes.
bool value_from_js(JSValueConst given, ws_value *value);
bool document_from_js(JSValueConst given, ws_value *value);
bool time_from_js(JSValueConst given, int64_t *time);
bool has_prototype(JSValueConst object, JSValueConst prototype);
void start_encoder(void);

// ---- document_class.c ----

JSValue new_document(ws_bytes encoded);
// Returns null for anything but a Document.
ws_bytes document_bytes(JSValueConst value);
void add_document_class(JSValueConst native);

// ---- record.c and headers.c ----

// The record that the script is working on, or undefined.
extern JSValue current_record;

void open_record(const ws_record *record);
void close_record(void);
JSValue current_value(void);
// As value_from_js, but the current record's own value is a document if it was one.
bool result_from_js(JSValueConst given, ws_value *value);
// Reads a record, or an object with those fields in which it differs from the current one.
bool record_from_js(JSValueConst given, ws_record *record);
void add_record_class(const ws_setup *setup);

JSValue headers_to_js(ws_headers headers);
bool headers_from_js(JSValueConst given, ws_headers *headers);
void add_headers_prototype(JSValueConst native);

// ---- stores.c, services.c and backtrace.c ----

void add_stores(JSValueConst native);
void add_services(JSValueConst native);
// Code is the document that the bundler made.
void add_line_table(JSValueConst native, ws_doc code);

#endif
