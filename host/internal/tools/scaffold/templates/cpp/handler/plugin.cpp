// This error handler sets unreadable records aside, and stops on any other failure.
#include "wasmstreams.hpp"

static ws_decision handle(const ws_record *, const ws_failure *failure) {
  return ws::view(failure->stage) == "deserialize" ? WS_DEAD_LETTER : WS_STOP;
}
WS_ERROR_HANDLER(handle)
