// JavaScript's values to documents.
#include <math.h>
#include <string.h>

#include "cbor.h"
#include "engine.h"

static JSValue object_prototype;

void start_encoder(void) {
  JSValue object = JS_NewObject(js);
  object_prototype = JS_GetPrototype(js, object);
  JS_FreeValue(js, object);
}

bool has_prototype(JSValueConst object, JSValueConst prototype) {
  if (!JS_IsObject(object) || !qjs_is_ordinary(object)) return false;
  JSValue its = JS_GetPrototype(js, object);
  bool same = JS_IsObject(its) && JS_VALUE_GET_PTR(its) == JS_VALUE_GET_PTR(prototype);
  JS_FreeValue(js, its);
  return same;
}

enum { LONGEST_HEAD = 9, FIRST_CAPACITY = 512 };

static size_t put_head(char *to, uint8_t major, uint64_t argument) {
  uint8_t info = argument < INFO_8        ? argument
                 : argument <= UINT8_MAX  ? INFO_8
                 : argument <= UINT16_MAX ? INFO_16
                 : argument <= UINT32_MAX ? INFO_32
                                          : INFO_64;
  size_t size = info < INFO_8 ? 0 : 1 << (info - INFO_8);
  to[0] = major << 5 | info;
  for (size_t i = size; i > 0; i--, argument >>= 8) to[i] = argument;
  return size + 1;
}

static void write_head(ws_writer *out, uint8_t major, uint64_t argument) {
  if (out->capacity - out->len >= LONGEST_HEAD) {
    out->len += put_head(out->data + out->len, major, argument);
    return;
  }
  char head[LONGEST_HEAD];
  ws_write(out, head, put_head(head, major, argument));
}

static void write_string(ws_writer *out, uint8_t major, ws_bytes string) {
  write_head(out, major, string.len);
  ws_write(out, string.data, string.len);
}

static void write_integer(ws_writer *out, int64_t integer) {
  write_head(out, integer < 0 ? MAJOR_NEGATIVE : MAJOR_UNSIGNED, integer < 0 ? -1 - integer : integer);
}

static void write_number(ws_writer *out, double number, place where) {
  ws_bytes spelling = find_spelling(where, number);
  if (spelling.data) {
    ws_write(out, spelling.data, spelling.len);
  } else if (fabs(number) <= MAX_SAFE_INTEGER && number == trunc(number) && (number != 0 || !signbit(number))) {
    write_integer(out, number);
  } else {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    bits = __builtin_bswap64(bits);
    char item[LONGEST_HEAD] = {(char)(MAJOR_SIMPLE << 5 | INFO_64)};
    memcpy(item + 1, &bits, sizeof bits);
    ws_write(out, item, sizeof item);
  }
}

static bool write_text(ws_writer *out, JSValueConst string) {
  ws_bytes text;
  text.data = qjs_ascii(string, &text.len);
  if (!text.data && !text_from_js(string, BAD_REPLACED, &text)) return false;
  write_string(out, MAJOR_TEXT, text);
  return true;
}

static bool write_name(ws_writer *out, JSAtom name) {
  ws_bytes text;
  text.data = qjs_name_ascii(js, name, &text.len);
  if (text.data) {
    write_string(out, MAJOR_TEXT, text);
    return true;
  }
  JSValue string = JS_AtomToString(js, name);
  bool written = write_text(out, string);
  JS_FreeValue(js, string);
  return written;
}

static bool encode(ws_writer *out, JSValueConst value, place where, int depth);

static bool encode_array(ws_writer *out, JSValueConst array, JSAtom field, int depth) {
  int64_t count;
  if (JS_GetLength(js, array, &count) < 0) return false;
  write_head(out, MAJOR_ARRAY, count);
  bool ok = true;
  for (uint32_t i = 0; ok && i < count; i++) {
    JSValue item = JS_GetPropertyUint32(js, array, i);
    ok = encode(out, JS_IsUndefined(item) ? JS_NULL : item, (place){array, i, field}, depth);
    JS_FreeValue(js, item);
  }
  return ok;
}

