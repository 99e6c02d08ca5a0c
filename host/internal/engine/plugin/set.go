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

// LoadAll loads the plugins of cfg concurrently, and reports all that fail. It takes a plugin's module from modules, by
// the plugin's name, and otherwise reads it.
func (l *Loader) LoadAll(ctx context.Context, cfg *config.Config, modules map[string][]byte) (Versions, error) {
	names := slices.Sorted(maps.Keys(cfg.Plugins))
	loaded, errs := make([]*Version, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(4)
	for i, name := range names {
		group.Go(func() error {
			loaded[i], errs[i] = l.load(ctx, cfg.Plugins[name], modules[name])
			return nil
		})
	}
	interrupted := errors.Join(group.Wait(), ctx.Err())
	versions := Versions{}
	for i, name := range names {
		if loaded[i] != nil {
			versions[name] = loaded[i]
		}
	}
	if interrupted != nil {
		return nil, errors.Join(interrupted, versions.Close())
	}
	return versions, config.Join(errs...)
}

// Close frees the compiled code of every version.
func (v Versions) Close() (err error) {
	for _, version := range v {
		err = errors.Join(err, version.Close())
	}
	return err
}

// start returns no instance and no error if the slot's plugin is not among the versions.
func (v Versions) start(slot *plan.Slot) (*Instance, error) {
	version := v[slot.Plugin.Name]
	if version == nil {
		return nil, nil
	}
	setup := Setup{
		Global:  slot.Node.Global,
		Role:    slot.Role,
		Node:    slot.Node.Name,
		Part:    slot.Part,
		Topic:   cmp.Or(slot.Node.KeyTopic, slot.Node.Topic),
		Parents: slot.Node.Parents,
		Stage:   slot.Stage,
		Stores:  slot.Stores,
		Globals: slot.Globals,
		Config:  slot.Config,
		Label:   slot.Node.Label,
		Pos:     slot.Plugin.Pos,

		StoreVersion: slot.StoreVersion,
		Optional:     slot.Optional,
	}
	if version.Transform {
		setup.Topics = slot.Surroundings()
	}
	if slot.Parents != nil {
		setup.Parents = slot.Parents
	}
	if swapped, found := version.NodeConfigs[slot.Node.ID]; found && (slot == slot.Node.Processor || slot.StoreVersion > 0) {
		setup.Config = swapped
	}
	return version.Start(setup)
}

// Set is the instances of one thread, indexed by Slot.ID.
type Set []*Instance

// Start makes an instance for each slot of subs whose plugin is in v. The error lists every slot that refuses to start.
func (v Versions) Start(t *plan.Plan, subs ...*plan.Subtopology) (Set, error) {
	var slots []*plan.Slot
	for _, sub := range subs {
		for _, node := range sub.Nodes {
			slots = append(slots, node.Slots()...)
		}
	}
	return v.StartSlots(t, slots)
}

// StartSlots is Start for some of a plan's slots.
func (v Versions) StartSlots(t *plan.Plan, slots []*plan.Slot) (Set, error) {
	set, errs := make(Set, len(t.Slots)), make([]error, len(slots))
	for i, slot := range slots {
		set[slot.ID], errs[i] = v.start(slot)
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

// Load returns the version of p that is already loaded. It stands in for Loader.Load, to save compiling again.
func (v Versions) Load(_ context.Context, p config.Plugin) (*Version, error) { return v[p.Name], nil }
