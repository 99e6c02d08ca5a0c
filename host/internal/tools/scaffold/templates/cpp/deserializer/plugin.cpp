// This deserializer reads lines of the form "LEVEL MESSAGE".
#include "wasmstreams.hpp"

static ws_error deserialize(const ws_record *record, ws_value *out) {
  std::string_view line = ws::view(record->value.bytes);
  size_t space = line.find(' ');
  if (space == line.npos) return "want LEVEL MESSAGE";

  ws_builder doc{};
  ws_begin_map(&doc, nullptr);
  ws_put_text(&doc, "level", ws::bytes(line.substr(0, space)));
  ws_put_text(&doc, "message", ws::bytes(line.substr(space + 1)));
  ws_end(&doc);
  *out = ws_doc_value(ws_built(&doc));
  return WS_OK;
}
WS_DESERIALIZER(deserialize)
