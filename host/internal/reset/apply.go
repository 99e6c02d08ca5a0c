package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/state"
)

// Apply carries the plan out. What can refuse comes before what cannot be
// undone: local state is only a copy, and the coordinator takes our offsets
// only while the group has no members.
func (p *Plan) Apply(ctx context.Context) error {
	if _, err := describeStopped(ctx, p.cluster, p.Application, nil); err != nil {
		return err
	}
	if err := state.Wipe(p.stateDir, p.Application); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{p.commitOffsets, p.forgetOffsets, p.deleteTopics, p.awaitDeletion} {
		if err := kafka.Settle(ctx, func() error { return step(ctx) }); err != nil {
			// Not wrapped, so that an interruption gets this advice too.
			return errors.New(kafka.Explain(err).Error() +
				"\n  the reset is incomplete, and offsets may not match state: run it again before starting the application")
		}
	}
	return nil
}

// commitOffsets leaves their metadata empty, which forgets stream time.
func (p *Plan) commitOffsets(ctx context.Context) error {
	if len(p.Offsets) == 0 {
		return nil
	}
	var offsets kadm.Offsets
	for _, o := range p.Offsets {
		offsets.Add(kadm.Offset{Topic: o.Topic, Partition: o.Partition, At: o.To, LeaderEpoch: -1})
	}
	committed, err := p.cluster.Admin().CommitOffsets(ctx, p.Application, offsets)
	if err = cmp.Or(err, committed.Error()); errors.Is(err, kerr.UnknownMemberID) {
		return fmt.Errorf("an instance of %q has started meanwhile: stop it", p.Application)
	} else if err != nil {
		return fmt.Errorf("committing offsets: %w", err)
	}
	return nil
}

// forgetOffsets does not leave it to the broker, which drops a deleted topic's
// offsets in its own time, maybe after the topic is back.
func (p *Plan) forgetOffsets(ctx context.Context) error {
	fetched, err := p.cluster.Admin().FetchOffsets(ctx, p.Application)
	var stale kadm.TopicsSet
	fetched.Each(func(o kadm.OffsetResponse) {
		if slices.Contains(p.Delete, o.Topic) {
			stale.Add(o.Topic, o.Partition)
		}
	})
	if err == nil && len(stale) > 0 {
		var deleted kadm.DeleteOffsetsResponses
		deleted, err = p.cluster.Admin().DeleteOffsets(ctx, p.Application, stale)
		err = cmp.Or(err, deleted.Error())
	}
	switch {
	case err == nil, errors.Is(err, kerr.GroupIDNotFound):
		return nil
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Errorf("this user needs the ACL Delete on group %q, to delete the offsets of repartition topics", p.Application)
	}
	return fmt.Errorf("deleting the offsets of repartition topics: %w", err)
}

func (p *Plan) deleteTopics(ctx context.Context) error {
	deleted, err := p.cluster.Admin().DeleteTopics(ctx, p.Delete...)
	if err != nil {
		return fmt.Errorf("deleting topics: %w", err)
	}
	var failures []error
	for _, topic := range deleted.Sorted() {
		if topic.Err != nil && !errors.Is(topic.Err, kerr.UnknownTopicOrPartition) {
			failures = append(failures, fmt.Errorf("cannot delete %w", kafka.TopicError(topic.Topic, "Delete", topic.Err)))
		}
	}
	return errors.Join(failures...)
}

// awaitDeletion keeps a start that follows at once from finding the old topics.
func (p *Plan) awaitDeletion(ctx context.Context) error {
	if len(p.Delete) == 0 {
		return nil
	}
	left, err := p.cluster.Topics(ctx, p.Delete...)
	if err == nil && len(left) > 0 {
		return fmt.Errorf("the topics %q are still there: %w", slices.Sorted(maps.Keys(left)), kerr.RequestTimedOut)
	}
	return err
}
