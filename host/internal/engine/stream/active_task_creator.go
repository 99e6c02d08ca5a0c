package stream

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// phase is the stage that an active task has reached in starting up.
type phase uint8

const (
	// created means that the task is waiting for its last commit and its topics' offsets; see opening.
	created phase = iota
	restoring
	running
)

// activeTask is a task that this thread owns, together with its input partitions, producer and commit records.
type activeTask struct {
	*task.StreamTask
	inputs   []topiclog.Partition
	producer *StreamsProducer
	phase    phase
	starts   map[string]task.InputStart
	// These maps are keyed by topic. records holds each input's commit record, without its offset and task metadata.
	// changelogs is the Changelogs map that all those records share. topicIDs holds the id that each of the task's
	// topics had when the task was opened.
	records    map[string]commits.Record
	changelogs map[string]commits.Changelog
	topicIDs   map[string]string
	// since is when the task entered its phase.
	since time.Time
}

// ActiveTaskCreator builds a thread's active tasks, and owns their producers.
type ActiveTaskCreator struct {
	ctx         context.Context
	env         *Environment
	taskContext *task.Context
	cache       *state.Cache
	thread      int
	log         *slog.Logger
	// epoch is the group.Assignment.Epoch of the last assignment.
	epoch int64
	// threadProducer is nil under exactly_once_alpha, where each task has its own.
	threadProducer *StreamsProducer
	stopFencing    context.CancelFunc
	// doubts is keyed by topic. It is kept here so that it survives when a producer is replaced.
	doubts map[string]*doubts
}

func newActiveTaskCreator(ctx context.Context, env *Environment, taskContext *task.Context, cache *state.Cache, thread int, log *slog.Logger) (*ActiveTaskCreator, error) {
	c := &ActiveTaskCreator{ctx: ctx, env: env, taskContext: taskContext, cache: cache, thread: thread, log: log, doubts: map[string]*doubts{}}
	return c, c.ReplaceThreadProducer()
}

// ReplaceThreadProducer abandons the thread's producer and all that it has not committed.
func (c *ActiveTaskCreator) ReplaceThreadProducer() (err error) {
	c.Close()
	id := ""
	switch s := c.env.Settings; s.Guarantee {
	case config.ExactlyOnceAlpha:
		return nil
	case config.ExactlyOnceV2:
		id = fmt.Sprintf("%s-%s-%d", s.ApplicationID, c.env.ProcessID, c.thread)
	}
	producer, err := c.newProducer(fmt.Sprintf("producer-%d", c.thread), id)
	if err != nil {
		return err
	}
	c.threadProducer = producer
	// Even a thread that gets no task must end the transaction that its previous producer left open. The error can be
	// ignored, because opening a task fences again and reports any failure.
	fencing, stop := context.WithCancel(c.ctx)
	c.stopFencing = stop
	c.env.Go(func() { _ = producer.Fence(fencing) })
	return nil
}

// CreateTasks builds a task for each id, to read the partitions given.
func (c *ActiveTaskCreator) CreateTasks(assigned map[plan.TaskID][]topiclog.Partition) (tasks []*activeTask, err error) {
	for _, id := range slices.SortedFunc(maps.Keys(assigned), plan.TaskID.Compare) {
		states, err := task.OpenStateManager(c.cache, c.env.Plan.Subtopologies[id.Subtopology], id.Partition, c.env.Now())
		if err != nil {
			return tasks, err
		}
		t, err := c.create(id, assigned[id], states)
		if err != nil {
			return tasks, err
		}
		tasks = append(tasks, t)
	}
	return tasks, nil
}

// CreateActiveTaskFromStandby promotes a standby, whose stores stay open.
func (c *ActiveTaskCreator) CreateActiveTaskFromStandby(standby *task.StandbyTask, inputs []topiclog.Partition) (*activeTask, error) {
	return c.create(standby.ID, inputs, standby.State)
}

// create builds an active task. It takes ownership of states, and closes them if it fails.
func (c *ActiveTaskCreator) create(id plan.TaskID, inputs []topiclog.Partition, states *task.StateManager) (*activeTask, error) {
	producer := c.threadProducer
	if producer == nil {
		var err error
		name := id.String()
		if producer, err = c.newProducer("producer-"+name, c.env.Settings.ApplicationID+"-"+name); err != nil {
			states.Close()
			return nil, err
		}
	}
	return c.createWith(producer, id, inputs, states), nil
}

func (c *ActiveTaskCreator) createWith(producer *StreamsProducer, id plan.TaskID, inputs []topiclog.Partition, states *task.StateManager) *activeTask {
	topics := make([]string, len(inputs))
	for i, input := range inputs {
		topics[i] = input.Topic
	}
	t := task.NewStreamTask(c.taskContext, id, topics, states, task.NewRecordCollector(producer))
	c.log.Log(c.ctx, config.LevelTrace, fmt.Sprintf("Created task %s with assigned partitions %v", id, inputs))
	c.env.Stats.TasksCreated.Add(1)
	return &activeTask{StreamTask: t, inputs: inputs, producer: producer, since: c.env.Now()}
}

// CloseTaskProducer closes the producer of t, unless t shares the thread's producer.
func (c *ActiveTaskCreator) CloseTaskProducer(t *activeTask) {
	if c.env.Settings.Guarantee == config.ExactlyOnceAlpha {
		t.producer.Close()
	}
}

// Close closes the thread's producer.
func (c *ActiveTaskCreator) Close() {
	if c.threadProducer != nil {
		c.stopFencing()
		c.threadProducer.Close()
		c.threadProducer = nil
	}
}
