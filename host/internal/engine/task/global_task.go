package task

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// GlobalTask runs the records of a global's topic through its deserializers,
// handler and processor, the same way whether it is loading or live.
type GlobalTask struct {
	*runner
	queue queue
}

// NewGlobalTask makes the task that fills store.
func NewGlobalTask(ctx *Context, sub *plan.Subtopology, store *state.Store) *GlobalTask {
	r := newRunner(ctx, sub, []*state.Store{store}, nil)
	return &GlobalTask{runner: r, queue: queue{source: r.nodes[sub.Sources[0].Index], topic: sub.Sources[0].Topic, clock: r.clocks[0]}}
}

// Held reports whether the task has stopped at a record that failed on probation, and waits for the rollback.
func (g *GlobalTask) Held() bool { return g.held }

// Apply processes records of one partition. After each batch it calls applied with the next offset; the store then has
// no half-applied record. It returns the records that it could not process yet, to be passed in again later.
func (g *GlobalTask) Apply(records []*kgo.Record, now int64, applied func(next int64) error) ([]*kgo.Record, error) {
	if len(records) == 0 {
		return nil, nil
	}
	q := &g.queue
	g.wallTime, q.partition = now, records[0].Partition
	q.raw, q.fetched = records, records[len(records)-1].Offset+1
	defer func() {
		g.release(q)
		q.raw, q.decoding.suspect, q.processing.suspect = nil, 0, 0
	}()

	for len(q.raw) > 0 && !g.held {
		var err error
		if q.head == nil {
			err = g.decode(q)
		} else if err = g.step(q, maxBatchRecords); err == nil {
			err = applied(q.position())
		}
		if errors.Is(err, errRetry) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return q.raw, nil
}
