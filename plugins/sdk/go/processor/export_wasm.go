package processor

import "github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"

//go:wasmexport ws_process
func serve(frame uint32) uint32 { return guest.Serve(frame, true) }
