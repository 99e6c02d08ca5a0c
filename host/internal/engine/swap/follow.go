package swap

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/global"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// maxReasonBytes limits the error text in a published record, so that a plugin's message cannot bloat the topic.
const maxReasonBytes = 4096

// followPlugin switches this instance to each new version of a plugin, until ctx ends.
func (m *Manager) followPlugin(ctx context.Context, t *localPlugin) {
	var current *version
	changed := func() bool {
		next := m.swapped(t)
		if next == nil || current != nil && next.ID == current.ID {
			return false
		}
		current = next
		return true
	}
	for err := m.await(ctx, changed); err == nil; {
		whileCurrent, end := context.WithCancel(ctx)
		s := &rollout{Manager: m, local: t, v: current, life: ctx}
		s.work.Go(func() { s.run(whileCurrent) })
		err = m.await(ctx, changed)
		end()
		s.work.Wait()
	}
}

// rollout is one instance's work on one plugin version while that version is current: the cut-over, the probation and
// the reports.
type rollout struct {
	*Manager
	local *localPlugin
	v     *version
	// life is a context that outlasts the version. Publishing a rollback needs it, because the rollback ends the
	// version.
	life   context.Context
	work   sync.WaitGroup
	report InstanceReport
	// failed is guarded by the lock of the Manager.
	failed bool
}

func (s *rollout) run(ctx context.Context) {
	s.mu.Lock()
	live, running := s.local.live, s.local.running
	s.mu.Unlock()
	if s.v.ID == s.local.base.ID {
		// The version came with the deployment. So it is running already, and the deployment's probation covers it.
		s.update(func() { s.local.running = s.v })
		s.commitCutovers(ctx)
		s.tell(Live, "")
		return
	}
	if running.ID == s.v.ID {
		s.work.Go(func() { s.watch(ctx, live.Probation) })
	} else if live = s.persist(ctx); live == nil {
		return
	}

	s.commitCutovers(ctx)
	if p := live.Probation; p != nil {
		s.tell(Probation, "")
		for wait := s.v.probation(); ; wait = 100 * time.Millisecond {
			if topiclog.Sleep(ctx, wait) != nil {
				return
			}
			if p.Pass(s.v.probation()) {
				break
			}
		}
		s.cfg.Log.Info("Plugin passed probation", "plugin", s.local.name, "version", s.v.Sequence)
		s.update(func() { s.local.state = Live })
		s.sweep(s.local, s.v, nil)
	}
	s.tell(Live, "")
}

// commitCutovers makes the threads commit, so that a cut-over becomes final even in a partition with nothing to
// process.
func (f *Fleet) commitCutovers(ctx context.Context) {
	f.mu.Lock()
	threads := f.threads
	f.mu.Unlock()
	if threads != nil {
		threads.Commit(ctx, false)
	}
}

// persist retries the cut-over until it succeeds. It returns nil if the version stops being current first.
func (s *rollout) persist(ctx context.Context) *plugin.Version {
	for {
		live, err := s.cutOver(ctx)
		if err == nil {
			return live
		}
		if ctx.Err() != nil || errors.Is(err, context.Canceled) {
			return nil
		}
		s.cfg.Log.Error("A new version does not load, and the one before goes on", "plugin", s.local.name, "version", s.v.Sequence, "error", err)
		if !errors.Is(err, errDownload) && !errors.Is(err, errUnfilled) {
			s.fail(ctx, err)
		}
		if topiclog.Sleep(ctx, retryInterval) != nil {
			return nil
		}
	}
}

func (s *rollout) cutOver(ctx context.Context) (*plugin.Version, error) {
	t, v := s.local, s.v
	next, err := s.load(ctx, t, v, v.reversible() && v.probation() > 0)
	if err != nil {
		return nil, err
	}
	s.work.Go(func() { s.watch(ctx, next.Probation) })

	s.cutting.RLock()
	defer s.cutting.RUnlock()
	if s.globals != nil {
		if s.globals.Rebuilds(next) {
			s.cfg.Log.Info("Rebuilding the globals of a plugin, while the old ones serve", "plugin", t.name, "version", v.Sequence)
			s.tell(Rebuilding, "")
		}
		offsets, err := s.globals.Swap(ctx, next)
		if err != nil {
			return nil, err
		}
		s.report.Globals = listOffsets(offsets)
	}
	if s.threads != nil {
		pause, err := s.threads.Swap(ctx, next)
		if err != nil {
			return nil, err
		}
		s.report.PauseMicros = pause.Microseconds()
	}
	s.install(t, v, next)
	s.cfg.Log.Info("Swapped plugin", "plugin", t.name, "version", v.Sequence, "origin", string(v.Origin), "sha256", next.Digest)
	return next, nil
}

// install records that every thread now runs live, which is v as compiled, and frees the versions that are no longer
// needed.
func (m *Manager) install(t *localPlugin, v *version, live *plugin.Version) {
	m.update(func() {
		t.running, t.live, t.state = v, live, Live
		if live.Probation != nil {
			t.state = Probation
		}
	})
	m.sweep(t, v, live.Probation)
}

func listOffsets(offsets global.Offsets) (list []Offset) {
	for partition, bounds := range offsets {
		list = append(list, Offset{partition.Topic, partition.Number, bounds.Start})
	}
	slices.SortFunc(list, compareOffsets)
	return list
}

func compareOffsets(a, b Offset) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

func (s *rollout) watch(ctx context.Context, p *plugin.Probation) {
	if p == nil {
		return
	}
	select {
	case <-p.Failed():
		s.fail(ctx, p.Reason())
	case <-ctx.Done():
	}
}

// fail reports why the version cannot run on this instance. If the version is reversible, fail also publishes a
// rollback.
func (s *rollout) fail(ctx context.Context, cause error) {
	reason := s.publishable(cause)
	s.tell(Failed, reason)
	if !s.v.reversible() {
		return
	}
	s.cfg.Log.Error("Rolling a plugin back", "plugin", s.local.name, "version", s.v.Sequence, "cause", cause.Error())
	for {
		err := s.publish(s.life, s.local, s.v, s.v.rollback(reason), nil)
		if err == nil || errors.Is(err, errOvertaken) || topiclog.Sleep(ctx, upkeepInterval) != nil {
			return
		}
		s.cfg.Log.Warn("Publishing a rollback failed, and will be retried", "plugin", s.local.name, "error", err)
	}
}

// tell queues this instance's report on the version. Probation does not overwrite a failure, and only a failure
// overwrites a published report of Live, such as one from before a restart.
func (s *rollout) tell(state State, reason string) {
	report := InstanceReport{Process: s.cfg.Dir.ProcessID, Endpoint: s.endpoint(), State: state, Error: reason}
	if state != Failed {
		report.PauseMicros, report.Globals = s.report.PauseMicros, s.report.Globals
	}
	r := record{Plugin: s.local.name, Sequence: s.v.Sequence, Report: &report}
	s.update(func() {
		if p := s.ledger.entryOf[r.key()]; p != nil && state != Failed && p.records[r.key()].Report.State == Live {
			return
		}
		if state == Probation && s.failed {
			return
		}
		s.failed, s.outbox = state == Failed, append(s.outbox, r)
	})
}
