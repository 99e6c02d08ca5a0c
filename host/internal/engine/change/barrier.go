package change

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	pollInterval = 5 * time.Millisecond
	// stallLimit is how long a change waits for tasks that make no progress before it gives up.
	stallLimit = 10 * time.Second
	// A sender can overshoot the event time that all senders were told to reach. The others are then given a later
	// time, after realignAfter with no progress, and up to maxAlignments times.
	realignAfter, maxAlignments = 500 * time.Millisecond, 5
)

// Clock is the source of time for a Change that has to wait.
type Clock interface {
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
}

// Fleet is what a barrier needs from the running instances.
type Fleet interface {
	Clock
	// Hold publishes a step that every task is to commit, and returns its number.
	Hold(ctx context.Context, hold task.Hold) (step int64, err error)
}

// barrier pauses the tasks of a running application until a Change is safe.
type barrier struct {
	*Change
	fleet Fleet
	// inputs are the partitions that the running plan reads, or nil if those are not known.
	inputs []topiclog.Partition
	hold   task.Hold
	step   int64
}

// AwaitTakeOver waits until every task has committed under the live deployment, which must have tasks. An earlier
// Review would miss what that deployment is about to do, such as raise a store's version or fill a new repartition.
func (c *Change) AwaitTakeOver(ctx context.Context, clock Clock, live int64) error {
	// The group may have lost an input's offset. Passing that input to lastCommits makes it search the commits topic.
	var absent []topiclog.Partition
	for began := clock.Now(); ; {
		last, err := c.lastCommits(ctx, absent)
		if err != nil {
			return err
		}
		last = slices.DeleteFunc(last, func(c commit) bool { return c.metadata.Deployment < live })
		absent = absentFrom(last, nil)
		if len(last) > 0 && len(absent) == 0 {
			return nil
		}
		waited := clock.Now().Sub(began)
		if waited > stallLimit {
			return fmt.Errorf("every task must run deployment %d before the next, and %s has not begun to within %v\n"+
				"  try again when `wasmstreams status` shows all tasks running, or stop every instance and start them on the new file", live, describeFirst(absent), stallLimit)
		}
		if len(last) == 0 {
			// If this fails, the next round asks again.
			topics, _ := topiclog.SourceTopics(ctx, c.Cluster, c.Config)
			for _, topic := range topics {
				absent = append(absent, topiclog.Partition{Topic: topic})
			}
		}
		if err := clock.Sleep(ctx, pollInterval+waited/4); err != nil {
			return err
		}
	}
}

func describeFirst(inputs []topiclog.Partition) string {
	if len(inputs) == 0 {
		return "the first"
	}
	return fmt.Sprint("that of ", inputs[0])
}

// Admit returns nil once the Change may take over from the running application. It may leave tasks paused, so the
// caller must publish another step whatever the result. The argument inputs lists the partitions that the application
// reads, or is nil if they are not known. The trials may have been used before.
func (c *Change) Admit(ctx context.Context, fleet Fleet, inputs []topiclog.Partition, trials *Trials) error {
	review, err := c.Check(ctx, trials)
	if err != nil || !c.Live || review.drains == nil && !review.needsStop {
		return err
	}
	b := &barrier{Change: c, fleet: fleet, inputs: inputs}
	if err := b.drain(ctx, review.drains, review.needsStop); err != nil || !review.needsStop {
		return err
	}
	_, err = c.Check(ctx, trials)
	return err
}

func (b *barrier) publish(ctx context.Context, hold task.Hold) (err error) {
	b.hold = hold
	b.step, err = b.fleet.Hold(ctx, hold)
	return err
}

