// This serializer writes lines of the form "LEVEL MESSAGE".
#include "wasmstreams.h"

static ws_error serialize(const ws_record *record, ws_value *out) {
  ws_doc doc;
  ws_error error = ws_doc_open(record->value, &doc);
  if (error) return error;
  ws_bytes level = ws_doc_text(ws_doc_get(doc, "level"));
  ws_bytes message = ws_doc_text(ws_doc_get(doc, "message"));
  if (!level.data || !message.data) return "want text in level and message";

  ws_writer line = {0};
  ws_write(&line, level.data, level.len);
  ws_write(&line, " ", 1);
  ws_write(&line, message.data, message.len);
  *out = ws_raw(ws_written(&line));
  return WS_OK;
}
WS_SERIALIZER(serialize)
