package task

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/tidwall/btree"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/state"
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
	for _, sub := range r.ctx.Topology.Globals {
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

// overlay is a store as a replay sees it. Its writes stay with the sample.
type overlay struct {
	sample *Sample
	index  int
}

func (o overlay) Put(key []byte, kind abi.Kind, value []byte, _ state.Now) error {
	o.sample.writes.put(o.index, key, kind, value)
	return nil
}

// read calls read with the maps that lie over the live store, topmost first.
func (o overlay) read(read func(layers []*btree.Map[string, []byte], live *state.Store) error) error {
	s := o.sample
	return s.journal.read(s.moment, func(since []*moment) error {
		layers := []*btree.Map[string, []byte]{&s.writes[o.index]}
		for _, m := range since {
			layers = append(layers, &m.before[o.index])
		}
		return read(layers, s.journal.stores[o.index])
	})
}

func (o overlay) Get(key []byte, now state.Now, dst []byte) (size int, err error) {
	err = o.read(func(layers []*btree.Map[string, []byte], live *state.Store) (err error) {
		for _, layer := range layers {
			stored, known := layer.Get(string(key))
			if !known {
				continue
			}
			if size = len(stored); stored == nil {
				size = abi.NotFound
			} else if size <= len(dst) {
				copy(dst, stored)
			}
			return nil
		}
		size, err = live.Get(key, now, dst)
		return err
	})
	return size, err
}

func (o overlay) Scan(r state.Range, now state.Now, visit func(key []byte, kind abi.Kind, value []byte) bool) error {
	return o.read(func(layers []*btree.Map[string, []byte], live *state.Store) error {
		changed := map[string][]byte{}
		for _, layer := range slices.Backward(layers) {
			layer.Ascend(string(r.From), func(key string, stored []byte) bool {
				within := r.To == nil || key < string(r.To)
				if within {
					changed[key] = stored
				}
				return within
			})
		}
		keys, more := slices.Sorted(maps.Keys(changed)), true
		if r.Reverse {
			slices.Reverse(keys)
		}
		visitChanged := func(due func(key string) bool) {
			for ; more && len(keys) > 0 && due(keys[0]); keys = keys[1:] {
				if stored := changed[keys[0]]; stored != nil {
					more = visit([]byte(keys[0]), abi.Kind(stored[0]), stored[1:])
				}
			}
		}
		err := live.Scan(r, now, func(key []byte, kind abi.Kind, value []byte) bool {
			visitChanged(func(next string) bool { return next == string(key) || (next < string(key)) != r.Reverse })
			if _, hidden := changed[string(key)]; more && !hidden {
				more = visit(key, kind, value)
			}
			return more
		})
		visitChanged(func(string) bool { return true })
		return err
	})
}

// globalView reads a global as it is now, and holds its lock for one call only.
type globalView struct {
	globals *Globals
	index   int
}

func (g globalView) read(read func(*state.Store) error) error {
	err := errSampleLost
	g.globals.Read(g.index, func(store *state.Store) { err = read(store) })
	return err
}

func (g globalView) Get(key []byte, now state.Now, dst []byte) (size int, err error) {
	err = g.read(func(store *state.Store) (err error) {
		size, err = store.Get(key, now, dst)
		return err
	})
	return size, err
}

func (g globalView) Scan(r state.Range, now state.Now, visit func(key []byte, kind abi.Kind, value []byte) bool) error {
	return g.read(func(store *state.Store) error { return store.Scan(r, now, visit) })
}

func (globalView) Put([]byte, abi.Kind, []byte, state.Now) error { return errors.ErrUnsupported }
