package task

import (
	"sync"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// Globals is the global stores of a process. For a whole attempt, a task holds the read lock, or the global thread
// holds the write lock. So no reader sees a half-applied record.
type Globals struct {
	mu *sync.RWMutex
	// stores is indexed like Plan.Globals, and nil where one is not loaded.
	stores []*state.Store
	closed bool
}

// NewGlobals returns count globals, none of them loaded.
func NewGlobals(count int) *Globals {
	return &Globals{mu: &sync.RWMutex{}, stores: make([]*state.Store, count)}
}

// Successor returns count globals for the next plan, none of them loaded. It
// shares g's lock, since both serve the same stores for a while.
func (g *Globals) Successor(count int) *Globals {
	return &Globals{mu: g.mu, stores: make([]*state.Store, count)}
}

// Close waits for the readers, and leaves no global loaded from then on.
func (g *Globals) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	clear(g.stores)
}

// Serve makes store the one that readers see. With nil, tasks that need it wait.
// It reports false once g is closed.
func (g *Globals) Serve(index int, store *state.Store) (open bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.stores[index] = store
	}
	return !g.closed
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
