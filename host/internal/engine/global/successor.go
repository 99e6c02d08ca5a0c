package global

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// takeOverPatience bounds how long TakeOver waits for a thread that is stuck, as on a broker that does not answer.
const takeOverPatience = 10 * time.Second

// Successor holds the globals of another plan, or of other plugin versions, ready to replace those that a Thread runs.
// Only one goroutine at a time may use it, and Release must be called.
type Successor struct {
	thread   *Thread
	context  *task.Context
	versions plugin.Versions
	// rebuild is nil when no global is new or changed.
	rebuild  *rebuild
	tookOver bool

	// Release frees these. Before the takeover, they are the successor's own. After it, they are those that it replaced.
	plugins plugin.Set
	globals *task.Globals
	stores  []*state.Store
}

// Prepare loads the new and changed globals of taskContext's plan beside the live ones, and returns when they have
// caught up. They keep following their topics, even after ctx has ended. Prepare takes ownership of taskContext, whose
// Globals must be the thread's own or come from its Successor method.
func (t *Thread) Prepare(ctx context.Context, taskContext *task.Context, versions plugin.Versions) (*Successor, error) {
	plugins, err := versions.Start(taskContext.Plan, taskContext.Plan.Globals...)
	if err != nil {
		return nil, err
	}
	taskContext.Plugins = plugins
	s := &Successor{thread: t, context: taskContext, versions: maps.Clone(versions), plugins: plugins}
	if err := s.load(ctx); err != nil {
		return nil, errors.Join(err, s.Release())
	}
	return s, nil
}

func (s *Successor) load(ctx context.Context) (err error) {
	t := s.thread
	// The thread runs jobs only once it has opened its stores. Wait for that here, so that TakeOver does not have to.
	if err := t.do(ctx, func(context.Context) error { return nil }); err != nil {
		return err
	}
	subs := t.lacking(s.context.Plan, s.versions)
	if len(subs) == 0 {
		return nil
	}
	if s.rebuild, err = t.startRebuild(s.context, subs, s.versions); err != nil {
		return err
	}
	return s.rebuild.await(ctx)
}

// lacking returns the globals of next that the thread does not run with the same recipe.
func (t *Thread) lacking(next *plan.Plan, versions plugin.Versions) []*plan.Subtopology {
	liveContext, liveVersions := t.running()
	live := map[string]bool{}
	for _, sub := range liveContext.Plan.Globals {
		live[storeName(sub, liveVersions)] = true
	}
	return slices.DeleteFunc(slices.Clone(next.Globals), func(sub *plan.Subtopology) bool { return live[storeName(sub, versions)] })
}

// TakeOver has the thread run the successor's plan and versions. Readers can use the old Globals until Release: a store
// that the two plans share stays up to date, and any other is no longer updated. After an error, nothing has changed.
// No Swap may run meanwhile.
func (s *Successor) TakeOver() error {
	ctx, cancel := context.WithTimeout(context.Background(), takeOverPatience)
	defer cancel()
	err := s.takeOver(ctx, func(*table) error { return nil })
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the globals did not answer within %s, as when their brokers are away; try again", takeOverPatience)
	}
	return err
}

// takeOver does the work of TakeOver. It first calls beforeKept for each live table that the successor keeps.
func (s *Successor) takeOver(ctx context.Context, beforeKept func(*table) error) error {
	if s.tookOver || s.plugins == nil {
		return errors.New("these globals have taken over or were released already")
	}
	// The jobs put their error in failure and do not return it, since a job's error ends its thread.
	var failure error
	err := s.thread.do(ctx, func(context.Context) error {
		if s.rebuild == nil {
			failure = s.install(beforeKept)
			return nil
		}
		err := s.rebuild.do(ctx, func(ctx context.Context) error {
			failure = errBehind
			caughtUp, err := s.rebuild.catchUp(ctx, s.thread.update)
			if !caughtUp {
				return err
			}
			if failure = s.install(beforeKept); failure != nil {
				return nil
			}
			return errHandedOver
		})
		if err != nil && !s.tookOver {
			failure = err
		}
		return nil
	})
	return errors.Join(err, failure)
}

// install switches the live thread to the successor. It runs while neither that thread nor the rebuild applies records.
// Every step that can fail comes before the first change.
func (s *Successor) install(beforeKept func(*table) error) error {
	t, u := s.thread, s.thread.update
	tables, err := s.chooseTables()
	if err != nil {
		return err
	}
	var retired []*table
	for _, g := range u.tables {
		if !slices.Contains(tables, g) {
			retired = append(retired, g)
		} else if err := beforeKept(g); err != nil {
			return err
		}
	}
	if len(tables) > 0 {
		if err := t.connect("global"); err != nil {
			return err
		}
	}

	// The retired stores move to a cache of their own, so that Release may close them on any goroutine.
	aside := t.db.NewCache()
	for _, g := range retired {
		t.consumer.drop(g)
		aside.Take(g.store)
		s.stores = append(s.stores, g.store)
	}
	for i, g := range tables {
		if !slices.Contains(u.tables, g) {
			s.adopt(g, i)
		}
		g.sub = s.context.Plan.Globals[i]
		// Even a kept table gets a new task, because its old task may be held, waiting for a rollback.
		g.task = task.NewGlobalTask(s.context, g.sub, g.store)
		g.serveIn(s.context.Globals)
	}
	s.tookOver, s.plugins = true, u.Context.Plugins
	if u.Context.Globals != s.context.Globals {
		s.globals = u.Context.Globals
	}
	t.mu.Lock()
	u.Context, u.Versions, u.tables = s.context, s.versions, tables
	t.context = *s.context
	t.context.Plugins = nil
	t.mu.Unlock()
	u.publishStatus()
	return nil
}

// chooseTables finds a table for each global of the successor, and prefers a live one.
func (s *Successor) chooseTables() (tables []*table, err error) {
	candidates := s.thread.update.tables
	if s.rebuild != nil {
		candidates = slices.Concat(candidates, s.rebuild.update.tables)
	}
	for _, sub := range s.context.Plan.Globals {
		name := storeName(sub, s.versions)
		i := slices.IndexFunc(candidates, func(g *table) bool { return g.storeName == name })
		if i < 0 {
			return nil, fmt.Errorf("global %q was changed by a swap in the meantime; try again", sub.Stores[0].Name)
		}
		tables = append(tables, candidates[i])
	}
	return tables, nil
}

// adopt moves g from the rebuild to the live thread.
func (s *Successor) adopt(g *table, index int) {
	live, from := s.thread.update, s.rebuild.update
	from.tables = slices.DeleteFunc(from.tables, func(other *table) bool { return other == g })
	live.Cache.Take(g.store)
	g.places = nil
	// A swap keeps the plan, so every reader of the old store moves to the new one.
	if live.Context.Globals == s.context.Globals {
		g.places = live.tables[index].places
	}
	offsets := Offsets{}
	g.noteOffsets(offsets)
	s.thread.consumer.seek(offsets)
}

// Release frees what only the old plan used. After that, the old Globals serves no store. If the successor has not
// taken over, Release discards what Prepare loaded instead.
func (s *Successor) Release() (err error) {
	if s.rebuild != nil {
		s.rebuild.stop()
		<-s.rebuild.done
	}
	if s.globals != nil {
		s.globals.Close()
	}
	for _, store := range s.stores {
		err = errors.Join(err, store.Remove())
	}
	s.plugins.Close()
	s.rebuild, s.globals, s.stores, s.plugins = nil, nil, nil, nil
	return err
}
