package stream

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// For hurrySpell after a deployment step, threads commit more often, since the next step waits for a commit.
const hurriedCommitInterval, hurrySpell = 10 * time.Millisecond, 300 * time.Millisecond

// Successor returns the environment for another plan and layout. It shares everything else with e.
func (e *Environment) Successor(next *plan.Plan, layout plan.Layout) *Environment {
	successor := &Environment{
		Scheduler: e.Scheduler, Settings: e.Settings, ProcessID: e.ProcessID, Plan: next, Cluster: e.Cluster, Topics: e.Topics,
		DB: e.DB, Member: e.Member, Log: e.Log, Swaps: e.Swaps, OnCommit: e.OnCommit, Stats: e.Stats,
	}
	successor.SetLayout(layout)
	return successor
}

// Roll has every thread apply a deployment step that does not change the plan.
func (s *Threads) Roll(rollout task.Rollout) {
	s.each(func(_ int, t *thread) {
		t.do(func() error {
			t.roll(rollout)
			return nil
		})
	})
}

func (t *thread) roll(rollout task.Rollout) {
	t.taskContext.Rollout, t.hurryUntil, t.backlog = rollout, t.env.Now().Add(hurrySpell), true
	for _, a := range t.tasks.active {
		if a.phase == running {
			a.RolloutChanged()
		}
	}
}

