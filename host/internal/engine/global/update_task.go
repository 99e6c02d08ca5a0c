// Package global loads a pipeline's globals and keeps them up to date. A global is a local store that is filled from
// every partition of a topic, and that any task can read.
//
// [Thread] is the goroutine that does this. Its [StateConsumer] polls the topics, and its [UpdateTask] applies the
// records to the stores. Start with [Thread.Run], then read state_consumer.go and update_task.go.
//
// When a swap or a deployment changes a global's [Recipe], a second thread, the rebuild, loads a new store beside the
// live one. A [Successor] then hands that store over to the live thread: see successor.go.
package global

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Offsets holds, for each partition, the next offset to read as Start, and the
// end that it must reach before its store is served.
type Offsets map[topiclog.Partition]topiclog.Bounds

// UpdateTaskConfig is what an UpdateTask works with.
type UpdateTaskConfig struct {
	// Context has no Plugins yet.
	Context  *task.Context
	Versions plugin.Versions
	Cache    *state.Cache
	// Feed describes a topic as it is now.
	Feed func(ctx context.Context, topic string) (state.Feed, error)
	// FailOnInvalidOffset is set by the setting global.on.invalid.offset: fail.
	FailOnInvalidOffset bool
	AcceptDataLoss      []string
	Now                 func() time.Time
}

// UpdateTask applies the records of the global topics to their stores.
type UpdateTask struct {
	UpdateTaskConfig
	// tables is indexed like Plan.Globals.
	tables []*table
	// rebuilding marks the task of a rebuild, which deletes its stores when it closes.
	rebuilding bool
	// mail holds a job that waits for the thread. woken ends a pause when a job arrives.
	mail  chan job
	woken chan struct{}
	// deadline, if set, is when the work is interrupted, just as by a job in the mail.
	deadline time.Time
	status   atomic.Pointer[Status]
}

// table is one global.
type table struct {
	sub       *plan.Subtopology
	topic     string
	storeName string
	store     *state.Store
	task      *task.GlobalTask
	// targets holds, by partition, the end offset that the store must reach before tasks may read it, which sets
	// served. ends holds the latest end offsets that are known.
	targets, ends map[int32]int64
	served        bool
	// places lists where readers find the store: one place for each plan that is still in use.
	places []place
}

type place struct {
	globals *task.Globals
	index   int
}

// serve tells every reader whether the store has loaded.
func (g *table) serve(loaded bool) {
	g.served = loaded
	var store *state.Store
	if loaded {
		store = g.store
	}
	g.places = slices.DeleteFunc(g.places, func(p place) bool { return !p.globals.Serve(p.index, store) })
}

// serveIn makes the store available to the readers of globals too. globals is indexed like the plan of g.sub.
func (g *table) serveIn(globals *task.Globals) {
	if p := (place{globals, g.sub.ID}); !slices.Contains(g.places, p) {
		g.places = append(g.places, p)
	}
	g.serve(g.served)
}

func (g *table) noteOffsets(offsets Offsets) {
	for number, end := range g.ends {
		offsets[topiclog.Partition{Topic: g.topic, Number: number}] = topiclog.Bounds{Start: g.store.Offset(number), End: end}
	}
}

// NewUpdateTask returns a task that is ready for Initialize.
func NewUpdateTask(cfg UpdateTaskConfig) *UpdateTask { return &UpdateTask{UpdateTaskConfig: cfg} }

// Initialize opens the stores, starts each topic's deserializers, handler and
// processor, and returns where to read on.
func (u *UpdateTask) Initialize(ctx context.Context) (Offsets, error) {
	t := u.Context.Plan
	plugins, err := u.Versions.Start(t, t.Globals...)
	if err != nil {
		return nil, err
	}
	u.Context.Plugins = plugins
	offsets := Offsets{}
	for _, sub := range t.Globals {
		g := &table{sub: sub, topic: sub.Sources[0].Topic, storeName: storeName(sub, u.Versions)}
		feed, err := u.feedOf(ctx, g)
		if err == nil && !u.rebuilding {
			err = u.upgrade(g, feed)
		}
		if err != nil {
			return nil, err
		}
		g.store = u.Cache.OpenGlobal(g.storeName)
		g.task = task.NewGlobalTask(u.Context, sub, g.store)
		g.serveIn(u.Context.Globals)
		u.tables = append(u.tables, g)
		if err := u.resumeIn(feed, g, offsets); err != nil {
			return nil, err
		}
	}
	return offsets, nil
}

func (u *UpdateTask) feedOf(ctx context.Context, g *table) (state.Feed, error) {
	feed, err := u.Feed(ctx, g.topic)
	if err != nil {
		return feed, fmt.Errorf("global %q: %w", g.sub.Stores[0].Name, err)
	}
	if u.manifest(g).Global == plan.FillsResults {
		feed.Origin += " results"
	}
	return feed, nil
}

// resumeIn prepares g's store to read feed, emptying it first if need be. It adds to offsets where to
// read next in each partition.
func (u *UpdateTask) resumeIn(feed state.Feed, g *table, offsets Offsets) error {
	if err := u.emptyIfOutdated(g, feed); err != nil {
		return err
	}
	if g.gained(feed) {
		u.Context.Log.Info("A global's topic has gained partitions", "global", g.sub.Stores[0].Name, "partitions", len(feed.Partitions))
		if !g.scattered() && u.keepsLatest(g) {
			return u.loadScattered(feed, g, offsets)
		}
	}
	g.store.Resume(feed, u.Now())
	g.targets, g.ends = map[int32]int64{}, map[int32]int64{}
	for number, bounds := range feed.Partitions {
		g.targets[number], g.ends[number] = bounds.End, bounds.End
		offsets[topiclog.Partition{Topic: g.topic, Number: number}] = topiclog.Bounds{Start: g.store.Offset(number), End: bounds.End}
	}
	return nil
}

