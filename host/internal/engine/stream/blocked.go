package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	// abortDelay is how long a broker may take to abort a transaction after its timeout, plus a margin.
	abortDelay      = 15 * time.Second
	blockedInterval = 2 * time.Second
)

// Blocked returns the reason that a task cannot start, or "". The text names no topic, node or store.
func (s *Threads) Blocked() string {
	if cause := s.blocked.Load(); cause != nil {
		return *cause
	}
	return ""
}

// watchStarts looks for a hanging transaction when a task has been starting for longer than any transaction should
// last.
func (s *Threads) watchStarts(ctx context.Context) {
	// heldAt holds the last stable offsets of the previous check. If one has moved since, no transaction hangs there.
	var heldAt map[topiclog.Partition]int64
	// interrupted is when the process was last frozen or cut off from the brokers. Waiting before then does not count.
	var interrupted time.Time
	for slept := time.Now(); topiclog.Sleep(ctx, blockedInterval) == nil; slept = time.Now() {
		if time.Since(slept) > 2*blockedInterval {
			interrupted = time.Now()
		}
		before := heldAt
		heldAt = map[topiclog.Partition]int64{}
		env := s.Environment()
		threads, _ := s.Status()
		var cause string
		for _, thread := range threads {
			for _, t := range thread.Tasks {
				waited := min(time.Since(t.Since), time.Since(interrupted))
				if cause != "" || thread.Plan != env.Plan || t.Standby || t.Phase == phaseNames[running] || waited < env.Settings.TransactionTimeout+abortDelay {
					continue
				}
				asked := time.Now()
				what, where := env.findBlock(ctx, t, before, heldAt)
				if what == "" {
					if time.Since(asked) >= blockedInterval {
						interrupted = time.Now()
					}
					continue
				}
				cause = fmt.Sprintf("a task cannot start, because %s; see the log", what)
				if s.Blocked() != cause {
					env.Log.Error("A task cannot start, because "+what, "task", t.ID.String(), "where", where,
						"advice", "find it with kafka-transactions.sh find-hanging; see docs/operations.md#a-hanging-transaction")
				}
			}
		}
		s.blocked.Store(&cause)
	}
}

// findBlock describes the hanging transaction that keeps t from starting, if there is one. It reports nothing when the
// brokers do not answer, since an outage ends by itself.
func (e *Environment) findBlock(ctx context.Context, t TaskStatus, before, heldAt map[topiclog.Partition]int64) (what, where string) {
	ctx, cancel := context.WithTimeout(ctx, blockedInterval)
	defer cancel()
	if t.producerHeld {
		return "a hanging transaction holds its transactional id", "the transaction coordinator"
	}
	var needed []topiclog.Partition
	if t.Phase == phaseNames[created] {
		if _, err := e.Cluster.Committed(ctx, true, e.inputsOf(t.ID)); errors.Is(err, topiclog.ErrUnstable) {
			return "a hanging transaction holds its offsets", "__consumer_offsets"
		}
		needed = append(needed, e.commits().Partition())
	}
	for _, store := range e.Plan.Subtopologies[t.ID.Subtopology].Stores {
		needed = append(needed, topiclog.Partition{Topic: store.Changelog, Number: t.ID.Partition})
	}
	for _, p := range needed {
		written, err := e.Cluster.ExistingExtents(ctx, topiclog.HighWatermark, p.Topic)
		stable, stableErr := e.Cluster.ExistingExtents(ctx, topiclog.LastStable, p.Topic)
		if end := stable[p.Topic].Partitions[p.Number].End; err == nil && stableErr == nil && end < written[p.Topic].Partitions[p.Number].End {
			heldAt[p] = end
			if last, held := before[p]; held && last == end {
				return "a hanging transaction holds up a topic that it restores from", fmt.Sprintf("%s offset %d", p, end)
			}
		}
	}
	return "", ""
}
