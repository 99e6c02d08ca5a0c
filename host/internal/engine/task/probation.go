package task

import (
	"errors"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// suspect is a version on probation, and the one before it.
type suspect struct{ version, previous *plugin.Version }

// stops reports whether a verdict ends the application.
func (r *runner) stops(verdict abi.Status) bool {
	if verdict == abi.StatusDeadLetter {
		return r.collector == nil || r.ctx.Plan.DeadLetterTopic == ""
	}
	return verdict != abi.StatusSkip
}

// judge finds out whether a version on probation is to blame for f, by trying the input again with the previous
// version. If it is, judge returns errRetry, and the task waits at that input until the rollback arrives.
//
// An error that a plugin reports, and whose handler lets the task go on, is not judged: rejecting that record may well
// be the purpose of the new version.
func (r *runner) judge(f *Failure, raw plugin.Record, again func() error) error {
	if f.Kind == plugin.KindError && !r.stops(f.Verdict) {
		return nil
	}
	if p := r.ctx.Probation; p != nil && p.Unproven[f.Node.ID] && p.FailUnlessEnded(f.summary()) {
		r.held = true
		return errRetry
	}
	var suspects []suspect
	for version := range r.versions() {
		if slices.ContainsFunc(suspects, func(s suspect) bool { return s.version == version }) {
			continue
		}
		if previous, release := version.Probation.Hold(); previous != nil {
			defer release()
			suspects = append(suspects, suspect{version, previous})
		}
	}

	// Versions that were swapped together may only work together.
	groups := slices.Collect(slices.Chunk(suspects, 1))
	if len(suspects) > 1 {
		groups = append(groups, suspects)
	}
	for _, group := range groups {
		better, err := r.tryPrevious(group, f, raw, again)
		if err != nil {
			return err
		}
		if better {
			for _, s := range group {
				s.version.Probation.Fail(f.summary())
			}
			r.held = true
			return errRetry
		}
	}
	for _, s := range suspects {
		s.version.Probation.Acquit(r)
	}
	return nil
}

// tryPrevious reports whether the input fares better with the suspects' previous versions. It keeps no effect.
func (r *runner) tryPrevious(suspects []suspect, f *Failure, raw plugin.Record, again func() error) (bool, error) {
	versions, sub := plugin.Versions{}, &plan.Subtopology{}
	for _, s := range suspects {
		versions[s.version.Plugin.Name] = s.previous
	}
	for _, n := range r.nodes {
		sub.Nodes = append(sub.Nodes, n.Node)
	}
	previous, err := versions.Start(r.ctx.Plan, sub)
	if err != nil {
		r.ctx.Log.Warn("The version before a new one no longer starts, so a failure cannot be tried on it", "error", err)
		return false, nil
	}
	r.ctx.Plugins.Exchange(previous)
	r.onTrial = true
	defer func() {
		r.onTrial = false
		r.ctx.Plugins.Exchange(previous)
		previous.Close()
	}()

	err = again()
	other, failed := errors.AsType[*Failure](err)
	if !failed {
		return err == nil, err
	}
	if !r.stops(f.Verdict) {
		// The record is passed over either way.
		return false, nil
	}
	other.Topic, other.Partition = f.Topic, f.Partition
	if err := r.askHandler(other, raw); errors.Is(err, errRetry) {
		return false, err
	}
	return !r.stops(other.Verdict), nil
}

// retryHead takes the first record of q from its wire form through every node.
func (r *runner) retryHead(q *queue) error {
	probe := new(*q)
	probe.raw, probe.head, probe.times, probe.decoding, probe.processing = q.raw[:1], nil, nil, pacer{}, pacer{}
	defer r.release(probe)
	for probe.head == nil {
		if err := r.decode(probe); err != nil {
			return err
		}
	}
	if f := probe.head.failures[0]; f != nil {
		return f
	}
	return r.attempt(r.takeInputs(probe, 1))
}

// retryEvent makes another attempt at the first event of b.
func (r *runner) retryEvent(b batch) error {
	b.inputs = b.inputs[:1]
	return r.attempt(b)
}
