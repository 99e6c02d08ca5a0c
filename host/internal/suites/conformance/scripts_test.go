package conformance

import (
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
	"github.com/wasmstreams/wasmstreams/host/internal/support/script"
	"github.com/wasmstreams/wasmstreams/plugins/engines"
)

// script returns nil for a compiled guest.
func (g guest) script() *script.Bundle { return must(script.Read(g.version.Wasm)) }

// module is what runs: for a script, its engine.
func (g guest) module() []byte {
	if bundle := g.script(); bundle != nil {
		return must(engines.Module(bundle.Engine))
	}
	return g.version.Wasm
}

// withScript adds what an engine needs to the document of ws_init, which must have fewer than 23 fields.
func (g guest) withScript(setup []byte) []byte {
	bundle := g.script()
	if bundle == nil {
		return setup
	}
	return slices.Concat([]byte{setup[0] + 1}, setup[1:], must(document.Marshal("script")), must(document.Marshal(bundle.Code)))
}

const repeatedNames = `{"b":1,"a":3,"b":0,"a":2,"a":4}`

// rebuilt is what the op "rebuild" gives. A script's objects hold only the first field of a name.
func (g guest) rebuilt(v vector) record {
	if g.script() != nil && v.JSON == repeatedNames {
		return doc(`{"b":1,"a":3}`)
	}
	return v.record()
}
