// Strings and bytes.
#include <string.h>

#include "engine.h"

enum { REPLACEMENT = 0xfffd, ESCAPES = 0xdc00 };

// Reads one code point, or gives -1 for the longest start of one that goes wrong.
static int32_t next_point(const uint8_t **at, const uint8_t *end) {
  uint8_t first = *(*at)++;
  if (first < 0x80) return first;
  if (first < 0xc2 || first > 0xf4) return -1;
  int more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : 1;
  int32_t point = first & (0x3f >> more);
  uint8_t lowest = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  uint8_t highest = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  for (; more > 0; more--, lowest = 0x80, highest = 0xbf) {
    if (*at == end || **at < lowest || **at > highest) return -1;
    point = point << 6 | (*(*at)++ & 0x3f);
  }
  return point;
}

static bool is_utf8(const uint8_t *at, const uint8_t *end) {
  while (at < end) {
    if (next_point(&at, end) < 0) return false;
  }
  return true;
}

JSValue text_to_js(ws_bytes text, bad_bytes bad) {
  const uint8_t *at = (const uint8_t *)text.data, *end = at + text.len;
  if (is_utf8(at, end)) return JS_NewStringLen(js, text.data, text.len);
  if (bad == BAD_REFUSED) return JS_ThrowTypeError(js, "the bytes are not valid UTF-8");
  uint16_t *units = ws_alloc(text.len * sizeof *units);
  size_t count = 0;
  while (at < end) {
    const uint8_t *start = at;
    int32_t point = next_point(&at, end);
    if (point < 0 && bad == BAD_ESCAPED) {
      while (start < at) units[count++] = ESCAPES + *start++;
    } else if (point > 0xffff) {
      units[count++] = 0xd800 + ((point - 0x10000) >> 10);
      units[count++] = 0xdc00 + (point & 0x3ff);
    } else {
      units[count++] = point < 0 ? REPLACEMENT : point;
    }
  }
  return JS_NewStringUTF16(js, units, count);
}

bool text_from_js(JSValueConst string, bad_bytes bad, ws_bytes *text) {
  size_t len;
  // QuickJS writes a lone surrogate as three bytes, as if it were a character.
  const uint8_t *from = (const uint8_t *)JS_ToCStringLen(js, &len, string);
  if (!from) return false;
  char *to = ws_alloc(len);
  size_t written = 0;
  for (size_t i = 0; i < len; i++) {
    if (from[i] != 0xed || from[i + 1] < 0xa0) {
      to[written++] = from[i];
      continue;
    }
    int escaped = (0xd000 | (from[i + 1] & 0x3f) << 6 | (from[i + 2] & 0x3f)) - ESCAPES;
    if (bad == BAD_ESCAPED && escaped >= 0x80 && escaped <= 0xff) {
      to[written++] = escaped;
    } else {
      memcpy(to + written, "\xef\xbf\xbd", 3);
      written += 3;
    }
    i += 2;
  }
  JS_FreeCString(js, (const char *)from);
  *text = (ws_bytes){to, written};
  return true;
}

JSValue key_to_js(ws_bytes key) { return key.data ? text_to_js(key, BAD_ESCAPED) : JS_NULL; }

bool key_from_js(JSValueConst value, ws_bytes *key) {
  if (JS_IsString(value)) return text_from_js(value, BAD_ESCAPED, key);
  if (JS_IsUndefined(value)) return FAIL("the key is undefined");
  ws_value encoded;
  ws_doc doc;
  if (!document_from_js(value, &encoded)) return false;
  ws_error error = ws_doc_open(encoded, &doc);
  if (!error) error = ws_doc_key(doc, key);
  return !error || FAIL("%s", error);
}

JSValue bytes_to_js(ws_bytes bytes) {
  return bytes.data ? JS_NewUint8ArrayCopy(js, (const uint8_t *)bytes.data, bytes.len) : JS_NULL;
}

bool is_bytes(JSValueConst value) { return JS_GetTypedArrayType(value) == JS_TYPED_ARRAY_UINT8; }

bool bytes_from_js(JSValueConst array, ws_bytes *bytes) {
  size_t len;
  const uint8_t *data = JS_GetUint8Array(js, &len, array);
  if (!data) return false;
  // The array may be freed or changed before the bytes are used.
  *bytes = ws_copy((ws_bytes){(const char *)data, len});
  return true;
}
