package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/global"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/stream"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/jsonlines"
)

// shutdownTimeout bounds each thing that a stopping process does as a courtesy.
const shutdownTimeout = 5 * time.Second

// Options is the flags of `run`.
type Options struct {
	// Finish is Drain, and then closes every window.
	Drain, Finish bool
	// Tail names a topic to print to Output.
	Tail               string
	Output             io.Writer
	AllowDroppedStores []string
	// Watch swaps plugins whose files change. Sets is the --set flags, for rereading the file.
	Watch bool
	Sets  []string
}

// instance is one running process of an application.
type instance struct {
	*Pipeline
	options Options
	log     *slog.Logger
	dir     *state.Dir
	db      *state.DB
	cluster *kafka.Cluster
	// layout is as it was at the start.
	layout  plan.Layout
	api     *api.Server
	swaps   *swap.Manager
	watcher *swap.Watcher

	// These are nil for a pipeline of globals alone.
	env        *stream.Environment
	threads    *stream.Threads
	member     *group.Member
	placements task.Placements

	// began is when the process did, in epoch milliseconds.
	began       int64
	drained     bool
	openWindows int64
}

// Run runs cfg until ctx ends, it fails, or a drain is done.
func Run(ctx context.Context, cfg *config.Config, options Options, log *slog.Logger) error {
	options.Drain = options.Drain || options.Finish
	in := &instance{options: options, began: time.Now().UnixMilli(), log: logging.Component(log, "app")}
	err := in.run(ctx, cfg, log)
	switch {
	case in.drained && err == nil:
		totals := in.Stats.Totals(in.Plan)
		in.log.Info("Drained", "in", totals.In, "out", totals.Out, "skipped", totals.Skipped, "dead_lettered", totals.DeadLettered, "late", totals.Late,
			"dropped", totals.Dropped, "open_windows", in.openWindows)
	case ctx.Err() != nil && (err == nil || errors.Is(err, context.Canceled)):
		in.log.Info("Stopped")
		return nil
	}
	return err
}

func (in *instance) run(ctx context.Context, cfg *config.Config, log *slog.Logger) (err error) {
	closing := func(closer io.Closer) { err = errors.Join(err, closer.Close()) }
	s := cfg.Settings
	in.watcher = swap.NewWatcher(cfg, in.options.Sets, in.options.Watch)
	defer closing(in.watcher)
	if in.Pipeline, err = Load(ctx, cfg, log); err != nil {
		return err
	}
	defer closing(in.Pipeline)
	if in.dir, err = state.OpenDir(s.StateDir, s.ApplicationID); err != nil {
		return err
	}
	defer closing(in.dir)
	in.spillDir = in.dir.Path
	in.swaps = in.newSwaps()
	if err := in.startAPI(ctx); err != nil {
		return err
	}
	defer func() { closing(in.api) }()
	if in.cluster, err = kafka.Connect(ctx, s, log); err != nil {
		return err
	}
	defer closing(in.cluster)
	if err := in.planUnderHistory(ctx); err != nil {
		return err
	}
	in.swaps.Connect(ctx, in.cluster)
	defer closing(in.swaps)
	if in.db, err = state.Open(in.dir, s.CacheBytes, logging.Component(log, "state")); err != nil {
		return err
	}
	defer closing(in.db)
	in.api.Attach(func(p *api.Parts) { p.Cluster, p.DB = in.cluster, in.db })

	if in.layout, err = in.findLayout(ctx); err != nil {
		return err
	}
	if err := jsonlines.Seed(ctx, in.cluster, cfg, in.Versions); err != nil {
		return err
	}
	if len(in.Plan.Subtopologies) > 0 {
		if err := in.prepareTasks(ctx); err != nil {
			return err
		}
	}
	if in.options.Tail == "" {
		return in.work(ctx)
	}
	return in.workWithTail(ctx)
}

