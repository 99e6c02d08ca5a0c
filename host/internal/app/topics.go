package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// externalTopics maps each topic that the user provides to a node that names it.
func externalTopics(t *plan.Plan) map[string]*plan.Node {
	topics := map[string]*plan.Node{}
	for _, sub := range slices.Concat(t.Globals, t.Subtopologies) {
		for _, node := range sub.Nodes {
			if node.Topic != "" && !node.Repartition {
				topics[node.Topic] = node
			}
			for i := 0; node.ReadsMany() && i < len(node.Topics); i++ {
				topics[node.Topics[i]] = node
			}
		}
	}
	return topics
}

// findLayout creates the declared topics, and works out the tasks from the inputs' partition counts.
func (d *deployment) findLayout(ctx context.Context) (plan.Layout, error) {
	var declared []kafka.TopicSpec
	for _, topic := range d.Config.Topics {
		declared = append(declared, kafka.DeclaredTopic(topic))
	}
	if err := d.create(ctx, declared); err != nil {
		return plan.Layout{}, err
	}

	external := externalTopics(d.Plan)
	names := slices.Sorted(maps.Keys(external))
	inputs := d.Config.NamedInputs()
	if d.Config.HasPatterns() {
		all, err := d.cluster.TopicNames(ctx)
		if err != nil {
			return plan.Layout{}, err
		}
		inputs = topiclog.SourceTopicsAmong(all, d.Config)
		d.logPassedOver(all)
	}
	// A declared topic may be too new to be listed.
	for _, topic := range d.Config.Topics {
		if d.Config.Matches(topic.Name) {
			inputs = append(inputs, topic.Name)
		}
	}
	found, err := d.cluster.Topics(ctx, slices.Concat(names, inputs, d.Plan.Repartitions)...)
	if err != nil {
		return plan.Layout{}, err
	}
	counts := map[string]int32{}
	for name, topic := range found {
		counts[name] = topic.Partitions
	}
	var missing []error
	for _, name := range names {
		if _, exists := found[name]; !exists && name != d.Plan.DeadLetterTopic {
			missing = append(missing, fmt.Errorf("%s: topic %q does not exist; create it, or declare it under topics", external[name].Label, name))
		}
	}
	if missing != nil {
		return plan.Layout{}, errors.Join(missing...)
	}
	return d.layOut(counts)
}

// layOut calls Plan.Partitions, and also fails if a pattern matches no topic.
func (d *deployment) layOut(counts map[string]int32) (plan.Layout, error) {
	layout, err := d.Plan.Partitions(counts)
	for _, sub := range d.Plan.Subtopologies {
		for _, source := range sub.Sources {
			if err == nil && len(layout.TopicsOf(source)) == 0 {
				err = fmt.Errorf("%s: no topic matches the pattern %q, other than those that the pipeline has another use for\n"+
					"  create one, or declare it under topics; a pattern is a regular expression for the whole name, so write .* for any text", source.Label, source.Input())
			}
		}
	}
	return layout, err
}

func (d *deployment) create(ctx context.Context, specs []kafka.TopicSpec) error {
	if len(specs) == 0 {
		return nil
	}
	created, err := d.cluster.CreateMissing(ctx, specs)
	if len(created) > 0 {
		d.log.Info("Created topics", "topics", strings.Join(created, ","))
	}
	return err
}

func (d *deployment) internalTopics(layout plan.Layout) (specs []kafka.TopicSpec) {
	for _, name := range d.Plan.Repartitions {
		specs = append(specs, kafka.RepartitionTopic(name, layout.Topics[name], d.Config.Settings))
	}
	return append(append(specs, d.changelogs(layout)...), kafka.CompactedTopic(d.Config.Settings.CommitsTopic(), 1, d.Config.Settings))
}

func (d *deployment) changelogs(layout plan.Layout) (specs []kafka.TopicSpec) {
	for _, sub := range d.Plan.Subtopologies {
		for _, store := range sub.Stores {
			specs = append(specs, kafka.ChangelogTopic(store.Changelog, layout.Topics[store.Changelog], d.Config.Settings))
		}
	}
	return specs
}

// deadLetterTopic returns the spec of a dead-letter topic that fits the largest input record plus the error's headers.
func (d *deployment) deadLetterTopic(ctx context.Context) kafka.TopicSpec {
	const headerBytes = 64 << 10
	largest := max(kafka.BrokerMessageBytes, d.Config.Settings.MaxRequestSize)
	// Errors are ignored, since this Kafka user may lack the ACLs. Larger letters are then compressed, or sent in
	// parts.
	inputs, _ := topiclog.SourceTopics(ctx, d.cluster, d.Config)
	found, _ := d.cluster.TopicConfigs(ctx, inputs...)
	for _, configs := range found {
		limit, _ := strconv.Atoi(configs["max.message.bytes"])
		largest = max(largest, limit)
	}
	return kafka.DeadLetterTopic(min(largest, math.MaxInt32-headerBytes)+headerBytes, d.Config.Settings)
}

