package global

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Recipe is a hash of all that decides what a global holds: its topic, and the module, config and schema file of its
// formats and its processor. It also covers their LastRebuild, so that a swap can force a rebuild. A global is loaded
// afresh whenever its recipe changes.
func Recipe(sub *plan.Subtopology, versions plugin.Versions) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", sub.Sources[0].Topic)
	for _, slot := range shapingSlots(sub) {
		version := versions[slot.Plugin.Name]
		// A built-in plugin is identified by its name and not its digest, so that a new release does not reload the globals.
		module := version.Plugin.Builtin
		if module == "" {
			module = version.Digest
		}
		own := slot.Config
		if swapped, found := version.NodeConfigs[slot.Node.ID]; found && slot == slot.Node.Processor {
			own = swapped
		}
		effective := own.Over(version.Plugin.Config)
		fmt.Fprintf(hash, " %q %q %x %x %d", slot.Part, module, effective.Document(), version.SchemaFile(effective), version.LastRebuild)
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// shapingSlots returns the slots whose plugins decide what a global holds. The error handler is not among them, since
// it can only skip a record or stop.
func shapingSlots(sub *plan.Subtopology) []*plan.Slot {
	slots := []*plan.Slot{sub.Sources[0].Key, sub.Sources[0].Value, sub.Nodes[1].Processor}
	return slices.DeleteFunc(slots, func(slot *plan.Slot) bool { return slot == nil })
}

// storeName gives each recipe its own store. So an instance that was down during a change finds no store for the new
// recipe, and loads one when it starts.
func storeName(sub *plan.Subtopology, versions plugin.Versions) string {
	return sub.Stores[0].Name + "@" + Recipe(sub, versions)
}

func pluginsOf(sub *plan.Subtopology) (names []string) {
	for _, node := range sub.Nodes {
		for _, slot := range node.Slots() {
			names = append(names, slot.Plugin.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// FedBy returns the globals that use the plugin, in any role.
func FedBy(t *plan.Plan, pluginName string) []*plan.Subtopology {
	return slices.DeleteFunc(slices.Clone(t.Globals), func(sub *plan.Subtopology) bool { return !slices.Contains(pluginsOf(sub), pluginName) })
}
