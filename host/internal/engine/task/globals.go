package task

import (
	"sync"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// Globals is the global stores of a process. A task holds the read lock for a
// whole attempt and the global thread the write lock, so no reader sees half a record.
type Globals struct {
	mu sync.RWMutex
	// stores is indexed like Plan.Globals, and nil where one is not loaded.
	stores []*state.Store
}

// NewGlobals returns count globals, none of them loaded.
func NewGlobals(count int) *Globals { return &Globals{stores: make([]*state.Store, count)} }

// Serve makes store the one that readers see. With nil, tasks that need it wait.
func (g *Globals) Serve(index int, store *state.Store) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stores[index] = store
}

// Read calls read with a global, unless that is not loaded.
func (g *Globals) Read(index int, read func(*state.Store)) (loaded bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	loaded = g.stores[index] != nil
	if loaded {
		read(g.stores[index])
	}
	return loaded
}
