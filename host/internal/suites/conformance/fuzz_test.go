package conformance

import (
	"encoding/hex"
	"regexp"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// The engines for scripts turn a document into objects of their language, and those into a document. Bytes that
// are none must not crash them.
func FuzzScriptDocuments(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2,1.50,0.5,1e400,123456789012345678901234567890],"é😀":{"__proto__":null,"1":true}}`, `""`} {
		f.Add(fromJSON(seed))
	}
	f.Add(must(hex.DecodeString("84f93c00fa3dcccccd420001c482211904d2")))
	// The ABI limits an exponent to 18 digits, so an engine may refuse this one.
	f.Add(must(hex.DecodeString("c4821b303030303061303030")))
	exponentPastLimit := regexp.MustCompile(`\de-?\d{19}`)
	nodes := map[string]*node{}
	for _, name := range []string{"typescript", "python"} {
		instance := must(load(f, name, "testdata/"+name).Start(guest{}.setup(abi.RoleProcessor, "")))
		f.Cleanup(instance.Close)
		nodes[name] = &node{Instance: instance, scope: &plugin.Scope{}}
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		text, malformed := document.AppendJSON(nil, doc)
		for name, n := range nodes {
			reply, err := n.try(frameOf(cbor(doc).op("rebuild")))
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if malformed != nil || exponentPastLimit.Match(text) {
				continue
			}
			if result := reply.Records[0]; result.Status != abi.StatusResult {
				t.Errorf("%s refuses it: %s", name, result.Value)
			} else if _, err := document.AppendJSON(nil, result.Value); result.Kind == abi.KindDocument && err != nil {
				t.Errorf("%s gives %x: %v", name, result.Value, err)
			}
		}
	})
}
