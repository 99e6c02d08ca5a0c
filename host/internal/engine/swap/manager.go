package swap

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/global"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/stream"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	// upkeepInterval is also how long the first output has the machine to itself.
	upkeepInterval = time.Second
	// retryInterval follows a failure that is likely to last.
	retryInterval = 30 * time.Second
)

// Config is what an instance has before it has reached a broker.
type Config struct {
	Pipeline *config.Config
	Plan     *plan.Plan
	Loader   *plugin.Loader
	// Versions are those of the file. They stay the caller's, and must stay open.
	Versions plugin.Versions
	Stats    *task.Stats
	Dir      *state.Dir
	Log      *slog.Logger
}

// Manager keeps one instance on the current version of each plugin. Call
// Connect, Start and Follow in that order, and Close last.
type Manager struct {
	cfg        Config
	plugins    map[string]*localPlugin
	versionLog versionLog
	// firstSync is the result of reading the log as the instance starts.
	firstSync  chan error
	stop       context.CancelFunc
	background sync.WaitGroup
	globals    *global.Thread

	// cutting is read-locked during a cut-over.
	cutting sync.RWMutex

	// mu guards the rest, and the plugins.
	mu sync.Mutex
	// changed is closed and replaced at every change.
	changed chan struct{}
	ledger  *ledger
	started bool
	threads *stream.Threads
	member  *group.Member
	// outbox waits to be published, and queued holds the keys of its cut-overs.
	outbox []record
	queued map[string]bool
}

// localPlugin is one plugin on this instance.
type localPlugin struct {
	name string
	// original is the version that the file had at the start.
	original     *plugin.Version
	originalCode code

	// file is the fingerprint of the instance's files as they were last read.
	file string
	// configs holds those of the files, newest first, as far back as rollbacks reach.
	configs []configs
	// running is the version in force, and live its module.
	running *version
	live    *plugin.Version
	state   State
	// offers holds what this instance compiled in order to publish it, by version.
	offers map[string]offer

	// Only the goroutine that follows the plugin uses these. Compiled is by fingerprint.
	compiled   map[string]*plugin.Version
	probations []*plugin.Probation
}

type offer struct {
	sequence int64
	compiled *plugin.Version
}

// New returns a Manager for the versions of the file.
func New(cfg Config) *Manager {
	m := &Manager{cfg: cfg, plugins: map[string]*localPlugin{}, changed: make(chan struct{}), ledger: newLedger(), queued: map[string]bool{}, stop: func() {}}
	m.versionLog = &localLog{reader: m}
	for name, v := range cfg.Versions {
		own := configsOf(v.Plugin, cfg.Plan)
		c := own.code(v.Plugin, v.Digest)
		t := &localPlugin{name: name, original: v, originalCode: c, file: fileFingerprint(c, v.Plugin), configs: []configs{own}, live: v, state: Live}
		t.running, t.offers, t.compiled = &version{Origin: FromFile, Code: c}, map[string]offer{}, map[string]*plugin.Version{}
		m.plugins[name] = t
	}
	return m
}

func (m *Manager) shared() bool { return m.cfg.Pipeline.Settings.PluginSwap }

// Connect begins to read the fleet's versions, while the caller goes on starting.
func (m *Manager) Connect(ctx context.Context, cluster *kafka.Cluster) {
	if s := m.cfg.Pipeline.Settings; m.shared() {
		m.versionLog = &topicLog{cluster: cluster, name: topicName(s.ApplicationID), chunkBytes: min(maxChunkBytes, s.MaxRequestSize/2), reader: m}
	}
	ctx, m.stop = context.WithCancel(ctx)
	m.firstSync = make(chan error, 1)
	m.background.Go(func() { m.firstSync <- m.versionLog.sync(ctx, false) })
}

// Follow follows the log in the background until ctx ends, and takes requests
// from its return on. Globals is nil in a pipeline with none.
func (m *Manager) Follow(ctx context.Context, globals *global.Thread) (wait func()) {
	m.globals = globals
	m.update(func() { m.started = true })
	var parts sync.WaitGroup
	for _, t := range m.plugins {
		parts.Go(func() { m.follow(ctx, t) })
	}
	parts.Go(func() { m.deliver(ctx) })
	parts.Go(func() { m.upkeep(ctx) })
	return parts.Wait
}

// StartTasks calls start with the versions to start the stream threads on, and
// holds off cut-overs until those can take part.
func (m *Manager) StartTasks(start func(plugin.Versions) (*stream.Threads, *group.Member, error)) error {
	m.cutting.Lock()
	defer m.cutting.Unlock()
	threads, member, err := start(m.inForce())
	if err == nil {
		m.update(func() { m.threads, m.member = threads, member })
	}
	return err
}

// Close frees what the Manager compiled. Call it once all threads have stopped.
func (m *Manager) Close() error {
	m.stop()
	m.background.Wait()
	m.versionLog.close()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.started = false
	var errs []error
	for _, t := range m.plugins {
		for _, v := range t.compiled {
			errs = append(errs, v.Close())
		}
		for _, o := range t.offers {
			errs = append(errs, o.compiled.Close())
		}
	}
	return errors.Join(errs...)
}

// inForce returns the version that each plugin runs.
func (m *Manager) inForce() plugin.Versions {
	versions := plugin.Versions{}
	for _, running := range m.Plugins() {
		versions[running.Name] = running.Version
	}
	return versions
}

// Plugins describes the version of each plugin that is in force, in order of name.
func (m *Manager) Plugins() (plugins []Running) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(m.plugins)) {
		t := m.plugins[name]
		swappable := m.shared() && t.original.Plugin.SHA256 == ""
		plugins = append(plugins, Running{
			Name: name, Sequence: t.running.Sequence, State: t.state, CanRollBack: swappable && len(t.running.Earlier) > 0, Version: t.live,
		})
	}
	return plugins
}

func (m *Manager) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	close(m.changed)
	m.changed = make(chan struct{})
}

// await returns once ready, which runs under the lock, returns true.
func (m *Manager) await(ctx context.Context, ready func() bool) error {
	for ctx.Err() == nil {
		m.mu.Lock()
		done, changed := ready(), m.changed
		m.mu.Unlock()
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

func (m *Manager) fold(messages []message) (err error) {
	foreign := 0
	m.update(func() {
		for i := 0; i < len(messages) && err == nil; i++ {
			err = m.ledger.fold(messages[i].key, messages[i].value)
			if errors.Is(err, errForeignRecord) {
				foreign, err = foreign+1, nil
			}
		}
	})
	if foreign > 0 {
		m.cfg.Log.Warn("Passing over records that wasmstreams did not write", "topic", topicName(m.cfg.Pipeline.Settings.ApplicationID), "records", foreign)
	}
	return err
}

func (m *Manager) forget() {
	m.cfg.Log.Warn("The topic of plugin versions was deleted or truncated; this instance keeps its versions until it restarts or the next swap")
	m.update(func() { m.ledger = newLedger() })
}

func (m *Manager) append(ctx context.Context, records ...record) error {
	messages := make([]message, len(records))
	for i, r := range records {
		r.Format = recordFormat
		value, err := json.Marshal(r)
		if err != nil {
			return err
		}
		messages[i] = message{r.key(), value}
	}
	return m.versionLog.append(ctx, messages)
}
