package migration

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	// maxFailures bounds the memory and the time that a broken function takes.
	maxFailures   = 100
	shownFailures = 5
	maxBatchBytes = 256 << 10
)

// Trial runs a store's migration on all that its changelog holds, and stores nothing. One
// goroutine at a time may use it.
type Trial struct {
	log            topiclog.Log
	function       Function
	maxRequestSize int

	topicID string
	// next holds, by partition, the first offset that has not been tried.
	next     map[int32]int64
	failures map[place]failure

	// batch holds the entries of function.Partition that are yet to be tried, and keys holds their keys in the
	// changelog.
	batch      []state.Entry
	keys       []string
	batchBytes int
	// latest maps a changelog key to the index of its newest entry in batch. A key is absent if its last record needs
	// no migration.
	latest map[string]int
}

// place is a key in the changelog.
type place struct {
	partition int32
	key       string
}

type failure struct{ key, cause string }

// Failed is the error of a trial in which the function could not migrate some entries.
type Failed struct{ text string }

func (f *Failed) Error() string { return f.text }

// WithoutData leaves out the lines that list the entries.
func (f *Failed) WithoutData() string {
	first, _, _ := strings.Cut(f.text, "\n")
	return first
}

// NewTrial starts the migration plugin for a trial of store, which is a store of p with entries of an older version.
func NewTrial(log topiclog.Log, p *plan.Plan, versions plugin.Versions, store *plan.Store) (*Trial, error) {
	t := &Trial{
		log: log, function: Function{Store: store}, maxRequestSize: p.MaxRequestSize(),
		next: map[int32]int64{}, failures: map[place]failure{}, latest: map[string]int{},
	}
	if store.Migration == nil {
		// Keeping and emptying cannot fail.
		return t, nil
	}
	set, err := versions.StartSlots(p, []*plan.Slot{store.Migration})
	if err != nil {
		return nil, err
	}
	t.function.Instance = set[store.Migration.ID]
	if err := t.function.Check(); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close frees the plugin's instance.
func (t *Trial) Close() { plugin.Set{t.function.Instance}.Close() }

// CatchUp tries the records that were added to the changelog since the last call, and waits for the changelog's open
// transactions. The error is a *Failed for as long as the store has an entry that cannot be migrated.
func (t *Trial) CatchUp(ctx context.Context) error {
	if t.function.Instance == nil {
		return nil
	}
	extent, err := t.describe(ctx)
	for err == nil {
		var complete bool
		complete, err = t.read(ctx, extent)
		if err == nil && len(t.failures) > 0 {
			return t.failed(complete)
		}
		if complete {
			break
		}
	}
	return err
}

// describe returns the changelog's current offsets, and sets the size limit for an entry. If the topic was created
// again, the trial starts over.
func (t *Trial) describe(ctx context.Context) (extent topiclog.Extent, err error) {
	topic := t.function.Store.Changelog
	var configs map[string]string
	if err := t.log.Persist(ctx, "finding the end of "+topic, func() error {
		extents, err := t.log.ExistingExtents(ctx, topiclog.HighWatermark, topic)
		if err == nil {
			extent = extents[topic]
			configs, _, err = t.log.VisibleConfigs(ctx, topic)
		}
		return err
	}); err != nil {
		return extent, err
	}
	limit := t.maxRequestSize
	if own, err := strconv.Atoi(configs["max.message.bytes"]); err == nil {
		limit = min(limit, own)
	}
	t.function.MaxEntryBytes = limit - state.LoggedOverhead
	if extent.ID != t.topicID {
		t.topicID = extent.ID
		clear(t.next)
		clear(t.failures)
	}
	return extent, nil
}

// read tries the records up to the end of extent, and reports whether it has tried them all. After maxFailures it tries
// no more, and reads on only to learn which of the failed entries have since been replaced.
func (t *Trial) read(ctx context.Context, extent topiclog.Extent) (complete bool, err error) {
	unread := map[topiclog.Partition]topiclog.Bounds{}
	for number, bounds := range extent.Partitions {
		bounds.Start = max(bounds.Start, t.next[number])
		unread[topiclog.Partition{Topic: t.function.Store.Changelog, Number: number}] = bounds
	}
	complete = true
	err = topiclog.Read(ctx, t.log, unread, func(record *kgo.Record) error {
		if record.Partition != t.function.Partition || len(t.batch) == MaxBatch || t.batchBytes >= maxBatchBytes {
			if err := t.tryBatch(); err != nil {
				return err
			}
			t.function.Partition, complete = record.Partition, complete && len(t.failures) < maxFailures
		}
		delete(t.failures, place{record.Partition, string(record.Key)})
		if !complete {
			return nil
		}
		return t.add(record)
	})
	if err == nil {
		err = t.tryBatch()
	}
	if err != nil {
		return false, err
	}
	for number, bounds := range extent.Partitions {
		if complete {
			t.next[number] = max(t.next[number], bounds.End)
		}
	}
	return complete, nil
}

func (t *Trial) add(record *kgo.Record) error {
	e, holds, err := state.LoggedEntry(record.Key, record.Value)
	if err != nil {
		return fmt.Errorf("%s[%d] offset %d: %w", t.function.Store.Changelog, record.Partition, record.Offset, err)
	}
	key := string(record.Key)
	delete(t.latest, key)
	if holds && e.Version < t.function.Store.Options.Version {
		t.latest[key] = len(t.batch)
		t.batch, t.keys, t.batchBytes = append(t.batch, e), append(t.keys, key), t.batchBytes+len(record.Key)+len(record.Value)
	}
	t.next[record.Partition] = record.Offset + 1
	return nil
}

// tryBatch runs the migration on the batch. After an error it keeps the batch, for the next CatchUp.
func (t *Trial) tryBatch() error {
	var entries []state.Entry
	var keys []string
	for i, key := range t.keys {
		if latest, found := t.latest[key]; found && latest == i {
			entries, keys = append(entries, t.batch[i]), append(keys, key)
		}
	}
	if err := t.function.run(entries, func(index int, cause string) bool {
		t.failures[place{t.function.Partition, keys[index]}] = failure{quote(entries[index].Key), cause}
		return true
	}); err != nil {
		return err
	}
	t.batch, t.keys, t.batchBytes = t.batch[:0], t.keys[:0], 0
	clear(t.latest)
	return nil
}

func (t *Trial) failed(complete bool) error {
	store, count := t.function.Store, strconv.Itoa(len(t.failures))
	if !complete {
		count = "at least " + count
	}
	var text strings.Builder
	fmt.Fprintf(&text, "store %q cannot be migrated to version %d, since plugin %q fails on %s of its entries",
		store.Name, store.Options.Version, store.Migration.Plugin.Name, count)
	places := slices.SortedFunc(maps.Keys(t.failures), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.key, b.key))
	})
	for _, at := range places[:min(len(places), shownFailures)] {
		fmt.Fprintf(&text, "\n    partition %d, key %s: %s", at.partition, t.failures[at].key, t.failures[at].cause)
	}
	text.WriteString("\n  this was a trial, which changed nothing; mend the migration, which may return null to delete an entry")
	return &Failed{text.String()}
}
