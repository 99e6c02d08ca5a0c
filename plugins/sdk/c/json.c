// Documents as JSON, and the text form of keys.
#include "wasmstreams.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void write_text(ws_writer *out, const char *text) { ws_write(out, text, strlen(text)); }

static void write_zeros(ws_writer *out, int count) {
  while (count-- > 0) write_text(out, "0");
}

static void write_quoted(ws_writer *out, ws_bytes text) {
  static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
  write_text(out, "\"");
  size_t written = 0;
  for (size_t i = 0; i < text.len; i++) {
    uint8_t c = text.data[i];
    if (c >= ' ' && c != '"' && c != '\\') continue;
    ws_write(out, text.data + written, i - written);
    written = i + 1;
    const char *known = c ? strchr(escaped, c) : NULL;
    char escape[8];
    snprintf(escape, sizeof escape, known ? "\\%c" : "\\u%04x", known ? letters[known - escaped] : c);
    write_text(out, escape);
  }
  ws_write(out, text.data + written, text.len - written);
  write_text(out, "\"");
}

static void write_base64(ws_writer *out, ws_bytes bytes) {
  static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  write_text(out, "\"");
  for (size_t i = 0; i < bytes.len; i += 3) {
    size_t taken = bytes.len - i < 3 ? bytes.len - i : 3;
    uint32_t group = 0;
    for (size_t k = 0; k < taken; k++) group |= (uint8_t)bytes.data[i + k] << (16 - 8 * k);
    for (size_t k = 0; k < 4; k++) ws_write(out, k <= taken ? &alphabet[group >> (18 - 6 * k) & 63] : "=", 1);
  }
  write_text(out, "\"");
}

// Writes digits with the point after the first `point` of them, padding with zeros.
static void write_pointed(ws_writer *out, ws_bytes digits, int point) {
  int len = (int)digits.len, whole = point < 0 ? 0 : point > len ? len : point;
  ws_write(out, digits.data, whole);
  write_zeros(out, point <= 0 ? 1 : point - len);
  if (whole == len) return;
  write_text(out, ".");
  write_zeros(out, -point);
  ws_write(out, digits.data + whole, len - whole);
}

// Finds the fewest digits that read back as value, which is digits * 10^exponent.
static uint64_t shortest_digits(double value, int *exponent) {
  // No two numbers of 15 digits read as the same float, and this division rounds as reading does.
  *exponent = 0;
  for (double scale = 1; scale < 1e15 && value * scale < 1e15; scale *= 10, --*exponent) {
    if (rint(value * scale) / scale == value) return (uint64_t)rint(value * scale);
  }
  for (int precision = 0;; precision++) {
    char text[32], *at = text;
    snprintf(text, sizeof text, "%.*e", precision, value);
    uint64_t nearest = 0;
    for (; *at != 'e'; at++) {
      if (*at != '.') nearest = nearest * 10 + (*at - '0');
    }
    *exponent = atoi(at + 1) - precision;
    // Seventeen digits always do. Floats lie further apart above a power of two
    // than below it, so the next digits up may do where the nearest do not.
    for (uint64_t digits = nearest; digits <= nearest + 1; digits++) {
      snprintf(text, sizeof text, "%llue%d", digits, *exponent);
      if (precision == 16 || strtod(text, NULL) == value) return digits;
    }
  }
}

// Prints as ECMAScript does.
static ws_error write_float(ws_writer *out, ws_doc doc) {
  double value;
  if (!ws_doc_double(doc, &value) || !isfinite(value)) return "JSON cannot hold a float that is not finite";
  if (signbit(value)) write_text(out, "-");
  int exponent;
  ws_bytes digits = ws_format("%llu", shortest_digits(fabs(value), &exponent));
  int point = (int)digits.len + exponent;
  bool plain = point > -6 && point <= 21;
  write_pointed(out, digits, plain ? point : 1);
  if (!plain) write_text(out, ws_format("e%+d", point - 1).data);
  return WS_OK;
}

