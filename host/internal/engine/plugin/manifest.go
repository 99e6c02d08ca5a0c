package plugin

import (
	"context"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

const maxManifestSize = 64 << 10

func (in *Instance) declare(a args) error {
	if !in.starting || in.setup.Role != abi.RoleProcessor {
		return errNotStarting
	}
	doc, err := a.bytes(0)
	if err != nil {
		return err
	}
	if len(doc) > maxManifestSize {
		return limitError("a manifest of %d bytes is past the limit of %d", len(doc), maxManifestSize)
	}
	var manifest plan.Manifest
	if err = document.Unmarshal(doc, &manifest); err == nil {
		err = manifest.Check(len(in.setup.Stores))
	}
	if err != nil {
		return fmt.Errorf("the manifest is invalid: %w", err)
	}
	in.Manifest = manifest
	return nil
}

// Manifests starts each processor of cfg once to get its manifest, and adds to cfg the stages that the manifests ask
// for. The error lists every processor that refuses to start, and the manifests of the others are still returned.
func (v Versions) Manifests(cfg *config.Config) (plan.Manifests, error) {
	manifests, written := plan.Manifests{}, plan.ProcessorSlots(cfg)
	err := v.addManifests(written, manifests)
	stagesErr := plan.AddStages(cfg, manifests)
	return manifests, config.Join(err, stagesErr, v.addManifests(addedSince(written, cfg), manifests))
}

// addedSince returns the processor slots of cfg that are not in before.
func addedSince(before []*plan.Slot, cfg *config.Config) []*plan.Slot {
	return slices.DeleteFunc(plan.ProcessorSlots(cfg), func(slot *plan.Slot) bool {
		return slices.ContainsFunc(before, func(old *plan.Slot) bool { return old.Node.ID == slot.Node.ID })
	})
}

// addManifests starts the processor in each slot once, and adds its manifest to manifests.
func (v Versions) addManifests(slots []*plan.Slot, manifests plan.Manifests) error {
	var errs []error
	for _, slot := range slots {
		instance, err := v.start(slot)
		errs = append(errs, err)
		if instance != nil {
			manifests[slot.Node.ID] = instance.Manifest
			instance.Close()
		}
	}
	return config.Join(errs...)
}

// AddSinkTables calls plan.AddSinkTables, and then adds the new tables' plugins to versions and their manifests to
// manifests. Both must already cover the rest of cfg.
func (l *Loader) AddSinkTables(ctx context.Context, cfg *config.Config, versions Versions, manifests plan.Manifests) error {
	before := plan.ProcessorSlots(cfg)
	if err := plan.AddSinkTables(cfg, manifests); err != nil {
		return err
	}
	for name, spec := range cfg.Plugins {
		if versions[name] == nil {
			version, err := l.load(ctx, spec, nil)
			if err != nil {
				return err
			}
			versions[name] = version
		}
	}
	return versions.addManifests(addedSince(before, cfg), manifests)
}

// Manifests returns the manifests of the processors in the set.
func (s Set) Manifests(p *plan.Plan) plan.Manifests {
	manifests := plan.Manifests{}
	for _, slot := range p.Slots {
		if instance := s[slot.ID]; instance != nil && slot.Role == abi.RoleProcessor {
			manifests[slot.Node.ID] = instance.Manifest
		}
	}
	return manifests
}
