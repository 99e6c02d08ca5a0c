package shadow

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

// maxHistoryBytes bounds what a task keeps for replays that lag. Past it, they are given up.
const maxHistoryBytes = 8 << 20

var errSampleLost = errors.New("the state of the sample is gone")

// storeMaps is indexed like History.stores. A value is its kind and then its bytes, or nil for none.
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

// History lets a replay read a task's stores as they were, while the task
// goes on. A key had the value in the first moment since then that knows it,
// or else it still has the same.
type History struct {
	stores []*state.Store
	global Global
	// calling is the moment of the live call in progress. Only the task uses it.
	calling *moment

	mu      sync.Mutex
	moments []*moment
	bytes   int
}

// NewHistory returns the History of a task's stores. Global is nil unless stores is that one global.
func NewHistory(stores []*state.Store, global Global) *History {
	return &History{stores: stores, global: global}
}

// Store returns what the live version must write through in place of that store.
func (h *History) Store(index int) plugin.Store { return recordedStore{h.stores[index], h, index} }

// Abandon keeps replays away from the stores.
func (h *History) Abandon() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.moments = nil
}

func (h *History) begin() *moment {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calling = &moment{before: make(storeMaps, len(h.stores)), written: make(storeMaps, len(h.stores))}
	h.moments = append(h.moments, h.calling)
	h.charge(1024)
	return h.calling
}

func (h *History) charge(size int) {
	h.moments[len(h.moments)-1].bytes += size
	h.bytes += size
	if h.bytes > maxHistoryBytes {
		h.moments, h.bytes = nil, 0
	}
}

// forget drops m and all before it.
func (h *History) forget(m *moment) {
	h.mu.Lock()
	defer h.mu.Unlock()
	done := slices.Index(h.moments, m) + 1
	for _, m := range h.moments[:done] {
		h.bytes -= m.bytes
	}
	h.moments = slices.Delete(h.moments, 0, done)
}

// read calls read with the moments from m on, while the task writes nothing.
func (h *History) read(m *moment, read func(since []*moment) error) error {
	locked := func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		if i := slices.Index(h.moments, m); i >= 0 {
			return read(h.moments[i:])
		}
		return errSampleLost
	}
	if h.global == nil {
		return locked()
	}
	return globalView{h.global}.read(func(served *state.Store) error {
		if served != h.stores[0] {
			return errSampleLost
		}
		return locked()
	})
}

// recordedStore is what the live version writes through while it is tapped.
type recordedStore struct {
	*state.Store
	history *History
	index   int
}

func (s recordedStore) Put(key []byte, kind abi.Kind, value []byte, now state.Now) error {
	h := s.history
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calling != nil {
		h.calling.written.put(s.index, key, kind, value)
	}
	if len(h.moments) > 0 {
		before := &h.moments[len(h.moments)-1].before[s.index]
		if _, known := before.Get(string(key)); !known {
			old, err := s.Load(key, now)
			if err != nil {
				return err
			}
			before.Set(string(key), old)
			h.charge(len(key) + len(old) + 64)
		}
	}
	return s.Store.Put(key, kind, value, now)
}
