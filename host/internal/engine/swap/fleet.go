package swap

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/global"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/stream"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

const (
	upkeepInterval = time.Second
	// retryInterval is the wait after a failure that is unlikely to clear up soon.
	retryInterval = 30 * time.Second
)

// Config is what an instance has before it has reached a broker.
type Config struct {
	Settings config.Settings
	Host     Host
	// Consent applies when the instance deploys its own files, at its start or on a reload.
	Consent change.Consent
	Loader  *plugin.Loader
	Stats   *task.Stats
	Dir     *state.Dir
	Log     *slog.Logger
}

// Fleet keeps one instance on the deployment and the swaps that all instances have
// agreed on. Call Connect, Start, Follow, Disconnect and Close, in that order.
type Fleet struct {
	cfg        Config
	cluster    *kafka.Cluster
	versionLog versionLog
	// firstSync delivers the result of the first read of the log, which Connect starts.
	firstSync  chan error
	stop       context.CancelFunc
	background sync.WaitGroup
	globals    *global.Thread
	// cutting is read-locked while the threads switch to a plugin version, and write-locked while they switch to a
	// deployment.
	cutting sync.RWMutex
	// proposing admits one deployment from this instance at a time.
	proposing chan struct{}

	// mu guards the fields below, and the plugins of each Manager.
	mu sync.Mutex
	// changed is closed and replaced at every change.
	changed chan struct{}
	ledger  *ledger
	started bool
	threads *stream.Threads
	member  *group.Member
	// own is the instance's files as they were last read.
	own *files
	// running is the deployment that this instance runs, and rollout is the last step that its threads were given.
	running *Manager
	rollout task.Rollout
	// offer is a deployment that this instance has loaded in order to propose it, kept so that the follower need not
	// load it again. proposed is the ID of the version that this instance is proposing.
	offer    *Manager
	proposed string
	// outbox holds the records that wait to be published, and queued holds the keys of the cut-overs among them.
	outbox []record
	queued map[string]bool
}

// New returns a Fleet whose first pipeline is own, loaded from the instance's files. The Fleet takes ownership of own.
func New(cfg Config, own *Pipeline) *Fleet {
	f := &Fleet{cfg: cfg, changed: make(chan struct{}), ledger: newLedger(), queued: map[string]bool{}, stop: func() {}, proposing: make(chan struct{}, 1)}
	f.versionLog, f.own = &localLog{reader: f}, &files{own.Config, BundleOf(own.Config, own.Versions)}
	f.running = f.newManager(own, f.own.bundle, f.own.config)
	return f
}

func (f *Fleet) shared() bool { return f.cfg.Settings.PluginSwap }

// Advertise sets the API address that this instance gives in its reports. Call it before Connect.
func (f *Fleet) Advertise(endpoint string) { f.cfg.Settings.ApplicationServer = endpoint }

func (f *Fleet) endpoint() string { return f.cfg.Settings.ApplicationServer }

// Connect begins to read the fleet's versions, while the caller goes on starting.
func (f *Fleet) Connect(ctx context.Context, cluster *kafka.Cluster) {
	f.cluster = cluster
	if s := f.cfg.Settings; f.shared() {
		spec := kafka.CompactedTopic(s.PluginsTopic(), partitionCount, s)
		f.versionLog = &topicLog{cluster: cluster, name: spec.Name, spec: spec, chunkBytes: min(maxChunkBytes, s.MaxRequestSize/2), reader: f}
	}
	ctx, f.stop = context.WithCancel(ctx)
	f.firstSync = make(chan error, 1)
	f.background.Go(func() { f.firstSync <- f.versionLog.sync(ctx, false) })
}

// Follow starts the goroutines that apply new versions from the log until ctx ends, and begins to accept swaps and
// deployments.
func (f *Fleet) Follow(ctx context.Context, globals *global.Thread) (wait func()) {
	f.globals = globals
	f.Current().follow(ctx)
	f.update(func() { f.started = true })
	var parts sync.WaitGroup
	parts.Go(func() { (&follower{Fleet: f}).run(ctx) })
	parts.Go(func() { f.deliver(ctx) })
	parts.Go(func() { f.upkeep(ctx) })
	return parts.Wait
}

// Current returns the deployment in force.
func (f *Fleet) Current() *Manager {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.running
}

// StartTasks calls start with the Run that the stream threads are to begin with. No cut-over happens until start has
// returned, so the threads cannot miss one. For a plan with no tasks, start may return nil threads.
func (f *Fleet) StartTasks(start func(Run) (*stream.Threads, *group.Member, error)) error {
	f.cutting.Lock()
	defer f.cutting.Unlock()
	f.mu.Lock()
	m, rollout := f.running, f.rollout
	f.mu.Unlock()
	threads, member, err := start(m.run(rollout))
	if err == nil {
		f.update(func() { f.threads, f.member = threads, member })
	}
	return err
}

// Disconnect ends all use of the cluster.
func (f *Fleet) Disconnect() {
	f.update(func() { f.started = false })
	f.stop()
	f.background.Wait()
	f.versionLog.close()
}

// Close frees all that was compiled. Call it once all threads have stopped.
func (f *Fleet) Close() error { return errors.Join(f.running.close(), f.offer.close()) }

func (f *Fleet) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	close(f.changed)
	f.changed = make(chan struct{})
}

// await blocks until ready returns true or ctx ends. It calls ready with the lock held, after every change.
func (f *Fleet) await(ctx context.Context, ready func() bool) error {
	for ctx.Err() == nil {
		f.mu.Lock()
		done, changed := ready(), f.changed
		f.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (f *Fleet) fold(messages []message) (err error) {
	foreign := 0
	f.update(func() {
		for i := 0; i < len(messages) && err == nil; i++ {
			err = f.ledger.fold(messages[i].key, messages[i].value)
			if errors.Is(err, errForeignRecord) {
				foreign, err = foreign+1, nil
			}
		}
	})
	if foreign > 0 {
		f.cfg.Log.Warn("Passing over records that wasmstreams did not write", "topic", f.cfg.Settings.PluginsTopic(), "records", foreign)
	}
	return err
}

func (f *Fleet) forget() {
	f.cfg.Log.Warn("The topic of plugin versions was deleted or truncated; this instance keeps its versions until it restarts or the next swap")
	f.update(func() { f.ledger = newLedger() })
}

func (f *Fleet) append(ctx context.Context, records ...record) error {
	messages := make([]message, len(records))
	for i, r := range records {
		r.Format = r.format()
		value, err := json.Marshal(r)
		if err != nil {
			return err
		}
		messages[i] = message{r.key(), value}
	}
	return f.versionLog.append(ctx, messages)
}
