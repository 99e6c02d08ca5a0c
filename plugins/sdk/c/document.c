// Reading and building documents. ws_doc_open checks the bytes once, so the
// readers after it trust them.
#include "wasmstreams.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { UNSIGNED, NEGATIVE, BYTES, TEXT, ARRAY, MAP, TAG, SIMPLE };
enum { TAG_BIG = 2, TAG_NEGATIVE_BIG, TAG_DECIMAL };
enum { INFO_FALSE = 20, INFO_TRUE, INFO_NULL, INFO_8 = 24, INFO_16, INFO_32, INFO_64 };
enum { MAX_DEPTH = 128 };

typedef struct {
  uint8_t major, info;
  uint64_t argument;
  const uint8_t *body;
} head;

static size_t argument_size(uint8_t initial) {
  uint8_t info = initial & 31;
  return info < INFO_8 ? 0 : 1u << (info - INFO_8);
}

static head read_head(const uint8_t *at) {
  size_t size = argument_size(*at);
  head h = {*at >> 5, *at & 31, size ? 0 : *at & 31, at + 1};
  while (size--) h.argument = h.argument << 8 | *h.body++;
  return h;
}

static bool is_foreign_tag(head h) {
  return h.major == TAG && (h.argument < TAG_BIG || h.argument > TAG_DECIMAL);
}

// The head that says what an item is. A missing item has no body.
static head head_of(ws_doc doc) {
  if (!doc.at) return (head){.major = SIMPLE};
  head h = read_head(doc.at);
  while (is_foreign_tag(h)) h = read_head(h.body);
  return h;
}

static const uint8_t *skip(const uint8_t *at) {
  for (size_t left = 1; left > 0; left--) {
    head h = read_head(at);
    at = h.body;
    if (h.major == BYTES || h.major == TEXT) at += h.argument;
    if (h.major == ARRAY) left += h.argument;
    if (h.major == MAP) left += 2 * h.argument;
    if (h.major == TAG) left++;
  }
  return at;
}

// The length of the longest prefix that is UTF-8.
static size_t valid_utf8(const uint8_t *text, size_t len) {
  static const uint32_t lowest[] = {0, 0x80, 0x800, 0x10000};
  size_t i = 0;
  for (uint64_t word; len - i >= sizeof word; i += sizeof word) {
    memcpy(&word, text + i, sizeof word);
    if (word & 0x8080808080808080) break;
  }
  for (; i < len; i++) {
    if (text[i] < 0x80) continue;
    size_t more = text[i] >= 0xf0 ? 3 : text[i] >= 0xe0 ? 2 : 1;
    if (text[i] < 0xc0 || text[i] >= 0xf8 || more >= len - i) return i;
    uint32_t point = text[i] & (0x3f >> more);
    for (size_t k = 1; k <= more; k++) {
      if ((text[i + k] & 0xc0) != 0x80) return i;
      point = point << 6 | (text[i + k] & 0x3f);
    }
    if (point < lowest[more] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) return i;
    i += more;
  }
  return i;
}

// ---- Checking ----

static const char *const ends_early = "it ends early";

static const char *check_head(const uint8_t **at, const uint8_t *end, head *h) {
  do {
    if (*at == end) return ends_early;
    if ((**at & 31) > INFO_64) return "an indefinite or reserved length";
    if (argument_size(**at) >= (size_t)(end - *at)) return ends_early;
    *h = read_head(*at);
    *at = h->body;
  } while (is_foreign_tag(*h));
  return NULL;
}

static const char *check_big(const uint8_t **at, const uint8_t *end) {
  head h;
  const char *fault = check_head(at, end, &h);
  if (fault) return fault;
  if (h.major != BYTES) return "a big integer that is not bytes";
  if (h.argument > (size_t)(end - *at)) return ends_early;
  *at += h.argument;
  return NULL;
}

