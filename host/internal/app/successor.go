package app

import (
	"context"
	"reflect"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/global"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// successor is a deployment that is ready to take over.
type successor struct {
	*deployment
	globalSuccessor *global.Successor
	// contexts is nil once the threads have taken ownership of them.
	contexts []*task.Context
}

// Prepare implements swap.Host.
func (in *instance) Prepare(ctx context.Context, next swap.Run) (_ swap.Successor, err error) {
	s := &successor{deployment: in.newDeployment(next, in.deployed().globals.Successor(len(next.Plan.Globals)))}
	if err := in.env.Topics.LookUpSinks(ctx, next.Plan); err != nil {
		return nil, err
	}
	if s.contexts, err = s.threadContexts(next); err != nil {
		return nil, err
	}
	if s.globalSuccessor, err = in.globalThread.Prepare(ctx, s.taskContext("global"), next.InForce); err != nil {
		closePlugins(s.contexts)
		return nil, err
	}
	return s, nil
}

// TakeOver implements swap.Successor.
func (s *successor) TakeOver(rollout task.Rollout) (pause time.Duration, err error) {
	s.reshaping.Lock()
	defer s.reshaping.Unlock()
	if err := s.globalSuccessor.TakeOver(); err != nil {
		return 0, err
	}
	before := s.deployed()
	s.env.Topics.Deploy(s.Config)
	if s.threads != nil {
		pause = s.moveThreads(before, rollout)
	}
	s.current.Store(s.deployment)
	s.publish()
	close(before.replaced)
	return pause, nil
}

func (s *successor) moveThreads(before *deployment, rollout task.Rollout) (pause time.Duration) {
	env, heirs := s.env.Successor(s.Plan, s.Layout), before.Plan.HeirsIn(s.Plan)
	cutOver := func() {
		for _, c := range s.contexts {
			c.Rollout = rollout
		}
		pause, s.contexts = s.threads.Deploy(env, s.contexts, heirs), nil
	}
	next := group.Topology{Hash: s.Plan.Hash, Tasks: env.Tasks(), Deployment: rollout.Version}
	if next.Hash == s.topology.Hash && reflect.DeepEqual(next.Tasks, s.topology.Tasks) {
		cutOver()
	} else {
		s.member.Deploy(next, func(ids []plan.TaskID) []plan.TaskID { return heirs.All(ids, s.Layout) }, cutOver)
	}
	s.topology = next
	return pause
}

// Release implements swap.Successor.
func (s *successor) Release() error {
	closePlugins(s.contexts)
	return s.globalSuccessor.Release()
}

// Retire implements swap.Host.
func (in *instance) Retire() {
	in.reshaping.Lock()
	defer in.reshaping.Unlock()
	if in.member == nil || in.topology.Hash == "" {
		return
	}
	in.log.Warn("Giving up all tasks, since this instance cannot run the fleet's deployment")
	in.topology = group.Topology{}
	in.member.Deploy(in.topology, func([]plan.TaskID) []plan.TaskID { return nil }, in.threads.Release)
}
