package task

import (
	"errors"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// maxSkips bounds the skips within one input. Each runs the input again, so the cost grows with their number squared.
const maxSkips = 1000

// skip identifies a record that a node must not get, by its ordinal among the node's records in the attempt. That is
// reliable because a single input goes through the nodes one record at a time, and in the same order each time.
type skip struct {
	node    *node
	ordinal int
}

func (r *runner) isSkipped(n *node) bool {
	return slices.Contains(r.skips, skip{n, n.in})
}

// deleteOf returns the delete that a node which follows a table gets in place of a skipped record, so that the row
// leaves the node's results.
func deleteOf(n *node, record plugin.Record) []plugin.Record {
	if n.Kind == plan.Sink && n.Route != nil && record.Row != nil {
		record.Row = &plugin.Row{ID: record.Row.ID, Route: routeKey(nil, &record, n.Route)}
	}
	record.Kind, record.Value, record.Headers = abi.KindNull, nil, nil
	return []plugin.Record{record}
}

// noteFailed sets unskippable and letter in err, if that is a Failure of n on record. They limit what a verdict can do.
func (r *runner) noteFailed(err error, n *node, record *plugin.Record) {
	f, failed := errors.AsType[*Failure](err)
	if !failed || f.Node != n.Node {
		return
	}
	fromStage := n.FromStage != nil && n.FromStage[record.Parent]
	if n.Follows != plan.FollowNothing && (record.Kind == abi.KindNull || fromStage) {
		f.unskippable = "no handler may pass over this change of a table, since the results would stay wrong for good"
	}
	// In these cases a dead letter must not undo the whole input: other nodes already rely on it, or some of its
	// outputs are already written. So the letter holds only the record that n got.
	reliedOn := r.start.Manifest.HoldsUpdates || r.start.FeedsRows() && (r.start.Repartition || r.start.Kind == plan.Processor)
	if r.waited || r.answers.retract != nil || r.replaying == nil && reliedOn {
		f.letter = new(r.letterFor(n, record))
	}
}

// resolve applies the handlers' verdicts to f, a failure on the first input of b. A skip affects only the failing node
// and the nodes below it, so the input runs again without the record that the node failed on. The result says whether
// any effect of the input was kept.
func (r *runner) resolve(f *Failure, b batch, raw plugin.Record, again func() error) (kept bool, err error) {
	defer func() { r.skips = nil }()
	for {
		if b.waited && f.Node == b.start.Node {
			f.advice = "the results of its earlier instalments cannot be taken back, so no handler may pass over the rest"
		}
		if err := r.handle(f, &b, raw, again); err != nil {
			return false, err
		}
		failing := r.nodes[f.Node.Index]
		alone := b.start.Processor == nil && len(b.start.Children) == 1 && b.start.Children[0].To == f.Node && !f.Node.CarriesRows
		if f.Verdict != abi.StatusSkip && f.letter == nil || failing == b.start || alone {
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
