package swap

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/global"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/external/schema"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// Cause is why a request was refused.
type Cause uint8

// The causes.
const (
	// Unfit is a module or a config that does not load.
	Unfit Cause = iota
	Unknown
	Forbidden
	Conflict
	NotReady
)

// Refusal is the error for a request that was refused and changed nothing.
type Refusal struct {
	Cause   Cause
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func refuse(cause Cause, format string, args ...any) error {
	return &Refusal{cause, fmt.Sprintf(format, args...)}
}

// Candidate is a proposed change to a plugin. A nil field leaves that part of the plugin as it is.
type Candidate struct {
	Module []byte
	// Config, in YAML or JSON, replaces the plugin's config, or that of Node.
	Config []byte
	Node   string
}

// Options says how to swap.
type Options struct {
	Rebuild bool
	// IfCurrent, unless empty, is the digest that the plugin must have now.
	IfCurrent string
	// IfBase, unless empty, is a NodeCode.Base that must still be current.
	IfBase string
	// Request, unless empty, is an id that the caller chooses, by which Fleet.Requested can find the version later.
	Request string
	// Wait delays the result until every instance has passed probation.
	Wait bool
}

// ModuleLimit is the size of the largest module that the plugin may have.
func (m *Manager) ModuleLimit(name string) (int64, error) {
	t, err := m.admit(name)
	if err != nil {
		return 0, err
	}
	return t.original.Plugin.Limits.ModuleBytes, nil
}

func (m *Manager) find(name string) (*localPlugin, error) {
	if t := m.plugins[name]; t != nil {
		return t, nil
	}
	return nil, refuse(Unknown, "there is no plugin %q; the pipeline has %s", name, strings.Join(slices.Sorted(maps.Keys(m.plugins)), ", "))
}

// admit finds a plugin that a remote caller may change.
func (m *Manager) admit(name string) (*localPlugin, error) {
	t, err := m.find(name)
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case err != nil:
		return nil, err
	case !m.shared():
		return nil, refuse(Forbidden, "remote swaps are off, since the instance has plugins.swap: false")
	case t.original.Plugin.SHA256 != "":
		return nil, refuse(Forbidden, "plugin %q is pinned by sha256; change the pin in the pipeline's file, and restart", name)
	case !m.started:
		return nil, refuse(NotReady, "the instance is starting or stopping")
	}
	return t, nil
}

// latest is like admit, but also catches up with the log, and returns the version that a new one would follow.
func (m *Manager) latest(ctx context.Context, name string) (*localPlugin, *version, error) {
	t, err := m.admit(name)
	if err == nil {
		err = m.versionLog.sync(ctx, true)
	}
	if err != nil {
		return nil, nil, err
	}
	m.update(func() {
		if b := m.ledger.deployments(); m.running != m || b.pending() != nil || b.live() != nil && b.live().ID != m.version.ID {
			err = refuse(Conflict, "a deployment is under way, so nothing has changed; try again when it has ended")
		}
	})
	return t, m.head(t), err
}

// amend returns c with the candidate's changes.
func (m *Manager) amend(t *localPlugin, c code, candidate Candidate) (code, error) {
	if candidate.Module == nil && candidate.Config == nil {
		return c, refuse(Unfit, "there is neither a module nor a config")
	}
	if candidate.Module != nil {
		c.Digest, c.Builtin, c.Upload = plugin.Digest(candidate.Module), "", upload{}
	}
	if candidate.Config == nil {
		if candidate.Node != "" {
			return c, refuse(Unfit, "a node can only be given a config; a module serves every node that names the plugin")
		}
		return c, nil
	}
	node, err := m.findNode(t, candidate.Node)
	if err != nil {
		return c, err
	}
	parsed, unfilled, err := config.ParsePluginTemplate("config", candidate.Config, t.sources(node))
	if unfilled != nil {
		err = unfilled
	} else if err == nil {
		err = schema.CheckUploaded(parsed, t.original.Plugin.Config)
	}
	switch {
	case err != nil:
		return c, refuse(Unfit, "%v", err)
	case node == "":
		c.Config = templateOf(parsed)
	default:
		c.Nodes = maps.Collect(maps.All(c.Nodes))
		c.Nodes[node] = templateOf(parsed)
	}
	return c, nil
}

// findNode returns the ID of the plugin's node with that name or ID, or "" for "".
func (m *Manager) findNode(t *localPlugin, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	var ids, names []string
	for _, slot := range m.Plan.Slots {
		if node := slot.Node; slot.Plugin.Name == t.name && slot == node.Processor {
			names = append(names, node.Name)
			if node.Name == name || node.ID == name {
				ids = append(ids, node.ID)
			}
		}
	}
	switch {
	case len(ids) == 0:
		return "", refuse(Unfit, "no processor or global %q has the plugin %q; these do: %s", name, t.name, strings.Join(names, ", "))
	case len(ids) > 1:
		return "", refuse(Unfit, "several nodes are called %q; name one of %s", name, strings.Join(ids, ", "))
	}
	return ids[0], nil
}