func (in *instance) workWithTail(ctx context.Context) error {
	tail, err := jsonlines.StartTail(ctx, in.cluster, in.Config, in.Versions, in.options.Tail, in.options.Output)
	if err != nil {
		return err
	}
	err = in.work(ctx)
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

// work runs the global thread, and the tasks once it has loaded.
func (in *instance) work(ctx context.Context) error {
	var inputs targets
	if in.options.Drain {
		var err error
		if inputs, err = in.sampleInputs(ctx); err != nil {
			return err
		}
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	parts, ctx := errgroup.WithContext(ctx)
	go paceGC(ctx)
	loaded, err := in.startGlobals(ctx, parts)
	if err != nil {
		return err
	}
	parts.Go(func() error {
		select {
		case <-ctx.Done():
			return nil
		case <-loaded:
		}
		in.log.Info("Started", "application", in.Config.Settings.ApplicationID, "process", in.dir.ProcessID, "guarantee", string(in.Config.Settings.Guarantee))
		if in.env != nil {
			if err := in.startSwappableTasks(ctx, parts); err != nil {
				return err
			}
		}
		if !in.options.Drain {
			return nil
		}
		if in.env != nil {
			if err := in.drain(ctx, inputs); err != nil {
				return ignoreStop(ctx, err)
			}
		}
		in.drained = true
		stop()
		return nil
	})
	return parts.Wait()
}

// ignoreStop keeps a part that was only told to stop from hiding the error of another.
func ignoreStop(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (in *instance) startGlobals(ctx context.Context, parts *errgroup.Group) (loaded <-chan struct{}, err error) {
	versions, err := in.swaps.Start(ctx)
	if err != nil {
		return nil, err
	}
	if len(in.Plan.Globals) == 0 {
		in.followSwaps(ctx, parts, nil)
		none := make(chan struct{})
		close(none)
		return none, nil
	}
	thread, err := global.NewThread(in.Config.Settings, in.cluster, in.db, versions, in.TaskContext(in.layout, "global"))
	if err != nil {
		return nil, err
	}
	in.api.Attach(func(p *api.Parts) { p.GlobalThread = thread })
	parts.Go(func() error { return thread.Run(ctx) })
	in.followSwaps(ctx, parts, thread)
	return thread.Loaded(), nil
}

func (in *instance) prepareTasks(ctx context.Context) error {
	s := in.Config.Settings
	in.env = in.Environment(stream.RealTime{}, in.cluster, in.db, in.dir.ProcessID, in.layout)
	in.placements = task.NewPlacements(in.Plan)
	if err := in.checkCommits(ctx); err != nil {
		return err
	}
	if err := in.samplePlacement(ctx); err != nil {
		return err
	}
	configs, err := in.prepareOutputs(ctx, in.layout)
	if err != nil {
		return err
	}
	in.env.Topics = stream.NewTopics(in.cluster, in.Config, configs)
	if in.Plan.DeadLetterTopic == "" {
		in.env.Topics.CreateDeadLetters = func(ctx context.Context) error { return in.create(ctx, []kafka.TopicSpec{in.deadLetterTopic(ctx)}) }
	}
	if s.Guarantee != config.AtLeastOnce {
		return in.cluster.PrepareTransactions(ctx)
	}
	return nil
}

// startTasks joins the group. The member outlives the threads, since their last commit needs it.
func (in *instance) startTasks(ctx context.Context, parts *errgroup.Group, versions plugin.Versions) (err error) {
	s := in.Config.Settings
	contexts := make([]*task.Context, s.Threads)
	for i := range contexts {
		contexts[i] = in.TaskContext(in.layout, "task")
		contexts[i].Placements, contexts[i].Began = in.placements, in.began
		contexts[i].Drains, contexts[i].Finishes, contexts[i].InputIsWhole = in.options.Drain, in.options.Finish, in.options.Finish
		if contexts[i].Plugins, err = versions.Start(in.Plan, in.Plan.Subtopologies...); err != nil {
			return err
		}
	}
	client, err := in.cluster.Client("member")
	if err != nil {
		return err
	}
	if in.threads, err = stream.NewThreads(in.env, contexts); err != nil {
		client.Close()
		return err
	}
	in.member = group.NewMember(client, group.MemberConfig{
		Settings: s, ProcessID: in.dir.ProcessID, TopologyHash: in.Plan.Hash,
		Tasks: in.env.Tasks(), Host: in.threads, Cluster: in.cluster, Log: logging.Component(in.Pipeline.log, "group"),
	})
	in.env.Member = in.member
	in.serveTasks(contexts)

	membership, leave := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error {
		defer leave()
		return in.threads.Run(ctx)
	})
	parts.Go(func() error { return in.watchTopics(ctx) })
	parts.Go(func() error {
		defer client.Close()
		if err := in.member.Run(membership); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		if err := in.member.Leave(ctx); err != nil {
			in.log.Warn("Leaving the group failed; the others will wait for the session to time out", "error", err)
		}
		return nil
	})
	return nil
}