// growChangelogs adds partitions to each changelog until it has one for every task. It does so only if the extra tasks
// read nothing but inputs that reach no store, so that no key moves away from its state.
func (d *deployment) growChangelogs(ctx context.Context, layout plan.Layout) error {
	for _, sub := range d.Plan.Subtopologies {
		var keyed int32
		for _, source := range sub.Sources {
			for _, topic := range layout.TopicsOf(source) {
				if source.Placement != nil || source.Repartition {
					keyed = max(keyed, layout.Topics[topic])
				}
			}
		}
		for _, store := range sub.Stores {
			if keyed == layout.Tasks[sub.ID] {
				break
			}
			found, err := d.cluster.Topics(ctx, store.Changelog)
			if count := found[store.Changelog].Partitions; err == nil && keyed <= count && count < layout.Tasks[sub.ID] {
				err = d.cluster.AddPartitions(ctx, store.Changelog, layout.Tasks[sub.ID])
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// prepareOutputs creates and checks the internal topics, and returns the
// configuration of every topic that the pipeline is known to write.
func (d *deployment) prepareOutputs(ctx context.Context, layout plan.Layout) (map[string]map[string]string, error) {
	internal := d.internalTopics(layout)
	specs := slices.Clone(internal)
	if d.Plan.DeadLetterTopic != "" {
		specs = append(specs, d.deadLetterTopic(ctx))
	}
	if err := d.create(ctx, specs); err != nil {
		return nil, err
	}
	if err := d.growChangelogs(ctx, layout); err != nil {
		return nil, err
	}

	var names []string
	for _, spec := range internal {
		names = append(names, spec.Name)
	}
	configs, err := d.cluster.TopicConfigs(ctx, names...)
	if err != nil {
		return configs, err
	}
	found, err := d.cluster.Topics(ctx, names...)
	problems := []error{err}
	for i := 0; err == nil && i < len(internal); i++ {
		if d.mayHaveLostTasks(names[i]) {
			internal[i].Partitions = max(internal[i].Partitions, found[names[i]].Partitions)
		}
		problems = append(problems, checkInternal(internal[i], found[names[i]], configs[names[i]]))
	}
	if err := errors.Join(problems...); err != nil {
		return configs, err
	}
	d.cluster.TuneChangelogs(ctx, d.changelogs(layout))
	return configs, nil
}

// mayHaveLostTasks reports whether a changelog may have more partitions than there are tasks. That happens when a
// pattern's topics are deleted, along with tasks that read only those and never wrote to the changelog.
func (d *deployment) mayHaveLostTasks(changelog string) bool {
	return slices.ContainsFunc(d.Plan.Subtopologies, func(sub *plan.Subtopology) bool {
		return slices.ContainsFunc(sub.Stores, func(store *plan.Store) bool { return store.Changelog == changelog }) &&
			slices.ContainsFunc(sub.Sources, func(source *plan.Node) bool { return source.Pattern != nil && source.Placement == nil })
	})
}

func checkInternal(want kafka.TopicSpec, got topiclog.Topic, configs map[string]string) error {
	policy, expires := configs["cleanup.policy"], topiclog.Expires(configs)
	switch compacted := want.Configs["cleanup.policy"] == "compact"; {
	case got.Partitions != want.Partitions:
		return fmt.Errorf("the internal topic %s has %d partitions, and the pipeline needs %d\n"+
			"  a partition count has changed, which moves keys away from their state; give the store or the processor a new name, or run `wasmstreams reset`",
			want.Name, got.Partitions, want.Partitions)
	case compacted && expires:
		return fmt.Errorf("the internal topic %s has cleanup.policy=%s, which would lose state; set it to compact", want.Name, policy)
	case !compacted && strings.Contains(policy, "compact"):
		return fmt.Errorf("the repartition topic %s has cleanup.policy=%s, which would lose records; set it to delete", want.Name, policy)
	case expires:
		return fmt.Errorf("the repartition topic %s deletes records by age or size, which would lose those not yet read; set retention.ms and retention.bytes to -1", want.Name)
	case configs["message.timestamp.type"] == "LogAppendTime" && !compacted:
		return fmt.Errorf("the repartition topic %s has message.timestamp.type=LogAppendTime, which would lose event time; set it to CreateTime", want.Name)
	}
	return nil
}
