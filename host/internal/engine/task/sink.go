package task

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// sink serializes records and stages them with the collector.
func (r *runner) sink(n *node, records []plugin.Record) error {
	if n.Topic == "" {
		for i := range records {
			if err := checkTarget(n, &records[i]); err != nil {
				return err
			}
		}
	}
	placed := r.placedBy(n, records)
	keys, err := r.serialize(n, n.Key, placed)
	if err != nil {
		return err
	}
	values, err := r.serialize(n, n.Value, records)
	if err != nil {
		return err
	}

	var out topiclog.Output
	var limits *TopicLimits
	for i := range records {
		record := &records[i]
		if limits == nil || n.Topic == "" && out.Topic != string(record.Target) {
			out.Topic = n.Topic
			if n.Topic == "" {
				out.Topic = string(record.Target)
			}
			if limits, err = r.limitsOf(out.Topic); err != nil {
				return err
			}
		}
		out.Partition, out.Key, out.Value, out.Headers, out.Timestamp = -1, placed[i].Key, record.Value, record.Headers, record.Timestamp
		if len(out.Headers) > 0 && !n.Repartition {
			out.Headers = r.withoutStaleSchemas(n, out.Headers)
		}
		if n.Key != nil && out.Key != nil {
			out.Key, keys = keys[0].Value, keys[1:]
			if s := r.spellingOf(record); s.json != nil && !n.Repartition && r.writesPlainJSON(n.Key) {
				out.Key = s.json
			}
		}
		switch {
		case n.Repartition:
			r.repartition(n, record, &out)
		case n.Value != nil && record.Kind != abi.KindNull:
			out.Value, values = values[0].Value, values[1:]
		case record.Kind == abi.KindDocument:
			return refuse(record, StageSerialize, n.Node, nil, "a document reached a sink with no format; give the sink one, as in value: json")
		}
		if err := limits.check(&out, r.wallTime); err != nil {
			return refuse(record, StageProduce, n.Node, nil, "%v", err)
		}
		if err := r.checkRetention(n, limits, &out); err != nil {
			return err
		}
		if n.isWatched() {
			r.watchSink(n, record, &out)
		}
		if limits.Doubts == nil {
			r.collector.stage(&out)
		} else if err := r.stageWatched(limits.Doubts, skip{n, n.in - len(records) + i + 1}, record, out); err != nil {
			return err
		}
	}
	n.out += len(records)
	return nil
}

// unknownTopic ends an attempt that holds the globals' lock, and needs a topic's limits.
type unknownTopic string

func (t unknownTopic) Error() string { return "topic " + string(t) + " is not looked up yet" }

func (r *runner) limitsOf(topic string) (*TopicLimits, error) {
	switch limits := r.collector.limits[topic]; {
	case limits != nil:
		return limits, nil
	case r.readsGlobals:
		return nil, unknownTopic(topic)
	}
	return r.collector.lookUp(topic)
}

// checkRetention warns or fails if an output's timestamp is already past its topic's retention. No handler is asked,
// since the record is not at fault.
func (r *runner) checkRetention(n *node, limits *TopicLimits, out *topiclog.Output) error {
	if limits.Retention == 0 || r.wallTime-out.Timestamp < limits.Retention {
		return nil
	}
	age := (time.Duration(r.wallTime-out.Timestamp) * time.Millisecond).Round(time.Minute)
	if limits.MeantToKeep {
		return fmt.Errorf("%s: a result is %v old by its timestamp, and topic %s has retention.ms=%d, so Kafka would delete it within minutes\n"+
			"  to keep it, run kafka-configs.sh --alter --topic %[3]s --add-config retention.ms=-1\n"+
			"  if this is meant, give the topic config: {retention.ms: %[4]d} under topics", n.Label, age, out.Topic, limits.Retention)
	}
	if !n.stats.warnedOfRetention.Swap(true) {
		r.ctx.Log.Warn("Results are older than their topic's retention.ms, so Kafka will soon delete them", "node", n.Name, "topic", out.Topic, "age", age)
	}
	return nil
}

