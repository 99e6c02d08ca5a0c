package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// freshSighting is how recently an instance must have seen a topic's end offsets to count as watching it.
const freshSighting = 30 * time.Second

// deletionLoss is the fatal error for a deleted input topic that may have had unprocessed records.
type deletionLoss struct{ error }

// deletions holds the deleted topics that patterns had matched, and the commits and verdicts to judge them by.
type deletions struct {
	topics   []matchedTopic
	last     commits.Records
	verdicts commits.Verdicts
}

// CheckDeletions fails if a topic that a pattern of p matched was deleted, and may have had unprocessed records. Only
// an instance that was watching the topic can tell, so it writes its verdict to the commits topic for later starts.
func (e *Environment) CheckDeletions(ctx context.Context, p *plan.Plan) error {
	if !p.Config().HasPatterns() {
		return nil
	}
	seen, now := e.Topics.sightings.all(), e.Now()
	// A stable read may wait for a dead instance's transaction, so make one only if a topic seems to be deleted.
	found, err := e.findDeletions(ctx, p, seen, false)
	if err == nil && len(found.topics) > 0 {
		found, err = e.findDeletions(ctx, p, seen, true)
	}
	if err != nil {
		return err
	}
	var losses []error
	for _, topic := range found.topics {
		verdict, loss := found.judge(topic, seen[topic], now)
		if loss != "" {
			if err := e.AcceptLoss(topic.name, "the input "+topic.name+" "+loss, "to keep the state and go on without it"); err != nil {
				losses = append(losses, err)
			} else {
				verdict = commits.LossAccepted
			}
		}
		if verdict != "" {
			if err := e.writeVerdict(ctx, topic, verdict); err != nil {
				return errors.Join(append(losses, err)...)
			}
			e.Topics.sightings.forget(topic)
		}
	}
	if len(losses) > 0 {
		return deletionLoss{errors.Join(losses...)}
	}
	return nil
}

// findDeletions reads the commits before it asks which topics exist. In the other order, a topic that was created in
// between would look deleted.
func (e *Environment) findDeletions(ctx context.Context, p *plan.Plan, seen map[matchedTopic]sighting, stable bool) (d deletions, err error) {
	if d.last, d.verdicts, err = e.commits().Scan(ctx, stable); err != nil {
		return d, err
	}
	known := slices.Collect(maps.Keys(seen))
	for input, record := range d.last {
		if record.Pattern != "" {
			known = append(known, matchedTopic{input.Topic, record.TopicID})
		}
	}
	slices.SortFunc(known, func(a, b matchedTopic) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.id, b.id)) })
	var names []string
	for _, topic := range slices.Compact(known) {
		_, watched := seen[topic]
		// Despite a Processed verdict, judge a topic that this instance watched: it may have seen later records.
		wasProcessed := d.verdicts.Has(topic.id, commits.Processed) && !d.verdicts.Has(topic.id, commits.Lost) && !watched
		if p.HasPattern(topic.name) && !wasProcessed && !d.verdicts.Has(topic.id, commits.LossAccepted) {
			d.topics, names = append(d.topics, topic), append(names, topic.name)
		}
	}
	var existing map[string]topiclog.Topic
	err = e.Cluster.Persist(ctx, "looking for deleted topics", func() (err error) {
		existing, err = e.visibleTopics(ctx, slices.Compact(names))
		return err
	})
	d.topics = slices.DeleteFunc(d.topics, func(topic matchedTopic) bool { return existing[topic.name].ID == topic.id })
	return d, err
}

// visibleTopics describes the named topics. It treats a topic that this Kafka user may not see as missing, since a
// topic's ACLs are often deleted with it.
func (e *Environment) visibleTopics(ctx context.Context, names []string) (map[string]topiclog.Topic, error) {
	if len(names) == 0 {
		return nil, nil
	}
	topics, err := e.Cluster.Topics(ctx, names...)
	if !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return topics, err
	}
	topics = map[string]topiclog.Topic{}
	for _, name := range names {
		one, err := e.Cluster.Topics(ctx, name)
		if err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) {
			return nil, err
		}
		maps.Copy(topics, one)
	}
	return topics, nil
}

// judge returns this instance's verdict on a deleted topic, or "" if it has nothing to add. loss describes the records
// that may be lost, if any.
func (d deletions) judge(topic matchedTopic, seen sighting, now time.Time) (verdict commits.Verdict, loss string) {
	wasProcessed := d.verdicts.Has(topic.id, commits.Processed)
	var unread int64
	for number, end := range seen.ends {
		switch last := d.last[topiclog.Partition{Topic: topic.name, Number: number}]; {
		case last.TopicID == topic.id:
			unread += max(0, end-last.Offset)
		// After a Processed verdict, a new topic of the same name may have overwritten the commit. That is no loss.
		case !wasProcessed || last.TopicID == "":
			unread += end
		}
	}
	switch {
	case unread > 0:
		return commits.Lost, fmt.Sprintf("was deleted with at least %d offsets that were not yet processed", unread)
	case d.verdicts.Has(topic.id, commits.Lost):
		return "", "was deleted with records that were not yet processed"
	case !wasProcessed && now.Sub(seen.at) > freshSighting:
		return "", "was deleted, or hidden from this user, while no instance was watching, so any records after its last commit are lost"
	}
	return commits.Processed, ""
}

func (e *Environment) writeVerdict(ctx context.Context, topic matchedTopic, verdict commits.Verdict) error {
	return e.Cluster.Persist(ctx, "noting that "+topic.name+" was deleted", func() error {
		producer, err := e.Cluster.Producer(ctx, topiclog.ProducerConfig{
			Name: "deletions", MaxBatchBytes: e.maxBatchBytes, Confirm: func(context.Context) error { return nil },
		})
		if err != nil {
			return err
		}
		defer producer.Close()
		return e.commits().WriteVerdict(producer, topic.name, topic.id, verdict, e.Now().UnixMilli())
	})
}