// Deploy has every thread commit, and then continue under env with one of contexts, which Deploy takes ownership of. It
// returns the longest pause of any thread, not counting the commit. It must not run concurrently with Assign, unless
// both plans have the same tasks.
func (s *Threads) Deploy(env *Environment, contexts []*task.Context, heirs plan.Heirs) time.Duration {
	pauses := make([]time.Duration, len(s.threads))
	s.each(func(i int, t *thread) {
		unused := contexts[i].Plugins
		t.do(func() (err error) {
			if err = t.tasks.commit(); err == nil {
				started := time.Now()
				unused = t.taskContext.Plugins
				err = t.deploy(env, contexts[i], heirs)
				pauses[i] = time.Since(started)
			}
			return err
		})
		unused.Close()
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, held := range s.held {
		s.held[i].Active, s.held[i].Standby = heirs.All(held.Active, env.Layout()), heirs.All(held.Standby, env.Layout())
	}
	s.environment.Store(env)
	return slices.Max(pauses)
}

// deploy switches the thread to env. It must follow a commit. The caller closes the previous plugin instances.
func (t *thread) deploy(env *Environment, next *task.Context, heirs plan.Heirs) error {
	m, before := t.tasks, t.env
	next.Spill = t.taskContext.Spill
	t.env, m.env, m.creator.env, m.changelogs.env = env, env, env, env
	t.taskContext, m.creator.taskContext = next, next
	t.hurryUntil, t.backlog = env.Now().Add(hurrySpell), true

	// A per-task producer has the task's id in its transactional id, so it is kept only if the topology is unchanged.
	keepsProducers := writesAlike(before, env) && (m.creator.threadProducer != nil || before.Plan.Hash == env.Plan.Hash)
	var errs []error
	if !keepsProducers {
		errs = append(errs, m.creator.ReplaceThreadProducer())
	}
	// All tasks release their stores before any task opens new ones, since a store may move between tasks.
	var resumptions []func() error
	for _, old := range slices.Clone(m.active) {
		resume, err := m.succeed(old, before, heirs, keepsProducers)
		resumptions, errs = append(resumptions, resume), append(errs, err)
	}
	standbys := m.standby
	m.standby = nil
	for _, old := range standbys {
		resume, err := m.succeedStandby(old, heirs)
		resumptions, errs = append(resumptions, resume), append(errs, err)
	}
	for _, resume := range resumptions {
		if resume != nil {
			errs = append(errs, resume())
		}
	}
	m.openCreated()
	return errors.Join(errs...)
}

// writesAlike reports whether a producer that was made for one environment suits the other.
func writesAlike(a, b *Environment) bool {
	unusual := func(e *Environment) map[string]partitioner.Partitioner {
		partitioners := maps.Clone(e.Plan.Partitioners)
		maps.DeleteFunc(partitioners, func(_ string, by partitioner.Partitioner) bool { return by == partitioner.Murmur2 })
		return partitioners
	}
	letters := a.Settings.DeadLetterTopic
	return maps.Equal(unusual(a), unusual(b)) && a.Plan.SinkMayWrite(letters) == b.Plan.SinkMayWrite(letters)
}

// succeed ends a task of the old plan, and replaces it with its heir, the matching task of the new plan. An heir with
// the same topics continues from what the thread has just committed. Any other heir is created by resume, and reads its
// last commit from Kafka.
func (m *TaskManager) succeed(old *activeTask, before *Environment, heirs plan.Heirs, keepsProducer bool) (resume func() error, err error) {
	id, found := heirs.Of(old.ID, m.env.Layout())
	if !found {
		m.detach(old)
		return nil, m.closeCleanly(old.State)
	}
	sub, inputs := m.env.Plan.Subtopologies[id.Subtopology], m.env.inputsOf(id)
	sameRoutes := !slices.ContainsFunc(inputs, func(p topiclog.Partition) bool {
		was := before.Plan.Source(p.Topic)
		return was == nil || was.Route.String() != m.env.Plan.Source(p.Topic).Route.String()
	})
	if !keepsProducer || old.phase != running || !slices.Equal(sorted(inputs), sorted(old.inputs)) || !old.State.HasStoresOf(sub) || !sameRoutes {
		m.detach(old)
		return func() error {
			if err := old.State.Reopen(m.cache, sub, id.Partition, m.env.Now()); err != nil {
				return err
			}
			heir, err := m.creator.create(id, inputs, old.State)
			if err == nil {
				m.active = append(m.active, heir)
			}
			return err
		}, old.State.Release(sub, m.env.Now())
	}
	handover, err := old.Handover()
	m.withdraw(old)
	heir := m.creator.createWith(old.producer, id, inputs, old.State)
	heir.Succeed(handover)
	heir.phase, heir.starts, heir.records, heir.changelogs, heir.topicIDs = restoring, handover.Starts, old.records, old.changelogs, old.topicIDs
	m.active = append(m.active, heir)
	return nil, errors.Join(err, old.State.Reopen(m.cache, sub, id.Partition, m.env.Now()))
}

func sorted(partitions []topiclog.Partition) []topiclog.Partition {
	return slices.SortedFunc(slices.Values(partitions), topiclog.Partition.Compare)
}

func (m *TaskManager) succeedStandby(old *standbyTask, heirs plan.Heirs) (resume func() error, err error) {
	id, found := heirs.Of(old.ID, m.env.Layout())
	if !found {
		m.changelogs.Unregister(old.State)
		return nil, m.closeCleanly(old.State)
	}
	sub, heir := m.env.Plan.Subtopologies[id.Subtopology], &standbyTask{StandbyTask: &task.StandbyTask{ID: id, State: old.State}}
	if old.State.HasStoresOf(sub) {
		heir.reading, heir.loaded = old.reading, old.loaded
	} else {
		m.changelogs.Unregister(old.State)
	}
	m.standby = append(m.standby, heir)
	return func() error { return old.State.Reopen(m.cache, sub, id.Partition, m.env.Now()) }, old.State.Release(sub, m.env.Now())
}

// announce writes a notice to the repartitions that t writes, which tells their readers the deployment that the
// following records come from. Each producer does so once for each deployment.
func (m *TaskManager) announce(t *activeTask, now time.Time) {
	liveAt := m.creator.taskContext.Rollout.LiveAt
	if liveAt == 0 {
		return
	}
	for _, topic := range t.Repartitions() {
		if t.producer.announced[topic] == liveAt {
			continue
		}
		t.producer.announced[topic] = liveAt
		for partition := range m.env.Layout().Topics[topic] {
			t.producer.Send(&topiclog.Output{Topic: topic, Partition: partition, Value: task.NoticeRecord(liveAt), Timestamp: now.UnixMilli()})
		}
		t.Reported()
	}
}

// followSenders has this instance catch up with a deployment that is already run by a sender, which is a task that
// writes to a repartition that this thread reads.
func (m *TaskManager) followSenders() {
	var step int64
	for _, t := range m.active {
		step = max(step, t.Awaited())
	}
	if step == 0 || m.following {
		return
	}
	m.following = true
	env := m.env
	env.Go(func() {
		var err error
		if env.Swaps != nil {
			err = env.Swaps.ReachStep(m.ctx, step)
		}
		if err != nil {
			_ = env.Sleep(m.ctx, time.Second)
		}
		m.post(func() error {
			m.following = false
			for i := 0; err == nil && i < len(m.active); i++ {
				m.active[i].GiveUpOn(step)
			}
			return nil
		})
	})
}

// Roll is Threads.Roll.
func (s *Stepper) Roll(rollout task.Rollout) { s.thread.roll(rollout) }

// Deploy is Threads.Deploy.
func (s *Stepper) Deploy(env *Environment, taskContext *task.Context, heirs plan.Heirs) error {
	if err := s.thread.tasks.commit(); err != nil {
		return err
	}
	defer s.thread.taskContext.Plugins.Close()
	return s.thread.deploy(env, taskContext, heirs)
}
