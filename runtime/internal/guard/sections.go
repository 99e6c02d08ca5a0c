package guard

import (
	"errors"
	"fmt"
	"slices"
)

const (
	kindFunction = iota
	kindTable
	kindMemory
	kindGlobal
)

func (m *Module) parseSection(id byte, r *reader) {
	m.sections[id] = r.rest()
	switch id {
	case sectionType:
		r.each(maxTypes, "types", func() { m.parseType(r) })
	case sectionImport:
		r.each(maxImports, "imports", func() { m.parseImport(r) })
	case sectionFunction:
		r.each(maxFunctions, "functions", func() { m.declareFunction(r) })
	case sectionTable:
		m.parseTables(r)
	case sectionMemory:
		m.parseMemories(r)
	case sectionGlobal:
		m.sections[id] = rewriteVector(r, maxGlobals, "globals", m.parseGlobal)
	case sectionExport:
		m.sections[id] = rewriteVector(r, maxExports, "exports", m.parseExport)
	case sectionStart:
		m.parseStart(r)
	case sectionElement:
		m.sections[id] = rewriteVector(r, maxSegments, "element segments", m.parseElements)
	case sectionDataCount:
		r.u32()
	case sectionCode:
		m.parseBodies(r)
	case sectionData:
		r.each(maxSegments, "data segments", func() { m.parseData(r) })
	}
	if r.more() {
		r.malformed("section longer than its contents")
	}
}

// rewriteVector returns a vector whose items are what item appends for each.
func rewriteVector(r *reader, limit int, what string, item func(*reader, []byte) []byte) []byte {
	peek := *r
	out := appendUnsigned(nil, peek.length())
	r.each(limit, what, func() { out = item(r, out) })
	return out
}

// extendVector returns a vector, perhaps absent, with count more items.
func extendVector(vector []byte, count int, items []byte) []byte {
	r := reader{data: vector}
	count += r.length()
	return slices.Concat(appendUnsigned(nil, count), r.rest(), items)
}

func (m *Module) parseType(r *reader) {
	if r.byte() != typeFunc {
		r.unsupported("garbage collection types")
	}
	var params, results []byte
	r.each(maxArity, "parameters in one function", func() { params = append(params, r.valueType()) })
	r.each(maxArity, "results in one function", func() { results = append(results, r.valueType()) })
	m.types = append(m.types, Type{string(params), string(results)})
}

func (m *Module) parseImport(r *reader) {
	module, name := r.name(), r.name()
	switch kind := r.byte(); kind {
	case kindFunction:
		m.Imports = append(m.Imports, Import{module, name, m.declareFunction(r)})
	case kindTable, kindMemory, kindGlobal:
		what := [...]string{kindTable: "table", kindMemory: "memory", kindGlobal: "global"}[kind]
		r.fail(fmt.Errorf("the module imports the %s %.100q, and the host provides only functions; link it so that it defines its own (no --import-memory, --import-table or -shared)", what, module+"."+name))
	default:
		r.unsupported("exception handling")
	}
}

func (m *Module) declareFunction(r *reader) Type {
	i := r.index(len(m.types), "type")
	if r.err != nil {
		return Type{}
	}
	m.functions = append(m.functions, function{typ: m.types[i]})
	return m.types[i]
}

// parseLimits reads the size range of a table or memory.
func parseLimits(r *reader) (least, most uint32) {
	flags := r.byte()
	switch {
	case flags&4 != 0:
		r.unsupported("64-bit memory")
	case flags > 1:
		r.unsupported("threads (shared memory)")
	}
	least, most = r.u32(), 1<<32-1
	if flags == 1 {
		most = r.u32()
	}
	return least, most
}

// parseTables gives every table a maximum, past which table.grow fails.
func (m *Module) parseTables(r *reader) {
	peek := *r
	share := maxTableEntries / max(1, peek.length())
	m.sections[sectionTable] = rewriteVector(r, maxTables, "tables", func(r *reader, out []byte) []byte {
		out = append(out, r.valueType(), 1)
		least, most := parseLimits(r)
		r.atMost(int(least), share, "entries in one table")
		return appendUnsigned(appendUnsigned(out, int(least)), int(min(most, uint32(share))))
	})
}

func (m *Module) parseMemories(r *reader) {
	switch r.length() {
	case 0:
	case 1:
		m.MemoryPages, _ = parseLimits(r)
	default:
		r.unsupported("multiple memories")
	}
}

