package swap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// DeployOptions says how to deploy or roll back.
type DeployOptions struct {
	Consent change.Consent
	// IfCurrent, unless 0, is the deployment that must be live now.
	IfCurrent int64
	// Wait delays the result until every instance has passed probation.
	Wait bool
	// Request is the caller's id for the request, as in Options.
	Request string
	// Settings, unless nil, holds the caller's config.Config.SettingDigests. Settings that differ from the instance's
	// cause a warning.
	Settings map[string]string
}

// turn waits until this instance is making no other proposal and no deployment is pending. It returns the live
// deployment, or nil. Unless there is an error, the caller must call release.
func (f *Fleet) turn(ctx context.Context) (live *version, newestFile string, release func(), err error) {
	select {
	case f.proposing <- struct{}{}:
	case <-ctx.Done():
		return nil, "", nil, ctx.Err()
	}
	release = func() { <-f.proposing }
	if err = f.versionLog.sync(ctx, true); err == nil {
		live, newestFile, err = f.settled(ctx)
	}
	if err == nil && live != nil {
		// Wait briefly for this instance to switch to the live deployment, so that it can publish that deployment as
		// the one to roll back to.
		brief, cancel := context.WithTimeout(ctx, upkeepInterval)
		_ = f.await(brief, func() bool { return f.running.version.ID == live.ID })
		cancel()
	}
	if err != nil {
		release()
	}
	return live, newestFile, release, err
}

func (f *Fleet) admitRemote() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case !f.shared():
		return refuse(Forbidden, "remote swaps and deployments are off, since the instance has plugins.swap: false")
	case !f.started:
		return refuse(NotReady, "the instance is starting or stopping")
	}
	return nil
}

// Deploy makes b the pipeline of all instances. If b lacks a plugin's module, the running deployment's module is used.
func (f *Fleet) Deploy(ctx context.Context, b Bundle, options DeployOptions) (Result, error) {
	if err := f.admitRemote(); err != nil {
		return Result{}, err
	}
	p, err := f.deploy(ctx, b, options)
	if err != nil {
		return Result{}, f.asRefusal(err)
	}
	warnings := p.warnings()
	f.mu.Lock()
	if names := config.ChangedSettings(f.own.config.SettingDigests(), options.Settings); options.Settings != nil && len(names) > 0 {
		warnings = append(warnings, "These settings differ from the instance's file, and change only with a restart: "+strings.Join(names, ", "))
	}
	f.mu.Unlock()
	return f.result(ctx, task.PipelineName, p.v, options.Wait, warnings...), nil
}

func (f *Fleet) deploy(ctx context.Context, b Bundle, options DeployOptions) (*proposal, error) {
	live, _, release, err := f.turn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if at := cmp.Or(live, &version{}).Sequence; options.IfCurrent != 0 && options.IfCurrent != at {
		return nil, refuse(Conflict, "deployment %d is live, not %d, so nothing has changed", at, options.IfCurrent)
	}
	modules := maps.Clone(f.Current().bundle.Modules)
	maps.Copy(modules, b.Modules)
	p := &proposal{Fleet: f, origin: FromDeploy, consent: options.Consent, over: live, request: options.Request}
	if p.next, err = f.open(ctx, Bundle{Text: b.Text, Modules: modules}); err != nil {
		return nil, err
	}
	if live != nil && p.next.digest == live.Code.Digest {
		f.discard(p.next)
		p.v = live
		return p, nil
	}
	return p, p.propose(ctx)
}

func (p *proposal) warnings() (warnings []string) {
	if p.v == p.over {
		return []string{"The application runs this pipeline already."}
	}
	if p.v.Irreversible != "" {
		warnings = append(warnings, fmt.Sprintf("This deployment has no probation and cannot be rolled back, since %s.", p.v.Irreversible))
	}
	warnings = append(warnings, p.lostSwaps...)
	for _, running := range p.next.Plugins() {
		if t := p.next.plugins[running.Name]; running.Sequence > t.base.Sequence {
			warnings = append(warnings, fmt.Sprintf("Plugin %q stays at its swapped version %d, since the file does not change it.", t.name, running.Sequence))
		}
	}
	return warnings
}

