package api

import "github.com/wasmstreams/wasmstreams/host/internal/swap"

// The routes of hot swap:
//
//	PUT  /v1/plugins/{name}?rebuild=true&if_current=SHA256&node=NODE&wait=false  SwapResult
//	POST /v1/plugins/{name}/rollback?wait=false                                  SwapResult
//	POST /v1/plugins/{name}/shadow?for=30s&node=NODE                             ShadowReport
//	GET  /v1/plugins/history?plugin=NAME                                         PluginHistory
//
// The body of a swap or a shadow is the module, or multipart/form-data with the
// parts module and config, of which one may be left out. A version that was
// published is answered with 200, also when its outcome is rolled_back.
//
// (*swap.Manager).Plugins returns the version that each plugin runs, as swap.Running.
type (
	// SwapResult answers a swap or a rollback.
	SwapResult = swap.Result
	// ShadowReport answers a shadow run.
	ShadowReport = swap.ShadowReport
)

// PluginHistory lists versions by plugin, oldest first.
type PluginHistory struct {
	Versions []swap.Entry `json:"versions"`
}