static const char *check_decimal(const uint8_t **at, const uint8_t *end) {
  static const char *const wrong = "a decimal that is not [exponent, mantissa]";
  head h;
  if (check_head(at, end, &h) || h.major != ARRAY || h.argument != 2) return wrong;
  if (check_head(at, end, &h) || h.major > NEGATIVE || h.argument > INT64_MAX) return wrong;
  if (check_head(at, end, &h)) return wrong;
  if (h.major == TAG && h.argument != TAG_DECIMAL) return check_big(at, end);
  return h.major > NEGATIVE ? wrong : NULL;
}

static const char *check(const uint8_t **at, const uint8_t *end, int depth);

static const char *check_items(const uint8_t **at, const uint8_t *end, head h, int depth) {
  if (depth > MAX_DEPTH) return "it is nested too deep";
  const char *fault = NULL;
  for (uint64_t i = 0; i < h.argument && !fault; i++) {
    if (h.major == MAP) {
      ws_doc name = {*at};
      if ((fault = check(at, end, depth))) return fault;
      if (head_of(name).major != TEXT) return "a map key that is not text";
    }
    fault = check(at, end, depth);
  }
  return fault;
}

// Moves *at past one item, and returns what is wrong with it or NULL.
static const char *check(const uint8_t **at, const uint8_t *end, int depth) {
  head h;
  const char *fault = check_head(at, end, &h);
  if (fault) return fault;
  switch (h.major) {
  case BYTES:
  case TEXT:
    if (h.argument > (size_t)(end - *at)) return ends_early;
    if (h.major == TEXT && valid_utf8(*at, h.argument) < h.argument) return "text that is not UTF-8";
    *at += h.argument;
    return NULL;
  case ARRAY:
  case MAP:
    return check_items(at, end, h, depth + 1);
  case TAG:
    return h.argument == TAG_DECIMAL ? check_decimal(at, end) : check_big(at, end);
  case SIMPLE:
    return h.info > INFO_8 || (h.info >= INFO_FALSE && h.info <= INFO_NULL) ? NULL : "an unknown simple value";
  default:
    return NULL;
  }
}

ws_error ws_doc_open(ws_value value, ws_doc *root) {
  *root = (ws_doc){NULL};
  if (value.kind == WS_KIND_NULL) return "the value is null, not a document";
  if (value.kind != WS_KIND_DOCUMENT) return "the value is raw bytes, not a document: give its source a format";
  const uint8_t *start = (const uint8_t *)value.bytes.data, *at = start, *end = start + value.bytes.len;
  const char *fault = check(&at, end, 0);
  if (!fault && at != end) fault = "bytes follow its end";
  if (fault) return ws_errorf("malformed document at byte %td: %s", at - start, fault);
  root->at = start;
  return WS_OK;
}

// ---- Reading ----

ws_value ws_doc_value(ws_doc doc) {
  if (!doc.at) return WS_TOMBSTONE;
  return (ws_value){WS_KIND_DOCUMENT, {(const char *)doc.at, skip(doc.at) - doc.at}};
}

ws_type ws_doc_type(ws_doc doc) {
  static const ws_type plain[] = {WS_TYPE_INT,  WS_TYPE_INT,   WS_TYPE_BYTES,
                                  WS_TYPE_TEXT, WS_TYPE_ARRAY, WS_TYPE_MAP};
  if (!doc.at) return WS_TYPE_MISSING;
  head h = head_of(doc);
  if (h.major < TAG) return plain[h.major];
  if (h.major == TAG) return h.argument == TAG_DECIMAL ? WS_TYPE_DECIMAL : WS_TYPE_BIG_INT;
  return h.info > INFO_8 ? WS_TYPE_FLOAT : h.info == INFO_NULL ? WS_TYPE_NULL : WS_TYPE_BOOL;
}

ws_items ws_doc_items(ws_doc doc) {
  head h = head_of(doc);
  if (h.major != ARRAY && h.major != MAP) return (ws_items){0};
  return (ws_items){.next_ = h.body, .left_ = h.argument, .named_ = h.major == MAP};
}

