package swap

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// probation is the probation of a deployment. As after a swap, a record that fails is tried on the previous
// deployment's plugin, to see whether the new one is to blame. Where the graph has changed, that is not possible, and
// any failure counts against the deployment.
type probation struct {
	whole *task.DeploymentProbation
	// parts holds the probation in whole, and the probation of each plugin that has changed.
	parts []*plugin.Probation

	mu sync.Mutex
	// before is the previous deployment. It no longer runs, but stays open so that failures can be tried on its
	// plugins.
	before *Manager
}

// beginProbation puts the deployment on probation, if it needs that. Call it after resolve.
func (m *Manager) beginProbation() {
	m.mu.Lock()
	defer m.mu.Unlock()
	v, before := m.version, m.running
	if !m.ledger.deployments().unproven(v) {
		return
	}
	earlier := v.Earlier[0]
	// Compare with the running plugins only if none is on probation, since such a swap may be rolled back and closed
	// before this deployment takes over.
	atHand := m.started && before.digest == earlier.Digest &&
		!slices.ContainsFunc(slices.Collect(maps.Values(before.plugins)), func(t *localPlugin) bool { return t.state == Probation })
	p := &probation{whole: &task.DeploymentProbation{Probation: plugin.NewProbation(nil)}}
	p.parts = append(p.parts, p.whole.Probation)
	p.whole.Unproven = m.Plan.Downstream(func(n *plan.Node) bool {
		was, is := earlier.Outline[n.StoredID()], v.Code.Outline[n.StoredID()]
		return was.Wiring != is.Wiring || was.Code != is.Code && !atHand
	})
	for name, t := range m.plugins {
		if !atHand || before.plugins[name] == nil || before.plugins[name].file == t.file || t.live.Probation != nil {
			continue
		}
		old := before.plugins[name]
		previous, live := *old.live, *t.live
		if previous.NodeConfigs == nil {
			previous.NodeConfigs = old.configs.nodes
		}
		live.Probation = plugin.NewProbation(&previous)
		t.live, p.parts = &live, append(p.parts, live.Probation)
	}
	m.probation = p
}

// replace takes ownership of the deployment that m has replaced. It closes that at once, unless the probation of m
// needs it.
func (m *Manager) replace(before *Manager) {
	if err := before.probation.end(); err != nil {
		m.cfg.Log.Warn("Freeing a deployment failed", "error", err)
	}
	if m.probation == nil {
		m.discard(before)
		return
	}
	m.probation.mu.Lock()
	defer m.probation.mu.Unlock()
	m.probation.before = before
}

// end ends the probation, and frees the previous deployment. The receiver may be nil.
func (p *probation) end() error {
	if p == nil {
		return nil
	}
	for _, part := range p.parts {
		part.End()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.before
	p.before = nil
	return before.close()
}

// untilFailure returns a context that is cancelled, with the reason, when the probation fails. The receiver may be nil.
func (p *probation) untilFailure(ctx context.Context) (context.Context, func()) {
	ctx, stop := context.WithCancelCause(ctx)
	for i := 0; p != nil && i < len(p.parts); i++ {
		go func() {
			select {
			case <-p.parts[i].Failed():
				stop(p.parts[i].Reason())
			case <-ctx.Done():
			}
		}()
	}
	return ctx, func() { stop(nil) }
}

// pass returns once every part has passed, or ctx has ended.
func (p *probation) pass(ctx context.Context, span time.Duration) error {
	err := topiclog.Sleep(ctx, span)
	for _, part := range p.parts {
		for err == nil && !part.Pass(span) {
			err = topiclog.Sleep(ctx, 100*time.Millisecond)
		}
	}
	return err
}

// serveProbation waits out the deployment's probation, reports the outcome, and starts a rollback after a failure. The
// rollback uses the context life, which outlasts the deployment.
func (m *Manager) serveProbation(ctx, life context.Context) {
	v := m.version
	if !v.Proposed {
		return
	}
	m.commitCutovers(ctx)
	report := InstanceReport{State: Probation, PauseMicros: m.pause.Microseconds()}
	if m.probation != nil {
		m.report(v, report)
		watched, stop := m.probation.untilFailure(ctx)
		defer stop()
		err := m.probation.pass(watched, v.probation())
		if ctx.Err() != nil {
			return
		} else if err != nil {
			reason := m.publishable(err)
			m.report(v, InstanceReport{State: Failed, Error: reason})
			m.cfg.Log.Error("Rolling a deployment back", "version", v.Sequence, "cause", err.Error())
			m.background.Go(func() { m.rollBackFailed(life, v, reason) })
			return
		}
		m.cfg.Log.Info("The deployment passed probation", "version", v.Sequence)
		if err := m.probation.end(); err != nil {
			m.cfg.Log.Warn("Freeing a deployment failed", "error", err)
		}
	}
	report.State = Live
	m.report(v, report)
}

// maxRollbackInterval is the longest wait between tries of a rollback. It is long because each try may pause healthy
// tasks.
const maxRollbackInterval = 10 * time.Minute

// rollBackFailed keeps trying to roll back v for as long as v is live. Meanwhile, the task that failed waits at the
// record that it failed on.
func (f *Fleet) rollBackFailed(ctx context.Context, v *version, reason string) {
	for wait := upkeepInterval; ; wait = min(4*wait, maxRollbackInterval) {
		_, err := f.undo(ctx, reason, DeployOptions{IfCurrent: v.Sequence, Consent: change.Consent{AllStores: true}})
		if err == nil || !f.isLive(v) || ctx.Err() != nil {
			return
		}
		f.cfg.Log.Error("The rollback failed, and will be retried; to go on, deploy a fix or run `wasmstreams rollback`", "version", v.Sequence, "error", err)
		if topiclog.Sleep(ctx, wait) != nil {
			return
		}
	}
}
