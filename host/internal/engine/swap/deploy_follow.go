package swap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// orphanTime is how long the author of a pending deployment may publish nothing before another instance calls the
// deployment off.
const orphanTime = 15 * time.Second

// follower takes this instance through the steps of each deployment.
type follower struct {
	*Fleet
	// ready is the pending or live deployment that is prepared to take over on this instance, or nil.
	ready     *Manager
	successor Successor
	// failed is the ID of the last version that did not load, and failedWith is the files that the instance had then.
	failed     string
	failedWith *files
	retryAt    time.Time
}

// standing is what the follower acts on: a snapshot of the deployments in the ledger and of the instance's files.
type standing struct {
	live, pending *version
	rollout       task.Rollout
	own           *files
}

func (w *follower) run(ctx context.Context) {
	defer func() {
		w.dropReady()
		w.Current().unfollow()
	}()
	var last standing
	for {
		wait, cancel := context.WithTimeout(ctx, retryInterval)
		_ = w.await(wait, func() bool {
			b, before := w.ledger.deployments(), last
			last = standing{b.live(), b.pending(), b.rollout(), w.own}
			return last.live != before.live || last.pending != before.pending || last.own != before.own || last.rollout.Step != before.rollout.Step
		})
		if cancel(); ctx.Err() != nil {
			return
		}
		w.catchUp(ctx, last)
	}
}

func (w *follower) catchUp(ctx context.Context, s standing) {
	if s.live != nil && s.live.ID != w.Current().version.ID {
		if !w.prepare(ctx, s.live, s.own) || !w.takeOver(ctx, s.rollout) {
			w.retire(ctx, s.live)
		}
	} else {
		w.roll(s.rollout)
	}
	if s.pending == nil {
		w.dropReady()
	} else {
		w.prepare(ctx, s.pending, s.own)
	}
}

func (w *follower) roll(rollout task.Rollout) {
	w.cutting.RLock()
	defer w.cutting.RUnlock()
	if rollout.Version == 0 {
		// The plugins topic no longer has the running deployment. The instance keeps running it.
		rollout.Version = w.rollout.Version
	}
	if w.threads != nil && !reflect.DeepEqual(rollout, w.rollout) {
		w.threads.Roll(rollout)
	}
	w.update(func() { w.rollout = rollout })
}

// retire gives up this instance's tasks to the instances that can run v. It does nothing if v is no longer live.
func (w *follower) retire(ctx context.Context, v *version) {
	if !w.isLive(v) || ctx.Err() != nil {
		return
	}
	w.cutting.Lock()
	defer w.cutting.Unlock()
	w.cfg.Host.Retire()
}

// prepare loads v, unless that is done already, and reports whether v is ready to take over.
func (w *follower) prepare(ctx context.Context, v *version, own *files) bool {
	if w.ready != nil && w.ready.version.ID == v.ID {
		return true
	}
	if w.failed == v.ID && w.failedWith == own && time.Now().Before(w.retryAt) {
		return false
	}
	w.dropReady()
	w.report(v, InstanceReport{State: Preparing})
	whileWanted, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_ = w.await(whileWanted, func() bool { return w.ledger.deployments().live() != v && w.ledger.deployments().pending() != v })
		cancel()
	}()
	var err error
	m := w.takeOffer(v)
	if m == nil {
		m, err = w.load(whileWanted, v)
	}
	// New files reach the instances one by one. If this instance may only lack those files, it reports that it is
	// waiting for them, which does not fail the deployment.
	waits := err != nil && (v.Origin == FromDeployment || v.Origin != FromDeploy && errors.Is(err, config.ErrAhead))
	if err == nil {
		err = w.makeReady(whileWanted, m)
	}
	switch {
	case err == nil:
		w.report(v, InstanceReport{State: Ready})
		return true
	case whileWanted.Err() != nil:
		return false
	case waits:
		w.cfg.Log.Warn("A deployment does not load with this instance's files; it will take no tasks under it until those have changed", "version", v.Sequence, "error", err)
		w.report(v, InstanceReport{State: Waiting, Error: w.publishable(err)})
	default:
		w.cfg.Log.Error("A deployment does not load", "version", v.Sequence, "error", err)
		w.report(v, InstanceReport{State: Failed, Error: w.publishable(err)})
	}
	w.failed, w.failedWith, w.retryAt = v.ID, own, time.Now().Add(retryInterval/2)
	return false
}

func (w *follower) takeOffer(v *version) (m *Manager) {
	w.update(func() {
		if w.offer != nil && w.offer.version.ID == v.ID {
			m, w.offer = w.offer, nil
		}
	})
	if m != nil {
		m.beginProbation()
	}
	return m
}

