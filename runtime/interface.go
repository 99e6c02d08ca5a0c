package runtime

import (
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/runtime/internal/guard"
)

// A ValueType is the type of a parameter or result, as WebAssembly encodes it.
type ValueType byte

// The types that can pass between host and guest.
const (
	I32 ValueType = 0x7f
	I64 ValueType = 0x7e
	F32 ValueType = 0x7d
	F64 ValueType = 0x7c
)

var valueTypeNames = map[ValueType]string{
	I32: "i32", I64: "i64", F32: "f32", F64: "f64", 0x7b: "v128", 0x70: "funcref", 0x6f: "externref",
}

// A Signature is the type of a function.
type Signature struct{ Params, Results []ValueType }

// String returns text such as "(i32, i32) -> i32" or "() -> ()".
func (s Signature) String() string {
	if len(s.Results) == 1 {
		return typeList(s.Params) + " -> " + valueTypeNames[s.Results[0]]
	}
	return typeList(s.Params) + " -> " + typeList(s.Results)
}

// Equal reports whether both have the same parameters and results.
func (s Signature) Equal(other Signature) bool {
	return slices.Equal(s.Params, other.Params) && slices.Equal(s.Results, other.Results)
}

func typeList(types []ValueType) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = valueTypeNames[t]
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func signatureOf(t guard.Type) Signature {
	return Signature{Params: convertTypes[ValueType]([]byte(t.Params)), Results: convertTypes[ValueType]([]byte(t.Results))}
}

func convertTypes[To, From ~byte](types []From) (out []To) {
	for _, t := range types {
		out = append(out, To(t))
	}
	return out
}

// An Interface is what a module offers and needs.
type Interface struct {
	Exports       map[string]Signature // functions only
	Imports       []Import
	ExportsMemory bool // under the name "memory"
}

// An Import is a function that a module needs.
type Import struct {
	Module, Name string
	Signature    Signature
}

// Inspect reads a module's interface without compiling it or checking its code.
// It refuses a file that is not a core module, and a module that imports
// anything but functions.
func Inspect(wasm []byte) (Interface, error) {
	parsed, err := guard.Parse(wasm)
	if err != nil {
		return Interface{}, err
	}
	return interfaceOf(parsed), nil
}

func interfaceOf(parsed *guard.Module) Interface {
	iface := Interface{Exports: map[string]Signature{}, ExportsMemory: parsed.ExportsMemory}
	for name, t := range parsed.Exports {
		iface.Exports[name] = signatureOf(t)
	}
	for _, imp := range parsed.Imports {
		iface.Imports = append(iface.Imports, Import{Module: imp.Module, Name: imp.Name, Signature: signatureOf(imp.Type)})
	}
	return iface
}