func checkTarget(n *node, record *plugin.Record) error {
	// A much longer name would make the request to the broker malformed, so that it would fail at every try.
	const maxTopicName = 249
	if len(record.Target) > maxTopicName {
		return refuse(record, StageProduce, n.Node, nil, "the topic %.60q… is longer than the %d characters that Kafka allows", record.Target, maxTopicName)
	}
	target := string(record.Target)
	if target == "" {
		return refuse(record, StageProduce, n.Node, nil, "no processor chose a topic for it, which a sink with topics needs")
	}
	allowed := slices.ContainsFunc(n.Topics, func(pattern string) bool {
		matched, _ := path.Match(pattern, target)
		return matched
	})
	if !allowed {
		return refuse(record, StageProduce, n.Node, nil, "the topic %.300q is not among the sink's topics %q", target, n.Topics)
	}
	return nil
}

// placedBy returns records with the keys that choose their partitions.
func (r *runner) placedBy(n *node, records []plugin.Record) []plugin.Record {
	if n.Route == nil {
		return records
	}
	n.routed = append(n.routed[:0], records...)
	for i := range n.routed {
		if row := records[i].Row; row != nil && row.Route != nil {
			n.routed[i].Key = row.Route
		} else {
			n.routed[i].Key = routeKey(nil, &records[i], n.Route)
		}
	}
	return n.routed
}

// repartition chooses the partition from out.Key, the key's serialized form. It then gives out the key's text form, and
// a value in the repartition format.
func (r *runner) repartition(n *node, record *plugin.Record, out *topiclog.Output) {
	count := r.ctx.Layout.Topics[out.Topic]
	out.Partition = r.partition % count
	if out.Key != nil {
		out.Partition = r.ctx.Plan.Partitioners[out.Topic].Partition(out.Key, count)
	}
	var stamp *progress.Stamp
	if n.Timed {
		stamp = &progress.Stamp{Sender: r.senderOf(n), Time: r.progressAt(n, record), Deadline: max(r.deadline, n.clock.deadline)}
		if !n.anchored {
			// A replayed result, or one with an implausible date, only repeats an earlier stamp.
			if r.replaying == nil && (stamp.Time > n.observed.Progress || stamp.Time == record.Timestamp) {
				n.observed.Behind = max(n.observed.Behind, r.clockAt(n, record)-stamp.Time)
			}
			n.observed.Progress, n.sentDeadline = max(n.observed.Progress, stamp.Time), stamp.Deadline
			stamp.Time = n.observed.Progress
		}
	}
	r.ctx.wrapped = appendRepartitioned(r.ctx.wrapped[:0], record, r.spellingOf(record), stamp)
	out.Key, out.Value = record.Key, r.ctx.wrapped
}

// serialize returns a result for each record whose key or value is not null.
func (r *runner) serialize(n *node, slot *plan.Slot, records []plugin.Record) ([]plugin.Record, error) {
	if slot == nil {
		return nil, nil
	}
	inputs := r.formatInputs(records, nil, slot == n.Key)
	if len(inputs) == 0 {
		return nil, nil
	}
	// A repartition ignores spellings, so that keys with equal text forms go to the same partition.
	if slot == n.Key && !n.Repartition && len(r.spellings) > 0 {
		if err := r.keepStrings(slot, inputs); err != nil {
			return nil, err
		}
	}
	reply, err := r.call(slot, plugin.Frame{Topic: cmp.Or(n.KeyTopic, n.Topic), Partition: r.partition, Records: inputs}, nil)
	if err != nil {
		return nil, failure(err, StageSerialize, n.Node, slot)
	}
	if reply.RetryAt >= 0 {
		return nil, r.retryAt(&inputs[reply.RetryAt])
	}
	// One input can cause many calls, whose outputs stay in memory until the attempt ends. So the limit is for the sum.
	limit := r.ctx.Plugins[slot.ID].Version.Plugin.Limits.EmitBytes
	for i := range reply.Records {
		n.serialized += int64(len(reply.Records[i].Value))
		switch result := &reply.Records[i]; {
		case n.serialized > limit:
			f := refuse(result, StageSerialize, n.Node, slot, "it emitted more than its limit of %d bytes for one record; raise limits.emit if that is meant", limit)
			f.Kind = plugin.KindLimit
			return nil, f
		case result.Status != abi.StatusResult && n.Route != nil:
			// No stored entry can have a key that the format cannot write, so the look-up may go to any task.
			result.Value = nil
		case result.Status != abi.StatusResult:
			return nil, failure(result.Fault(), StageSerialize, n.Node, slot)
		case result.Kind == abi.KindDocument:
			return nil, refuse(result, StageSerialize, n.Node, slot, "the serializer returned a document, not bytes")
		}
	}
	return reply.Records, nil
}
