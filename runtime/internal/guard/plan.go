package guard

// Costs are in fuel. A byte of code costs one.
const (
	// Fuel is the least that Yield may grant, and the most that a probe charges.
	Fuel = 1 << 17
	// maxSpared is the highest cost of a function that is spared a probe at its entry. Its callers pay for it instead.
	maxSpared = 4096
	// maxPrepaid is the most work, paid for in advance, that a chain of calls may do without a probe as it returns.
	maxPrepaid = Fuel / 4
	// maxInlineBytes is the longest memory.copy or memory.fill that runs in the
	// guest. The host does longer ones, in pieces.
	maxInlineBytes = 8192
	bytesPerFuel   = 16
)

// surcharge is what an instruction costs beyond its length, callees aside.
func surcharge(in, previous *instruction) int64 {
	switch {
	case in.op != opMemoryCopy && in.op != opMemoryFill:
		return 0
	case isShortLength(previous):
		return int64(previous.index / bytesPerFuel)
	}
	return maxInlineBytes / bytesPerFuel
}

func isShortLength(in *instruction) bool {
	return in.op == opI32Const && in.index >= 0 && in.index <= maxInlineBytes
}

// A node of the call graph is a function or, after those, a type. A type stands
// for every function that call_indirect can reach with it.
type node struct {
	callees []int
	cost    int64 // what a caller pays
	// prepaid is the most work that a chain of calls from this node may still do as it returns, without meeting a
	// probe.
	prepaid int64

	order, lowest int // for Tarjan's algorithm; order 0 is unvisited
	finished      bool
}

func (g *guard) callee(call *instruction) int {
	if call.op == opCall {
		return call.index
	}
	return len(g.functions) + g.typeIndex[g.types[call.index]]
}

// plan decides where probes go and what each charges.
func (g *guard) plan() {
	g.nodes = make([]node, len(g.functions)+len(g.types))
	for i := range g.functions {
		f := &g.functions[i]
		for _, region := range f.regions {
			g.nodes[i].callees = append(g.nodes[i].callees, region.callees...)
		}
		if f.indirect {
			typ := &g.nodes[len(g.functions)+g.typeIndex[f.typ]]
			typ.callees = append(typ.callees, i)
		}
	}
	for i := range g.functions {
		if g.nodes[i].order == 0 {
			g.visit(i)
		}
	}
}

// visit finds the cycles of the call graph, and prices callees before callers.
func (g *guard) visit(i int) {
	n := &g.nodes[i]
	g.visited++
	n.order, n.lowest = g.visited, g.visited
	base := len(g.unfinished)
	g.unfinished = append(g.unfinished, i)
	recursive := false
	for _, j := range n.callees {
		callee := &g.nodes[j]
		if callee.order == 0 {
			g.visit(j)
		}
		if !callee.finished {
			n.lowest, recursive = min(n.lowest, callee.lowest), true
		}
	}
	if n.lowest < n.order {
		return
	}
	// Price the types first. A function in a cycle costs its callers nothing, but a type in the cycle may also lead to
	// functions outside it whose callers pay for them.
	cycle := g.unfinished[base:]
	g.unfinished = g.unfinished[:base]
	for _, j := range cycle {
		g.nodes[j].finished = true
		if j >= len(g.functions) {
			for _, k := range g.nodes[j].callees {
				g.nodes[j].cost = max(g.nodes[j].cost, g.nodes[k].cost)
				g.nodes[j].prepaid = max(g.nodes[j].prepaid, g.nodes[k].prepaid)
			}
		}
	}
	for _, j := range cycle {
		if j >= len(g.Imports) && j < len(g.functions) {
			g.price(&g.functions[j], &g.nodes[j], recursive)
		}
	}
}

// price decides a function's probes, and what its callers pay.
func (g *guard) price(f *function, n *node, recursive bool) {
	var whole, deepest int64
	for i := range f.regions {
		region := &f.regions[i]
		for _, callee := range region.callees {
			region.cost += g.nodes[callee].cost
			deepest = max(deepest, g.nodes[callee].prepaid)
		}
		whole += region.cost
		f.payAsItGoes = f.payAsItGoes || region.cost > Fuel
	}

	// A deep chain of calls pays on the way down for work that it does as it returns. Add a probe at the exit, since
	// the returns would otherwise meet none.
	if recursive || whole+deepest > maxPrepaid {
		f.exitCost = whole + deepest
	} else {
		n.prepaid = whole + deepest
	}

	switch outside := f.regions[0].cost; {
	case outside <= maxSpared && !recursive:
		n.cost = outside
	case outside <= maxSpared && f.leadingLoop:
		f.regions[1].cost += outside
	default:
		f.entryCost = outside
	}
}
