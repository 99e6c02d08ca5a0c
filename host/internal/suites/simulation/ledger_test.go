package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/stream"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// The ledger here promises only what package swap does: one proposal is pending at a time, the first
// of rival steps wins, and every member of the group hears of a proposal before its first step.
// Beyond that a process hears of steps late, may skip some, and may start on an outdated one.

const (
	stepBits = 16
	// orphanTime is how long an author may be silent, and readyPatience how long it waits for the members.
	orphanTime, readyPatience = 15 * time.Second, 10 * time.Second
)

var (
	errOvertaken = errors.New("another deployment has come between")
	errCalledOff = errors.New("the deployment was called off")
	errNotReady  = errors.New("an instance has not answered")
)

// deployment is a variant that has been proposed.
type deployment struct {
	*variant
	sequence int64
	// over is the one that it replaces.
	over    *deployment
	author  *process
	heard   time.Time
	dropped []string
	steps   []*step
}

type step struct {
	hold task.Hold
	// last ends the deployment, and live then says that it takes over.
	last, live bool
}

// standing is what the ledger asks of the processes at one time.
type standing struct {
	live    *deployment
	rollout task.Rollout
}

type ledger struct {
	history  []standing
	pending  *deployment
	sequence int64
	// onLive is told of a deployment before any process is.
	onLive func(*deployment)
}

func newLedger(first *variant, onLive func(*deployment)) *ledger {
	return &ledger{history: []standing{{&deployment{variant: first, sequence: 1}, task.Rollout{Version: 1}}}, sequence: 1, onLive: onLive}
}

func (l *ledger) latest() standing { return l.history[len(l.history)-1] }

func (l *ledger) propose(d *deployment) {
	if d.sequence == 0 && l.pending == nil && l.latest().live == d.over {
		l.sequence++
		l.pending, d.sequence, l.history = d, l.sequence, append(l.history, l.latest())
	}
}

// add takes s as the step of d with that number, unless d has one or has ended.
func (l *ledger) add(d *deployment, number int, s *step) {
	if l.pending != d || number != len(d.steps)+1 {
		return
	}
	d.steps = append(d.steps, s)
	next := l.latest()
	next.rollout.Step, next.rollout.Hold = d.sequence<<stepBits|int64(number), s.hold
	if s.last {
		l.pending = nil
	}
	if s.live {
		next.live, next.rollout.Version, next.rollout.LiveAt = d, d.sequence, next.rollout.Step
		l.onLive(d)
	}
	l.history = append(l.history, next)
}

// callOffOrphan stands for the process that ends the proposal of one that is dead or frozen.
func (w *world) callOffOrphan() {
	d := w.ledger.pending
	if d == nil {
		return
	}
	switch successor := d.author.machine.running; {
	case successor == d.author && !d.author.frozenUntil.After(w.now):
		d.heard = w.now
	case w.now.Sub(d.heard) > orphanTime || successor != nil && successor != d.author && successor.id == d.author.id:
		w.tracef("deployment %d is called off", d.sequence)
		w.happened["called off"]++
		w.ledger.add(d, len(d.steps)+1, &step{last: true})
	}
}

// follower is a process's place in the ledger.
type follower struct {
	// heard and taken are indexes into the history: the last that the process has read, and that its thread has taken up.
	heard, taken int
	standing
}

// enter chooses what a process starts on, and checks that against the state as a real start does.
func (p *process) enter() error {
	for at := max(0, len(p.ledger.history)-pick(p.scheduler, 1, 1, 2, 4)); ; at = len(p.ledger.history) - 1 {
		p.follower = follower{at, at, p.ledger.history[at]}
		p.runs = p.live.variant
		err := p.checkAgain()
		if err == nil || p.ledger.latest().live == p.live {
			return err
		}
	}
}

func (p *process) checkAgain() error {
	var trials change.Trials
	defer trials.Close()
	c := p.change(p.runs, change.Consent{DroppedStores: p.live.dropped, Unread: true})
	c.Admitted = true
	_, err := c.Check(context.Background(), &trials)
	return err
}

func (p *process) change(v *variant, consent change.Consent) *change.Change {
	return &change.Change{Cluster: p.broker.Connect(p), Config: v.Config, Plan: v.Plan, Versions: v.Versions, Outline: v.outline, Consent: consent}
}

