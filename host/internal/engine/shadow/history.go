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

// maxHistoryBytes limits the old values that a task keeps for samples that wait to be replayed. Above the limit, those
// samples are abandoned.
const maxHistoryBytes = 8 << 20

var errSampleLost = errors.New("the state of the sample is gone")

// storeMaps has one map for each of History.stores. A value is a byte for its kind followed by its bytes, or is nil for
// a key that is absent or deleted.
type storeMaps []btree.Map[string, []byte]

func (m storeMaps) put(index int, key []byte, kind abi.Kind, value []byte) {
	var stored []byte
	if kind != abi.KindNull {
		stored = append([]byte{byte(kind)}, value...)
	}
	m[index].Set(string(key), stored)
}

// differences counts the keys that are in only one of m and other, or that have different values in the two.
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

// moment marks the start of a sampled call in a History.
type moment struct {
	// before holds the old values of the keys that were written between this moment and the next. written holds the
	// writes of the sampled call itself.
	before, written storeMaps
	bytes           int
}

// History lets a replay read a task's stores as they were at a past moment, while the task keeps writing. A key's value
// at that moment is the first old value that was saved for it since. If none was saved, the key has not changed, and
// the live store has the value.
type History struct {
	stores []*state.Store
	global Global
	// calling is the moment of the live call in progress. Only the task uses it.
	calling *moment

	mu      sync.Mutex
	moments []*moment
	bytes   int
}

// NewHistory returns the History of a task's stores. If the task fills a global, stores holds only that global's store,
// and global gives access to it. Otherwise global is nil.
func NewHistory(stores []*state.Store, global Global) *History {
	return &History{stores: stores, global: global}
}

// Store wraps the store with that index, so that old values are saved. The live version must write through the wrapper.
func (h *History) Store(index int) plugin.Store { return recordedStore{h.stores[index], h, index} }

// Abandon drops all moments, so that the samples taken so far can no longer read the stores.
func (h *History) Abandon() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.moments, h.bytes = nil, 0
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

// forget drops m and all earlier moments.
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
