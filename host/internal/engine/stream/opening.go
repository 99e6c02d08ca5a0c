package stream

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// opening is a background look-up of the last commits and the topics' offsets for new tasks. It runs off the thread,
// because it may have to wait for a dead owner's transaction to time out.
type opening struct {
	active  []*activeTask
	standby []*standbyTask
	// changelogs lists the changelog topics of all these tasks. It is collected beforehand, because a deployment may
	// change their stores during the look-up.
	changelogs []string
	cancel     context.CancelFunc

	commits commits.Records
	// extents holds the offset ranges of the tasks' topics, up to the high watermark. Missing topics are left out.
	extents map[string]topiclog.Extent
	// readable holds the ranges of the inputs up to the last stable offset, where an open transaction begins.
	readable map[string]topiclog.Extent
	// recent holds the start offsets for auto.offset.reset: by_duration. Inputs with no recent record are left out.
	recent map[topiclog.Partition]int64
}

// openCreated starts an opening for the tasks that need one, unless one for the same tasks is under way.
func (m *TaskManager) openCreated() {
	next := &opening{}
	for _, t := range m.active {
		if t.phase == created {
			next.active, next.changelogs = append(next.active, t), appendChangelogs(next.changelogs, t.State)
		}
	}
	for _, t := range m.standby {
		if !t.reading {
			next.standby, next.changelogs = append(next.standby, t), appendChangelogs(next.changelogs, t.State)
		}
	}
	if old := m.opening; old != nil {
		if slices.Equal(old.active, next.active) && slices.Equal(old.standby, next.standby) {
			return
		}
		old.cancel()
	}
	m.opening = nil
	if len(next.active)+len(next.standby) == 0 {
		return
	}

	var ctx context.Context
	ctx, next.cancel = context.WithCancel(m.ctx)
	m.opening = next
	env, epoch, delay := m.env, m.epoch, m.backoff()
	m.env.Go(func() {
		defer next.cancel()
		err := env.Sleep(ctx, delay)
		if err == nil {
			err = next.ask(ctx, env, epoch)
		}
		if err == nil {
			err = next.awaitVersions(ctx, env.Swaps)
		}
		m.post(func() error { return m.opened(next, err) })
	})
}

// ask does the look-up, in an order that misses no transaction of a task's earlier owner. First, fencing ends any
// transaction with our transactional id. Then, reading stable offsets waits for any other that could still commit. Only
// after both is the changelog's end sure to cover all that was committed.
func (o *opening) ask(ctx context.Context, env *Environment, epoch int64) (err error) {
	var owned, watched []topiclog.Partition
	topics := append([]string{env.Settings.CommitsTopic()}, o.changelogs...)
	for _, t := range o.active {
		// An instance that the group has evicted must not fence the task's new owner.
		if err := env.Member.Confirm(ctx, epoch); err != nil {
			return err
		}
		if err := t.producer.Fence(ctx); err != nil {
			return err
		}
		owned = append(owned, t.inputs...)
	}
	for _, t := range o.standby {
		watched = append(watched, env.inputsOf(t.ID)...)
	}
	if o.commits, err = env.commits().Read(ctx, true, owned); err != nil {
		return err
	}
	inputs := slices.Collect(maps.Keys(topiclog.ByTopic(owned)))
	for _, p := range owned {
		if o.commits[p].Source == 0 {
			// The commit of partition 0 shows whether this partition was added after the application began.
			watched = append(watched, topiclog.Partition{Topic: p.Topic})
		}
	}
	// Other tasks may be in the middle of a commit at any time, so this cannot wait for stable offsets.
	others, err := env.commits().Read(ctx, false, slices.Compact(slices.SortedFunc(slices.Values(watched), topiclog.Partition.Compare)))
	if err != nil {
		return err
	}
	if len(o.changelogs) > 0 && slices.ContainsFunc(owned, func(p topiclog.Partition) bool { return o.commits[p].Metadata().Plan != env.Plan.Hash }) {
		// Under an earlier plan, the stores may have belonged to tasks with other inputs.
		all, err := env.commits().ReadAll(ctx, nil)
		if err != nil {
			return err
		}
		maps.Copy(others, all)
	}
	for p, record := range others {
		if !slices.Contains(owned, p) {
			o.commits[p] = record
		}
	}

	err = env.Cluster.Persist(ctx, "finding out where new tasks stand", func() (err error) {
		if o.readable, err = env.Cluster.ExistingExtents(ctx, topiclog.LastStable, inputs...); err == nil {
			o.extents, err = env.Cluster.ExistingExtents(ctx, topiclog.HighWatermark, slices.Concat(inputs, topics)...)
		}
		return err
	})
	if err == nil {
		env.NoteEnds(o.extents)
		err = o.findRecent(ctx, env, owned)
	}
	if err == nil && slices.ContainsFunc(owned, func(p topiclog.Partition) bool { return o.commits[p].Pattern != "" && o.wasRecreated(p) }) {
		err = env.CheckDeletions(ctx, env.Plan)
	}
	if err != nil || len(o.active) == 0 {
		return err
	}
	// Confirm again: a new owner may have committed and purged a repartition meanwhile, which would look like a loss.
	return env.Member.Confirm(ctx, epoch)
}

