package change

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// reviewInputs gives a verdict on each topic that tasks have read or would read.
func (c *Change) reviewInputs(ctx context.Context, r *Review, last []commit, extents map[string]topiclog.Extent) error {
	byTopic := map[string][]commit{}
	for _, commit := range last {
		byTopic[commit.input.Topic] = append(byTopic[commit.input.Topic], commit)
	}
	topics := slices.Collect(maps.Keys(byTopic))
	if c.Running != nil {
		topics = slices.AppendSeq(topics, maps.Keys(c.Running.Sides))
	}
	for _, sub := range c.Plan.Subtopologies {
		for _, source := range sub.Sources {
			topics = append(topics, source.NamedTopics()...)
		}
	}
	// A pattern reads only topics that exist, so leave out the matching topics that have been deleted.
	topics = slices.DeleteFunc(topics, c.Plan.HasPattern)
	for topic := range extents {
		if c.Plan.HasPattern(topic) {
			topics = append(topics, topic)
		}
	}
	slices.Sort(topics)
	for _, topic := range slices.Compact(topics) {
		v := Verdict{Kind: "input", Name: topic, Fate: Kept}
		if c.Plan.Source(topic) == nil {
			v.Fate = Dropped
		} else if byTopic[topic] == nil {
			v.Fate = New
		}
		wasOutput := func(l commit) bool { return l.current && config.MatchesAny(l.metadata.Outputs, topic) }
		if v.Fate == New && c.Plan.HasPattern(topic) && slices.ContainsFunc(last, wasOutput) {
			v.Fate, v.Reasons = Refused, []string{"the pipeline has written it so far, and now a pattern would read it"}
			v.Ways = []string{"narrow the pattern, or delete the topic", "if this is meant, name the topic in a source of its own"}
		}
		if c.isRepartition(topic) {
			v.Kind = "repartition"
			if err := c.reviewRepartition(ctx, r, &v, byTopic[topic], extents[topic]); err != nil {
				return err
			}
		}
		r.Verdicts = append(r.Verdicts, v)
	}
	return nil
}

func (c *Change) reviewRepartition(ctx context.Context, r *Review, v *Verdict, last []commit, extent topiclog.Extent) error {
	topic := v.Name
	if by := c.Plan.Partitioners[topic].String(); v.Fate == Kept && last[0].Partitioner != "" && last[0].Partitioner != by && extent.Partitions[last[0].input.Number].End > 0 {
		v.Fate, v.Reasons = Refused, []string{fmt.Sprintf("it was written with the partitioner %s, and must now be written with %s, which moves keys away from their state", last[0].Partitioner, by)}
		v.Ways = []string{"give its processor and its store new names, or run `wasmstreams reset`"}
		return nil
	}
	harm := "no node would read them"
	if v.Fate != Dropped {
		above, below := c.changedSides(topic, last)
		if !below || !above && !c.mayHoldOlder(ctx, last, extent) {
			return nil
		}
		harm = "they would meet changed nodes after having passed the old ones"
	}
	if c.Consent.Unread || slices.Contains(c.Consent.Repartitions, topic) {
		return nil
	}
	r.NeedsAll = true
	if c.Live {
		r.drains = append(r.drains, topic)
		if v.Fate != Dropped {
			v.Fate, v.Reasons = Drained, []string{"nodes change on both sides of it, so it is emptied first"}
		}
		return nil
	}
	unread, err := c.firstUnread(ctx, last, true)
	if unread != nil {
		v.Fate, v.Reasons = Refused, []string{fmt.Sprintf("it has unread records, as at offset %d of partition %d, and %s", unread.Offset, unread.Partition, harm)}
		v.Ways = []string{"to process them first, run the previous file with --drain, or deploy this one while that runs", "to go on all the same, pass --allow-unread"}
		if c.Plan.Source(topic) == nil {
			v.Ways = slices.Insert(v.Ways, 0, "after a rename, give the processor its first name with was:")
		}
	}
	return err
}

