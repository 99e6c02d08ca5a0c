package simulation

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/driver"
)

// patience is how long results may take once the faults have ended.
const patience = 5 * time.Minute

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const (
	settings      = "settings: {application.id: a, bootstrap.servers: embedded}\n"
	leastPipeline = settings + "sources: {in: {topic: in}}"
	// swapped is the plugin that gets new versions.
	swapped  = "rekey"
	versions = 6
)

type tracer func(format string, args ...any)

// world is all that one seed runs.
type world struct {
	*scheduler
	pipeline    *app.Pipeline
	settings    config.Settings
	layout      plan.Layout
	broker      *memory.Broker
	coordinator *coordinator
	machines    []*machine
	// onOutput and onCutover are told of all that is committed.
	onOutput  func(*kgo.Record)
	onCutover func(partition int32, version, offset int64)
	// configsAt returns what a version of the swapped plugin changes.
	configsAt func(version int64) map[string]config.PluginConfig
	// finishes starts processes as run --finish does.
	finishes bool
	// ledger is nil unless the pipeline changes. Pipeline then has every topic, and onSwap takes the place of a swap.
	ledger *ledger
	onSwap func()

	// faulty says that faults still happen, and shutDown that no process may start.
	faulty, shutDown bool
	faultsPerCall    float64
	slowness         time.Duration
	processes        int
	published        int64

	// happened counts faults by kind. Digest covers all that was committed, and when.
	happened map[string]int
	digest   hash.Hash64
	trace    tracer
	failure  error
}

// newWorld starts no process yet. Its guarantee is one of those given.
func newWorld(pipeline *app.Pipeline, disks []*state.DB, seed uint64, trace tracer, guarantees ...string) *world {
	s := &scheduler{random: rand.New(rand.NewPCG(seed, 0)), now: epoch}
	w := &world{scheduler: s, pipeline: pipeline, happened: map[string]int{}, digest: fnv.New64(), trace: trace}
	w.onCutover, w.configsAt = func(int32, int64, int64) {}, func(int64) map[string]config.PluginConfig { return nil }
	w.onSwap = func() { w.published = min(w.published+1, versions-1) }
	w.faultsPerCall, w.slowness = pick(s, 0.003, 0.01, 0.04), pick(s, 50*time.Microsecond, 3*time.Millisecond)
	sets := []string{
		"processing.guarantee=" + pick(s, guarantees...),
		"session.timeout.ms=" + pick(s, "45s", "6s", "6s"),
		"repartition.purge.interval.ms=" + pick(s, "30s", "100"),
	}
	w.tracef("settings: %v", sets)
	w.settings = parse(leastPipeline, sets...).Settings

	w.coordinator = &coordinator{scheduler: s, sessionTimeout: w.settings.SessionTimeout}
	w.broker = memory.NewBroker(memory.Config{
		Now: func() time.Time { return s.now }, TransactionTimeout: w.settings.TransactionTimeout,
		Later: w.writeMarker, IsCurrent: w.coordinator.isCurrent, OnCommitted: w.committed,
	})
	w.layout = must(driver.CreateTopics(w.broker, pipeline))
	for _, db := range disks[:1+s.random.IntN(len(disks))] {
		w.machines = append(w.machines, &machine{db: db})
	}
	w.every(time.Second, w.coordinator.evictSilent)
	w.every(time.Second, w.broker.AbortOverdue)
	return w
}

// versionsAt returns the plugins as they are after that many swaps.
func (w *world) versionsAt(sequence int64) plugin.Versions {
	all, version := maps.Clone(w.pipeline.Versions), *w.pipeline.Versions[swapped]
	version.Sequence, version.NodeConfigs = sequence, w.configsAt(sequence)
	all[swapped] = &version
	return all
}

func (w *world) transactional() bool { return w.settings.Guarantee != config.AtLeastOnce }

func (w *world) topicConfigs() map[string]map[string]string {
	configs, err := w.broker.Connect(memory.Direct{}).TopicConfigs(context.Background(), slices.Collect(maps.Keys(w.layout.Topics))...)
	w.check(err)
	return configs
}

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil {
		w.trace("%9.4f  %s", w.now.Sub(epoch).Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) failf(format string, args ...any) {
	w.failure = cmp.Or(w.failure, fmt.Errorf("at %v: %s", w.now.Sub(epoch), fmt.Sprintf(format, args...)))
}

func (w *world) check(err error) {
	if err != nil {
		w.failf("%v", err)
	}
}

func (w *world) noteFault(fault string, p *process, request memory.Request) {
	w.happened[fault]++
	w.tracef("fault at %s, in %s: %s", p.id, request, fault)
}

func (w *world) writeMarker(write func()) {
	delay := latency
	if w.faulty && w.chance(w.faultsPerCall) {
		delay = longDelay
	}
	w.after(w.upTo(delay), write)
}

func (w *world) committed(record *kgo.Record) {
	_, _ = w.digest.Write(binary.AppendVarint(slices.Concat([]byte(record.Topic), record.Key, record.Value), w.now.UnixNano()))
	if w.trace != nil {
		w.tracef("committed %s[%d] offset %d: %q = %q", record.Topic, record.Partition, record.Offset, record.Key, record.Value)
	}
	w.onOutput(record)
}

// suffer runs through a spell of faults.
func (w *world) suffer(spell time.Duration) {
	for range w.random.IntN(20) {
		w.after(w.upTo(spell), w.disturb)
	}
	w.faulty = true
	w.startAll(false)
	w.runFor(spell, never)
	w.faulty = false
	w.startAll(false)
}

func (w *world) stopAll() {
	w.shutDown = true
	for _, m := range w.machines {
		if m.running != nil {
			m.running.stopping = true
		}
	}
	if !w.runFor(patience, func() bool {
		return !slices.ContainsFunc(w.machines, func(m *machine) bool { return m.running != nil })
	}) {
		w.failf("an instance does not stop")
	}
	w.shutDown = false
}

func (w *world) startAll(losesDisk bool) {
	for _, m := range w.machines {
		w.start(m, losesDisk)
	}
}

func (w *world) killAll() {
	for _, m := range w.machines {
		if m.running != nil {
			m.running.kill()
		}
	}
}

// runFor runs until d has passed, and reports whether done ended it first. It asks that once a second.
func (w *world) runFor(d time.Duration, done func() bool) bool {
	for end := w.now.Add(d); w.failure == nil && w.now.Before(end); {
		for next := w.now.Add(time.Second); w.failure == nil && w.now.Before(next); {
			w.turn()
		}
		if done() {
			return true
		}
	}
	return false
}

var disturbances = []string{"kill", "freeze", "stop", "rebalance", "swap", "compact", "expire the offsets"}

// disturb makes a fault that comes at any time, and not in a request.
func (w *world) disturb() {
	p, fault := pick(w.scheduler, w.machines...).running, pick(w.scheduler, disturbances...)
	if p == nil || !w.faulty {
		return
	}
	w.noteFault(fault, p, "no request")
	switch fault {
	case "kill":
		p.kill()
	case "freeze":
		p.freeze()
	case "stop":
		p.stopping = true
	case "rebalance":
		w.coordinator.rebalance()
	case "swap":
		w.onSwap()
	case "compact":
		for _, topic := range append(w.pipeline.Config.ChangelogTopics(), w.settings.CommitsTopic()) {
			w.broker.Compact(topic)
		}
	case "expire the offsets":
		w.broker.ExpireOffsets()
	}
}