// findRecent fills o.recent. It must run after the end offsets were read: an input with no recent record starts at its
// end, and in the other order it would skip a record that arrived in between.
func (o *opening) findRecent(ctx context.Context, env *Environment, owned []topiclog.Partition) error {
	unread := slices.DeleteFunc(slices.Clone(owned), func(p topiclog.Partition) bool { return o.commits[p].Source != 0 })
	if env.Settings.AutoOffsetReset != config.ResetByDuration || len(unread) == 0 {
		return nil
	}
	since := env.Now().Add(-env.Settings.ResetDuration)
	return env.Cluster.Persist(ctx, "finding the first recent records", func() (err error) {
		o.recent, err = env.Cluster.OffsetsAt(ctx, since, slices.Sorted(maps.Keys(topiclog.ByTopic(unread)))...)
		return err
	})
}

func appendChangelogs(topics []string, states *task.StateManager) []string {
	for _, store := range states.Stores {
		if !slices.Contains(topics, store.Changelog.Topic) {
			topics = append(topics, store.Changelog.Topic)
		}
	}
	return topics
}

func (o *opening) readableEnd(p topiclog.Partition) int64 {
	return max(o.extents[p.Topic].Partitions[p.Number].Start, o.readable[p.Topic].Partitions[p.Number].End)
}

// firstPartitions is how many partitions p's topic had when the application first read it, or zero.
func (o *opening) firstPartitions(p topiclog.Partition) int32 {
	return cmp.Or(o.commits[p].FirstPartitions, o.commits[topiclog.Partition{Topic: p.Topic}].FirstPartitions)
}

// opened runs on the thread, with the result of ask.
func (m *TaskManager) opened(o *opening, err error) error {
	if m.opening != o {
		return nil
	}
	m.opening = nil
	if _, unreadable := errors.AsType[*commits.FormatError](err); unreadable {
		return err
	} else if _, lost := errors.AsType[deletionLoss](err); lost {
		return err
	} else if err != nil {
		return m.recover(o.active, err)
	}

	for _, t := range o.standby {
		changelogs, err := m.checkChangelogs(t.State, m.env.inputsOf(t.ID), o)
		if err == nil {
			err = m.changelogs.Register(t.State, changelogs, o.extents, true)
		}
		if err != nil {
			return err
		}
		t.reading = true
	}
	waits := false
	for _, t := range o.active {
		if o.lacksMatch(m.env.Plan, t) {
			waits = true
		} else if err := m.beginRestore(t, o); err != nil {
			return err
		}
	}
	if waits {
		// Delay the next opening. backoff gives no delay until the second failure.
		m.failures = max(2, m.failures)
		m.openCreated()
	}
	return nil
}

func (m *TaskManager) beginRestore(t *activeTask, o *opening) (err error) {
	if t.changelogs, err = m.checkChangelogs(t.State, t.inputs, o); err != nil {
		return err
	}
	if err := m.position(t, o); err != nil {
		return err
	}
	commitsTopic := m.env.Settings.CommitsTopic()
	if o.extents[commitsTopic].ID == "" {
		return deletedWhileRunning(commitsTopic)
	}
	t.topicIDs = map[string]string{}
	for _, topic := range appendChangelogs(slices.AppendSeq([]string{commitsTopic}, maps.Keys(t.records)), t.State) {
		t.topicIDs[topic] = o.extents[topic].ID
	}
	if err := m.changelogs.Register(t.State, t.changelogs, o.extents, false); err != nil {
		return err
	}
	if slices.ContainsFunc(t.inputs, func(p topiclog.Partition) bool {
		return o.commits[p].Metadata().Deployment != m.creator.taskContext.Rollout.Version
	}) {
		// The task's last owner ran another deployment, and may have written after this producer's notices. So the
		// notices must be sent again.
		clear(t.producer.announced)
	}
	t.phase, t.since = restoring, m.env.Now()
	// Even an up-to-date store has one offset left to read: the marker of its last transaction.
	if remaining := m.changelogs.Remaining(t.State); remaining > int64(len(t.State.Stores)) {
		m.log.Info("Restoring task", "task", t.ID.String(), "offsets", remaining)
	}
	return nil
}
