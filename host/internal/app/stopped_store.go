package app

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/migration"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	transactionPoll = 100 * time.Millisecond
	// trimInterval is how many bytes of a changelog are applied between two trims of the cache.
	trimInterval = 1 << 20
)

// readStore restores a store from its changelog, as a task's next owner would.
func (d *deployment) readStore(ctx context.Context, sub *plan.Subtopology, store *plan.Store, versions plugin.Versions, request StateRequest, read func(*api.Client) error) error {
	extent, last, err := d.lastCommitted(ctx, sub, store, request)
	if err != nil {
		return err
	}
	var migrator plugin.Set
	if store.Migration != nil {
		if migrator, err = versions.StartSlots(d.Plan, []*plan.Slot{store.Migration}); err != nil {
			return err
		}
		defer migrator.Close()
	}

	cache, now := d.db.NewCache(), time.Now()
	copies, unread := make([]api.Copy, len(extent.Partitions)), map[topiclog.Partition]topiclog.Bounds{}
	for number, bounds := range extent.Partitions {
		local, err := cache.Open(state.ID{Name: store.Name, Partition: number}, state.Options{TTL: store.Options.TTL, WallClock: store.Options.WallClock})
		if err != nil {
			return err
		}
		defer local.Close()
		copies[number].Store = local
		if request.Partition != nil && number != *request.Partition {
			continue
		}
		p := topiclog.Partition{Topic: store.Changelog, Number: number}
		if err := d.checkComplete(sub, &task.LoggedStore{Store: local, Changelog: p}, extent, last, request.Stale); err != nil {
			return err
		}
		streamTime, version := resumption(last, sub, p, now)
		if err := version.Admits(store); err != nil {
			return err
		}
		how := migration.Of(store)
		how.Empty = how.Empty || version.Emptying
		if store.Migration != nil {
			how.Convert = migration.Function{Store: store, Partition: number, Instance: migrator[store.Migration.ID], MaxEntryBytes: d.Plan.MaxRequestSize()}.Convert
		}
		local.SetMigration(how)
		local.Resume(state.Feed{Origin: extent.ID}, now)
		copies[number].Now, unread[p] = state.Now{Stream: streamTime, Wall: now.UnixMilli()}, bounds
	}
	if err := d.restore(ctx, cache, copies, unread, request.Wanted); err != nil {
		return err
	}
	return read(api.ClientOfCopies(store.Name, false, copies))
}

// lastCommitted returns how far a store's changelog is committed, and commits that are no newer than that.
func (d *deployment) lastCommitted(ctx context.Context, sub *plan.Subtopology, store *plan.Store, request StateRequest) (extent topiclog.Extent, last commits.Records, err error) {
	// Wait for open transactions first. One that has ended seems open until its markers are written, and one that a
	// dead instance left open hides all that was committed after it.
	deadline := time.Now().Add(request.Wait)
	if _, err := d.settledExtent(ctx, store.Changelog, request.Stale, deadline); err != nil {
		return extent, nil, err
	}
	topics, err := topiclog.InputTopics(ctx, d.cluster, d.Config)
	if err != nil {
		return extent, nil, err
	}
	found, err := d.cluster.Topics(ctx, slices.DeleteFunc(topics, func(topic string) bool { return !sub.Reads(topic) })...)
	if err != nil {
		return extent, nil, err
	}
	var inputs []topiclog.Partition
	for name, topic := range found {
		for number := range topic.Partitions {
			inputs = append(inputs, topiclog.Partition{Topic: name, Number: number})
		}
	}
	if last, err = d.commitLog().ReadAll(ctx, inputs); err != nil {
		return extent, nil, err
	}
	if extent, err = d.settledExtent(ctx, store.Changelog, request.Stale, deadline); err != nil || extent.ID != "" {
		return extent, last, err
	}
	for _, record := range last {
		if record.Stores()[store.Changelog] != "" {
			return extent, nil, fmt.Errorf("store %q cannot be read, since %s was deleted\n  %s", store.Name, store.Changelog, repairAdvice)
		}
	}
	return extent, nil, fmt.Errorf("application %q has no state in store %q, since there is no topic %s\n"+
		"  run it first, or give the application.id, bootstrap.servers and state.dir that it ran with", d.settings.ApplicationID, store.Name, store.Changelog)
}

