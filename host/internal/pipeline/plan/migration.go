package plan

import (
	"cmp"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// addMigrations gives a slot to each store whose old entries a plugin would migrate.
func (s *Subtopology) addMigrations() {
	for index, store := range s.Stores {
		named := store.Options.Migration
		if store.Options.Version <= 1 || named.Name == config.MigrateKeep || named.Name == config.MigrateEmpty {
			continue
		}
		node := s.writerOf(index)
		slot := node.slot(cmp.Or(named, node.Processor.Plugin), abi.RoleMigration, "")
		slot.Config, slot.Stores = node.Processor.Config, []string{store.Name}
		slot.StoreVersion, slot.Optional = store.Options.Version, named.Name == ""
		store.Migration, node.Migrations = slot, append(node.Migrations, slot)
	}
}

// writerOf returns the node that is the most likely to write a store. In a tie, it returns the first.
func (s *Subtopology) writerOf(index int) *Node {
	likelihood := func(node *Node) int {
		at := slices.Index(node.Stores, index)
		switch {
		case at < 0:
			return 0
		case node.Processor.Plugin.Name == s.Stores[index].Options.Migration.Name:
			return 4
		case node.Manifest.Use(at).Access == AccessExclusive:
			return 3
		case node.Manifest.Use(at).Access == AccessRead:
			return 1
		}
		return 2
	}
	return slices.MaxFunc(s.Nodes, func(a, b *Node) int { return likelihood(a) - likelihood(b) })
}

// MaxRequestSize is the file's max.request.size, which bounds an entry of a store.
func (p *Plan) MaxRequestSize() int { return p.config.Settings.MaxRequestSize }
