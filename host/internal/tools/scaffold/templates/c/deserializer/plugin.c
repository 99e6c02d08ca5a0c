// This deserializer reads lines of the form "LEVEL MESSAGE".
#include <string.h>

#include "wasmstreams.h"

static ws_error deserialize(const ws_record *record, ws_value *out) {
  ws_bytes line = record->value.bytes;
  const char *space = memchr(line.data, ' ', line.len);
  if (!space) return "want LEVEL MESSAGE";
  size_t level_len = space - line.data;

  ws_builder doc = {0};
  ws_begin_map(&doc, NULL);
  ws_put_text(&doc, "level", (ws_bytes){line.data, level_len});
  ws_put_text(&doc, "message", (ws_bytes){space + 1, line.len - level_len - 1});
  ws_end(&doc);
  *out = ws_doc_value(ws_built(&doc));
  return WS_OK;
}
WS_DESERIALIZER(deserialize)