// load fetches and compiles the deployment v for this instance.
func (f *Fleet) load(ctx context.Context, v *version) (*Manager, error) {
	b, err := f.fetch(ctx, v.Code)
	if err != nil {
		return nil, err
	}
	m, err := f.open(ctx, b)
	if err != nil {
		return nil, err
	}
	if err := m.become(ctx, v); err != nil {
		f.discard(m)
		return nil, err
	}
	return m, nil
}

// become ties m to the published deployment v, and loads the plugin versions that v calls for.
func (m *Manager) become(ctx context.Context, v *version) error {
	m.update(func() { m.version = v })
	if err := m.resolve(ctx, v.Code.Plugins); err != nil {
		return err
	}
	m.beginProbation()
	return nil
}

// makeReady prepares m to take over. It takes ownership of m, and closes it after an error.
func (w *follower) makeReady(ctx context.Context, m *Manager) (err error) {
	// Stop if probation fails. Otherwise, loading a global whose plugin has failed would block until a rollback.
	ctx, stop := m.probation.untilFailure(ctx)
	defer stop()
	if m.Layout.Topics == nil {
		err = w.cfg.Host.Provide(ctx, m.Pipeline)
	}
	if err == nil {
		w.successor, err = w.cfg.Host.Prepare(ctx, m.run(task.Rollout{}))
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		w.discard(m)
		return err
	}
	w.ready = m
	return nil
}

func (w *follower) dropReady() {
	if w.ready == nil {
		return
	}
	w.release()
	w.discard(w.ready)
	w.ready = nil
}

func (w *follower) release() {
	if err := w.successor.Release(); err != nil {
		w.cfg.Log.Warn("Freeing a deployment's globals failed", "error", err)
	}
}

func (w *follower) takeOver(ctx context.Context, rollout task.Rollout) bool {
	before, m := w.Current(), w.ready
	before.unfollow()
	w.cutting.Lock()
	pause, err := w.successor.TakeOver(rollout)
	if err == nil {
		w.update(func() { w.running, w.rollout = m, rollout })
	}
	w.cutting.Unlock()
	if err != nil {
		w.cfg.Log.Error("A deployment could not take over, and will be tried again", "version", m.version.Sequence, "error", err)
		w.dropReady()
		return false
	}
	w.release()
	w.ready = nil
	m.pause = pause
	m.replace(before)
	m.follow(ctx)
	w.cfg.Log.Info("Deployed", "version", m.version.Sequence, "origin", string(m.version.Origin), "sha256", m.digest)
	return true
}

func (f *Fleet) reportOn(v *version, report InstanceReport) record {
	report.Process, report.Endpoint = f.cfg.Dir.ProcessID, f.endpoint()
	report.Error = fmt.Sprintf("%.*s", maxReasonBytes, report.Error)
	return record{Plugin: task.PipelineName, Sequence: v.Sequence, Report: &report}
}

func (f *Fleet) report(v *version, report InstanceReport) {
	r := f.reportOn(v, report)
	f.update(func() { f.outbox = append(f.outbox, r) })
}

// callOffOrphan calls off a pending deployment whose author has stopped, since tasks may be paused for it.
func (f *Fleet) callOffOrphan(ctx context.Context) {
	var v *version
	var ours, still bool
	f.update(func() {
		b := f.ledger.deployments()
		if v = b.pending(); v != nil {
			ours, still = v.ID == f.proposed, time.Since(b.entries[v.Sequence].heard) > orphanTime
		}
	})
	if v == nil || ours || v.Author != f.cfg.Dir.ProcessID && !still {
		return
	}
	if _, err := f.takeStep(ctx, v, step{Outcome: Refused, Reason: "the instance that proposed it has stopped"}); err == nil {
		f.cfg.Log.Warn("Called off a deployment, since the instance that proposed it has stopped", "version", v.Sequence)
	}
}

// keepAlive publishes heartbeats for v until ctx ends, so that other instances do not call v off.
func (f *Fleet) keepAlive(ctx context.Context, v *version) {
	for topiclog.Sleep(ctx, orphanTime/5) == nil {
		// If this fails for long, the deployment is called off.
		_ = f.append(ctx, record{Plugin: task.PipelineName, Sequence: v.Sequence, Alive: true})
	}
}

// ReachStep implements stream.Swaps.
func (f *Fleet) ReachStep(ctx context.Context, step int64) error {
	f.mu.Lock()
	reached := f.rollout.Step >= step
	f.mu.Unlock()
	if reached || !f.shared() {
		return nil
	}
	if err := f.versionLog.sync(ctx, false); err != nil {
		return err
	}
	// The topic may have lost the step.
	return f.await(ctx, func() bool {
		b := f.ledger.deployments()
		return f.rollout.Step >= min(step, b.rollout().Step) && (b.live() == nil || b.live().ID == f.running.version.ID)
	})
}
