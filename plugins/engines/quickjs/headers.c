// Headers, to and from the class of prelude/headers.js, whose list has pairs of name and value.
#include "engine.h"

static JSValue prototype;
static JSAtom list_name;

void add_headers_prototype(JSValueConst native) {
  prototype = JS_NewObject(js);
  list_name = JS_NewAtom(js, "list");
  JS_SetPropertyStr(js, native, "headersPrototype", JS_DupValue(js, prototype));
}

JSValue headers_to_js(ws_headers headers) {
  JSValue object = JS_NewObjectProto(js, prototype), list = JS_NewArray(js);
  ws_bytes name, value;
  for (uint32_t i = 0; ws_headers_next(&headers, &name, &value); i++) {
    JS_SetPropertyUint32(js, list, i, JS_NewArrayFrom(js, 2, (JSValue[]){key_to_js(name), key_to_js(value)}));
  }
  JS_DefinePropertyValue(js, object, list_name, list, JS_PROP_C_W_E);
  return object;
}

static bool part_from_js(JSValueConst pair, uint32_t index, ws_bytes *part) {
  JSValue given = JS_GetPropertyUint32(js, pair, index);
  bool ok = !JS_IsException(given) && key_from_js(given, part);
  JS_FreeValue(js, given);
  return ok;
}

bool headers_from_js(JSValueConst given, ws_headers *headers) {
  JSValue list = has_prototype(given, prototype) ? JS_GetProperty(js, given, list_name)
                                                 : call_hook("headerList", 1, (JSValue[]){JS_DupValue(js, given)});
  int64_t count = 0;
  bool ok = !JS_IsException(list) && JS_GetLength(js, list, &count) == 0;
  ws_writer all = {0};
  for (uint32_t i = 0; ok && i < count; i++) {
    JSValue pair = JS_GetPropertyUint32(js, list, i);
    ws_bytes name, value;
    ok = part_from_js(pair, 0, &name) && part_from_js(pair, 1, &value);
    JS_FreeValue(js, pair);
    // Adding each to all that came before would copy those every time.
    ws_headers one = {0};
    if (ok) ws_headers_add(&one, name, value);
    ws_write(&all, one.encoded_.data, one.encoded_.len);
  }
  JS_FreeValue(js, list);
  *headers = (ws_headers){ws_written(&all)};
  return ok;
}
