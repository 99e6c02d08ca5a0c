//go:build !wasm

package guest

import "github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"

// Answer is set by plugintest while it runs a plugin.
var Answer func(status uint8, r *plugin.Record, output, topic string)

// NameRow is set with Answer.
var NameRow func(row []byte)
