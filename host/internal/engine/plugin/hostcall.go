package plugin

import (
	"errors"
	"fmt"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/runtime"
)

// hostCalls lists the ABI's imports. In a signature, i is i32, I is i64 and F is f64.
func hostCalls() []runtime.HostFunc {
	return []runtime.HostFunc{
		hostCall("store_get", "iiiii", "i", (*Instance).storeGet),
		hostCall("store_put", "iiiiii", "", (*Instance).storePut),
		hostCall("store_delete", "iii", "", (*Instance).storeDelete),
		hostCall("store_scan", "iiiiiiiii", "i", (*Instance).storeScan),
		hostCall("global_get", "iiiii", "i", (*Instance).globalGet),
		hostCall("global_scan", "iiiiiiiii", "i", (*Instance).globalScan),
		hostCall("timer_set", "iIii", "", (*Instance).timerSet),
		hostCall("timer_cancel", "iIii", "", (*Instance).timerCancel),
		hostCall("resume_at", "ii", "", (*Instance).resumeAt),
		hostCall("watermark_advance", "I", "I", (*Instance).watermarkAdvance),
		hostCall("watermark_idle", "I", "", (*Instance).watermarkIdle),
		hostCall("watermark_highest", "", "I", (*Instance).watermarkHighest),
		hostCall("zone_offset", "iiI", "I", (*Instance).zoneOffset),
		hostCall("schedule", "iI", "i", (*Instance).schedule),
		hostCall("schedule_cancel", "i", "", (*Instance).scheduleCancel),
		hostCall("declare", "ii", "", (*Instance).declare),
		hostCall("log", "iii", "", (*Instance).guestLog),
		hostCall("counter_add", "iiI", "", (*Instance).counterAdd),
		hostCall("gauge_set", "iiF", "", (*Instance).gaugeSet),
		hostCall("abort", "ii", "", (*Instance).abort),
		hostCall("schema_get", "iiii", "i", (*Instance).schemaGet),
	}
}

// HostCalls names every import of the ABI.
func HostCalls() (names []string) {
	for _, call := range hostCalls() {
		names = append(names, call.Name)
	}
	return names
}

func hostCall(name, params, results string, call func(*Instance, args) error) runtime.HostFunc {
	types := func(letters string) (list []runtime.ValueType) {
		for _, letter := range letters {
			list = append(list, map[rune]runtime.ValueType{'i': runtime.I32, 'I': runtime.I64, 'F': runtime.F64}[letter])
		}
		return list
	}
	return runtime.HostFunc{
		Module:    abi.HostModule,
		Name:      name,
		Signature: runtime.Signature{Params: types(params), Results: types(results)},
		Call: func(caller *runtime.Instance, stack []uint64) error {
			err := call(caller.Data().(*Instance), args{stack, caller.Memory()})
			if err == nil {
				return nil
			}
			if _, worded := errors.AsType[*runtime.Fault](err); worded {
				return err
			}
			return fmt.Errorf("%s: %w", name, err)
		},
	}
}

// args holds the parameters of a host call, and takes its result.
type args struct {
	stack  []uint64
	memory []byte
}

func (a args) u32(i int) uint32 { return uint32(a.stack[i]) }
func (a args) i64(i int) int64  { return int64(a.stack[i]) }
func (a args) result(n int)     { a.stack[0] = uint64(uint32(n)) }

// bytes returns the guest memory whose address is parameter i, and whose length is parameter i+1.
func (a args) bytes(i int) ([]byte, error) {
	if a.u32(i+1) == 0 {
		return []byte{}, nil
	}
	data, inside := guestBytes(a.memory, a.u32(i), a.u32(i+1))
	if !inside {
		return nil, fmt.Errorf("%d bytes at address %d lie outside memory", a.u32(i+1), a.u32(i))
	}
	return data, nil
}

// key is like bytes, but also enforces the size limit for the key of a store entry or a timer.
func (a args) key(i int) ([]byte, error) {
	key, err := a.bytes(i)
	if len(key) > abi.MaxStoreKeySize {
		return nil, limitError("a key of %d bytes is past the limit of %d for stores and timers", len(key), abi.MaxStoreKeySize)
	}
	return key, err
}
