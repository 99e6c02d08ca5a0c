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
	// matchInterval is how often an instance lists the topics that its patterns match. It is short, since event time
	// cannot pass the last listing. On a slow cluster, the pause is listingShare times as long as the listing took.
	matchInterval = 500 * time.Millisecond
	listingShare  = 10
)

// watchTopics follows changes to the tasks' topics until ctx ends, or until a change is fatal.
func (d *deployment) watchTopics(ctx context.Context) error {
	env, layout, observed := d.threads.Environment(), d.Layout, time.Now()
	d.logMatches()
	for pause := d.pauseAfter(0); topiclog.Sleep(ctx, pause) == nil; {
		asked := time.Now()
		topics, listed, err := d.lookAtTopics(ctx, layout)
		pause = d.pauseAfter(time.Since(asked))
		// Just try again. The consumer or producer that uses a topic reports what is wrong with it.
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

// lookAtTopics describes the topics of layout, the commits topic, and the topics that patterns match. listed is false
// if the topics could not be listed, in which case new matches are missing.
func (d *deployment) lookAtTopics(ctx context.Context, layout plan.Layout) (topics map[string]topiclog.Topic, listed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, watchInterval)
	defer cancel()
	names, unlisted := topiclog.SourceTopics(ctx, d.cluster, d.Config)
	topics, err = d.cluster.Topics(ctx, slices.AppendSeq(append(names, d.Config.Settings.CommitsTopic()), maps.Keys(layout.Topics))...)
	return topics, unlisted == nil, err
}

// observe tells the threads which topics exist, and the offset ranges of the changelogs and of the patterns' topics.
func (d *deployment) observe(ctx context.Context, layout plan.Layout, topics map[string]topiclog.Topic) {
	ctx, cancel := context.WithTimeout(ctx, watchInterval)
	defer cancel()
	// One partition with no leader fails these requests. Ignore that, so the threads still learn which topics exist.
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

// logPassedOver logs those of all topics that match a pattern, but are not read because they are named like internal
// topics.
func (d *deployment) logPassedOver(all []string) {
	if topics := slices.DeleteFunc(slices.Clone(all), func(topic string) bool { return !d.Config.PassesOver(topic) }); len(topics) > 0 {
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
		// Do not wrap err: a caller that found config.Errors in it would report a mistake in the file.
		return before, errors.New(err.Error())
	}
	d.threads.ChangeLayout(layout)
	d.topology.Tasks = d.threads.Environment().Tasks()
	d.member.ChangeTasks(d.topology.Tasks)
	return layout, nil
}

// countPartitions returns the partition counts of layout, brought up to date. It fails if a new count would separate
// keys from their state.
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

// isGone reports whether p belonged to a topic that a pattern matched, and has been deleted.
func (d *deployment) isGone(p topiclog.Partition) bool {
	return d.Plan.HasPattern(p.Topic) && p.Number >= d.threads.Environment().Layout().Topics[p.Topic]
}
