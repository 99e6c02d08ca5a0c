package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/global"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/stream"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/topicio"
)

// shutdownTimeout limits each optional step of a shutdown, such as leaving the group.
const shutdownTimeout = 5 * time.Second

// Options is the flags of `run`.
type Options struct {
	// Finish is Drain, and then closes every window.
	Drain, Finish bool
	// Tail names a topic to print to Output.
	Tail    string
	Output  io.Writer
	Consent change.Consent
	// Watch deploys the files whenever they change. Sets is the --set flags, for rereading the file.
	Watch bool
	Sets  []string
}

// instance is one running process of an application.
type instance struct {
	settings config.Settings
	options  Options
	// log is rootLog with this package's component name.
	log, rootLog *slog.Logger
	loader       *plugin.Loader
	stats        *task.Stats
	dir          *state.Dir
	db           *state.DB
	cluster      *kafka.Cluster
	api          *api.Server
	fleet        *swap.Fleet
	watcher      *swap.Watcher
	globalThread *global.Thread
	// threadCount is set with the first deployment, and never changes.
	threadCount int
	// env is what the environments of all deployments share.
	env     *stream.Environment
	current atomic.Pointer[deployment]

	// reshaping is held while the set of tasks changes, by a deployment or a new layout. It guards the next three
	// fields.
	reshaping sync.Mutex
	// threads and member are nil while the pipeline has only globals.
	threads *stream.Threads
	member  *group.Member
	// topology is the one that member was last given. It is zero while the instance has given up its tasks.
	topology group.Topology

	// began is when the instance started, in epoch milliseconds.
	began       int64
	drained     bool
	openWindows int64
	// replays is where the requests to replay dead letters ended when a drain began.
	replays letter.Position
}

func newInstance(cfg *config.Config, options Options, log *slog.Logger) *instance {
	return &instance{settings: cfg.Settings, options: options, began: time.Now().UnixMilli(), stats: &task.Stats{}, rootLog: log, log: logging.Component(log, "app")}
}

// Run runs cfg until ctx ends, it fails, or a drain is done.
func Run(ctx context.Context, cfg *config.Config, options Options, log *slog.Logger) error {
	options.Drain = options.Drain || options.Finish
	in := newInstance(cfg, options, log)
	err := in.run(ctx, cfg)
	switch {
	case in.drained && err == nil:
		totals := in.stats.Totals(in.deployed().Plan)
		in.log.Info("Drained", "in", totals.In, "out", totals.Out, "skipped", totals.Skipped, "dead_lettered", totals.DeadLettered, "late", totals.Late,
			"dropped", totals.Dropped, "open_windows", in.openWindows)
	case ctx.Err() != nil && (err == nil || errors.Is(err, context.Canceled)):
		in.log.Info("Stopped")
		return nil
	}
	return err
}

func (in *instance) run(ctx context.Context, cfg *config.Config) (err error) {
	closing := func(closer io.Closer) { err = errors.Join(err, closer.Close()) }
	s := cfg.Settings
	in.watcher = swap.NewWatcher(cfg, in.options.Sets, in.options.Watch)
	defer closing(in.watcher)
	if in.loader, err = newLoader(cfg, in.rootLog); err != nil {
		return err
	}
	defer closing(in.loader)
	own, err := compile(ctx, in.loader, cfg, nil)
	if err != nil {
		return err
	}
	if in.dir, err = state.OpenDir(s.StateDir, s.ApplicationID); err != nil {
		return errors.Join(err, own.Versions.Close())
	}
	defer closing(in.dir)
	in.fleet = in.newFleet(own)
	defer closing(in.fleet)
	if err := in.startAPI(ctx, own); err != nil {
		return err
	}
	defer closing(in.api)
	if in.cluster, err = kafka.Connect(ctx, s, in.rootLog); err != nil {
		return err
	}
	defer closing(in.cluster)
	if len(own.Plan.Subtopologies) > 0 {
		if err := in.awaitOlderInstances(ctx); err != nil {
			return err
		}
	}
	in.fleet.Connect(ctx, in.cluster)
	defer in.fleet.Disconnect()
	defer func() {
		if err != nil && (ctx.Err() == nil || !errors.Is(err, context.Canceled)) {
			in.api.ReportFatal(ctx, err)
		}
	}()
	if err := (&deployment{instance: in, Pipeline: own}).planUnderHistory(ctx); err != nil {
		return err
	}
	if in.db, err = state.Open(in.dir, s.CacheBytes, logging.Component(in.rootLog, "state")); err != nil {
		return err
	}
	defer closing(in.db)
	in.api.Attach(func(p *api.Parts) { p.Cluster, p.DB = in.cluster, in.db })
	in.makeEnvironment(cfg)
	first, err := in.fleet.Start(ctx)
	if err != nil {
		return err
	}
	in.threadCount = threadCount(s, first.Layout)
	in.env.Topics.Deploy(first.Config)
	in.current.Store(in.newDeployment(first, task.NewGlobals(len(first.Plan.Globals))))
	if in.options.Tail == "" {
		return in.work(ctx, first)
	}
	return in.workWithTail(ctx, cfg, first)
}

