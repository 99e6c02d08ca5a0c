package app

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/stream"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// startTasks starts the stream threads and joins the group, unless the pipeline has only globals.
func (in *instance) startTasks(ctx context.Context, parts *errgroup.Group) (started bool, err error) {
	err = in.fleet.StartTasks(func(run swap.Run) (_ *stream.Threads, _ *group.Member, err error) {
		if started = len(run.Plan.Subtopologies) > 0; started {
			err = in.deployed().joinGroup(ctx, parts, run)
		}
		return in.threads, in.member, err
	})
	return started, err
}

// joinGroup starts the threads and the group member. The member outlives the threads, since their last commit needs it.
func (d *deployment) joinGroup(ctx context.Context, parts *errgroup.Group, run swap.Run) error {
	d.reshaping.Lock()
	defer d.reshaping.Unlock()
	contexts, err := d.threadContexts(run)
	if err != nil {
		return err
	}
	client, joins, err := d.cluster.GroupClient(group.ClientName)
	if err != nil {
		return err
	}
	env := d.env.Successor(d.Plan, d.Layout)
	if d.threads, err = stream.NewThreads(env, contexts); err != nil {
		client.Close()
		return err
	}
	d.topology = group.Topology{Hash: d.Plan.Hash, Tasks: env.Tasks(), Deployment: run.Rollout.Version}
	settings := d.settings
	settings.Threads = d.threadCount
	d.member = group.NewMember(client, group.MemberConfig{
		Settings: settings, ProcessID: d.dir.ProcessID, Topology: d.topology,
		Host: d.threads, Cluster: d.cluster, UnansweredJoins: joins.Count, Log: logging.Component(d.rootLog, "group"),
	})
	env.Member, d.env.Member = d.member, d.member
	d.publish()

	membership, leave := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error {
		defer leave()
		return d.threads.Run(ctx)
	})
	parts.Go(func() error {
		return d.eachDeployment(ctx, func(ctx context.Context, d *deployment) error { return d.watchTopics(ctx) })
	})
	parts.Go(func() error {
		defer client.Close()
		if err := d.member.Run(membership); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		if err := d.member.Leave(ctx); err != nil {
			d.log.Warn("Leaving the group failed; the others will wait for the session to time out", "error", err)
		}
		return nil
	})
	return nil
}
