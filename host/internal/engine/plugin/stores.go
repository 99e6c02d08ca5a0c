package plugin

import (
	"errors"
	"fmt"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/runtime"
)

// Store is the part of *state.Store that a plugin can use.
type Store interface {
	Get(key []byte, now state.Now, dst []byte) (int, error)
	Put(key []byte, kind abi.Kind, value []byte, now state.Now) error
	Scan(r state.Range, now state.Now, visit func(key []byte, kind abi.Kind, value []byte) bool) error
}

// Scope is all that a processor may reach during a call.
type Scope struct {
	Stores, Globals []Store
	// MaxEntryBytes bounds a key and its value, so that the changelog can take them.
	MaxEntryBytes int
	// Clocks is nil in a global.
	Clocks Clocks
	// MayResume says that the node can answer a record in instalments.
	MayResume bool
	// MayDeferWrites says that none of the stores notes the time of a write, for a TTL or a history.
	MayDeferWrites bool
}

// writeOverhead is added to the size of each write when that is counted against limits.write.
const writeOverhead = 64

var errNotProcessing = errors.New("only a processor may call this, from " + abi.ExportProcess)

func (in *Instance) reach(global bool, index uint32) (Store, error) {
	if in.scope == nil {
		return nil, errNotProcessing
	}
	stores, list := in.scope.Stores, "stores"
	if global {
		stores, list = in.scope.Globals, "globals"
	}
	if int64(index) >= int64(len(stores)) {
		return nil, fmt.Errorf("there is no index %d among the %d %s that the node names; add it under %s", index, len(stores), list, list)
	}
	return stores[index], nil
}

func (in *Instance) now() state.Now {
	return state.Now{Stream: in.Current().StreamTime, Wall: in.frame.WallTime}
}

// storeError separates the plugin's mistakes from failures of the host, such as of the disk. It saves the latter in
// hostErr, so that Call does not blame the plugin.
func (in *Instance) storeError(err error) error {
	if errors.Is(err, state.ErrTooManyWrites) {
		return limitError("%v", err)
	}
	if _, isFault := errors.AsType[*runtime.Fault](err); !isFault {
		in.hostErr = err
	}
	return err
}

func (in *Instance) chargeWrite(bytes int) error {
	limit := in.Version.Plugin.Limits.WriteBytes
	in.written += int64(bytes + writeOverhead)
	if in.written > limit {
		return limitError("it wrote more than its limit of %d bytes for one record; raise limits.write if that is meant", limit)
	}
	return nil
}

func (in *Instance) storeGet(a args) error  { return in.get(false, a) }
func (in *Instance) globalGet(a args) error { return in.get(true, a) }

func (in *Instance) get(global bool, a args) error {
	store, err := in.reach(global, a.u32(0))
	if err != nil {
		return err
	}
	key, err := a.bytes(1)
	if err != nil {
		return err
	}
	buffer, err := a.bytes(3)
	if err != nil {
		return err
	}
	size, err := store.Get(key, in.now(), buffer)
	if err != nil {
		return in.storeError(err)
	}
	a.result(size)
	return nil
}

func (in *Instance) storeDelete(a args) error { return in.put(a, abi.KindNull, nil) }

func (in *Instance) storePut(a args) error {
	switch kind := a.u32(3); {
	case kind == uint32(abi.KindNull):
		return in.storeDelete(a)
	case kind > uint32(abi.KindDocument):
		return fmt.Errorf("%d is not a kind of value", kind)
	}
	value, err := a.bytes(4)
	if err != nil {
		return err
	}
	return in.put(a, abi.Kind(a.u32(3)), value)
}

func (in *Instance) put(a args, kind abi.Kind, value []byte) error {
	store, err := in.reach(false, a.u32(0))
	if err != nil {
		return err
	}
	key, err := a.key(1)
	if err != nil {
		return err
	}
	size := len(key) + len(value)
	if size > in.scope.MaxEntryBytes {
		return limitError("a store entry of %d bytes is past the limit of %d; raise max.request.size and the changelog's max.message.bytes, or store less under one key", size, in.scope.MaxEntryBytes)
	}
	if err := in.chargeWrite(size); err != nil {
		return err
	}
	if err := store.Put(key, kind, value, in.now()); err != nil {
		return in.storeError(err)
	}
	return nil
}

func (in *Instance) storeScan(a args) error  { return in.scan(false, a) }
func (in *Instance) globalScan(a args) error { return in.scan(true, a) }

const (
	scanEntryHeaderSize = 9
	// maxScanPage bounds how long one host call holds a store's lock.
	maxScanPage = 4096
)

func (in *Instance) scan(global bool, a args) error {
	store, err := in.reach(global, a.u32(0))
	if err != nil {
		return err
	}
	r, err := a.keyRange()
	if err != nil {
		return err
	}
	buffer, err := a.bytes(7)
	if err != nil {
		return err
	}
	remaining := min(int32(a.u32(6)), maxScanPage)
	if remaining < 1 {
		return errors.New("max must be 1 or more")
	}

	// A page is short, but the scan may have to pass any number of expired entries first. So it checks the time limit.
	r.Interrupt, r.Excuse = in.checkTime, in.excuse
	size := 0
	err = store.Scan(r, in.now(), func(key []byte, kind abi.Kind, value []byte) bool {
		need := scanEntryHeaderSize + len(key) + len(value)
		if size+need > len(buffer) {
			if size == 0 {
				size = need
			}
			return false
		}
		out := le.AppendUint32(le.AppendUint32(buffer[:size], uint32(len(key))), uint32(len(value)))
		size = len(append(append(append(out, byte(kind)), key...), value...))
		remaining--
		return remaining > 0
	})
	if err != nil {
		return in.storeError(err)
	}
	a.result(size)
	return nil
}

func (a args) keyRange() (r state.Range, err error) {
	r.Reverse = a.u32(5) != 0
	if r.From, err = a.bytes(1); err == nil && a.u32(4) != nullLength {
		r.To, err = a.bytes(3)
	}
	// Cut the bounds to one byte more than the longest key. The bytes after that cannot change the result.
	r.From = r.From[:min(len(r.From), abi.MaxStoreKeySize+1)]
	r.To = r.To[:min(len(r.To), abi.MaxStoreKeySize+1)]
	return r, err
}