func (in *instance) newFleet(own *swap.Pipeline) *swap.Fleet {
	return swap.New(swap.Config{
		Settings: in.settings, Host: in, Consent: in.options.Consent, Loader: in.loader, Stats: in.stats, Dir: in.dir, Log: logging.Component(in.rootLog, "swap"),
	}, own)
}

func (in *instance) makeEnvironment(cfg *config.Config) {
	p := Pipeline{Config: cfg, log: in.rootLog}
	in.env = p.Environment(stream.RealTime{}, in.cluster, in.db, in.dir.ProcessID, plan.Layout{})
	in.env.Swaps, in.env.Topics = in.fleet, stream.NewTopics(in.cluster, cfg, map[string]map[string]string{})
	in.env.Topics.CreateDeadLetters = func(ctx context.Context) error {
		d := in.deployed()
		return d.create(ctx, []kafka.TopicSpec{d.deadLetterTopic(ctx)})
	}
	if in.api != nil {
		in.env.OnCommit = in.api.ObserveCommit
	}
}

func (in *instance) workWithTail(ctx context.Context, cfg *config.Config, first swap.Run) error {
	// The tail compiles its own format plugins, so that a deployment does not close them.
	tail, err := topicio.StartTail(ctx, in.cluster, cfg, in.loader, in.options.Tail, in.options.Output)
	if err != nil {
		return err
	}
	err = in.work(ctx, first)
	if !in.drained {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
	}
	if tailErr := tail.Finish(ctx); !errors.Is(tailErr, context.DeadlineExceeded) {
		err = errors.Join(err, tailErr)
	}
	return err
}

// work runs the global thread, and starts the tasks once the globals have loaded.
func (in *instance) work(ctx context.Context, first swap.Run) (err error) {
	d := in.deployed()
	var inputs targets
	if in.options.Drain {
		if inputs, err = d.sampleInputs(ctx); err != nil {
			return err
		}
	}
	if in.globalThread, err = global.NewThread(in.settings, in.cluster, in.db, first.InForce, d.taskContext("global")); err != nil {
		return err
	}
	d.publish()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	parts, ctx := errgroup.WithContext(ctx)
	go paceGC(ctx)
	parts.Go(func() error { return in.globalThread.Run(ctx) })
	// Follow deployments and swaps while the globals load, since loading may have to wait for a rollback.
	wait := in.fleet.Follow(ctx, in.globalThread)
	parts.Go(func() error {
		in.watcher.Run(ctx, in.fleet)
		wait()
		return nil
	})
	parts.Go(func() error {
		select {
		case <-ctx.Done():
			return nil
		case <-in.globalThread.Loaded():
		}
		in.log.Info("Started", "application", in.settings.ApplicationID, "process", in.dir.ProcessID, "guarantee", string(in.settings.Guarantee))
		err := in.serve(ctx, parts, inputs)
		if in.drained = in.options.Drain && err == nil; in.drained {
			stop()
		}
		return ignoreStop(ctx, err)
	})
	return parts.Wait()
}

// serve starts the tasks once the pipeline has any. Under --drain it returns when inputs are done.
func (in *instance) serve(ctx context.Context, parts *errgroup.Group, inputs targets) error {
	for {
		d := in.deployed()
		started, err := in.startTasks(ctx, parts)
		switch {
		case err != nil || started != in.options.Drain:
			return err
		case started:
			return in.eachDeployment(ctx, func(ctx context.Context, d *deployment) error {
				maps.DeleteFunc(inputs, func(p topiclog.Partition, _ int64) bool { return d.Plan.Source(p.Topic) == nil })
				return d.drain(ctx, inputs)
			})
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-d.replaced:
		}
	}
}

// ignoreStop drops err if ctx has ended, so that a goroutine that was only cancelled does not hide another's error.
func ignoreStop(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
