// This error handler sets unreadable records aside, and stops on any other failure.
#include "wasmstreams.h"

static ws_decision handle(const ws_record *record, const ws_failure *failure) {
  (void)record;
  return ws_equals(failure->stage, "deserialize") ? WS_DEAD_LETTER : WS_STOP;
}
WS_ERROR_HANDLER(handle)