func (p *process) followLedger() {
	for {
		p.wait(forever, func() bool { return p.heard < len(p.ledger.history)-1 })
		delay := 20 * time.Millisecond
		if p.faulty {
			delay = pick(p.scheduler, delay, delay, delay, time.Second, 5*time.Second)
		}
		p.wait(p.upTo(delay), never)
		newest := len(p.ledger.history) - 1
		p.heard = pick(p.scheduler, newest, p.heard+1+p.random.IntN(newest-p.heard))
	}
}

// catchUp has the thread take up the last step that the process has heard of.
func (p *process) catchUp(thread *stream.Stepper, self *membership) (err error) {
	at, before := p.heard, p.runs
	next := p.ledger.history[at]
	p.tracef("%s takes up %+v", p.id, next.rollout)
	if next.live != p.live {
		p.runs = next.live.variant
		p.env.Topics.Deploy(p.runs.Config)
		p.env = p.env.Successor(p.runs.Plan, p.runs.layout)
		heirs := before.Plan.HeirsIn(p.runs.Plan)
		err = thread.Deploy(p.env, p.taskContext(next.rollout), heirs)
		if before.Plan.Hash != p.runs.Plan.Hash {
			self.deploy(topologyOf(p.runs.Plan, p.runs.layout, next.rollout.Version), func(ids []plan.TaskID) []plan.TaskID { return heirs.All(ids, p.runs.layout) })
		}
	} else if next.rollout.Step != p.rollout.Step {
		thread.Roll(next.rollout)
	}
	p.taken, p.standing = at, next
	return err
}

// proposal is a deployment on its way from its author to the fleet. It implements change.Fleet.
type proposal struct {
	*process
	*deployment
}

// deploy puts next in the place of over, and returns nil once it is live.
func (p *process) deploy(next *variant, over *deployment) error {
	ctx, d := context.Background(), &deployment{variant: next, over: over, author: p}
	var trials change.Trials
	defer trials.Close()
	c := p.change(next, change.Consent{AllStores: true})
	c.Live = true
	running := p.live == over
	if running {
		c.Running = over.outline
	}
	if err := c.AwaitTakeOver(ctx, p, over.sequence); err != nil {
		return err
	}
	review, err := c.Check(ctx, &trials)
	if err != nil {
		return err
	}
	d.dropped = review.DroppedStores
	p.publish(func() {
		d.heard = p.now
		p.ledger.propose(d)
	})
	if d.sequence == 0 {
		// A copy of the request that comes later must not count either.
		d.over = nil
		return errOvertaken
	}
	fleet := proposal{p, d}
	if err = p.awaitReady(len(p.ledger.history) - 1); err == nil && running {
		err = c.Admit(ctx, fleet, over.inputs(), &trials)
	} else if err == nil {
		err = c.Admit(ctx, fleet, nil, &trials)
	}
	if _, failure := fleet.take(&step{last: true, live: err == nil}); err == nil {
		return failure
	}
	return err
}

// publish repeats a write to the ledger until it is answered.
func (p *process) publish(write func()) {
	for p.Call(context.Background(), memory.Produce, func() error { write(); return nil }) != nil {
		p.wait(latency, never)
	}
}

// awaitReady returns once the author and each member have come to that index of the history.
func (p *process) awaitReady(index int) error {
	ready := func() bool {
		return p.taken >= index && !slices.ContainsFunc(p.coordinator.members, func(m *member) bool {
			return !slices.ContainsFunc(p.machines, func(on *machine) bool {
				return on.running != nil && on.running.id == m.processID && on.running.taken >= index
			})
		})
	}
	if p.wait(readyPatience, ready); !ready() {
		return errNotReady
	}
	return nil
}

func (p proposal) take(s *step) (int64, error) {
	number := len(p.steps) + 1
	p.publish(func() { p.ledger.add(p.deployment, number, s) })
	if len(p.steps) < number || p.steps[number-1] != s {
		return 0, errCalledOff
	}
	p.tracef("deployment %d takes step %d: %+v", p.sequence, number, *s)
	return p.sequence<<stepBits | int64(number), nil
}

// Hold implements change.Fleet.
func (p proposal) Hold(_ context.Context, hold task.Hold) (int64, error) {
	return p.take(&step{hold: hold})
}
