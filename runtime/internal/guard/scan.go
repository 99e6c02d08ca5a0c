package guard

// A function is what the guard knows of one function.
type function struct {
	typ      Type
	body     reader
	declared bool // ref.func may name it
	indirect bool // call_indirect may reach it

	// Set by scan.
	code    int // where its instructions begin
	regions []region
	// leadingLoop says that nothing can call or branch before its first loop.
	leadingLoop bool

	// Set by plan.
	entryCost, exitCost int64 // what those probes charge; 0 for no probe
	// payAsItGoes says that a region costs too much to pay for in advance, so
	// there are probes among its costly instructions.
	payAsItGoes bool
}

// A region is code that runs at most once for each time that it is entered.
// Region 0 is a function outside its loops. The others are its loops in order,
// each without the loops inside it.
type region struct {
	cost    int64
	callees []int // nodes of the call graph, one for each call
}

// scan checks a function's code, and finds its regions.
func (g *guard) scan(f *function) error {
	r := f.body
	locals := len(f.typ.Params)
	r.each(maxLocals, "groups of locals in one function", func() {
		locals += r.index(1<<31-1, "number of locals")
		r.atMost(locals, maxLocals, "locals in one function")
		r.valueType()
	})
	f.code, f.regions = r.pos, make([]region, 1, 2)

	var in, previous instruction
	var shape shape
	open := append(g.open[:0], 0) // the region of each open block
	straight := true
	for len(open) > 0 {
		previous.op, previous.index = in.op, in.index
		g.decode(&r, &in)
		if r.err != nil {
			return r.err
		}
		current := open[len(open)-1]
		here := &f.regions[current]
		here.cost += int64(r.pos-in.start) + surcharge(&in, &previous)
		shape.add(&in)
		if in.op <= opCallIndirect {
			straight = straight && (in.op == opBlock || in.op == opLoop)
		}
		switch in.op {
		case opBlock, opIf:
			open = append(open, current)
		case opLoop:
			f.leadingLoop = f.leadingLoop || straight
			open = append(open, len(f.regions))
			f.regions = append(f.regions, region{})
		case opEnd:
			open = open[:len(open)-1]
		case opBr, opBrIf:
			checkLabels(&r, len(open), in.index)
		case opBrTable:
			checkLabels(&r, len(open), in.labels...)
		case opCall, opCallIndirect:
			here.callees = append(here.callees, g.callee(&in))
		case opRefFunc:
			g.noteReference(&r, in.index)
		}
	}
	g.open = open
	if r.more() {
		r.malformed("code after the end of a function")
	}
	g.locals += locals
	g.branching += shape.branching()
	r.atMost(g.locals, maxModuleLocals, "or more locals in all")
	r.atMost(saturate(shape.complexity(locals, g.globals, g.widest)), maxComplexity, "units of complexity in one function")
	r.atMost(saturate(g.branching), maxBranching, "or more units of branching")
	return r.err
}

func checkLabels(r *reader, open int, labels ...int) {
	for _, label := range labels {
		if label >= open {
			r.malformed("unknown label")
		}
	}
}

// noteReference adds a global that holds the reference to a function that ref.func names. The guard reads that global
// instead, because wazero allocates each time that it runs ref.func, and never frees the result.
func (g *guard) noteReference(r *reader, function int) {
	if !g.functions[function].declared {
		r.malformed("reference to an undeclared function")
	}
	if _, ok := g.referenceGlobals[function]; !ok {
		g.functions[function].indirect = true
		g.referenceGlobals[function] = g.firstReferenceGlobal() + len(g.references)
		g.references = append(g.references, function)
		r.atMost(len(g.references), maxGlobals, "or more functions named by ref.func")
	}
}