func (m *Module) parseGlobal(r *reader, out []byte) []byte {
	m.globals++
	return m.parseConstant(r, append(out, r.valueType(), r.byte()))
}

// parseConstant copies a constant expression. Only imported globals may appear
// in one, and there are none.
func (m *Module) parseConstant(r *reader, out []byte) []byte {
	var in instruction
	m.decode(r, &in)
	switch in.op {
	case opRefFunc:
		out = m.appendReference(r, append(out, opRefFunc), in.index)
	case opI32Const, opI64Const, opF32Const, opF64Const, opRefNull, opVector:
		out = append(out, r.data[in.start:r.pos]...)
	default:
		r.malformed("instruction that is not constant")
	}
	if r.byte() != opEnd {
		r.unsupported("extended constant expressions")
	}
	return append(out, opEnd)
}

// appendReference appends the index of a function that may end up in a table.
func (m *Module) appendReference(r *reader, out []byte, function int) []byte {
	if r.err == nil {
		m.functions[function].declared, m.functions[function].indirect = true, true
	}
	return appendUnsigned(out, m.shift(function))
}

func (m *Module) parseExport(r *reader, out []byte) []byte {
	name, kind := r.name(), r.byte()
	out = append(appendSized(out, name), kind)
	switch kind {
	case kindFunction:
		i := m.parseEntryPoint(r)
		if r.err == nil {
			m.functions[i].declared = true
			m.Exports[name] = m.functions[i].typ
		}
		return appendUnsigned(out, m.shift(i))
	case kindGlobal:
		return appendUnsigned(out, r.index(m.globals, "global"))
	case kindMemory:
		m.ExportsMemory = m.ExportsMemory || name == "memory"
	}
	return appendUnsigned(out, int(r.u32()))
}

// parseEntryPoint reads the index of a function that the host will call. wazero
// would call an imported one directly, outside the code that catches traps.
func (m *Module) parseEntryPoint(r *reader) int {
	i := r.index(len(m.functions), "function")
	if i < len(m.Imports) {
		r.fail(errors.New("the module exports or starts with a function that it imports; wrap the import in a function of its own"))
	}
	return i
}

func (m *Module) parseStart(r *reader) {
	i := m.parseEntryPoint(r)
	if r.err == nil && m.functions[i].typ != (Type{}) {
		r.malformed("start function with parameters or results")
	}
	m.StartExport = HostModule + ".start"
	for exportsName(m.sections[sectionExport], m.StartExport) {
		m.StartExport += "'"
	}
	export := appendUnsigned(append(appendSized(nil, m.StartExport), kindFunction), m.shift(i))
	m.sections[sectionExport] = extendVector(m.sections[sectionExport], 1, export)
	m.sections[sectionStart] = nil
}

func exportsName(section []byte, name string) bool {
	r := reader{data: section}
	for range r.length() {
		if part := r.part(); string(part.rest()) == name {
			return true
		}
		r.byte()
		r.u32()
	}
	return false
}

func (m *Module) parseElements(r *reader, out []byte) []byte {
	const inactive, explicitTable, expressions = 1, 2, 4
	flags := r.index(8, "kind of element segment")
	out = append(out, byte(flags))
	if flags&inactive == 0 {
		if flags&explicitTable != 0 {
			out = appendUnsigned(out, int(r.u32()))
		}
		out = m.parseConstant(r, out)
	}
	switch {
	case flags&(inactive|explicitTable) == 0:
	case flags&expressions != 0:
		out = append(out, r.valueType())
	default:
		out = append(out, r.byte())
	}
	return append(out, rewriteVector(r, maxTableEntries, "elements", func(r *reader, out []byte) []byte {
		m.elements++
		r.atMost(m.elements, maxTableEntries, "or more elements")
		if flags&expressions != 0 {
			return m.parseConstant(r, out)
		}
		return m.appendReference(r, out, r.index(len(m.functions), "function"))
	})...)
}

func (m *Module) parseBodies(r *reader) {
	own := m.functions[len(m.Imports):]
	if r.length() != len(own) {
		r.malformed("code section that does not match the function section")
	}
	for i := range own {
		own[i].body = r.part()
		r.atMost(len(own[i].body.rest()), maxFunctionSize, "bytes in one function")
	}
}

func (m *Module) parseData(r *reader) {
	const passive, explicitMemory = 1, 2
	flags := r.index(3, "kind of data segment")
	if flags == explicitMemory {
		r.u32()
	}
	if flags != passive {
		var scratch [32]byte
		m.parseConstant(r, scratch[:0])
	}
	r.part()
}
