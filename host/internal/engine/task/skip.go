package task

import (
	"errors"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// maxSkips bounds how often one input is run again, since the cost grows with its square.
const maxSkips = 1000

// skip is a record that a node is not to get. An input that is alone goes through the
// nodes one record at a time, and in the same order each time, so its number finds it.
type skip struct {
	node    *node
	ordinal int
}

func (r *runner) isSkipped(n *node) bool {
	return slices.Contains(r.skips, skip{n, n.in})
}

// resolve does what the handlers say about f, a failure on the first input of b. A skip
// costs only the failing node and what lies below it, so the input runs again without
// the record that the node failed on. It reports whether any effect of the input was kept.
func (r *runner) resolve(f *Failure, b batch, raw plugin.Record, again func() error) (kept bool, err error) {
	defer func() { r.skips = nil }()
	for {
		if err := r.handle(f, &b, raw, again); err != nil {
			return false, err
		}
		failing := r.nodes[f.Node.Index]
		alone := b.start.Processor == nil && len(b.start.Children) == 1 && b.start.Children[0].To == f.Node
		if f.Verdict != abi.StatusSkip || failing == b.start || alone {
			return false, nil
		}
		if len(r.skips) == maxSkips {
			f.advice = fmt.Sprintf("more than %d records that came of this one input have failed; filter them out above %s, or give it on_error: dead-letter", maxSkips, f.Node.Label)
			return false, f
		}
		r.skips, b.inputs = append(r.skips, skip{failing, f.ordinal}), b.inputs[:1]

		err := r.attempt(b)
		if next, failed := errors.AsType[*Failure](err); failed && next.Kind != plugin.KindError {
			// As in a batch, a trap or a timeout must recur on a new instance.
			r.ctx.Plugins[next.Slot.ID].Renew()
			err = r.attempt(b)
		}
		var failed bool
		f, failed = errors.AsType[*Failure](err)
		if !failed {
			return err == nil, err
		}
	}
}
