package task

import (
	"bytes"
	"errors"
	"slices"
	"sync"

	"github.com/tidwall/btree"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// maxJournalBytes bounds what a task keeps for replays that lag. Past it, they are given up.
const maxJournalBytes = 8 << 20

var errSampleLost = errors.New("the state of the sample is gone")

// storeMaps is indexed like runner.stores. A value is its kind and then its bytes, or nil for none.
type storeMaps []btree.Map[string, []byte]

func (m storeMaps) put(index int, key []byte, kind abi.Kind, value []byte) {
	var stored []byte
	if kind != abi.KindNull {
		stored = append([]byte{byte(kind)}, value...)
	}
	m[index].Set(string(key), stored)
}

// differences counts the keys that only one of the two has, or that differ.
func (m storeMaps) differences(other storeMaps) (count int) {
	for i := range m {
		count += other[i].Len()
		m[i].Scan(func(key string, value []byte) bool {
			if theirs, shared := other[i].Get(key); !shared {
				count++
			} else if bytes.Equal(value, theirs) {
				count--
			}
			return true
		})
	}
	return count
}

// moment is the start of a sampled call.
type moment struct {
	// before holds what the writes from here to the next moment replaced, and
	// written the writes of the call itself.
	before, written storeMaps
	bytes           int
}

// storeJournal lets a replay read a task's stores as they were, while the task
// goes on. A key had the value in the first moment since then that knows it,
// or else it still has the same.
type storeJournal struct {
	tap    *Tap
	stores []*state.Store
	// global is set when stores is that one global.
	global *globalView
	// calling is the moment of the live call in progress. Only the task uses it.
	calling *moment

	mu      sync.Mutex
	moments []*moment
	bytes   int
}

func (r *runner) startJournal(tap *Tap) {
	r.journal = &storeJournal{tap: tap, stores: r.stores}
	for _, sub := range r.ctx.Plan.Globals {
		if sub.Nodes[0] == r.nodes[0].Node {
			r.journal.global = &globalView{r.ctx.Globals, sub.ID}
		}
	}
	r.bindStores(func(index int) plugin.Store { return journaledStore{r.stores[index], r.journal, index} })
}

func (r *runner) bindStores(store func(index int) plugin.Store) {
	for _, n := range r.nodes {
		for i, index := range n.Stores {
			n.scope.Stores[i] = store(index)
		}
	}
}

// AbandonSamples keeps replays away from the task's stores. Call it before they are discarded or closed.
func (r *runner) AbandonSamples() {
	if j := r.journal; j != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.moments, r.journal = nil, nil
		r.bindStores(func(index int) plugin.Store { return r.stores[index] })
	}
}

func (j *storeJournal) begin() *moment {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.calling = &moment{before: make(storeMaps, len(j.stores)), written: make(storeMaps, len(j.stores))}
	j.moments = append(j.moments, j.calling)
	j.charge(1024)
	return j.calling
}

func (j *storeJournal) charge(size int) {
	j.moments[len(j.moments)-1].bytes += size
	if j.bytes += size; j.bytes > maxJournalBytes {
		j.moments, j.bytes = nil, 0
	}
}

// forget drops m and all before it.
func (j *storeJournal) forget(m *moment) {
	j.mu.Lock()
	defer j.mu.Unlock()
	done := slices.Index(j.moments, m) + 1
	for _, m := range j.moments[:done] {
		j.bytes -= m.bytes
	}
	j.moments = slices.Delete(j.moments, 0, done)
}

// read calls read with the moments from m on, while the task writes nothing.
func (j *storeJournal) read(m *moment, read func(since []*moment) error) error {
	locked := func() error {
		j.mu.Lock()
		defer j.mu.Unlock()
		if i := slices.Index(j.moments, m); i >= 0 {
			return read(j.moments[i:])
		}
		return errSampleLost
	}
	if j.global == nil {
		return locked()
	}
	return j.global.read(func(served *state.Store) error {
		if served != j.stores[0] {
			return errSampleLost
		}
		return locked()
	})
}

// journaledStore is what the live version writes through while it is tapped.
type journaledStore struct {
	*state.Store
	journal *storeJournal
	index   int
}

func (s journaledStore) Put(key []byte, kind abi.Kind, value []byte, now state.Now) error {
	j := s.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.calling != nil {
		j.calling.written.put(s.index, key, kind, value)
	}
	if len(j.moments) > 0 {
		before := &j.moments[len(j.moments)-1].before[s.index]
		if _, known := before.Get(string(key)); !known {
			old, err := s.get(key, now)
			if err != nil {
				return err
			}
			before.Set(string(key), old)
			j.charge(len(key) + len(old) + 64)
		}
	}
	return s.Store.Put(key, kind, value, now)
}

func (s journaledStore) get(key []byte, now state.Now) ([]byte, error) {
	size, err := s.Get(key, now, nil)
	if err != nil || size == abi.NotFound {
		return nil, err
	}
	stored := make([]byte, size)
	_, err = s.Get(key, now, stored)
	return stored, err
}
