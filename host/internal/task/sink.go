package task

import (
	"cmp"
	"path"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/topology"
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
	keys, err := r.serialize(n, n.Key, records)
	if err != nil {
		return err
	}
	values, err := r.serialize(n, n.Value, records)
	if err != nil {
		return err
	}

	var out Output
	var limits *TopicLimits
	for i := range records {
		record := &records[i]
		if limits == nil || n.Topic == "" && out.Topic != string(record.Target) {
			if out.Topic = n.Topic; n.Topic == "" {
				out.Topic = string(record.Target)
			}
			if limits, err = r.collector.limitsOf(out.Topic); err != nil {
				return err
			}
		}
		out.Partition, out.Key, out.Value, out.Headers, out.Timestamp = -1, record.Key, record.Value, record.Headers, record.Timestamp
		if n.Key != nil && record.Key != nil {
			out.Key, keys = keys[0].Value, keys[1:]
		}
		switch {
		case n.Repartition:
			r.repartition(record, &out)
		case n.Value != nil && record.Kind != abi.KindNull:
			out.Value, values = values[0].Value, values[1:]
		case record.Kind == abi.KindDocument:
			return refuse(record, StageSerialize, n.Node, nil, "a document reached a sink with no format; give the sink one, as in value: json")
		}
		if err := limits.check(&out, r.wallTime); err != nil {
			return refuse(record, StageProduce, n.Node, nil, "%v", err)
		}
		r.collector.stage(&out)
	}
	n.out += len(records)
	return nil
}

func checkTarget(n *node, record *plugin.Record) error {
	// A request that held a much longer name would be malformed, and fail for good.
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

// repartition places a record by out.Key, its key's wire form, and sends the text form.
func (r *runner) repartition(record *plugin.Record, out *Output) {
	count := r.ctx.Layout.Topics[out.Topic]
	if out.Partition = r.partition % count; out.Key != nil {
		out.Partition = r.ctx.Topology.Partitioners[out.Topic].Partition(out.Key, count)
	}
	r.ctx.wrapped = appendRepartitioned(r.ctx.wrapped[:0], record)
	out.Key, out.Value = record.Key, r.ctx.wrapped
}

// serialize returns a result for each record whose key or value is not null.
func (r *runner) serialize(n *node, slot *topology.Slot, records []plugin.Record) ([]plugin.Record, error) {
	if slot == nil {
		return nil, nil
	}
	inputs := r.formatInputs(records, nil, slot == n.Key)
	if len(inputs) == 0 {
		return nil, nil
	}
	reply, err := r.call(slot, &plugin.Frame{Topic: cmp.Or(n.KeyTopic, n.Topic), Partition: r.partition, Records: inputs}, nil)
	if err != nil {
		return nil, failure(err, StageSerialize, n.Node, slot)
	}
	if reply.RetryAt >= 0 {
		return nil, r.retryAt(&inputs[reply.RetryAt])
	}
	// One input can bring many calls, and all that they return is held until it is done.
	limit := r.ctx.Plugins[slot.ID].Version.Plugin.Limits.EmitBytes
	for i := range reply.Records {
		n.serialized += int64(len(reply.Records[i].Value))
		switch result := &reply.Records[i]; {
		case n.serialized > limit:
			f := refuse(result, StageSerialize, n.Node, slot, "it emitted more than its limit of %d bytes for one record; raise limits.emit if that is meant", limit)
			f.Kind = plugin.KindLimit
			return nil, f
		case result.Status != abi.StatusResult:
			return nil, failure(result.Fault(), StageSerialize, n.Node, slot)
		case result.Kind == abi.KindDocument:
			return nil, refuse(result, StageSerialize, n.Node, slot, "the serializer returned a document, not bytes")
		}
	}
	return reply.Records, nil
}