bool ws_items_next(ws_items *items) {
  if (items->left_ == 0) return false;
  items->left_--;
  if (items->item.at) items->next_ = skip(items->item.at);
  if (items->named_) {
    items->name = ws_doc_text((ws_doc){items->next_});
    items->next_ = (const uint8_t *)items->name.data + items->name.len;
  }
  items->item.at = items->next_;
  return true;
}

size_t ws_doc_len(ws_doc doc) { return ws_doc_items(doc).left_; }

ws_doc ws_doc_get(ws_doc map, const char *name) {
  size_t len = strlen(name);
  for (ws_items it = ws_doc_items(map); it.named_ && ws_items_next(&it);) {
    if (it.name.len == len && memcmp(it.name.data, name, len) == 0) return it.item;
  }
  return (ws_doc){NULL};
}

ws_doc ws_doc_at(ws_doc array, size_t index) {
  for (ws_items it = ws_doc_items(array); !it.named_ && ws_items_next(&it);) {
    if (index-- == 0) return it.item;
  }
  return (ws_doc){NULL};
}

static ws_bytes string_of(ws_doc doc, uint8_t major) {
  head h = head_of(doc);
  return h.major == major ? (ws_bytes){(const char *)h.body, h.argument} : WS_NULL;
}

ws_bytes ws_doc_text(ws_doc doc) { return string_of(doc, TEXT); }
ws_bytes ws_doc_bytes(ws_doc doc) { return string_of(doc, BYTES); }

bool ws_doc_bool(ws_doc doc, bool *out) {
  if (ws_doc_type(doc) != WS_TYPE_BOOL) return false;
  *out = head_of(doc).info == INFO_TRUE;
  return true;
}

bool ws_doc_int(ws_doc doc, int64_t *out) {
  head h = head_of(doc);
  if (h.major > NEGATIVE || h.argument > INT64_MAX) return false;
  *out = h.major == NEGATIVE ? -1 - (int64_t)h.argument : (int64_t)h.argument;
  return true;
}

bool ws_doc_uint(ws_doc doc, uint64_t *out) {
  head h = head_of(doc);
  if (h.major != UNSIGNED) return false;
  *out = h.argument;
  return true;
}

bool ws_doc_decimal(ws_doc doc, ws_doc *mantissa, int64_t *exponent) {
  if (ws_doc_type(doc) != WS_TYPE_DECIMAL) return false;
  ws_doc pair = {head_of(doc).body};
  *mantissa = ws_doc_at(pair, 1);
  return ws_doc_int(ws_doc_at(pair, 0), exponent);
}

// Prints a big-endian magnitude n, or -1 - n.
static ws_bytes print_integer(const uint8_t *magnitude, size_t len, bool negative) {
  enum { LIMB = 1000000000, LIMB_DIGITS = 9 };
  uint32_t *limbs = ws_alloc((len / 3 + 2) * sizeof *limbs); // Least significant first.
  size_t count = 1;
  limbs[0] = 0;
  for (size_t i = 0; i < len; i++) {
    uint64_t carry = magnitude[i] + (negative && i == len - 1);
    for (size_t k = 0; k < count; k++) {
      carry += (uint64_t)limbs[k] << 8;
      limbs[k] = carry % LIMB;
      carry /= LIMB;
    }
    if (carry) limbs[count++] = carry;
  }
  if (len == 0) limbs[0] = negative;
  char *end = (char *)ws_alloc(count * LIMB_DIGITS + 1) + count * LIMB_DIGITS + 1, *at = end;
  for (size_t k = 0; k < count; k++) {
    for (int digit = 0; digit < LIMB_DIGITS; digit++, limbs[k] /= 10) *--at = '0' + limbs[k] % 10;
  }
  while (*at == '0' && at < end - 1) at++;
  if (negative) *--at = '-';
  return (ws_bytes){at, end - at};
}

