package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/stream"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// machine is where processes run, one after another.
type machine struct {
	db *state.DB
	// processID is kept in the state directory, and lost with it.
	processID string
	running   *process
}

// process is one life of an instance, with one thread.
type process struct {
	*world
	machine     *machine
	id          string
	frozenUntil time.Time
	stopping    bool
	// finished says that its tasks have closed all that they can.
	finished bool
	// version is that of the swapped plugin on the thread.
	version int64
	// plugins holds every instance that a kill must free.
	plugins []plugin.Set
	spill   *progress.Spill
	// runs is the pipeline on the thread.
	runs *variant
	env  *stream.Environment
	follower
}

func (w *world) start(m *machine, losesDisk bool) {
	if m.running != nil || w.shutDown {
		return
	}
	w.check(m.db.Restart())
	if losesDisk || m.processID == "" {
		w.check(m.db.RemoveUnused(time.Now().Add(time.Hour)))
		w.processes++
		m.processID = fmt.Sprintf("p%d", w.processes)
	}
	// It may start before it has heard of the last swap.
	p := &process{world: w, machine: m, id: m.processID, version: max(0, w.published-pick[int64](w.scheduler, 0, 1))}
	m.running, p.runs = p, &variant{Pipeline: w.pipeline, layout: w.layout}
	w.tracef("%s starts", p.id)
	w.spawn(p, func() {
		if err := p.run(); err != nil {
			w.failf("%s stopped with an error: %v", p.id, err)
		}
		w.after(0, p.kill)
	})
}

// kill ends the process where it stands. Another soon takes its place.
func (p *process) kill() {
	if p.machine.running != p {
		return
	}
	p.tracef("%s has ended", p.id)
	p.stopRoutines(p)
	for _, set := range p.plugins {
		set.Close()
	}
	if p.spill != nil {
		p.spill.Close()
	}
	p.machine.running = nil
	switch {
	case p.faulty:
		p.after(2*latency+p.upTo(pick(p.scheduler, time.Second, 2*p.settings.SessionTimeout)), func() { p.start(p.machine, p.faulty && p.chance(0.3)) })
	default:
		p.after(time.Second, func() { p.start(p.machine, false) })
	}
}

func (p *process) freeze() {
	p.frozenUntil = p.now.Add(p.upTo(pick(p.scheduler, time.Second, 2*p.settings.TransactionTimeout, 2*p.settings.SessionTimeout)))
}

// run is what the process does until it is told to stop.
func (p *process) run() error {
	if p.ledger != nil {
		if err := p.enter(); err != nil {
			return err
		}
	}
	self := &membership{process: p, topology: topologyOf(p.runs.Plan, p.runs.layout, p.rollout.Version)}
	thread, err := p.newThread(self)
	if err != nil {
		return err
	}
	p.Go(self.keepAlive)
	if p.ledger != nil {
		p.Go(p.followLedger)
	} else {
		p.Go(func() { p.followSwaps(thread) })
	}
	for err == nil && !p.stopping {
		if generation := self.generation.ID; generation != self.applied || self.held.Epoch != self.assignment.Epoch {
			p.tracef("%s is assigned %v", p.id, self.assignment)
			self.held = self.assignment
			err = thread.Assign(self.assignment)
			self.applied = generation
		} else if p.taken < p.heard {
			err = p.catchUp(thread, self)
		} else {
			_, err = thread.Step()
			p.finished = p.finishes && len(self.assignment.Active) > 0 && thread.Standing().Finished
		}
	}
	err = errors.Join(err, thread.Close())
	p.coordinator.remove(func(m *member) bool { return m.id == self.generation.MemberID })
	return err
}

func (p *process) newThread(self *membership) (*stream.Stepper, error) {
	env := p.runs.Environment(p, p.broker.Connect(p), p.machine.db, p.id, p.runs.layout)
	env.Settings, env.Member, env.Swaps, env.Log = p.settings, self, p, slog.New(traceHandler{p, slog.DiscardHandler})
	env.Topics = stream.NewTopics(env.Cluster, p.runs.Config, p.topicConfigs())
	p.env = env

	taskContext := p.taskContext(p.rollout)
	// So small a budget sends the records that wait to disk.
	taskContext.Spill = progress.NewSpill("", pick(p.scheduler, 1<<20, 1<<20, 2<<10))
	p.spill = taskContext.Spill
	return stream.NewStepper(context.Background(), env, taskContext, false)
}

func (p *process) taskContext(rollout task.Rollout) *task.Context {
	c := p.runs.TaskContext(p.runs.layout, "task")
	c.FixedBatchSizes, c.Began, c.Rollout = true, p.now.UnixMilli(), rollout
	c.Drains, c.Finishes, c.InputIsBounded = p.finishes, p.finishes, p.finishes
	c.Plugins = p.startPlugins(p.versionsAt(p.version))
	return c
}

func (p *process) startPlugins(versions plugin.Versions) plugin.Set {
	set, err := versions.Start(p.runs.Plan, p.runs.Plan.Subtopologies...)
	p.check(err)
	p.plugins = append(p.plugins, set)
	return set
}

// followSwaps brings each new version to the thread, after a while.
func (p *process) followSwaps(thread *stream.Stepper) {
	for {
		p.wait(forever, func() bool { return p.version < p.published })
		p.wait(p.upTo(5*time.Second), never)
		next := p.published
		thread.Swap(p.startPlugins(plugin.Versions{swapped: p.versionsAt(next)[swapped]}), func() { p.version = next })
		p.wait(forever, func() bool { return p.version == next })
	}
}

// Reach implements stream.Swaps.
func (p *process) Reach(ctx context.Context, sequences map[string]int64) error {
	return p.Wait(ctx, forever, func() bool { return p.version >= sequences[swapped] })
}

// ReachStep implements stream.Swaps.
func (p *process) ReachStep(ctx context.Context, step int64) error {
	if p.rollout.Step >= step {
		return nil
	}
	return p.Wait(ctx, forever, func() bool { return p.rollout.Step >= step })
}

// Record implements stream.Swaps.
func (p *process) Record(c task.Cutover, partition int32) (safe bool) {
	p.onCutover(partition, c.Sequence, c.Offsets["in"])
	return p.chance(0.5)
}

// traceHandler puts a process's log into the trace.
type traceHandler struct {
	process *process
	slog.Handler
}

func (h traceHandler) Enabled(_ context.Context, level slog.Level) bool {
	return h.process.trace != nil && level >= slog.LevelDebug
}

func (h traceHandler) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h traceHandler) Handle(_ context.Context, record slog.Record) error {
	var attrs []slog.Attr
	record.Attrs(func(attr slog.Attr) bool {
		attrs = append(attrs, attr)
		return true
	})
	h.process.tracef("%s logs: %s %v", h.process.id, record.Message, attrs)
	return nil
}
