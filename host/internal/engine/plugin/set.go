package plugin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Versions holds a version of each plugin, by name.
type Versions map[string]*Version

// LoadAll loads the plugins of cfg side by side, and reports all that fail.
func (l *Loader) LoadAll(ctx context.Context, cfg *config.Config) (Versions, error) {
	names := slices.Sorted(maps.Keys(cfg.Plugins))
	loaded, errs := make([]*Version, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(4)
	for i, name := range names {
		group.Go(func() error {
			loaded[i], errs[i] = l.Load(ctx, cfg.Plugins[name])
			return nil
		})
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	versions := Versions{}
	for i, name := range names {
		if loaded[i] != nil {
			versions[name] = loaded[i]
		}
	}
	return versions, config.Join(errs...)
}

// setupOf is the Setup for a slot of a topology.
func setupOf(t *plan.Plan, slot *plan.Slot) Setup {
	return Setup{
		Global:  slices.ContainsFunc(t.Globals, func(g *plan.Subtopology) bool { return slices.Contains(g.Nodes, slot.Node) }),
		Role:    slot.Role,
		Node:    slot.Node.Name,
		Part:    slot.Part,
		Topic:   cmp.Or(slot.Node.KeyTopic, slot.Node.Topic),
		Parents: slot.Node.Parents,
		Stores:  slot.Stores,
		Globals: slot.Globals,
		Config:  slot.Config,
		Label:   slot.Node.Label,
		Pos:     slot.Plugin.Pos,
	}
}

// Set is the instances of one thread, indexed by Slot.ID.
type Set []*Instance

// Start makes an instance for each slot of subs whose plugin is among the
// versions, and reports all that refuse.
func (v Versions) Start(t *plan.Plan, subs ...*plan.Subtopology) (Set, error) {
	set := make(Set, len(t.Slots))
	var errs []error
	for _, sub := range subs {
		for _, node := range sub.Nodes {
			for _, slot := range []*plan.Slot{node.Key, node.Value, node.Processor, node.OnError} {
				if slot == nil || set[slot.ID] != nil || v[slot.Plugin.Name] == nil {
					continue
				}
				version, setup := v[slot.Plugin.Name], setupOf(t, slot)
				if swapped, found := version.NodeConfigs[node.ID]; found && slot == node.Processor {
					setup.Config = swapped
				}
				var err error
				set[slot.ID], err = version.Start(setup)
				errs = append(errs, err)
			}
		}
	}
	if err := config.Join(errs...); err != nil {
		set.Close()
		return nil, err
	}
	return set, nil
}

// Exchange puts the instances of other into s, and those that they replace into other.
func (s Set) Exchange(other Set) {
	for id, instance := range other {
		if instance != nil {
			s[id], other[id] = instance, s[id]
		}
	}
}

// Close closes every instance.
func (s Set) Close() {
	for _, instance := range s {
		if instance != nil {
			instance.Close()
		}
	}
}

// Load returns the version of p, for callers that would otherwise compile it again.
func (v Versions) Load(_ context.Context, p config.Plugin) (*Version, error) { return v[p.Name], nil }
