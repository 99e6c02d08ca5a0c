package global

import (
	"fmt"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// upgrade gives g the store of a release that recorded no recipe, only the names of the plugins.
//
// Such a store is taken to follow today's recipe, unless a plugin was swapped since its last
// rebuild. Then it may hold a mix, and the global is loaded afresh, provided that its topic is
// whole. If not, the store is kept for the usual checks of a topic that has lost records.
func (u *UpdateTask) upgrade(g *table, feed state.Feed) error {
	name := g.sub.Stores[0].Name
	for _, pluginName := range pluginsOf(g.sub) {
		if rebuild := u.Versions[pluginName].LastRebuild; rebuild != 0 {
			name += fmt.Sprintf(".%s.%d", pluginName, rebuild)
		}
	}
	origin, found := u.Cache.UnnumberedGlobal(name)
	if !found {
		return nil
	}

	var plugins []string
	mixed := false
	for _, slot := range shapingSlots(g.sub) {
		version := u.Versions[slot.Plugin.Name]
		plugins = append(plugins, slot.Part+":"+slot.Plugin.Name)
		mixed = mixed || version.Sequence > version.LastRebuild
	}
	origin = strings.Replace(origin, " "+strings.Join(plugins, ","), "", 1)
	whole := origin == feed.Origin
	for _, bounds := range feed.Partitions {
		whole = whole && bounds.Start == 0
	}
	if mixed && whole {
		return nil
	}
	return u.Cache.RenameGlobal(name, g.storeName, origin)
}
