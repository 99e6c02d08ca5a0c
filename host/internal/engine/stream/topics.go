package stream

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Topics caches the configuration of the topics that an instance writes, and the end offsets of the topics that its
// patterns match.
type Topics struct {
	cluster topiclog.Log
	cfg     atomic.Pointer[config.Config]
	// CreateDeadLetters, if set, creates the dead-letter topic when a late record is the first to need it.
	CreateDeadLetters func(context.Context) error

	mu      sync.Mutex
	configs map[string]map[string]string

	sightings sightings
}

// NewTopics returns a Topics that starts out knowing configs.
func NewTopics(cluster topiclog.Log, cfg *config.Config, configs map[string]map[string]string) *Topics {
	t := &Topics{cluster: cluster, configs: configs}
	t.cfg.Store(cfg)
	return t
}

// Learn adds topic configurations to the cache.
func (t *Topics) Learn(configs map[string]map[string]string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.Copy(t.configs, configs)
}

// LookUpSinks looks up the topics that the sinks of a plan name, so that no task has to.
func (t *Topics) LookUpSinks(ctx context.Context, next *plan.Plan) error {
	for _, sub := range next.Subtopologies {
		for _, node := range sub.Nodes {
			if node.Kind != plan.Sink || node.Topic == "" {
				continue
			}
			if _, err := t.lookUp(ctx, node.Topic); err != nil {
				return err
			}
		}
	}
	return nil
}

// Deploy replaces the pipeline file from which settings and declared topics are read.
func (t *Topics) Deploy(cfg *config.Config) { t.cfg.Store(cfg) }

func (t *Topics) known(topic string) (map[string]string, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	configs, known := t.configs[topic]
	return configs, known
}

// lookUp returns the limits of an output topic. It asks the brokers unless the topic's configuration is cached.
func (t *Topics) lookUp(ctx context.Context, topic string) (task.TopicLimits, error) {
	if _, known := t.known(topic); known {
		return t.limits(topic), nil
	}
	if topic == t.cfg.Load().Settings.DeadLetterTopic && t.CreateDeadLetters != nil {
		if err := t.CreateDeadLetters(ctx); err != nil {
			return task.TopicLimits{}, fmt.Errorf("a late record needs the dead-letter topic: %w\n  create it, or give the node late: drop", err)
		}
	}
	err := t.cluster.Persist(ctx, "looking up topic "+topic, func() error {
		configs, exists, err := t.cluster.VisibleConfigs(ctx, topic)
		if err != nil || !exists {
			return err
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.configs[topic] = configs
		return nil
	})
	return t.limits(topic), err
}

func (t *Topics) limits(topic string) task.TopicLimits {
	configs, known := t.known(topic)
	number := func(name string) int64 {
		n, err := strconv.ParseInt(configs[name], 10, 64)
		if err != nil {
			return math.MaxInt64
		}
		return n
	}
	limits := task.TopicLimits{
		Exists:    known,
		Hidden:    known && configs == nil,
		MaxBytes:  int(min(int64(t.cfg.Load().Settings.MaxRequestSize), number("max.message.bytes"))),
		Compacted: strings.Contains(configs["cleanup.policy"], "compact"),
	}
	// A dead letter holds an input record, whose size we do not control. So only the topic's limit applies to it.
	if topic == t.cfg.Load().Settings.DeadLetterTopic && number("max.message.bytes") < math.MaxInt32 {
		limits.MaxBytes = int(number("max.message.bytes"))
	}
	if configs["message.timestamp.type"] == "LogAppendTime" {
		return limits
	}
	limits.MaxBehind, limits.MaxAhead = topiclog.TimestampLimits(configs)
	if retention := number("retention.ms"); retention > 0 && strings.Contains(configs["cleanup.policy"], "delete") && t.cluster.DeletesByAge() {
		limits.Retention = retention
		limits.MeantToKeep = slices.ContainsFunc(t.cfg.Load().Topics, func(declared config.Topic) bool {
			return declared.Name == topic && declared.Config["retention.ms"] == "-1"
		})
	}
	return limits
}

// keepsZstd reports whether the broker stores a topic's zstd batches as they are. Otherwise the broker recompresses or
// decompresses them, and checks their size again.
func (t *Topics) keepsZstd(topic string) bool {
	configs, _ := t.known(topic)
	return slices.Contains([]string{"", "producer", "zstd"}, configs["compression.type"])
}

func (t *Topics) tombstoneRetention(topic string) time.Duration {
	configs, _ := t.known(topic)
	return topiclog.TombstoneRetention(configs)
}
