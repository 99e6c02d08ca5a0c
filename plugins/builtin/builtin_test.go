package builtin_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/wasmstreams/wasmstreams/plugins/builtin"
)

func TestEveryNameHasAModule(t *testing.T) {
	names := builtin.Names()
	if !slices.Contains(names, "dead-letter") {
		t.Fatalf("Names() = %v, which lacks dead-letter", names)
	}
	for _, name := range names {
		module, ok := builtin.Module(name)
		if !ok || !bytes.HasPrefix(module, []byte("\x00asm")) {
			t.Errorf("%s is no WebAssembly module", name)
		}
		for _, path := range []string{"/.cargo/", "/lib/rustlib/", "/plugins/sdk/"} {
			if bytes.Contains(module, []byte(path)) {
				t.Errorf("%s holds a path of the machine that built it, with %s", name, path)
			}
		}
	}
}

func TestOtherNamesHaveNone(t *testing.T) {
	for _, name := range []string{"", "JSON", "json.wasm", "../modules/json"} {
		if _, ok := builtin.Module(name); ok {
			t.Errorf("Module(%q) found something", name)
		}
	}
}