// asRefusal turns err into a Refusal, which tells the caller that nothing has changed. It leaves err alone if the
// deployment may have gone live.
func (f *Fleet) asRefusal(err error) error {
	_, refused := errors.AsType[*Refusal](err)
	f.mu.Lock()
	stopped := !f.started
	f.mu.Unlock()
	switch {
	case refused || errors.Is(err, errUndecided) || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, errOvertaken) || errors.Is(err, errCalledOff):
		return refuse(Conflict, "%v; see `wasmstreams history`", err)
	case stopped:
		return refuse(NotReady, "the instance stopped before it had made the change, so nothing has changed; try again on one that runs")
	}
	return refuse(Unfit, "the deployment was refused, and the pipeline runs on as before:\n%v", err)
}

// RollBack returns all instances to the pipeline that ran before the live deployment. If options.IfCurrent is set, that
// deployment must be the live one.
func (f *Fleet) RollBack(ctx context.Context, options DeployOptions) (Result, error) {
	if err := f.admitRemote(); err != nil {
		return Result{}, err
	}
	v, err := f.undo(ctx, "rolled back by hand", options)
	if err != nil {
		return Result{}, f.asRefusal(err)
	}
	return f.result(ctx, task.PipelineName, v, options.Wait), nil
}

func (f *Fleet) undo(ctx context.Context, reason string, options DeployOptions) (*version, error) {
	live, _, release, err := f.turn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := checkUndo("the pipeline", cmp.Or(live, &version{}), options.IfCurrent); err != nil {
		return nil, err
	}
	p := &proposal{Fleet: f, origin: FromRollback, consent: options.Consent, over: live, reason: reason, request: options.Request}
	b, err := f.fetch(ctx, live.Earlier[0])
	if err == nil {
		p.next, err = f.open(ctx, b)
	}
	if err == nil {
		err = p.propose(ctx)
	}
	return p.v, err
}

// checkUndo refuses a rollback that could go back too far, as when two operators both mean to undo the same version.
// The argument named is the version that the caller means to undo, or 0.
func checkUndo(what string, current *version, named int64) error {
	switch {
	case named != 0 && named != current.Sequence:
		return refuse(Conflict, "%s is at version %d (%s), not %d, so nothing has changed", what, current.Sequence, cmp.Or(current.Origin, FromFile), named)
	case len(current.Earlier) == 0:
		return refuse(Conflict, "%s has no earlier version to go back to", what)
	case named == 0 && current.Origin == FromRollback:
		return refuse(Conflict, "%s has been rolled back already, so nothing has changed; to go back further, name the version to undo, as in --version %d", what, current.Sequence)
	}
	return nil
}

// Deployments lists the versions of the whole pipeline, oldest first.
func (f *Fleet) Deployments(ctx context.Context) ([]Entry, error) {
	members, err := f.syncForHistory(ctx)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return append([]Entry{}, f.ledger.history(task.PipelineName, members)...), nil
}

// nodeChanges compares the nodes of m with those of an earlier deployment.
func (m *Manager) nodeChanges(before map[string]plan.NodeDigest) []NodeChange {
	names := map[string]string{}
	for _, slot := range m.Plan.Slots {
		names[slot.Node.StoredID()] = slot.Node.ID
	}
	changes, after := []NodeChange{}, m.outline.Nodes
	ids := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		c := NodeChange{Node: cmp.Or(names[id], id), Change: "changed"}
		switch {
		case before[id] == after[id]:
			continue
		case before[id] == plan.NodeDigest{}:
			c.Change = "added"
		case after[id] == plan.NodeDigest{}:
			c.Change = "removed"
		}
		changes = append(changes, c)
	}
	return changes
}
