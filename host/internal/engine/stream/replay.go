package stream

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	// replayLookInterval is how often a process asks the brokers whether there are new requests.
	replayLookInterval = 2 * time.Second
	// replayBusyInterval is how often the tasks are checked while one is starting or has unprocessed requests.
	replayBusyInterval = 20 * time.Millisecond
	// replayBytes bounds the requests that are read at once.
	replayBytes = 4 << 20
)

// replayFeeder reads the requests to replay dead letters, and passes them to the tasks of this instance. It keeps no
// position, but asks the tasks for theirs, so tasks may move or be recreated at any time.
type replayFeeder struct {
	threads *Threads
	cluster topiclog.Log
	topic   string
	log     *slog.Logger
	// drains means that the instance is draining. A drain waits for the requests, so failing to read them is fatal.
	drains bool
}

func (s *Threads) newReplayFeeder() *replayFeeder {
	env := s.Environment()
	return &replayFeeder{
		threads: s, cluster: env.Cluster, topic: letter.ReplaysTopic(env.Settings.ApplicationID), log: env.Log,
		drains: s.threads[0].taskContext.Drains,
	}
}

// run returns when ctx has ended.
func (f *replayFeeder) run(ctx context.Context) error {
	var extent topiclog.Extent
	var looked time.Time
	var warned string
	for wait := time.Duration(0); topiclog.Sleep(ctx, wait) == nil; {
		wait = replayLookInterval
		if time.Since(looked) >= replayLookInterval {
			// Errors are ignored, so that an application that never replays needs no ACL for the topic.
			if extents, err := f.cluster.ExistingExtents(ctx, topiclog.HighWatermark, f.topic); err == nil {
				extent = extents[f.topic]
			}
			looked = time.Now()
		}
		if extent.Partitions[0].End == 0 {
			continue
		}
		switch busy, err := f.feed(ctx, extent); {
		case ctx.Err() != nil:
		case err != nil && f.drains:
			return fmt.Errorf("reading the requests to replay dead letters: %w", err)
		case err != nil && err.Error() != warned:
			warned = err.Error()
			f.log.Warn("Requests to replay dead letters cannot be read, and wait", "error", err)
		case err == nil && busy:
			wait = replayBusyInterval
		}
	}
	return nil
}

// feed reads requests from the position of the task that is furthest behind. It reports whether to run again soon.
func (f *replayFeeder) feed(ctx context.Context, extent topiclog.Extent) (busy bool, err error) {
	bounds := extent.Partitions[0]
	from, busy := bounds.End, !f.threads.assigned.Load()
	f.eachTask(func(t *activeTask) {
		if t.phase != running {
			busy = true
		} else if offset, hasRequests := t.ReplayOffset(extent.ID); hasRequests {
			busy = true
		} else {
			from = min(from, offset)
		}
	})
	if from == bounds.End {
		return busy, nil
	}

	var requests []*letter.Request
	next := letter.Position{TopicID: extent.ID}
	bounds.Start = max(bounds.Start, from)
	if err := f.cluster.Persist(ctx, "reading "+f.topic, func() (err error) {
		total := 0
		requests = nil
		next.Offset, err = letter.ReadRequests(ctx, f.cluster, f.topic, bounds, func(request *letter.Request, size int) bool {
			requests, total = append(requests, request), total+size
			return total < replayBytes
		})
		return err
	}); err != nil {
		return false, err
	}
	f.eachTask(func(t *activeTask) {
		if t.phase == running {
			t.AddReplays(from, next, requests, t.topicIDs)
		}
	})
	return true, nil
}

// eachTask visits the active tasks on their threads, one at a time.
func (f *replayFeeder) eachTask(visit func(*activeTask)) {
	var mu sync.Mutex
	f.threads.each(func(_ int, t *thread) {
		t.do(func() error {
			mu.Lock()
			defer mu.Unlock()
			for _, a := range t.tasks.active {
				visit(a)
			}
			return nil
		})
	})
}
