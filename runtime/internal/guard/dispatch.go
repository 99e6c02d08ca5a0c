package guard

// A dispatch is a loop that stands in for goto, as in every function from Go's
// compiler:
//
//	loop block block ... local.get $next br_table ...
//
// A jump is then "i32.const N, local.set $next, br to the loop". Most jumps go
// forward, to the end of a block that is still open. Branching straight there
// does the same, and passes neither the table nor the loop's probe.
type dispatch struct {
	depth  int // of the loop, counting the function's label as 0
	local  int
	blocks int   // opened straight after the loop
	open   int   // of those, how many have not ended
	labels []int // of the br_table
}

// findDispatch looks at the code that follows the start of a loop.
func (m *Module) findDispatch(r reader, loop *instruction, depth int) dispatch {
	d := dispatch{depth: depth}
	var in instruction
	for m.decode(&r, &in); in.op == opBlock && in.index == -typeEmpty; m.decode(&r, &in) {
		d.blocks++
	}
	if loop.index != -typeEmpty || in.op != opLocalGet {
		return dispatch{}
	}
	d.local, d.open = in.index, d.blocks
	m.decode(&r, &in)
	if in.op != opBrTable {
		return dispatch{}
	}
	d.labels = in.labels
	return d
}

// ended notes that the innermost open label is now at the given depth.
func (d *dispatch) ended(depth int) { d.open = min(d.open, depth-d.depth) }

// shortcut returns the depth to branch to instead of target, given the two
// instructions before the branch.
func (d *dispatch) shortcut(target int, value, set *instruction) int {
	if d.open <= 0 || target != d.depth || value.op != opI32Const || set.op != opLocalSet || set.index != d.local {
		return target
	}
	last := uint32(len(d.labels) - 1)
	if block := d.blocks - d.labels[min(uint32(value.index), last)]; block >= 1 && block <= d.open {
		return d.depth + block
	}
	return target
}
