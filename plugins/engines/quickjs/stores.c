// Stores and globals. Each function of one has it as its magic number.
#include "engine.h"

#define METHOD(name) static JSValue name(JSContext *js, JSValueConst self, int argc, JSValueConst *argv, int magic)

static ws_store store_of(int magic) { return (ws_store){magic / 2, magic % 2}; }

// Taking null as the empty key would mix the state of all records that have no key.
static bool store_key_from_js(JSValueConst given, ws_bytes *key) {
  return key_from_js(given, key) && (key->data || FAIL("a store's key cannot be null: does the record have a key?"));
}

METHOD(store_get) {
  ws_bytes key;
  if (!store_key_from_js(argv[0], &key)) return JS_EXCEPTION;
  ws_value value = ws_store_get(store_of(magic), key);
  return value.kind == WS_KIND_NULL ? JS_UNDEFINED : value_to_js(value);
}

METHOD(store_put) {
  ws_bytes key;
  ws_value value;
  if (!store_key_from_js(argv[0], &key) || !value_from_js(argv[1], &value)) return JS_EXCEPTION;
  ws_store_put(store_of(magic), key, value);
  return JS_UNDEFINED;
}

METHOD(store_delete) {
  ws_bytes key;
  if (!store_key_from_js(argv[0], &key)) return JS_EXCEPTION;
  ws_store_delete(store_of(magic), key);
  return JS_UNDEFINED;
}

// Gives the next key and value, or undefined. Data is the scan's address, and the call that it lasts for.
static JSValue scan_next(JSContext *js, JSValueConst self, int argc, JSValueConst *argv, int magic, JSValueConst *data) {
  if ((uint32_t)JS_VALUE_GET_INT(data[1]) != call_number) return JS_ThrowTypeError(js, "a scan ends with the record that started it");
  ws_scan *scan = (ws_scan *)JS_VALUE_GET_INT(data[0]);
  if (!ws_scan_next(scan)) return JS_UNDEFINED;
  JSValue value = value_to_js(scan->value);
  return JS_IsException(value) ? value : JS_NewArrayFrom(js, 2, (JSValue[]){key_to_js(scan->key), value});
}

METHOD(store_cursor) {
  ws_bytes from, to;
  if (!key_from_js(argv[0], &from) || !key_from_js(argv[1], &to)) return JS_EXCEPTION;
  ws_scan *scan = ws_alloc(sizeof *scan);
  *scan = ws_store_scan(store_of(magic), from, to, JS_ToBool(js, argv[2]) ? WS_REVERSE : WS_FORWARD);
  return JS_NewCFunctionData(js, scan_next, 0, 0, 2, (JSValue[]){JS_NewInt32(js, (intptr_t)scan), JS_NewInt32(js, call_number)});
}

static void add_method(JSValueConst store, const char *name, JSCFunctionMagic *method, int parameters, int magic) {
  JS_SetPropertyStr(js, store, name, JS_NewCFunctionMagic(js, method, name, parameters, JS_CFUNC_generic_magic, magic));
}

// Takes an index, and whether it is that of a global.
NATIVE(open_store) {
  int magic = 2 * JS_VALUE_GET_INT(argv[0]) + JS_ToBool(js, argv[1]);
  JSValue store = JS_NewObject(js);
  add_method(store, "get", store_get, 1, magic);
  add_method(store, "put", store_put, 2, magic);
  add_method(store, "delete", store_delete, 1, magic);
  add_method(store, "cursor", store_cursor, 3, magic);
  return store;
}

void add_stores(JSValueConst native) { add_function(native, "openStore", open_store, 2); }