static void write_exact(ws_writer *out, ws_doc number) {
  int64_t exponent = 0;
  ws_doc_decimal(number, &number, &exponent);
  ws_bytes digits = ws_doc_digits(number);
  if (digits.data[0] == '-') {
    write_text(out, "-");
    digits = (ws_bytes){digits.data + 1, digits.len - 1};
  }
  bool plain = exponent >= -64 && exponent <= 0;
  write_pointed(out, digits, (int)digits.len + (plain ? (int)exponent : 0));
  if (!plain) write_text(out, ws_format("e%lld", exponent).data);
}

// Fields of the same name keep their order.
static int by_name(const void *left, const void *right) {
  const ws_items *a = left, *b = right;
  int order = memcmp(a->name.data, b->name.data, a->name.len < b->name.len ? a->name.len : b->name.len);
  if (order != 0) return order;
  return a->name.len != b->name.len ? (int)a->name.len - (int)b->name.len : (int)(a->item.at - b->item.at);
}

static ws_error write_json(ws_writer *out, ws_doc doc, bool sorted);

static ws_error write_member(ws_writer *out, const ws_items *member, size_t index, bool sorted) {
  if (index > 0) write_text(out, ",");
  if (member->name.data) {
    write_quoted(out, member->name);
    write_text(out, ":");
  }
  return write_json(out, member->item, sorted);
}

static ws_error write_container(ws_writer *out, ws_doc doc, bool sorted) {
  bool map = ws_doc_type(doc) == WS_TYPE_MAP;
  ws_items it = ws_doc_items(doc);
  ws_error error = WS_OK;
  write_text(out, map ? "{" : "[");
  if (map && sorted) {
    ws_writer list = {0};
    while (ws_items_next(&it)) ws_write(&list, &it, sizeof it);
    ws_items *fields = (ws_items *)list.data;
    size_t count = list.len / sizeof it;
    if (count > 1) qsort(fields, count, sizeof it, by_name);
    for (size_t i = 0; !error && i < count; i++) error = write_member(out, &fields[i], i, sorted);
  } else {
    for (size_t i = 0; !error && ws_items_next(&it); i++) error = write_member(out, &it, i, sorted);
  }
  write_text(out, map ? "}" : "]");
  return error;
}

static ws_error write_json(ws_writer *out, ws_doc doc, bool sorted) {
  bool truth;
  switch (ws_doc_type(doc)) {
  case WS_TYPE_MISSING:
    return "the item is missing";
  case WS_TYPE_NULL:
  case WS_TYPE_BOOL:
    write_text(out, !ws_doc_bool(doc, &truth) ? "null" : truth ? "true" : "false");
    break;
  case WS_TYPE_INT:
  case WS_TYPE_BIG_INT:
  case WS_TYPE_DECIMAL:
    write_exact(out, doc);
    break;
  case WS_TYPE_FLOAT:
    return write_float(out, doc);
  case WS_TYPE_TEXT:
    write_quoted(out, ws_doc_text(doc));
    break;
  case WS_TYPE_BYTES:
    write_base64(out, ws_doc_bytes(doc));
    break;
  case WS_TYPE_ARRAY:
  case WS_TYPE_MAP:
    return write_container(out, doc, sorted);
  }
  return WS_OK;
}

static ws_error print(ws_doc doc, bool sorted, ws_bytes *json) {
  ws_writer out = {0};
  ws_error error = write_json(&out, doc, sorted);
  *json = error ? WS_NULL : ws_written(&out);
  return error;
}

ws_error ws_doc_json(ws_doc doc, ws_bytes *json) { return print(doc, false, json); }

ws_error ws_doc_key(ws_doc doc, ws_bytes *key) {
  ws_type type = ws_doc_type(doc);
  if (type != WS_TYPE_NULL && type != WS_TYPE_TEXT && type != WS_TYPE_BYTES) return print(doc, true, key);
  *key = type == WS_TYPE_TEXT ? ws_doc_text(doc) : ws_doc_bytes(doc);
  return WS_OK;
}
