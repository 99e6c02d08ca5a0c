// A deserializer for the common and combined log formats of Apache and nginx:
//
//   192.0.2.7 - - [03/Mar/2025:10:15:32 +0100] "GET /a?b=1 HTTP/1.1" 200 512 "-" "curl/8.5.0"
//
// A field that the server logged as "-" becomes null, but a size of "-" is 0.
// Escapes such as \x22 stay as they were logged.
#include <string.h>
#include <time.h>

#include "wasmstreams.h"

// The helpers take from the front of *rest, and return false if it does not match.

static ws_bytes advance(ws_bytes *rest, size_t len) {
  ws_bytes taken = {rest->data, len};
  *rest = (ws_bytes){rest->data + len, rest->len - len};
  return taken;
}

static bool take_text(ws_bytes *rest, const char *text) {
  size_t len = strlen(text);
  if (rest->len < len || memcmp(rest->data, text, len) != 0) return false;
  advance(rest, len);
  return true;
}

static bool take_until(ws_bytes *rest, char end, ws_bytes *taken) {
  const char *found = memchr(rest->data, end, rest->len);
  if (!found) return false;
  *taken = advance(rest, found - rest->data);
  advance(rest, 1);
  return true;
}

// A user's name may hold spaces, so it ends where the time begins.
static bool take_user(ws_bytes *rest, ws_bytes *user) {
  for (size_t len = 0; len + 1 < rest->len; len++) {
    if (memcmp(rest->data + len, " [", 2) != 0) continue;
    *user = advance(rest, len);
    advance(rest, 1);
    return true;
  }
  return false;
}

static bool take_quoted(ws_bytes *rest, ws_bytes *taken) {
  if (!take_text(rest, " \"")) return false;
  size_t len = 0;
  while (len < rest->len && rest->data[len] != '"') len += rest->data[len] == '\\' ? 2 : 1;
  if (len >= rest->len) return false;
  *taken = advance(rest, len);
  advance(rest, 1);
  return true;
}

static bool take_number(ws_bytes *rest, int64_t max, int64_t *number) {
  size_t len = 0;
  for (*number = 0; len < rest->len && rest->data[len] >= '0' && rest->data[len] <= '9'; len++) {
    int digit = rest->data[len] - '0';
    if (*number > (max - digit) / 10) return false;
    *number = *number * 10 + digit;
  }
  advance(rest, len);
  return len > 0;
}

static bool take_part(ws_bytes *rest, int max, const char *then, int *part) {
  int64_t number;
  if (!take_number(rest, max, &number)) return false;
  *part = (int)number;
  return take_text(rest, then);
}

// Takes "[03/Mar/2025:10:15:32 +0100]".
static bool take_time(ws_bytes *rest, int64_t *millis) {
  static const char *const months[] = {"Jan/", "Feb/", "Mar/", "Apr/", "May/", "Jun/",
                                       "Jul/", "Aug/", "Sep/", "Oct/", "Nov/", "Dec/"};
  struct tm time = {0};
  int day, zone;
  if (!take_text(rest, "[") || !take_part(rest, 31, "/", &day)) return false;
  while (time.tm_mon < 12 && !take_text(rest, months[time.tm_mon])) time.tm_mon++;
  if (time.tm_mon == 12 || !take_part(rest, 9999, ":", &time.tm_year) ||
      !take_part(rest, 23, ":", &time.tm_hour) || !take_part(rest, 59, ":", &time.tm_min) ||
      !take_part(rest, 59, " ", &time.tm_sec)) {
    return false;
  }
  int sign = take_text(rest, "+") ? 1 : take_text(rest, "-") ? -1 : 0;
  if (sign == 0 || !take_part(rest, 2359, "]", &zone)) return false;
  time.tm_year -= 1900;
  time.tm_mday = day;
  *millis = 1000 * (timegm(&time) - sign * (zone / 100 * 3600 + zone % 100 * 60));
  return time.tm_mday == day; // timegm turns 31 April into 1 May.
}

static void put_field(ws_builder *doc, const char *name, ws_bytes text) {
  ws_put_text(doc, name, ws_equals(text, "-") ? WS_NULL : text);
}

// Servers log whatever a client sent, so a request need not have three parts:
// its target may hold spaces, and its protocol may be missing.
static void put_request(ws_builder *doc, ws_bytes request) {
  ws_bytes method = WS_NULL, path = WS_NULL, query = WS_NULL, protocol = WS_NULL;
  if (take_until(&request, ' ', &method)) {
    size_t after_space = request.len;
    while (after_space > 0 && request.data[after_space - 1] != ' ') after_space--;
    if (after_space > 0) {
      protocol = (ws_bytes){request.data + after_space, request.len - after_space};
      request.len = after_space - 1;
    }
    if (take_until(&request, '?', &path)) {
      query = request;
    } else {
      path = request;
    }
  }
  ws_put_text(doc, "method", method);
  ws_put_text(doc, "path", path);
  ws_put_text(doc, "query", query);
  ws_put_text(doc, "protocol", protocol);
}

static ws_error deserialize(const ws_record *record, ws_value *out) {
  ws_bytes line = record->value.bytes, rest = line;
  ws_bytes client, identity, user, request, referrer = WS_NULL, agent = WS_NULL;
  int64_t time, status, size = 0;

  const char *expected = NULL;
  if (!take_until(&rest, ' ', &client) || !take_until(&rest, ' ', &identity) ||
      !take_user(&rest, &user)) {
    expected = "a client, an identity and a user";
  } else if (!take_time(&rest, &time)) {
    expected = "a time like [03/Mar/2025:10:15:32 +0100]";
  } else if (!take_quoted(&rest, &request)) {
    expected = "a quoted request";
  } else if (!take_text(&rest, " ") || !take_number(&rest, 999, &status)) {
    expected = "a status";
  } else if (!take_text(&rest, " ") || !(take_text(&rest, "-") || take_number(&rest, INT64_MAX, &size))) {
    expected = "a size";
  } else if (rest.len > 0 && !take_quoted(&rest, &referrer)) {
    expected = "a quoted referrer";
  } else if (referrer.data && !take_quoted(&rest, &agent)) {
    expected = "a quoted user agent";
  }
  if (expected) return ws_errorf("expected %s at byte %zu", expected, line.len - rest.len);

  ws_builder doc = {0};
  ws_begin_map(&doc, NULL);
  put_field(&doc, "client", client);
  put_field(&doc, "user", user);
  ws_put_int(&doc, "time", time);
  put_request(&doc, request);
  ws_put_int(&doc, "status", status);
  ws_put_int(&doc, "bytes", size);
  put_field(&doc, "referrer", referrer);
  put_field(&doc, "agent", agent);
  ws_end(&doc);
  *out = ws_doc_value(ws_built(&doc));
  return WS_OK;
}
WS_DESERIALIZER(deserialize)