ws_bytes ws_doc_digits(ws_doc doc) {
  head h = head_of(doc);
  if (h.major <= NEGATIVE) {
    uint64_t big_endian = __builtin_bswap64(h.argument);
    return print_integer((const uint8_t *)&big_endian, sizeof big_endian, h.major == NEGATIVE);
  }
  if (ws_doc_type(doc) != WS_TYPE_BIG_INT) return WS_NULL;
  head magnitude = head_of((ws_doc){h.body});
  return print_integer(magnitude.body, magnitude.argument, h.argument == TAG_NEGATIVE_BIG);
}

static double widen_half(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size = exponent == 0    ? ldexp(fraction, -24)
                : exponent != 31 ? ldexp(fraction + 1024, exponent - 25)
                : fraction == 0  ? INFINITY
                                 : NAN;
  return bits >> 15 ? -size : size;
}

static double float_of(head h) {
  union {
    uint64_t bits;
    float single;
    double wide;
  } number = {h.argument};
  return h.info == INFO_64 ? number.wide : h.info == INFO_32 ? number.single : widen_half(h.argument);
}

bool ws_doc_double(ws_doc doc, double *out) {
  int64_t integer, exponent = 0;
  if (ws_doc_type(doc) == WS_TYPE_FLOAT) {
    *out = float_of(head_of(doc));
  } else if (ws_doc_int(doc, &integer)) {
    *out = (double)integer;
  } else {
    ws_doc_decimal(doc, &doc, &exponent);
    ws_bytes digits = ws_doc_digits(doc);
    if (!digits.data) return false;
    double nearest = strtod(ws_format("%.*se%lld", WS_FMT(digits), exponent).data, NULL);
    if (isinf(nearest)) return false;
    *out = nearest;
  }
  return true;
}

// ---- Building ----

struct ws_container {
  struct ws_container *outer;
  size_t start, count;
  uint8_t major;
  bool has_name;
  int depth;
};

static size_t encode_head(uint8_t out[static 9], uint8_t major, uint64_t argument) {
  out[0] = major << 5 | (argument < INFO_8        ? argument
                         : argument <= UINT8_MAX  ? INFO_8
                         : argument <= UINT16_MAX ? INFO_16
                         : argument <= UINT32_MAX ? INFO_32
                                                  : INFO_64);
  size_t size = argument_size(out[0]);
  for (size_t i = size; i > 0; i--, argument >>= 8) out[i] = argument & 0xff;
  return size + 1;
}

static void write_head(ws_builder *b, uint8_t major, uint64_t argument) {
  uint8_t encoded[9];
  ws_write(&b->out_, encoded, encode_head(encoded, major, argument));
}

static void write_int(ws_builder *b, int64_t value) {
  write_head(b, value < 0 ? NEGATIVE : UNSIGNED, value < 0 ? -1 - value : value);
}

static ws_bytes repair_utf8(ws_bytes text) {
  ws_writer repaired = {0};
  for (;;) {
    size_t valid = valid_utf8((const uint8_t *)text.data, text.len);
    if (valid == text.len && repaired.len == 0) return text;
    ws_write(&repaired, text.data, valid);
    if (valid == text.len) return ws_written(&repaired);
    ws_write(&repaired, "\uFFFD", 3);
    text = (ws_bytes){text.data + valid + 1, text.len - valid - 1};
  }
}

static void write_string(ws_builder *b, uint8_t major, ws_bytes bytes) {
  if (major == TEXT) bytes = repair_utf8(bytes);
  write_head(b, major, bytes.len);
  ws_write(&b->out_, bytes.data, bytes.len);
}

void ws_put_name(ws_builder *b, ws_bytes name) {
  if (!b->open_ || b->open_->major != MAP || b->open_->has_name) {
    ws_panic("the name \"%.*s\" does not begin a field of a map", WS_FMT(name));
  }
  b->open_->has_name = true;
  write_string(b, TEXT, name);
}

