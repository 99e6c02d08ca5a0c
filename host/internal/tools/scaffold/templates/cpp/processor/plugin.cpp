// This processor counts the records of each key.
#include "wasmstreams.hpp"

static ws_store counts;

// Runs once for each instance. Read a config here, from setup->config.
static void init(const ws_setup *setup) {
  if (!ws_find_store(setup, "counts", &counts)) ws_refuse(nullptr, "add counts to the node's stores");
}
WS_INIT(init)

static ws_error process(const ws_record *record) {
  if (!record->key.data) return "the record has no key";

  int64_t count = 0;
  if (ws_value stored = ws_store_get(counts, record->key); stored.kind != WS_KIND_NULL) {
    ws_doc tally;
    if (ws_error error = ws_doc_open(stored, &tally)) return error;
    if (!ws_doc_int(ws_doc_get(tally, "count"), &count)) return "the stored count is no integer";
  }

  ws_builder updated{};
  ws_begin_map(&updated, nullptr);
  ws_put_int(&updated, "count", count + 1);
  ws_end(&updated);

  ws_record out = *record;
  out.value = ws_doc_value(ws_built(&updated));
  ws_store_put(counts, record->key, out.value);
  ws_emit(&out);
  return WS_OK;
}
WS_PROCESSOR(process)
