package runtime

import (
	"encoding/binary"
	"slices"
	"strings"
)

// These build the modules that are too large or too wrong for a .wat file.

const (
	wasmHeader = "\x00asm\x01\x00\x00\x00"

	unreachable  = "\x00"
	block        = "\x02\x40"
	loop         = "\x03\x40"
	ifThen       = "\x04\x40"
	orElse       = "\x05"
	end          = "\x0b"
	br           = "\x0c"
	brIf         = "\x0d"
	brTable      = "\x0e"
	ret          = "\x0f"
	callFunc     = "\x10"
	drop         = "\x1a"
	localGet     = "\x20"
	localSet     = "\x21"
	globalGet    = "\x23"
	globalSet    = "\x24"
	i32Const     = "\x41"
	i32Eqz       = "\x45"
	i32Add       = "\x6a"
	i32Sub       = "\x6b"
	i32Mul       = "\x6c"
	i32RemU      = "\x70"
	refFunc      = "\xd2"
	endlessLoop  = loop + br + "\x00" + end
	noLocals     = "\x00"
	nothingType  = "\x60\x00\x00"
	unaryType    = "\x60\x01\x7f\x01\x7f"
	someGlobal   = "\x7f\x01" + i32Const + "\x00" + end
	onePageLimit = "\x00\x01"
)

const (
	typeSection = iota + 1
	importSection
	functionSection
	tableSection
	memorySection
	globalSection
	exportSection
	startSection
	elementSection
	codeSection
	dataSection
	dataCountSection
	tagSection
)

func leb(n int) string                  { return string(binary.AppendUvarint(nil, uint64(n))) }
func sized(data string) string          { return leb(len(data)) + data }
func vec(items ...string) string        { return leb(len(items)) + strings.Join(items, "") }
func times(n int, item string) []string { return slices.Repeat([]string{item}, n) }
func i32Locals(n int) string            { return vec(leb(n) + "\x7f") }

// sections holds the contents of a module's sections, by id.
type sections map[byte]string

// withFunctions returns a module of functions of one type, which exports the first as "run".
func withFunctions(typ string, bodies ...string) sections {
	code := make([]string, len(bodies))
	for i, body := range bodies {
		code[i] = sized(body + end)
	}
	return sections{
		typeSection:     vec(typ),
		functionSection: vec(times(len(bodies), "\x00")...),
		exportSection:   vec(sized("run") + "\x00\x00"),
		codeSection:     vec(code...),
	}
}

func withCode(code string) sections { return withFunctions(nothingType, noLocals+code) }

func (s sections) and(id byte, contents string) sections {
	s[id] = contents
	return s
}

func (s sections) wasm() []byte {
	out := wasmHeader
	for _, id := range []byte{1, 2, 3, 4, 5, tagSection, 6, 7, 8, 9, dataCountSection, 10, 11, 0} {
		if contents, ok := s[id]; ok {
			out += string([]byte{id}) + sized(contents)
		}
	}
	return []byte(out)
}
