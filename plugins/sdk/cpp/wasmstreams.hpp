// The wasmstreams SDK for C++. It is the C SDK, for which wasmstreams.h is the
// reference, with conversions to and from the standard library's strings.
#ifndef WASMSTREAMS_HPP
#define WASMSTREAMS_HPP

#include <string_view>

#include "wasmstreams.h"

namespace ws {

// Null becomes empty. To tell the two apart, look at bytes.data.
inline std::string_view view(ws_bytes bytes) { return {bytes.data, bytes.len}; }

// Copies text to scratch memory, so that it outlasts the string that it came from. Never null.
inline ws_bytes bytes(std::string_view text) { return ws_copy({text.empty() ? "" : text.data(), text.size()}); }

}  // namespace ws

#endif
