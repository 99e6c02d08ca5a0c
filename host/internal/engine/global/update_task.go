// Package global keeps every partition of the global topics in local stores.
package global

import (
	"context"
	"errors"
	"fmt"
	"strings"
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
	// FailOnInvalidOffset is global.on.invalid.offset: fail.
	FailOnInvalidOffset bool
	AcceptDataLoss      []string
	Now                 func() time.Time
}

// UpdateTask applies the records of the global topics to their stores.
type UpdateTask struct {
	UpdateTaskConfig
	// tables is indexed like Plan.Globals.
	tables []*table
	// mail holds a swap that waits for the thread.
	mail   chan func() error
	status atomic.Pointer[Status]
}

// table is one global.
type table struct {
	sub   *plan.Subtopology
	topic string
	store *state.Store
	task  *task.GlobalTask
	// targets holds the ends that the store must reach before it is served,
	// and ends the last that are known.
	targets, ends map[int32]int64
	served        bool
}

// NewUpdateTask returns a task that is ready for Initialize.
func NewUpdateTask(cfg UpdateTaskConfig) *UpdateTask { return &UpdateTask{UpdateTaskConfig: cfg} }

// Initialize opens the stores, starts each topic's deserializers, handler and
// processor, and returns where to read on.
func (u *UpdateTask) Initialize(ctx context.Context) (Offsets, error) {
	t := u.Context.Plan
	var err error
	if u.Context.Plugins, err = u.Versions.Start(t, t.Globals...); err != nil {
		return nil, err
	}
	offsets := Offsets{}
	for _, sub := range t.Globals {
		store, err := u.Cache.Open(storeID(sub, u.Versions), state.Options{})
		if err != nil {
			return nil, err
		}
		g := &table{sub: sub, topic: sub.Sources[0].Topic, store: store, task: task.NewGlobalTask(u.Context, sub, store)}
		u.tables = append(u.tables, g)
		if err := u.resume(ctx, g, offsets); err != nil {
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
	feed.Origin += " " + recipe(g.sub)
	if u.manifest(g).Global == plan.FillsResults {
		feed.Origin += " results"
	}
	return feed, nil
}

func (u *UpdateTask) resume(ctx context.Context, g *table, offsets Offsets) error {
	feed, err := u.feedOf(ctx, g)
	if err != nil {
		return err
	}
	return u.resumeIn(feed, g, offsets)
}

// resumeIn adds to offsets where to read on in each partition of feed.
func (u *UpdateTask) resumeIn(feed state.Feed, g *table, offsets Offsets) error {
	if err := u.fit(g, feed); err != nil {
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

// recipe names the plugins that shape a global, so that naming others rebuilds it.
func recipe(sub *plan.Subtopology) string {
	var names []string
	for _, node := range sub.Nodes {
		for _, slot := range []*plan.Slot{node.Key, node.Value, node.Processor} {
			if slot != nil {
				names = append(names, slot.Part+":"+slot.Plugin.Name)
			}
		}
	}
	return strings.Join(names, ",")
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

// empty has tasks that need g wait until it has loaded again.
func (u *UpdateTask) empty(g *table) error {
	u.Context.Globals.Serve(g.sub.ID, nil)
	g.served = false
	return g.store.Wipe()
}

// Rebuild empties the globals of a topic that cannot be read on, and returns
// where to read it from. Tasks that need them wait until they have loaded again.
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
		if err := topiclog.Sleep(ctx, 250*time.Millisecond); err != nil {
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

// Update applies what was fetched from one partition. It notes the offset of
// every record that is done with, skipped ones too, and of none that failed.
func (u *UpdateTask) Update(ctx context.Context, fetched topiclog.Fetched) (err error) {
	g := u.table(fetched.Topic)
	g.ends[fetched.Number] = fetched.End
	applied := func(next int64) error {
		g.store.Advance(fetched.Number, next)
		if g.store.MustCheckpoint() {
			return g.store.Checkpoint()
		}
		return ctx.Err()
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
		if len(u.mail) > 0 {
			return errInterrupted
		}
		if err = topiclog.Sleep(ctx, plugin.RetryDelay); err == nil {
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

// Serve lets tasks read the stores that have loaded, and returns how many
// offsets the others have left. Heard is when the leaders last answered.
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
		u.Context.Globals.Serve(g.sub.ID, g.store)
		g.served = true
	}
	u.publishStatus()
	// Readers fill the cache too.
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

// Close checkpoints and closes the stores, and ends the plugins.
func (u *UpdateTask) Close() error {
	err := u.FlushState()
	for _, g := range u.tables {
		u.Context.Globals.Serve(g.sub.ID, nil)
		g.store.Close()
	}
	u.tables = nil
	u.Context.Plugins.Close()
	return err
}
