// Documents to JavaScript's values.
#include <math.h>
#include <string.h>

#include "cbor.h"
#include "engine.h"

JSValue integer_to_js(int64_t integer) {
  bool safe = integer >= -MAX_SAFE_INTEGER && integer <= MAX_SAFE_INTEGER;
  return safe ? JS_NewInt64(js, integer) : JS_NewBigInt64(js, integer);
}

// Records repeat their names, so the last ones are kept. The result is the caller's to free.
static JSAtom name_to_js(const uint8_t *name, size_t len) {
  static struct {
    JSAtom atom;
    uint32_t len;
    uint8_t name[32];
  } recent[256];
  if (len > sizeof recent[0].name) return JS_NewAtomLen(js, (const char *)name, len);
  uint32_t hash = 0;
  for (size_t i = 0; i < len; i++) hash = hash * 31 + name[i];
  __typeof__(recent[0]) *kept = &recent[hash & 255];
  if (!kept->atom || kept->len != len || memcmp(kept->name, name, len) != 0) {
    JS_FreeAtom(js, kept->atom);
    kept->atom = JS_NewAtomLen(js, (const char *)name, len);
    kept->len = len;
    memcpy(kept->name, name, len);
  }
  return JS_DupAtom(js, kept->atom);
}

// Reads the head of an item that ws_doc_open has checked, passing over tags that mean nothing.
static uint8_t read_head(const uint8_t **at, uint64_t *argument) {
  for (;;) {
    const uint8_t *next = *at;
    uint8_t first = *next++, info = first & 31;
    uint64_t read = info < INFO_8 ? info : 0;
    for (int left = info < INFO_8 ? 0 : 1 << (info - INFO_8); left > 0; left--) read = read << 8 | *next++;
    *at = next;
    *argument = read;
    if (first >> 5 != MAJOR_TAG || (read >= TAG_BIG && read <= TAG_DECIMAL)) return first;
  }
}

// Gives a number, or else a bigint or a Decimal, whichever loses no digit.
static JSValue long_number_to_js(ws_doc doc) {
  int64_t mantissa, exponent = 0;
  bool decimal = ws_doc_decimal(doc, &doc, &exponent);
  // No two numbers of 15 digits share a float, and this division rounds as reading does.
  if (ws_doc_int(doc, &mantissa) && mantissa > -1e15 && mantissa < 1e15 && exponent <= 0 && exponent >= -22) {
    double scale = 1;
    while (exponent++ < 0) scale *= 10;
    return JS_NewNumber(js, mantissa / scale);
  }
  JSValue digits = text_to_js(ws_doc_digits(doc), BAD_REFUSED);
  if (!decimal) return call_hook("integer", 1, &digits);
  return call_hook("decimal", 2, (JSValue[]){digits, JS_NewBigInt64(js, exponent)});
}

// Moves *at past an item. If that is a number which would be written in another way, it sets *spelling.
static JSValue decode(const uint8_t **at, JSAtom field, ws_bytes *spelling);

static JSValue decode_at(const uint8_t **at, place where) {
  ws_bytes spelling = WS_NULL;
  JSValue value = decode(at, where.field, &spelling);
  if (spelling.data) note_spelling(where, value, spelling);
  return value;
}

static JSValue decode_array(const uint8_t **at, uint32_t count, JSAtom field) {
  JSValue array = JS_NewArray(js);
  qjs_mark_decoded(array);
  for (uint32_t i = 0; i < count; i++) {
    JSValue item = decode_at(at, (place){array, i, field});
    if (JS_IsException(item) || JS_DefinePropertyValueUint32(js, array, i, item, JS_PROP_C_W_E) < 0) {
      JS_FreeValue(js, array);
      return JS_EXCEPTION;
    }
  }
  return array;
}

static JSValue decode_map(const uint8_t **at, uint32_t count) {
  enum { ON_STACK = 32 };
  JSAtom few_names[ON_STACK], *names = count <= ON_STACK ? few_names : ws_alloc(count * sizeof *names);
  JSValue few_values[ON_STACK], *values = count <= ON_STACK ? few_values : ws_alloc(count * sizeof *values);
  ws_bytes few_spellings[ON_STACK], *spellings = count <= ON_STACK ? few_spellings : ws_alloc(count * sizeof *spellings);
  uint32_t read = 0;
  bool ok = true;
  for (; ok && read < count; read++) {
    uint64_t len;
    read_head(at, &len);
    names[read] = name_to_js(*at, len);
    *at += len;
    spellings[read] = WS_NULL;
    values[read] = decode(at, names[read], &spellings[read]);
    ok = !JS_IsException(values[read]);
  }
  JSValue object = qjs_new_object(js, read, names, values);
  qjs_mark_decoded(object);
  for (uint32_t i = 0; i < read; i++) {
    if (spellings[i].data) note_spelling((place){object, names[i], names[i]}, values[i], spellings[i]);
    JS_FreeAtom(js, names[i]);
  }
  if (ok) return object;
  JS_FreeValue(js, object);
  return JS_EXCEPTION;
}

static JSValue decode(const uint8_t **at, JSAtom field, ws_bytes *spelling) {
  ws_doc doc = {*at};
  uint64_t argument;
  uint8_t first = read_head(at, &argument);
  const char *body = (const char *)*at;
  switch (first >> 5) {
  case MAJOR_UNSIGNED:
    return argument <= INT64_MAX ? integer_to_js(argument) : JS_NewBigUint64(js, argument);
  case MAJOR_NEGATIVE:
    return argument <= INT64_MAX ? integer_to_js(-1 - (int64_t)argument) : long_number_to_js(doc);
  case MAJOR_BYTES:
    *at += argument;
    return bytes_to_js((ws_bytes){body, argument});
  case MAJOR_TEXT:
    *at += argument;
    return JS_NewStringLen(js, body, argument);
  case MAJOR_ARRAY:
    return decode_array(at, argument, field);
  case MAJOR_MAP:
    return decode_map(at, argument);
  case MAJOR_TAG: {
    ws_bytes item = ws_doc_value(doc).bytes;
    *at = doc.at + item.len;
    JSValue value = long_number_to_js(doc);
    if (JS_IsNumber(value)) *spelling = item;
    return value;
  }
  }
  uint8_t info = first & 31;
  if (info <= INFO_NULL) return info == INFO_NULL ? JS_NULL : JS_NewBool(js, info == INFO_TRUE);
  double number;
  ws_doc_double(doc, &number);
  if (info != INFO_64 || number == trunc(number)) *spelling = (ws_bytes){(const char *)doc.at, *at - doc.at};
  return JS_NewNumber(js, number);
}

JSValue doc_to_js(ws_doc doc) { return decode_at(&doc.at, AT_THE_TOP); }

JSValue value_to_js(ws_value value) {
  if (value.kind != WS_KIND_DOCUMENT) return value.kind == WS_KIND_NULL ? JS_NULL : bytes_to_js(value.bytes);
  ws_doc doc;
  ws_error error = ws_doc_open(value, &doc);
  return error ? JS_ThrowTypeError(js, "%s", error) : doc_to_js(doc);
}
