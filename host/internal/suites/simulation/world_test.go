package simulation

import (
	"cmp"
	"context"
	"fmt"
	"hash"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/driver"
)

const (
	users = 5
	// patience is how long results may take once the faults have ended.
	patience = 5 * time.Minute
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// world is all that one seed runs.
type world struct {
	*scheduler
	*rig
	settings    config.Settings
	layout      plan.Layout
	broker      *memory.Broker
	coordinator *coordinator
	machines    []*machine
	model       *model

	// faulty says that faults still happen, and shutDown that no process may start.
	faulty, shutDown bool
	faultsPerCall    float64
	slowness         time.Duration
	processes        int
	published        int64

	// happened counts faults by kind. Digest covers all that was committed, and when.
	happened map[string]int
	digest   hash.Hash64
	trace    func(format string, args ...any)
	failure  error
}

func newWorld(r *rig, seed uint64, trace func(string, ...any)) *world {
	s := &scheduler{random: rand.New(rand.NewPCG(seed, 0)), now: epoch}
	w := &world{scheduler: s, rig: r, faulty: true, happened: map[string]int{}, digest: fnv.New64(), trace: trace}
	w.faultsPerCall, w.slowness = pick(s, 0.003, 0.01, 0.04), pick(s, 50*time.Microsecond, 3*time.Millisecond)
	sets := []string{
		"processing.guarantee=" + pick(s, "exactly_once_v2", "exactly_once_v2", "exactly_once_v2", "exactly_once_alpha", "at_least_once"),
		"session.timeout.ms=" + pick(s, "45s", "6s", "6s"),
		"repartition.purge.interval.ms=" + pick(s, "30s", "100"),
	}
	w.tracef("settings: %v", sets)
	cfg, err := parse(0, sets...)
	if err != nil {
		w.failure = err
		return w
	}
	w.settings = cfg.Settings
	w.model = newModel(w.transactional(), w.failf)

	w.coordinator = &coordinator{scheduler: s, sessionTimeout: w.settings.SessionTimeout}
	w.broker = memory.NewBroker(memory.Config{
		Now: func() time.Time { return s.now }, TransactionTimeout: w.settings.TransactionTimeout,
		Later: w.writeMarker, IsCurrent: w.coordinator.isCurrent, OnCommitted: w.committed,
	})
	w.layout, err = driver.CreateTopics(w.broker, r.pipeline)
	w.check(err)
	for sub, count := range w.layout.Tasks {
		for partition := range count {
			w.coordinator.tasks = append(w.coordinator.tasks, &placement{id: plan.TaskID{Subtopology: sub, Partition: partition}})
		}
	}
	for _, db := range r.disks[:1+s.random.IntN(len(r.disks))] {
		w.machines = append(w.machines, &machine{db: db})
	}
	return w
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
	text := fmt.Sprintf("%s[%d] offset %d: %q = %q", record.Topic, record.Partition, record.Offset, record.Key, record.Value)
	_, _ = fmt.Fprint(w.digest, w.now.UnixNano(), text)
	w.tracef("committed %s", text)
	w.model.output(record)
}

// run writes input through a spell of faults, and then sees that every result comes.
func (w *world) run() error {
	if w.failure != nil {
		return w.failure
	}
	defer w.killAll()
	w.every(time.Second, w.coordinator.evictSilent)
	w.every(time.Second, w.broker.AbortOverdue)
	spell := 20*time.Second + w.upTo(2*w.settings.SessionTimeout)
	for range 60 {
		w.after(w.upTo(spell), w.writeBurst)
	}
	for range w.random.IntN(20) {
		w.after(w.upTo(spell), w.disturb)
	}
	w.startAll(false)
	w.runFor(spell, never)

	w.faulty = false
	w.startAll(false)
	w.awaitResults("with the local state")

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
	w.startAll(true)
	w.awaitResults("from the changelogs alone")
	w.model.checkCutovers()
	return w.failure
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

// awaitResults shows all the state: a record for each user gives its total, and closes the windows.
func (w *world) awaitResults(how string) {
	w.runFor(windowMillis*time.Millisecond, never)
	for user := range users {
		w.write(int32(user%partitions), user)
	}
	if !w.runFor(patience, func() bool { return w.model.missing() == "" }) {
		w.failf("%s, %s", how, w.model.missing())
	}
}

func (w *world) writeBurst() {
	for range 1 + w.random.IntN(8) {
		w.write(w.random.Int32N(partitions), w.random.IntN(users))
	}
}

func (w *world) write(partition int32, user int) {
	key := fmt.Sprintf("k%d-%d", partition, w.random.IntN(2))
	value := w.model.input(partition, key, fmt.Sprintf("u%d", user), 1+w.random.Int64N(1000), w.now.UnixMilli())
	w.broker.Write(&kgo.Record{Topic: "in", Partition: partition, Key: []byte(key), Value: value, Timestamp: time.UnixMilli(w.now.UnixMilli())})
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
		w.published = min(w.published+1, versions-1)
	case "compact":
		for _, topic := range append(w.pipeline.Config.ChangelogTopics(), w.settings.CommitsTopic()) {
			w.broker.Compact(topic)
		}
	case "expire the offsets":
		w.broker.ExpireOffsets()
	}
}