// drain returns when the repartitions are empty and will stay empty. With stop, it also waits until every task has
// stopped.
func (b *barrier) drain(ctx context.Context, repartitions []string, stop bool) error {
	if err := b.publish(ctx, task.Hold{Repartitions: repartitions, All: repartitions == nil}); err != nil {
		return err
	}
	// A survey may find a different partition first each time, so only an obstacle that was never seen counts as
	// progress.
	seen := map[string]bool{}
	moved, alignments := b.fleet.Now(), 0
	for {
		s, err := b.survey(ctx)
		if err != nil {
			return err
		}
		if obstacle := fmt.Sprint(b.step, " ", s.obstacle); !seen[obstacle] {
			seen[obstacle], moved = true, b.fleet.Now()
		}
		next, still := b.hold, b.fleet.Now().Sub(moved)
		switch {
		case s.obstacle == "" && s.stopped && (!stop || b.hold.All):
			return nil
		case still > stallLimit:
			return b.stalled(s)
		case s.obstacle == "":
			next.All = true
		case s.unread != nil && b.hold.All:
			// A timer has fired meanwhile, and written to a repartition. Let the readers run again.
			next.All = false
		case s.unread != nil && len(s.reached) > 0 && alignments < maxAlignments && (alignments == 0 || still > realignAfter*time.Duration(alignments)):
			next.Until, alignments = s.reached, alignments+1
		default:
			if err := b.fleet.Sleep(ctx, pollInterval+still/20); err != nil {
				return err
			}
			continue
		}
		if err := b.publish(ctx, next); err != nil {
			return err
		}
	}
}

// survey is the tasks' progress under the last step that was published.
type survey struct {
	// obstacle describes what the barrier is waiting for, and changes with any progress. It is empty when all tasks
	// have committed the step and the repartitions are empty.
	obstacle string
	// absent names a task that has not committed the step, or is empty.
	absent  string
	unread  *position
	stopped bool
	reached map[string]int64
}

// runningCommits returns the last commits of the running plan. If it can, it leaves out the inputs of earlier plans,
// because each costs a fetch while all tasks are paused.
func (b *barrier) runningCommits(ctx context.Context) ([]commit, error) {
	if b.inputs == nil {
		return b.lastCommits(ctx, nil)
	}
	records, err := b.commitLog().Read(ctx, false, b.inputs)
	return b.relevant(records), err
}

func (b *barrier) survey(ctx context.Context) (s survey, err error) {
	last, err := b.runningCommits(ctx)
	if err != nil {
		return s, err
	}
	s.stopped, s.reached = true, map[string]int64{}
	last = slices.DeleteFunc(last, func(c commit) bool { return c.metadata.Step != b.step || c.metadata.Held == nil })
	if absent := absentFrom(last, b.inputs); len(last) == 0 || len(absent) > 0 {
		s.absent, s.obstacle = describeFirst(absent), fmt.Sprint(len(absent), " absent")
		if b.inputs != nil {
			// Other instances may know of partitions that an input has gained.
			b.inputs = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(b.inputs, absent)), topiclog.Partition.Compare))
		}
		return s, nil
	}
	var clocks int64
	var readers []commit
	for _, commit := range last {
		held := commit.metadata.Held
		s.stopped = s.stopped && held.Stopped
		for topic, reached := range held.Reached {
			s.reached[topic] = max(s.reached[topic], reached)
		}
		if slices.Contains(b.hold.Repartitions, commit.input.Topic) {
			readers, clocks = append(readers, commit), clocks+commit.metadata.Inputs[commit.input.Topic].Time
		}
	}
	slices.SortFunc(readers, func(a, b commit) int { return a.input.Compare(b.input) })
	if s.unread, err = b.firstUnread(ctx, readers, false); s.unread != nil {
		s.obstacle = fmt.Sprint(*s.unread, clocks)
	}
	return s, err
}

func (b *barrier) stalled(s survey) error {
	if s.absent != "" {
		return fmt.Errorf("every task must pause for this change, and %s has not within %v\n  try again when `wasmstreams status` shows all tasks running", s.absent, stallLimit)
	}
	if s.unread == nil {
		return fmt.Errorf("the tasks have not come to rest within %v\n  try again", stallLimit)
	}
	return fmt.Errorf("the repartition %s must be emptied for this change, and its partition %d has stood at offset %d for %v\n"+
		"  change the nodes on one side of it at a time, or pass --allow-unread to let its records meet both versions", s.unread.Topic, s.unread.Partition, s.unread.Offset, stallLimit)
}
