// Package guard checks a WebAssembly 2.0 module against fixed limits, and rewrites it so that running code calls the
// host regularly, which lets the host enforce a time limit.
//
// The rewritten code keeps a counter, called fuel. A probe is inserted code that subtracts the cost of the work near it
// from the fuel, and calls [Yield] when none is left. Start with [Parse] and [Module.Guard]. Guard scans each function
// (scan.go), decides where probes go (plan.go), and writes the new code (emit.go).
//
// The package leaves type checking to wazero. Every rewrite keeps the types on the operand stack, and every index into
// an index space that the guard extends is checked here, so an invalid module stays invalid.
package guard

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// ErrInvalid marks a module that breaks the specification, as opposed to a
// valid one that the sandbox does not accept.
var ErrInvalid = errors.New("invalid WebAssembly")

const (
	magic  = "\x00asm"
	header = magic + "\x01\x00\x00\x00"
)

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
	sectionTag
)

var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

// A Type is a function's parameters and results, one encoded value type a byte.
type Type struct{ Params, Results string }

// An Import is an imported function.
type Import struct {
	Module, Name string
	Type         Type
}

// A Module is a parsed module. It refers to the bytes that it was parsed from.
type Module struct {
	Imports       []Import
	Exports       map[string]Type // functions only
	ExportsMemory bool            // under the name "memory"
	MemoryPages   uint32          // at the start
	// StartExport is the name under which Guard exports the start function, so
	// that the host can call it under a time limit. It is empty without one.
	StartExport string

	types     []Type
	functions []function // imports first
	globals   int
	elements  int
	names     reader

	// sections holds the contents for the guarded module, with function indices
	// already shifted. Guard appends to them, and rewrites the code.
	sections [sectionTag][]byte
}

// Parse decodes all but the code of functions.
func Parse(wasm []byte) (*Module, error) {
	if err := checkHeader(wasm); err != nil {
		return nil, err
	}
	m := &Module{Exports: map[string]Type{}}
	r := reader{data: wasm, pos: len(header)}
	allowed := sectionOrder
	for r.more() {
		id := r.byte()
		section := r.part()
		switch i := slices.Index(allowed, id); {
		case r.err != nil:
		case id == sectionCustom:
			m.parseCustom(&section)
		case id == sectionTag:
			r.unsupported("exception handling")
		case i < 0:
			r.malformed(fmt.Sprintf("unknown or misplaced section %d", id))
		default:
			allowed = allowed[i+1:]
			m.parseSection(id, &section)
		}
		if section.err != nil {
			r.fail(section.err)
		}
	}
	if len(m.functions) > len(m.Imports) && m.sections[sectionCode] == nil {
		r.malformed("no code section")
	}
	if r.err != nil {
		return nil, r.err
	}
	return m, nil
}

func checkHeader(wasm []byte) error {
	switch {
	case bytes.HasPrefix(wasm, []byte(header)):
		return nil
	case len(wasm) >= len(header) && bytes.HasPrefix(wasm, []byte(magic)) && wasm[6] == 1:
		return errors.New("the file is a WebAssembly component, and a plugin is a core module; build for wasm32-unknown-unknown or wasip1, not wasip2")
	case bytes.HasPrefix(wasm, []byte(magic)):
		return fmt.Errorf("%w: the header does not name version 1; rebuild the plugin, or copy it again", ErrInvalid)
	case bytes.Contains(wasm[:min(len(wasm), 4096)], []byte("(module")):
		return errors.New("the file is not WebAssembly in binary form, but its text form; convert it with wat2wasm")
	}
	return errors.New(`the file is not WebAssembly: it does not begin with "\0asm"; name the .wasm file that the plugin's build wrote`)
}

// parseCustom keeps the name section. No custom section reaches wazero.
func (m *Module) parseCustom(r *reader) {
	switch name := r.name(); {
	case name == "name":
		m.names = *r
	case !utf8.ValidString(name):
		r.malformed("section name that is not UTF-8")
	}
}

// FunctionNames returns the names from the name section, by index in the
// guarded module. As the specification asks, damage there is no error.
func (m *Module) FunctionNames() map[int]string {
	const functionNames = 1
	names := map[int]string{}
	for r := m.names; r.more(); {
		if id, part := r.byte(), r.part(); id == functionNames {
			part.each(len(m.functions), "names", func() {
				if i, name := part.index(len(m.functions), "function"), part.name(); part.err == nil {
					names[m.shift(i)] = name
				}
			})
		}
	}
	return names
}

// shift gives a function's index once the guard's imports follow the module's own.
func (m *Module) shift(function int) int {
	if function < len(m.Imports) {
		return function
	}
	return function + len(hostImports)
}

// OriginalIndex undoes shift. It reports false for an imported function.
func OriginalIndex(guarded, imports int) (int, bool) {
	return guarded - len(hostImports), guarded >= imports+len(hostImports)
}
