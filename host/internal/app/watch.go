package app

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	// watchInterval is how soon an instance notices that a topic was replaced, or has gained partitions.
	watchInterval = 5 * time.Second
	// matchInterval is how often it looks for topics that its patterns match, since event time waits for that.
	// A cluster that is slow to list its topics gets a pause of listingShare times as long as it took.
	matchInterval = 500 * time.Millisecond
	listingShare  = 10
)

// watchTopics follows changes to the tasks' topics until ctx ends, or one is reason to stop.
func (d *deployment) watchTopics(ctx context.Context) error {
	env, layout, observed := d.threads.Environment(), d.Layout, time.Now()
	d.logMatches()
	for pause := d.pauseAfter(0); topiclog.Sleep(ctx, pause) == nil; {
		asked := time.Now()
		topics, listed, err := d.lookAtTopics(ctx, layout)
		pause = d.pauseAfter(time.Since(asked))
		// Whoever reads or writes a topic reports what is wrong with it.
		if err != nil {
			continue
		}
		isShrunk := func(topic string) bool {
			return d.Plan.HasPattern(topic) && topics[topic].Partitions < layout.Topics[topic]
		}
		if slices.ContainsFunc(layout.Inputs(d.Plan), isShrunk) {
			if err := env.CheckDeletions(ctx, d.Plan); err != nil {
				return ignoreStop(ctx, err)
			}
		}
		if layout, err = d.takeUpPartitions(ctx, layout, topics); err != nil {
			return ignoreStop(ctx, err)
		}
		if listed && d.Config.HasPatterns() && d.deployed() == d {
			env.Matched(asked)
		}
		if time.Since(observed) >= watchInterval {
			observed = time.Now()
			d.observe(ctx, layout, topics)
		}
	}
	return nil
}

func (d *deployment) pauseAfter(listing time.Duration) time.Duration {
	if !d.Config.HasPatterns() {
		return watchInterval
	}
	return min(watchInterval, max(matchInterval, listingShare*listing))
}

// lookAtTopics describes those of layout, and with listed also all that patterns match.
func (d *deployment) lookAtTopics(ctx context.Context, layout plan.Layout) (topics map[string]topiclog.Topic, listed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, watchInterval)
	defer cancel()
	names, unlisted := topiclog.SourceTopics(ctx, d.cluster, d.Config)
	topics, err = d.cluster.Topics(ctx, slices.AppendSeq(append(names, d.Config.Settings.CommitsTopic()), maps.Keys(layout.Topics))...)
	return topics, unlisted == nil, err
}

// observe tells the threads of the topics, and of what the changelogs and the patterns' topics hold.
func (d *deployment) observe(ctx context.Context, layout plan.Layout, topics map[string]topiclog.Topic) {
	ctx, cancel := context.WithTimeout(ctx, watchInterval)
	defer cancel()
	// A partition with no leader fails these, and must not hide the rest.
	if matched := slices.DeleteFunc(layout.Inputs(d.Plan), func(topic string) bool { return !d.Plan.HasPattern(topic) }); len(matched) > 0 {
		if extents, err := d.cluster.ExistingExtents(ctx, topiclog.HighWatermark, matched...); err == nil {
			d.threads.Environment().NoteEnds(extents)
		}
	}
	changelogs, _ := d.cluster.ExistingExtents(ctx, topiclog.HighWatermark, d.Config.ChangelogTopics()...)
	d.threads.Observe(topics, changelogs)
}

func (d *deployment) logMatches() {
	for _, sub := range d.Plan.Subtopologies {
		for _, source := range sub.Sources {
			if source.Pattern != nil {
				d.log.Info("Reading the topics that a pattern matches", "source", source.Name, "topics", strings.Join(d.Layout.TopicsOf(source), ","))
			}
		}
	}
}

// logPassedOver names the topics that a user may expect a pattern to match. It is silent if they cannot be listed.
func (d *deployment) logPassedOver(ctx context.Context) {
	if !d.Config.HasPatterns() {
		return
	}
	all, _ := d.cluster.TopicNames(ctx)
	if topics := slices.DeleteFunc(all, func(topic string) bool { return !d.Config.PassesOver(topic) }); len(topics) > 0 {
		d.log.Info("A pattern passes over topics that are named as an application's own; to read them, spell out their ending in the pattern",
			"topics", strings.Join(slices.Sorted(slices.Values(topics)), ","))
	}
}

// takeUpPartitions fits the tasks to the partitions that the inputs have now, and returns their layout.
func (d *deployment) takeUpPartitions(ctx context.Context, before plan.Layout, topics map[string]topiclog.Topic) (plan.Layout, error) {
	d.reshaping.Lock()
	defer d.reshaping.Unlock()
	if d.deployed() != d || d.topology.Hash == "" {
		return before, nil
	}
	counts, err := d.countPartitions(before, topics)
	if err != nil || maps.Equal(counts, before.Topics) {
		return before, err
	}
	layout, err := d.layOut(counts)
	if err == nil {
		err = d.cluster.Persist(ctx, "adding partitions to changelogs", func() error { return d.growChangelogs(ctx, layout) })
	}
	if err != nil {
		// Not wrapped: as config.Errors it would pass for a mistake in the file.
		return before, errors.New(err.Error())
	}
	d.threads.Grow(layout)
	d.topology.Tasks = d.threads.Environment().Tasks()
	d.member.Grow(d.topology.Tasks)
	return layout, nil
}

// countPartitions brings the counts of a layout up to date, unless that parts keys from their state.
func (d *deployment) countPartitions(layout plan.Layout, topics map[string]topiclog.Topic) (map[string]int32, error) {
	counts := maps.Clone(layout.Topics)
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(layout.Inputs(d.Plan), maps.Keys(topics))))) {
		source, before, now := d.Plan.Source(topic), counts[topic], topics[topic].Partitions
		if source == nil || source.Repartition || now == before || now < before && source.Pattern == nil {
			continue
		}
		counts[topic] = now
		switch {
		case now == 0:
			d.log.Info("A topic that a pattern matched was deleted", "source", source.Name, "topic", topic)
			delete(counts, topic)
		case before == 0:
			d.log.Info("A new topic matches a pattern", "source", source.Name, "topic", topic, "partitions", now)
		case source.Placement != nil:
			return nil, source.PartitionsChanged(topic, before, now)
		case now > before:
			d.log.Info("An input has gained partitions", "topic", topic, "from", before, "to", now)
		}
	}
	return counts, nil
}

// isGone reports whether p has gone with a topic that a pattern matched.
func (d *deployment) isGone(p topiclog.Partition) bool {
	return d.Plan.HasPattern(p.Topic) && p.Number >= d.threads.Environment().Layout().Topics[p.Topic]
}