static bool encode_map(ws_writer *out, JSValueConst object, int depth) {
  // Fields that are undefined are left out, so the count is known only at the end.
  size_t start = out->len;
  write_head(out, MAJOR_MAP, 0);
  uint32_t count = 0, index = 0;
  for (JSAtom name; (name = qjs_next_field(js, object, &index)) != JS_ATOM_NULL;) {
    // A getter may delete its own field.
    JS_DupAtom(js, name);
    JSValue item = JS_GetProperty(js, object, name);
    bool ok = JS_IsUndefined(item) || (write_name(out, name) && encode(out, item, (place){object, name, name}, depth));
    count += !JS_IsUndefined(item);
    JS_FreeValue(js, item);
    JS_FreeAtom(js, name);
    if (!ok) return false;
  }
  char head[LONGEST_HEAD];
  size_t size = put_head(head, MAJOR_MAP, count), body = out->len - start - 1;
  if (size > 1) {
    ws_write(out, head, size - 1);
    memmove(out->data + start + size, out->data + start + 1, body);
  }
  memcpy(out->data + start, head, size);
  return true;
}

static bool fits_64_bits(JSValueConst bigint, int64_t *integer) {
  if (JS_ToBigInt64(js, integer, bigint) < 0) return false;
  JSValue again = JS_NewBigInt64(js, *integer);
  bool fits = JS_IsStrictEqual(js, bigint, again);
  JS_FreeValue(js, again);
  return fits;
}

static bool encode(ws_writer *out, JSValueConst value, place where, int depth) {
  double number;
  int64_t integer;
  ws_bytes bytes;
  if (JS_IsException(value)) return false;
  if (JS_IsString(value)) return write_text(out, value);
  if (JS_IsNumber(value)) {
    JS_ToFloat64(js, &number, value);
    write_number(out, number, where);
  } else if (JS_IsNull(value) || JS_IsBool(value)) {
    write_head(out, MAJOR_SIMPLE, JS_IsNull(value) ? INFO_NULL : JS_ToBool(js, value) ? INFO_TRUE : INFO_FALSE);
  } else if (JS_IsBigInt(value) && fits_64_bits(value, &integer)) {
    write_integer(out, integer);
  } else if (JS_IsArray(value) || has_prototype(value, object_prototype)) {
    if (depth == MAX_DEPTH) return FAIL("the value holds itself, or is nested more than %d deep", MAX_DEPTH);
    return JS_IsArray(value) ? encode_array(out, value, where.field, depth + 1) : encode_map(out, value, depth + 1);
  } else if (is_bytes(value)) {
    if (!bytes_from_js(value, &bytes)) return false;
    write_string(out, MAJOR_BYTES, bytes);
  } else if ((bytes = document_bytes(value)).data) {
    ws_write(out, bytes.data, bytes.len);
  } else {
    JSValue plain = call_hook("plain", 1, (JSValue[]){JS_DupValue(js, value)});
    bool ok = encode(out, plain, where, depth);
    JS_FreeValue(js, plain);
    return ok;
  }
  return true;
}

bool document_from_js(JSValueConst given, ws_value *value) {
  // Most documents fit on the stack, and then take no more scratch memory than their size.
  char first[FIRST_CAPACITY];
  ws_writer out = {.data = first, .capacity = sizeof first};
  if (!encode(&out, given, AT_THE_TOP, 0)) return false;
  *value = (ws_value){WS_KIND_DOCUMENT, out.data == first ? ws_copy(ws_written(&out)) : ws_written(&out)};
  return true;
}

bool value_from_js(JSValueConst given, ws_value *value) {
  *value = WS_TOMBSTONE;
  if (JS_IsNull(given)) return true;
  if (JS_IsUndefined(given)) return FAIL("the value is undefined; for a tombstone or a delete, give null");
  if (!is_bytes(given)) return document_from_js(given, value);
  value->kind = WS_KIND_BYTES;
  return bytes_from_js(given, &value->bytes);
}

bool time_from_js(JSValueConst given, int64_t *time) {
  double number = NAN;
  if (JS_IsBigInt(given) && fits_64_bits(given, time)) return true;
  if ((JS_IsNumber(given) || JS_IsDate(given)) && JS_ToFloat64(js, &number, given) < 0) return false;
  if (!(fabs(number) <= MAX_SAFE_INTEGER)) return FAIL("expected a time or a count: a finite number, a bigint or a valid Date");
  *time = floor(number);
  return true;
}
