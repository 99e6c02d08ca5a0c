// The class Document: a document that stays encoded.
#include <string.h>

#include "engine.h"

static JSClassID document_class;

typedef struct {
  size_t len;
  char data[];
} document;

JSValue new_document(ws_bytes encoded) {
  JSValue object = JS_NewObjectClass(js, document_class);
  if (JS_IsException(object)) return object;
  document *copy = js_malloc(js, sizeof *copy + encoded.len);
  copy->len = encoded.len;
  memcpy(copy->data, encoded.data, encoded.len);
  JS_SetOpaque(object, copy);
  return object;
}

static void free_document(JSRuntime *runtime, JSValueConst object) { js_free_rt(runtime, JS_GetOpaque(object, document_class)); }

ws_bytes document_bytes(JSValueConst value) {
  document *held = JS_GetOpaque(value, document_class);
  return held ? (ws_bytes){held->data, held->len} : WS_NULL;
}

static bool open_document(JSValueConst object, ws_doc *doc) {
  ws_bytes bytes = document_bytes(object);
  ws_error error = bytes.data ? ws_doc_open((ws_value){WS_KIND_DOCUMENT, bytes}, doc) : "expected a Document";
  return !error || FAIL("%s", error);
}

NATIVE(document_from) {
  ws_value value;
  return document_from_js(argv[0], &value) ? new_document(value.bytes) : JS_EXCEPTION;
}

NATIVE(document_of_cbor) {
  ws_bytes bytes;
  return bytes_from_js(argv[0], &bytes) ? new_document(bytes) : JS_EXCEPTION;
}

NATIVE(document_value) {
  ws_doc doc;
  return open_document(self, &doc) ? doc_to_js(doc) : JS_EXCEPTION;
}

static JSValue print(JSValueConst object, ws_error (*printer)(ws_doc, ws_bytes *)) {
  ws_doc doc;
  ws_bytes text;
  if (!open_document(object, &doc)) return JS_EXCEPTION;
  ws_error error = printer(doc, &text);
  return error ? JS_ThrowTypeError(js, "%s", error) : key_to_js(text);
}

NATIVE(document_json) { return print(self, ws_doc_json); }
NATIVE(document_key) { return print(self, ws_doc_key); }

void add_document_class(JSValueConst native) {
  JSRuntime *runtime = JS_GetRuntime(js);
  JS_NewClass(runtime, JS_NewClassID(runtime, &document_class), &(JSClassDef){"Document", .finalizer = free_document});
  JSValue prototype = JS_NewObject(js);
  add_function(prototype, "value", document_value, 0);
  add_function(prototype, "json", document_json, 0);
  add_function(prototype, "key", document_key, 0);
  JS_SetPropertyStr(js, native, "documentPrototype", JS_DupValue(js, prototype));
  JS_SetClassProto(js, document_class, prototype);
  add_function(native, "documentFrom", document_from, 1);
  add_function(native, "documentOfCbor", document_of_cbor, 1);
}