func (c *Change) changedSides(topic string, last []commit) (above, below bool) {
	var before []plan.Sides
	for _, commit := range last {
		if sides, known := commit.metadata.Sides[topic]; known {
			before = append(before, sides)
		}
	}
	if c.Running != nil && c.Running.Sides[topic] != (plan.Sides{}) {
		before = append(before, c.Running.Sides[topic])
	}
	next := c.Outline.Sides[topic]
	return slices.ContainsFunc(before, func(s plan.Sides) bool { return s.Above != next.Above }),
		slices.ContainsFunc(before, func(s plan.Sides) bool { return s.Below != next.Below })
}

// mayHoldOlder reports whether a repartition has an unread notice that a sender has changed. The records before such a
// notice are from the sender's old version, and the reader does not know of them until it has read that far.
func (c *Change) mayHoldOlder(ctx context.Context, last []commit, extent topiclog.Extent) bool {
	tails, steps := map[topiclog.Partition]topiclog.Bounds{}, map[int32]int64{}
	for _, commit := range last {
		if step, changed := commit.metadata.SendersChanged[commit.input.Topic]; changed {
			bounds := extent.Partitions[commit.input.Number]
			bounds.Start = max(bounds.Start, commit.Offset)
			tails[commit.input], steps[commit.input.Number] = bounds, step
		}
	}
	err := topiclog.Read(ctx, c.Cluster, tails, func(record *kgo.Record) error {
		if task.IsNoticeOf(record, steps[record.Partition]) {
			return errFound
		}
		return nil
	})
	// If the topic cannot be read, assume that it holds a notice.
	return err != nil
}

var errFound = errors.New("found")

// position is a record's place in a topic.
type position struct {
	Topic     string
	Partition int32
	Offset    int64
}

// firstUnread returns the position of a repartition record that the given commits have not processed, or nil. Unless
// exact is set, it does not read a partition whose task will soon commit its end offset, and takes any offset short of
// the end as unread.
func (c *Change) firstUnread(ctx context.Context, last []commit, exact bool) (*position, error) {
	var topics []string
	for _, commit := range last {
		topics = append(topics, commit.input.Topic)
	}
	// A sender's offsets can show as committed before its records are readable, so use the high watermark, which
	// includes open transactions.
	extents, err := c.extents(ctx, slices.Compact(slices.Sorted(slices.Values(topics)))...)
	if err != nil {
		return nil, err
	}
	tails, tests := map[topiclog.Partition]topiclog.Bounds{}, map[topiclog.Partition]func(*kgo.Record) bool{}
	for _, commit := range last {
		p := commit.input
		bounds := extents[p.Topic].Partitions[p.Number]
		input, timed := commit.metadata.Inputs[p.Topic]
		if bounds.Start = max(bounds.Start, commit.Offset); bounds.Start < bounds.End && !timed && !exact {
			return &position{p.Topic, p.Number, bounds.Start}, nil
		}
		if tests[p], err = input.Unprocessed(); err != nil {
			return nil, err
		}
		tails[p] = bounds
	}
	var found *position
	err = topiclog.Read(ctx, c.Cluster, tails, func(record *kgo.Record) error {
		if tests[topiclog.Partition{Topic: record.Topic, Number: record.Partition}](record) {
			found = &position{record.Topic, record.Partition, record.Offset}
			return errFound
		}
		return nil
	})
	if found != nil {
		return found, nil
	}
	if err == nil || exact {
		return nil, err
	}
	// A running task may have gone on meanwhile, and purged what was to be read.
	extents, _ = c.extents(ctx, slices.Sorted(maps.Keys(extents))...)
	for _, commit := range last {
		if p := commit.input; extents[p.Topic].Partitions[p.Number].Start > tails[p].Start {
			return &position{p.Topic, p.Number, tails[p].Start}, nil
		}
	}
	return nil, err
}
