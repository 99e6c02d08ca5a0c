package shadow

import (
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// overlay is a store as a replay sees it. Writes are kept in the sample, and never reach the live store.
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
	return s.history.read(s.moment, func(since []*moment) error {
		layers := []*btree.Map[string, []byte]{&s.writes[o.index]}
		for _, m := range since {
			layers = append(layers, &m.before[o.index])
		}
		err := read(layers, s.history.stores[o.index])
		if errors.Is(err, state.ErrOtherVersion) {
			return errSampleLost
		}
		return err
	})
}

func (o overlay) Get(key []byte, now state.Now, dst []byte) (size int, err error) {
	err = o.read(func(layers []*btree.Map[string, []byte], live *state.Store) (err error) {
		for _, layer := range layers {
			stored, known := layer.Get(string(key))
			if !known {
				continue
			}
			size = len(stored)
			if stored == nil {
				size = abi.NotFound
			} else if size <= len(dst) {
				copy(dst, stored)
			}
			return nil
		}
		size, err = state.Unconverted{Store: live}.Get(key, now, dst)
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
		err := state.Unconverted{Store: live}.Scan(r, now, func(key []byte, kind abi.Kind, value []byte) bool {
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

// Global calls read with a global's store, while holding that store's lock. If the global is not loaded, read is not
// called.
type Global func(read func(*state.Store))

// globalView reads a global as it is now, and holds its lock for one call only.
type globalView struct{ global Global }

func (g globalView) read(read func(*state.Store) error) error {
	err := errSampleLost
	g.global(func(store *state.Store) { err = read(store) })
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
