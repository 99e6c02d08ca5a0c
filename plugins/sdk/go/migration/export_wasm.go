package migration

import "github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"

//lint:ignore U1000 The host calls it.
//go:wasmexport ws_migrate
func serve(frame uint32) uint32 { return guest.Serve(frame, false) }