// examine is like compile, but returns a Refusal that tells the requester what is wrong with the code.
func (m *Manager) examine(ctx context.Context, t *localPlugin, c code, wasm []byte) (*plugin.Version, error) {
	compiled, err := m.compile(ctx, t, c, wasm)
	if err != nil && !errors.Is(err, errDownload) {
		return nil, refuse(Unfit, "the new version of plugin %q was refused, and nothing has changed:\n%s", t.name, templatePosition.ReplaceAllString(err.Error(), ""))
	}
	return compiled, err
}

// examineForState is like examine, but also refuses code that cannot run on the stores as they are.
func (m *Manager) examineForState(ctx context.Context, t *localPlugin, c code, wasm []byte) (*plugin.Version, error) {
	compiled, err := m.examine(ctx, t, c, wasm)
	if err != nil || m.cluster == nil {
		return compiled, err
	}
	review, err := m.review(ctx, t, compiled)
	if err == nil && review.AsSwap() != nil {
		err = refuse(Unfit, "the new version of plugin %q was refused, and nothing has changed:\n%v", t.name, review.AsSwap())
	}
	if err != nil {
		m.closeAll(compiled)
		return nil, err
	}
	return compiled, nil
}

// review checks a new version of t against the application's state.
func (m *Manager) review(ctx context.Context, t *localPlugin, compiled *plugin.Version) (review *change.Review, err error) {
	// A swap changes one node at a time, so the records in a repartition are no concern of it.
	next := m.change(change.Consent{Unread: true, DroppedStores: m.version.Dropped})
	next.Versions[t.name], next.Running = compiled, m.outline
	if next.Outline, err = next.Versions.Outline(m.Plan); err != nil {
		return nil, err
	}
	if review, err = next.Review(ctx); err != nil {
		return nil, err
	}
	var trials change.Trials
	defer trials.Close()
	return review, trials.Try(ctx, next, review)
}

// Swap makes the candidate the fleet's version of a plugin.
func (m *Manager) Swap(ctx context.Context, name string, candidate Candidate, options Options) (Result, error) {
	t, base, err := m.latest(ctx, name)
	if err != nil {
		return Result{}, err
	}
	if options.IfCurrent != "" && !strings.EqualFold(options.IfCurrent, base.Code.Digest) {
		return Result{}, refuse(Conflict, "plugin %q has the digest %s, not %s, so nothing has changed", name, base.Code.Digest, options.IfCurrent)
	}
	if options.IfBase != "" && options.IfBase != m.editBase(base) {
		return Result{}, errChanged()
	}
	c, err := m.amend(t, base.Code, candidate)
	if err != nil {
		return Result{}, err
	}
	if options.Rebuild {
		if len(global.FedBy(m.Plan, name)) == 0 {
			return Result{}, refuse(Unfit, "plugin %q feeds no global, so there is nothing to rebuild", name)
		}
	} else if base.Origin != FromFile && c.fingerprint() == base.Code.fingerprint() {
		return m.result(ctx, t.name, base, options.Wait, "The plugin has this version already."), nil
	}
	compiled, err := m.examineForState(ctx, t, c, candidate.Module)
	if err != nil {
		return Result{}, err
	}
	next := m.successor(t, base, FromSwap, c)
	if options.Rebuild {
		next.Code.LastRebuild = next.Sequence
	}
	return m.propose(ctx, t, base, next, compiled, options)
}

// Rollback returns a plugin, on all instances, to the code that ran before its current version. Unless version is 0, it
// must be the number of the current version.
func (m *Manager) Rollback(ctx context.Context, name string, version int64, options Options) (Result, error) {
	t, base, err := m.latest(ctx, name)
	if err != nil {
		return Result{}, err
	}
	if err := checkUndo(fmt.Sprintf("plugin %q", name), base, version); err != nil {
		return Result{}, err
	}
	next := base.rollback("rolled back by hand")
	compiled, err := m.examineForState(ctx, t, next.Code, nil)
	if err != nil {
		return Result{}, err
	}
	return m.propose(ctx, t, base, next, compiled, options)
}

func (m *Manager) propose(ctx context.Context, t *localPlugin, base, next *version, compiled *plugin.Version, options Options) (Result, error) {
	next.Request = options.Request
	if err := m.publish(ctx, t, base, next, compiled); errors.Is(err, errOvertaken) {
		return Result{}, refuse(Conflict, "%v; see `wasmstreams plugin history`", err)
	} else if err != nil {
		return Result{}, fmt.Errorf("publishing the version: %w\n  it may have been published all the same; see `wasmstreams plugin history`", err)
	}
	return m.result(ctx, t.name, next, options.Wait), nil
}
