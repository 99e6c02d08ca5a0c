// Places in the bundle, as lines of the user's own files.
#include <stdio.h>
#include <string.h>

#include "engine.h"

// The bundler's table has one of these for each stretch of the user's own code, in their order.
typedef struct {
  uint32_t line, column, file, file_line;
} stretch;

static const stretch *stretches;
static size_t stretch_count;
static ws_doc files;

// Returns NULL for a place in a package, or in code that the bundler added.
static const stretch *find_stretch(uint32_t line, uint32_t column) {
  size_t low = 0, high = stretch_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (stretches[middle].line < line || (stretches[middle].line == line && stretches[middle].column <= column)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low > 0 && stretches[low - 1].line == line) return &stretches[low - 1];
  return low < stretch_count && stretches[low].line == line ? &stretches[low] : NULL;
}

static ws_bytes file_of(const stretch *found) { return ws_doc_text(ws_doc_at(files, found->file)); }

// Takes a line and a column, and gives FILE:LINE or undefined.
NATIVE(locate) {
  uint32_t line, column;
  if (JS_ToUint32(js, &line, argv[0]) < 0 || JS_ToUint32(js, &column, argv[1]) < 0) return JS_EXCEPTION;
  const stretch *found = find_stretch(line, column);
  return found ? key_to_js(ws_format("%.*s:%u", WS_FMT(file_of(found)), found->file_line)) : JS_UNDEFINED;
}

static void *keep(ws_bytes bytes) { return memcpy(js_malloc(js, bytes.len + 1), bytes.data, bytes.len); }

void add_line_table(JSValueConst native, ws_doc code) {
  ws_bytes lines = ws_doc_bytes(ws_doc_get(code, "lines"));
  stretches = keep(lines);
  stretch_count = lines.len / sizeof(stretch);
  files.at = keep(ws_doc_value(ws_doc_get(code, "files")).bytes);
  add_function(native, "locate", locate, 2);
}

// The host calls this after a trap or a timeout, when the heap may be in any state.
__attribute__((export_name("script_backtrace"))) const char *script_backtrace(void) {
  enum { MOST_LINES = 10, MOST_CALLS = 1000, LONGEST_LINE = 400 };
  static char text[MOST_LINES * LONGEST_LINE];
  char *end = text;
  *end = '\0';
  qjs_call call;
  for (int depth = 0, lines = 0; js && depth < MOST_CALLS && lines < MOST_LINES; depth++) {
    if (!qjs_call_at(JS_GetRuntime(js), depth, &call)) break;
    const stretch *found = strcmp(call.file, SCRIPT_NAME) == 0 ? find_stretch(call.line, call.column) : NULL;
    if (!found) continue;
    snprintf(end, LONGEST_LINE, "%.*s:%u%s%s\n", WS_FMT(file_of(found)), found->file_line, *call.function ? " in " : "", call.function);
    end += strlen(end);
    lines++;
  }
  return text;
}