func (u *UpdateTask) wipe(g *table, cause error) error {
	name := g.sub.Stores[0].Name
	if u.FailOnInvalidOffset {
		u.Context.Log.Error("Updating global state failed", "global", name, "cause", cause)
		return fmt.Errorf("global %q: %w\n  to rebuild it from its topic, run once with --set global.on.invalid.offset=rebuild", name, cause)
	}
	u.Context.Log.Warn("Updating global state failed; rebuilding it from its topic", "global", name, "cause", cause)
	return u.empty(g)
}

// empty wipes g's store. Tasks that need g wait until it has loaded again.
func (u *UpdateTask) empty(g *table) error {
	g.serve(false)
	return g.store.Wipe()
}

// Rebuild empties the global of a topic whose offsets have become invalid, and returns the offsets to load it from.
// Tasks that need the global wait until it has loaded again.
func (u *UpdateTask) Rebuild(ctx context.Context, topic string, cause error) (Offsets, error) {
	g, offsets := u.table(topic), Offsets{}
	// A topic that is being recreated is missing for a moment.
	for waited := 0; ; waited++ {
		feed, err := u.feedOf(ctx, g)
		if err == nil {
			err = u.checkExpiry(g, feed)
		}
		if waited == 0 && (err == nil || errors.Is(err, topiclog.ErrNoTopic)) {
			if err := u.wipe(g, cause); err != nil {
				return nil, err
			}
		}
		if err == nil {
			return offsets, u.resumeIn(feed, g, offsets)
		} else if !errors.Is(err, topiclog.ErrNoTopic) {
			return nil, err
		}
		if waited%40 == 0 {
			u.Context.Log.Warn("Waiting for a global's topic to be created again", "topic", topic)
		}
		if err := u.pause(ctx, 250*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func (u *UpdateTask) table(topic string) *table {
	for _, g := range u.tables {
		if g.topic == topic {
			return g
		}
	}
	panic("no global reads " + topic)
}

// Update applies what was fetched from one partition. It advances the store's offset past every record that was applied
// or skipped, and never past one that failed.
func (u *UpdateTask) Update(ctx context.Context, fetched topiclog.Fetched) (err error) {
	g := u.table(fetched.Topic)
	g.ends[fetched.Number] = fetched.End
	applied := func(next int64) error {
		g.store.Advance(fetched.Number, next)
		if g.store.MustCheckpoint() {
			if err := g.store.Checkpoint(); err != nil {
				return err
			}
		}
		return errors.Join(ctx.Err(), u.interruption())
	}
	apply := func(records []*kgo.Record) ([]*kgo.Record, error) {
		return g.task.Apply(records, u.Now().UnixMilli(), applied)
	}
	rest := fetched.Records
	if g.scattered() && u.keepsLatest(g) {
		if rest, err = g.latest(rest); err != nil {
			return err
		}
	}
	rest, err = apply(rest)
	for err == nil && len(rest) > 0 {
		if err := u.failIfHeld(g); err != nil {
			return err
		}
		if err = u.pause(ctx, plugin.RetryDelay); err == nil {
			rest, err = apply(rest)
		}
	}
	if err != nil {
		return err
	}
	g.store.Advance(fetched.Number, fetched.Next)
	return u.trim()
}

func (u *UpdateTask) trim() error {
	if u.Cache.Trim() {
		return nil
	}
	err := u.FlushState()
	u.Cache.Trim()
	return err
}

func (g *table) remaining(ends map[int32]int64) (remaining int64) {
	for number, end := range ends {
		remaining += max(0, end-g.store.Offset(number))
	}
	return remaining
}

// Serve lets tasks read the stores that have loaded, and returns how many offsets the other stores have left. heard is
// when the partitions' leaders last answered.
func (u *UpdateTask) Serve(heard time.Time) (remaining int64, err error) {
	for _, g := range u.tables {
		if g.remaining(g.ends) == 0 {
			g.store.CaughtUp(heard)
		}
		if g.served {
			continue
		}
		if left := g.remaining(g.targets); left > 0 {
			remaining += left
			continue
		}
		if err := g.store.Checkpoint(); err != nil {
			return 0, err
		}
		g.serve(true)
	}
	u.publishStatus()
	// Reads by tasks fill the cache too, so it needs trimming even when no record has arrived.
	return remaining, u.trim()
}

// FlushState writes each store's changes and then its checkpoint, in one transaction.
func (u *UpdateTask) FlushState() error {
	for _, g := range u.tables {
		if g.store.Tail() > 0 || g.store.Outdated() {
			if err := g.store.Checkpoint(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close checkpoints and closes the stores, or deletes those of a rebuild, and ends the plugins.
func (u *UpdateTask) Close() (err error) {
	if !u.rebuilding {
		err = u.FlushState()
	}
	for _, g := range u.tables {
		g.serve(false)
		if u.rebuilding {
			err = errors.Join(err, g.store.Remove())
		} else {
			g.store.Close()
		}
	}
	u.tables = nil
	u.Context.Plugins.Close()
	return err
}
