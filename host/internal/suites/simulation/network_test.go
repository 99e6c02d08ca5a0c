package simulation

import (
	"context"
	"math"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
)

// A process is the stream.Scheduler and the memory.Network of its thread.

const (
	latency   = 2 * time.Millisecond
	longDelay = 15 * time.Second
	forever   = 24 * time.Hour
)

// Now moves the clock a little, as work does, so that slices of work end at any point.
func (p *process) Now() time.Time {
	p.now = p.now.Add(p.upTo(p.slowness))
	return p.now
}

func (p *process) Sleep(ctx context.Context, d time.Duration) error { return p.Wait(ctx, d, never) }

func (p *process) Go(work func()) (wait func()) {
	r := p.spawn(p, work)
	return func() { p.wait(forever, func() bool { return r.done }) }
}

func (p *process) Wait(ctx context.Context, d time.Duration, ready func() bool) error {
	p.wait(d, func() bool { return ctx.Err() != nil || ready() })
	return ctx.Err()
}

func (p *process) Call(ctx context.Context, request memory.Request, serve func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	there, back := p.upTo(latency), p.upTo(latency)
	arrives, answered := true, true
	if p.faulty && p.chance(p.faultsPerCall) {
		fault := pick(p.scheduler, callFaults...)
		p.noteFault(fault, p, request)
		switch fault {
		case "lose the request":
			arrives, answered = false, false
		case "lose the reply":
			answered = false
		case "delay the reply":
			back = p.upTo(longDelay)
		case "delay the request":
			// Only a transaction can shut out a write that comes late, and nothing can a late join.
			if p.transactional() && request != heartbeat {
				there, answered = p.upTo(longDelay), p.chance(0.5)
			}
		case "kill":
			arrives = p.chance(0.5)
			p.after(0, p.kill)
		case "freeze":
			p.freeze()
		}
	}

	err, replied := memory.ErrNoAnswer, false
	if arrives {
		p.after(there, func() {
			if answer := serve(); answered {
				p.after(back, func() { err, replied = answer, true })
			}
		})
	}
	patience := forever
	if !answered {
		patience = 2*latency + p.upTo(time.Second)
	}
	if err := p.Wait(ctx, patience, func() bool { return replied }); err != nil {
		return err
	}
	return err
}

var callFaults = []string{"lose the request", "lose the reply", "delay the request", "delay the reply", "kill", "freeze"}

func (p *process) Lingers() bool { return p.chance(0.9) }

func (p *process) NextBatch(waiting []int) (index, count int) {
	index = p.random.IntN(len(waiting))
	return index, pick(p.scheduler, waiting[index], waiting[index], 1+p.random.IntN(waiting[index]))
}

func (p *process) FetchLimit() int { return pick(p.scheduler, 1, 7, math.MaxInt) }