static void begin_item(ws_builder *b, const char *name) {
  if (name) ws_put_name(b, ws_str(name));
  if (!b->open_) {
    if (b->out_.len > 0) ws_panic("a document has one root");
    return;
  }
  if (b->open_->major == MAP && !b->open_->has_name) ws_panic("a field of a map needs a name");
  b->open_->has_name = false;
  b->open_->count++;
}

static void begin_container(ws_builder *b, const char *name, uint8_t major) {
  begin_item(b, name);
  struct ws_container *inner = ws_alloc(sizeof *inner);
  *inner = (struct ws_container){
      .outer = b->open_, .start = b->out_.len, .major = major, .depth = b->open_ ? b->open_->depth + 1 : 1};
  if (inner->depth > MAX_DEPTH) ws_panic("a document is nested at most %d deep", MAX_DEPTH);
  b->open_ = inner;
  write_head(b, major, 0);
}

void ws_begin_map(ws_builder *b, const char *name) { begin_container(b, name, MAP); }
void ws_begin_array(ws_builder *b, const char *name) { begin_container(b, name, ARRAY); }

// The head was given one byte. A larger count moves the items along.
void ws_end(ws_builder *b) {
  struct ws_container *open = b->open_;
  if (!open || open->has_name) ws_panic("ws_end needs an open array, or an open map with whole fields");
  uint8_t encoded[9];
  size_t size = encode_head(encoded, open->major, open->count);
  size_t items = b->out_.len - open->start - 1;
  ws_write(&b->out_, encoded, size - 1);
  char *start = b->out_.data + open->start;
  if (size > 1) memmove(start + size, start + 1, items);
  memcpy(start, encoded, size);
  b->open_ = open->outer;
}

void ws_put_null(ws_builder *b, const char *name) {
  begin_item(b, name);
  write_head(b, SIMPLE, INFO_NULL);
}

void ws_put_bool(ws_builder *b, const char *name, bool value) {
  begin_item(b, name);
  write_head(b, SIMPLE, value ? INFO_TRUE : INFO_FALSE);
}

void ws_put_int(ws_builder *b, const char *name, int64_t value) {
  begin_item(b, name);
  write_int(b, value);
}

void ws_put_uint(ws_builder *b, const char *name, uint64_t value) {
  begin_item(b, name);
  write_head(b, UNSIGNED, value);
}

void ws_put_double(ws_builder *b, const char *name, double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  bits = __builtin_bswap64(bits);
  begin_item(b, name);
  ws_write(&b->out_, &(uint8_t){SIMPLE << 5 | INFO_64}, 1);
  ws_write(&b->out_, &bits, sizeof bits);
}

void ws_put_decimal(ws_builder *b, const char *name, int64_t mantissa, int64_t exponent) {
  begin_item(b, name);
  write_head(b, TAG, TAG_DECIMAL);
  write_head(b, ARRAY, 2);
  write_int(b, exponent);
  write_int(b, mantissa);
}

static void put_string(ws_builder *b, const char *name, uint8_t major, ws_bytes bytes) {
  begin_item(b, name);
  if (bytes.data) {
    write_string(b, major, bytes);
  } else {
    write_head(b, SIMPLE, INFO_NULL);
  }
}

void ws_put_text(ws_builder *b, const char *name, ws_bytes text) { put_string(b, name, TEXT, text); }
void ws_put_bytes(ws_builder *b, const char *name, ws_bytes bytes) { put_string(b, name, BYTES, bytes); }

void ws_put_doc(ws_builder *b, const char *name, ws_doc doc) {
  ws_bytes encoded = doc.at ? ws_doc_value(doc).bytes : ws_str("\xf6");
  begin_item(b, name);
  ws_write(&b->out_, encoded.data, encoded.len);
}

ws_doc ws_built(const ws_builder *b) {
  if (b->open_ || b->out_.len == 0) ws_panic("the document is not finished");
  return (ws_doc){(const uint8_t *)b->out_.data};
}
