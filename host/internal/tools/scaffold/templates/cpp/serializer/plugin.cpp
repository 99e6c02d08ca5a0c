// This serializer writes lines of the form "LEVEL MESSAGE".
#include <string>

#include "wasmstreams.hpp"

static ws_error serialize(const ws_record *record, ws_value *out) {
  ws_doc doc;
  if (ws_error error = ws_doc_open(record->value, &doc)) return error;
  ws_bytes level = ws_doc_text(ws_doc_get(doc, "level"));
  ws_bytes message = ws_doc_text(ws_doc_get(doc, "message"));
  if (!level.data || !message.data) return "want text in level and message";

  std::string line(ws::view(level));
  line.append(" ").append(ws::view(message));
  *out = ws_raw(ws::bytes(line));
  return WS_OK;
}
WS_SERIALIZER(serialize)