const repairAdvice = "`wasmstreams repair` can write it back from an instance's state directory"

// settledExtent waits until the transactions that are open in a topic have ended. A missing topic has the zero extent.
func (d *deployment) settledExtent(ctx context.Context, topic string, stale bool, deadline time.Time) (topiclog.Extent, error) {
	look := func(end topiclog.End) (extent topiclog.Extent, err error) {
		err = d.cluster.Persist(ctx, "finding the end of "+topic, func() error {
			extents, err := d.cluster.ExistingExtents(ctx, end, topic)
			extent = extents[topic]
			return err
		})
		return extent, err
	}
	written, err := look(topiclog.HighWatermark)
	for told := false; err == nil; time.Sleep(transactionPoll) {
		stable, err := look(topiclog.LastStable)
		open := false
		for number, bounds := range written.Partitions {
			open = open || stable.Partitions[number].End < bounds.End
		}
		switch {
		case err != nil || !open || stale:
			return stable, err
		case time.Now().After(deadline):
			return stable, fmt.Errorf("a transaction is still open in %s, as after an instance was killed\n"+
				"  the broker ends it after transaction.timeout.ms: raise --wait, or give --stale for what was committed before it", topic)
		case !told:
			told = true
			d.log.Info("Waiting for an open transaction to end", "topic", topic)
		}
	}
	return written, err
}

// checkComplete refuses a partition that lacks some of what was committed.
func (d *deployment) checkComplete(sub *plan.Subtopology, store *task.LoggedStore, extent topiclog.Extent, last commits.Records, stale bool) error {
	expected := last.Changelog(committedInputs(last, sub, store.Changelog.Number), store, extent)
	if stale {
		expected.End = min(expected.End, max(expected.Start+1, extent.Partitions[store.Changelog.Number].End))
	}
	if loss := expected.Loss(store.Changelog, extent); loss != "" {
		return fmt.Errorf("store %q cannot be read, since %s %s\n  %s", store.ID.Name, store.Changelog, loss, repairAdvice)
	}
	return nil
}

// committedInputs lists, in order, the inputs of one of sub's tasks that have a commit.
func committedInputs(last commits.Records, sub *plan.Subtopology, number int32) []topiclog.Partition {
	all := slices.SortedFunc(maps.Keys(last), topiclog.Partition.Compare)
	return slices.DeleteFunc(all, func(p topiclog.Partition) bool { return p.Number != number || !sub.Reads(p.Topic) })
}

// resumption returns the stream time and the store version that the next owner of a changelog partition would start
// with.
func resumption(last commits.Records, sub *plan.Subtopology, changelog topiclog.Partition, now time.Time) (streamTime int64, version task.StoreVersion) {
	streamTime = -1
	for _, p := range committedInputs(last, sub, changelog.Number) {
		metadata := last[p].Metadata()
		streamTime = max(streamTime, metadata.ResumedStreamTime(sub, p.Topic, now.UnixMilli()))
		version = version.Further(metadata.Versions[changelog.Topic])
	}
	return streamTime, version
}

func (d *deployment) restore(ctx context.Context, cache *state.Cache, copies []api.Copy, unread map[topiclog.Partition]topiclog.Bounds, wanted func([]byte) bool) error {
	applied := 0
	return topiclog.Read(ctx, d.cluster, unread, func(record *kgo.Record) error {
		if key, isData := state.LoggedKey(record.Key); isData && !wanted(key) {
			return nil
		}
		if err := copies[record.Partition].Store.Apply(record.Key, record.Value); err != nil {
			return fmt.Errorf("%s[%d] offset %d: %w", record.Topic, record.Partition, record.Offset, err)
		}
		applied += len(record.Key) + len(record.Value)
		if applied < trimInterval {
			return nil
		}
		applied = 0
		if cache.Trim() {
			return nil
		}
		for _, c := range copies {
			if err := c.Store.Checkpoint(); err != nil {
				return err
			}
		}
		cache.Trim()
		return nil
	})
}
