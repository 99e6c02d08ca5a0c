package guard

import "slices"

// A guarded module imports these functions from HostModule.
const (
	HostModule = "wasmstreams:guard"

	// Yield is () -> i32. A guest calls it when its fuel is spent, and gets more.
	Yield = "yield"
	// Copy and Fill take the operands of a long memory.copy or memory.fill.
	Copy = "copy"
	Fill = "fill"
)

const (
	importYield = iota
	importCopy
	importFill
)

var (
	oneI32   = string([]byte{typeI32})
	bulkType = Type{Params: oneI32 + oneI32 + oneI32}

	hostImports = [...]Import{
		importYield: {HostModule, Yield, Type{Results: oneI32}},
		importCopy:  {HostModule, Copy, bulkType},
		importFill:  {HostModule, Fill, bulkType},
	}
)

// A guard holds the state of one rewrite.
type guard struct {
	*Module
	typeIndex  map[Type]int // of the first equal type, appended ones included
	addedTypes []Type
	widest     int // the most parameters and results in any type

	references       []int // functions that ref.func names
	referenceGlobals map[int]int

	locals    int   // of the functions scanned so far
	branching int64 // likewise
	open      []int // scan's scratch space

	nodes      []node
	visited    int
	unfinished []int
}

// The guard's globals follow the module's own.
func (g *guard) fuelGlobal() int           { return g.globals }
func (g *guard) lengthGlobal() int         { return g.globals + 1 }
func (g *guard) firstReferenceGlobal() int { return g.globals + 2 }

// Guard returns the guarded module. It may be called once.
func (m *Module) Guard() ([]byte, error) {
	g := &guard{Module: m, typeIndex: map[Type]int{}, referenceGlobals: map[int]int{}}
	for i, t := range slices.Backward(m.types) {
		g.typeIndex[t] = i
		g.widest = max(g.widest, len(t.Params)+len(t.Results))
	}
	own := m.functions[len(m.Imports):]
	for i := range own {
		if err := g.scan(&own[i]); err != nil {
			return nil, err
		}
	}
	g.plan()

	code := appendUnsigned(make([]byte, 0, len(m.sections[sectionCode])*5/4), len(own))
	e := emitter{guard: g}
	for i := range own {
		code = appendSized(code, e.function(&own[i]))
	}
	m.sections[sectionCode] = code
	g.addImports()
	g.addGlobals()
	g.addTypes()
	return m.encode(), nil
}

// typeOf returns the index of a type, which it appends if need be.
func (g *guard) typeOf(t Type) int {
	i, ok := g.typeIndex[t]
	if !ok {
		i = len(g.types) + len(g.addedTypes)
		g.typeIndex[t] = i
		g.addedTypes = append(g.addedTypes, t)
	}
	return i
}

func (g *guard) addImports() {
	var items []byte
	for _, imp := range hostImports {
		items = appendSized(appendSized(items, imp.Module), imp.Name)
		items = appendUnsigned(append(items, kindFunction), g.typeOf(imp.Type))
	}
	g.sections[sectionImport] = extendVector(g.sections[sectionImport], len(hostImports), items)
}

func (g *guard) addGlobals() {
	const constant, mutable = 0, 1
	items := appendSigned([]byte{typeI32, mutable, opI32Const}, Fuel)
	items = append(items, opEnd, typeI32, mutable, opI32Const, 0, opEnd)
	for _, function := range g.references {
		items = append(items, typeFuncref, constant, opRefFunc)
		items = append(appendUnsigned(items, g.shift(function)), opEnd)
	}
	count := g.firstReferenceGlobal() - g.globals + len(g.references)
	g.sections[sectionGlobal] = extendVector(g.sections[sectionGlobal], count, items)
}

func (g *guard) addTypes() {
	var items []byte
	for _, t := range g.addedTypes {
		items = appendSized(appendSized(append(items, typeFunc), t.Params), t.Results)
	}
	g.sections[sectionType] = extendVector(g.sections[sectionType], len(g.addedTypes), items)
}

func (m *Module) encode() []byte {
	size := len(header)
	for _, section := range m.sections {
		size += len(section) + 6
	}
	out := append(make([]byte, 0, size), header...)
	for _, id := range sectionOrder {
		if m.sections[id] != nil {
			out = appendSized(append(out, id), m.sections[id])
		}
	}
	return out
}
