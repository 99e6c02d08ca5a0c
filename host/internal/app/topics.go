package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/task"
	"github.com/wasmstreams/wasmstreams/host/internal/topology"
)

// brokerMessageBytes is the default of a topic's max.message.bytes.
const brokerMessageBytes = 1048588

// externalTopics maps each topic that the user provides to a node that names it.
func externalTopics(t *topology.Topology) map[string]*topology.Node {
	topics := map[string]*topology.Node{}
	for _, sub := range slices.Concat(t.Globals, t.Subtopologies) {
		for _, node := range sub.Nodes {
			if node.Topic != "" && !node.Repartition {
				topics[node.Topic] = node
			}
		}
	}
	return topics
}

// findLayout creates the declared topics, and sizes the tasks by the inputs.
func (in *instance) findLayout(ctx context.Context) (topology.Layout, error) {
	var declared []kafka.TopicSpec
	for _, topic := range in.Config.Topics {
		declared = append(declared, kafka.DeclaredTopic(topic))
	}
	if err := in.create(ctx, declared); err != nil {
		return topology.Layout{}, err
	}

	external := externalTopics(in.Topology)
	names := slices.Sorted(maps.Keys(external))
	found, err := in.cluster.Topics(ctx, names...)
	if err != nil {
		return topology.Layout{}, err
	}
	counts := map[string]int32{}
	var missing []error
	for _, name := range names {
		if topic, exists := found[name]; exists {
			counts[name] = topic.Partitions
		} else if name != in.Topology.DeadLetterTopic {
			missing = append(missing, fmt.Errorf("%s: topic %q does not exist; create it, or declare it under topics", external[name].Label, name))
		}
	}
	if missing != nil {
		return topology.Layout{}, errors.Join(missing...)
	}
	return in.Topology.Partitions(counts)
}

func (in *instance) create(ctx context.Context, specs []kafka.TopicSpec) error {
	if len(specs) == 0 {
		return nil
	}
	created, err := in.cluster.CreateMissing(ctx, specs)
	if len(created) > 0 {
		in.log.Info("Created topics", "topics", strings.Join(created, ","))
	}
	return err
}

// internalTopics has Kafka Streams' names and settings, except that changelogs are never cut by age.
func (in *instance) internalTopics(layout topology.Layout) (specs []kafka.TopicSpec) {
	add := func(name string, configs map[string]string) {
		configs["message.timestamp.type"] = "CreateTime"
		if size := in.Config.Settings.MaxRequestSize; size > brokerMessageBytes {
			configs["max.message.bytes"] = strconv.Itoa(size)
		}
		specs = append(specs, kafka.TopicSpec{Name: name, Partitions: layout.Topics[name], Configs: configs})
	}
	for _, name := range in.Topology.Repartitions {
		add(name, map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "segment.bytes": "52428800"})
	}
	for _, sub := range in.Topology.Subtopologies {
		for _, store := range sub.Stores {
			add(store.Changelog, map[string]string{"cleanup.policy": "compact"})
		}
	}
	return specs
}

// prepareOutputs creates and checks the internal topics, and returns the
// configuration of every topic that the pipeline is known to write.
func (in *instance) prepareOutputs(ctx context.Context, layout topology.Layout) (map[string]map[string]string, error) {
	internal := in.internalTopics(layout)
	specs := slices.Clone(internal)
	if name := in.Topology.DeadLetterTopic; name != "" {
		specs = append(specs, kafka.TopicSpec{Name: name})
	}
	if err := in.create(ctx, specs); err != nil {
		return nil, err
	}

	var names []string
	for _, spec := range internal {
		names = append(names, spec.Name)
	}
	configs, err := in.cluster.TopicConfigs(ctx, names...)
	if err != nil || len(names) == 0 {
		return configs, err
	}
	found, err := in.cluster.Topics(ctx, names...)
	problems := []error{err}
	for i := 0; err == nil && i < len(internal); i++ {
		problems = append(problems, checkInternal(internal[i], found[names[i]], configs[names[i]]))
	}
	return configs, errors.Join(problems...)
}

func checkInternal(want kafka.TopicSpec, got kafka.Topic, configs map[string]string) error {
	policy := configs["cleanup.policy"]
	expires := strings.Contains(policy, "delete") && (configs["retention.ms"] != "-1" || cmp.Or(configs["retention.bytes"], "-1") != "-1")
	switch changelog := want.Configs["cleanup.policy"] == "compact"; {
	case got.Partitions != want.Partitions:
		return fmt.Errorf("the internal topic %s has %d partitions, and the pipeline needs %d\n"+
			"  an input's partition count has changed, which moves keys away from their state; run `wasmstreams reset`, or choose another application.id",
			want.Name, got.Partitions, want.Partitions)
	case changelog && expires:
		return fmt.Errorf("the changelog %s has cleanup.policy=%s, which would lose state; set it to compact", want.Name, policy)
	case !changelog && strings.Contains(policy, "compact"):
		return fmt.Errorf("the repartition topic %s has cleanup.policy=%s, which would lose records; set it to delete", want.Name, policy)
	case expires:
		return fmt.Errorf("the repartition topic %s deletes records by age or size, which would lose those not yet read; set retention.ms and retention.bytes to -1", want.Name)
	case configs["message.timestamp.type"] == "LogAppendTime" && !changelog:
		return fmt.Errorf("the repartition topic %s has message.timestamp.type=LogAppendTime, which would lose event time; set it to CreateTime", want.Name)
	}
	return nil
}

// checkDroppedStores refuses to leave behind the state of a store that the last commits knew.
func (in *instance) checkDroppedStores(ctx context.Context, layout topology.Layout) error {
	var committed map[kafka.Partition]kafka.Committed
	err := in.cluster.Persist(ctx, "reading the group's offsets", func() (err error) {
		committed, err = in.cluster.Committed(ctx, false, nil)
		return err
	})
	// A topic that was deleted under its offsets hides nothing that could be kept.
	if err != nil && !errors.Is(err, kerr.UnknownTopicID) {
		return err
	}
	dropped := map[string]string{}
	for _, offset := range committed {
		// Whoever opens the partition reports metadata that is not ours.
		metadata, _ := task.ParseMetadata(offset.Metadata)
		for store, changelog := range metadata.Changelogs {
			if _, kept := layout.Topics[changelog]; !kept && !slices.Contains(in.options.AllowDroppedStores, store) {
				dropped[changelog] = store
			}
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	existing, err := in.cluster.Topics(ctx, slices.Collect(maps.Keys(dropped))...)
	problems := []error{err}
	for _, changelog := range slices.Sorted(maps.Keys(existing)) {
		problems = append(problems, fmt.Errorf("the store %[1]q is no longer in the pipeline, and its state in %[2]s would be left behind\n"+
			"  after a rename, give the new store `changelog: %[2]s` under stores; if this is meant, run with --allow-dropped-store %[1]s", dropped[changelog], changelog))
	}
	return errors.Join(problems...)
}
