package runtime

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

// An errno is a WASI call's answer. Any other error ends the guest's call.
type errno uint16

func (e errno) Error() string { return fmt.Sprintf("WASI error %d", uint16(e)) }

const (
	errBadFile      errno = 8
	errBadAddress   errno = 21
	errInvalid      errno = 28
	errNotSupported errno = 58
)

const (
	stdin = iota
	stdout
	stderr
)

const (
	clockRealtime = iota
	clockMonotonic
)

// maxVector bounds the buffers of a write and the subscriptions of a poll.
const maxVector = 1024

// wasiCalls are all that a guest can do through WASI. wazero's own versions do
// unbounded work on a guest's arguments, so only their signatures are used.
var wasiCalls = map[string]hostCall{
	"args_get":          func(in *Instance, stack []uint64) error { return storeStrings(in, stack, in.args) },
	"args_sizes_get":    func(in *Instance, stack []uint64) error { return measureStrings(in, stack, in.args) },
	"environ_get":       func(in *Instance, stack []uint64) error { return storeStrings(in, stack, in.env) },
	"environ_sizes_get": func(in *Instance, stack []uint64) error { return measureStrings(in, stack, in.env) },
	"clock_res_get":     clockResolution,
	"clock_time_get":    clockTime,
	"fd_fdstat_get":     describeStream,
	"fd_read":           readStream,
	"fd_write":          writeStream,
	"poll_oneoff":       poll,
	"proc_exit":         exit,
	"proc_raise":        func(*Instance, []uint64) error { return errNotSupported },
	"random_get":        random,
	"sched_yield":       succeed,
}

var wasiFuncs = sync.OnceValues(func() (funcs []HostFunc, err error) {
	ctx := context.Background()
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	defer func() { err = errors.Join(err, runtime.Close(ctx)) }()
	compiled, err := wasi_snapshot_preview1.NewBuilder(runtime).Compile(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing WASI's functions: %w", err)
	}
	for name, definition := range compiled.ExportedFunctions() {
		call, ok := wasiCalls[name]
		if !ok { // all the others take a file or a socket
			call = func(*Instance, []uint64) error { return errBadFile }
		}
		signature := Signature{convertTypes[ValueType](definition.ParamTypes()), convertTypes[ValueType](definition.ResultTypes())}
		funcs = append(funcs, HostFunc{Module: wasi_snapshot_preview1.ModuleName, Name: name, Signature: signature, Call: returnErrno(call)})
	}
	return funcs, nil
})

func returnErrno(call hostCall) hostCall {
	return func(in *Instance, stack []uint64) error {
		err := call(in, stack)
		code, ok := errors.AsType[errno](err)
		if err != nil && !ok {
			return err
		}
		stack[0] = uint64(code)
		return nil
	}
}

// store writes the low size bytes of value to guest memory.
func store(in *Instance, address, size, value uint64) error {
	target, ok := in.span(address, size)
	if !ok {
		return errBadAddress
	}
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], value)
	copy(target, encoded[:])
	return nil
}

// vector returns count items of the given size in guest memory.
func vector(in *Instance, address, count, size uint64) ([]byte, error) {
	if low32(count) > maxVector {
		return nil, errInvalid
	}
	items, ok := in.span(address, low32(count)*size)
	if !ok {
		return nil, errBadAddress
	}
	return items, nil
}

func succeed(*Instance, []uint64) error { return nil }

// measureStrings gives the number of strings, and their size with a zero byte after each.
func measureStrings(in *Instance, stack []uint64, list []string) error {
	size := len(list)
	for _, text := range list {
		size += len(text)
	}
	return errors.Join(store(in, stack[0], 4, uint64(len(list))), store(in, stack[1], 4, uint64(size)))
}

// storeStrings writes the address of each string to one array, and the strings to another.
func storeStrings(in *Instance, stack []uint64, list []string) error {
	next := stack[1]
	for i, text := range list {
		target, ok := in.span(next, uint64(len(text))+1)
		if !ok {
			return errBadAddress
		}
		target[copy(target, text)] = 0
		if err := store(in, stack[0]+4*uint64(i), 4, next); err != nil {
			return err
		}
		next += uint64(len(target))
	}
	return nil
}

func readClock(in *Instance, id uint32) (uint64, error) {
	switch id {
	case clockRealtime:
		if in.clock != nil {
			return uint64(in.clock().UnixNano()), nil
		}
		return uint64(time.Now().UnixNano()), nil
	case clockMonotonic:
		return uint64(now()), nil
	}
	return 0, errInvalid
}

func clockResolution(in *Instance, stack []uint64) error {
	if uint32(stack[0]) > clockMonotonic {
		return errInvalid
	}
	return store(in, stack[1], 8, uint64(time.Microsecond))
}

func clockTime(in *Instance, stack []uint64) error {
	reading, err := readClock(in, uint32(stack[0]))
	if err != nil {
		return err
	}
	return store(in, stack[2], 8, reading)
}

// describeStream reports a standard stream as a terminal, so that C libraries flush at each line.
func describeStream(in *Instance, stack []uint64) error {
	const size, characterDevice, rightsAt, readAndWrite = 24, 2, 8, 1<<1 | 1<<6
	if uint32(stack[0]) > stderr {
		return errBadFile
	}
	stat, ok := in.span(stack[1], size)
	if !ok {
		return errBadAddress
	}
	clear(stat)
	stat[0], stat[rightsAt] = characterDevice, readAndWrite
	return nil
}

// readStream reads standard input, which is always empty.
func readStream(in *Instance, stack []uint64) error {
	if uint32(stack[0]) != stdin {
		return errBadFile
	}
	return store(in, stack[3], 4, 0)
}

func writeStream(in *Instance, stack []uint64) error {
	const maxWrite = 1 << 20 // callers repeat a short write
	fd := uint32(stack[0])
	if fd != stdout && fd != stderr {
		return errBadFile
	}
	buffers, err := vector(in, stack[1], stack[2], 8)
	if err != nil {
		return err
	}
	written := 0
	for ; len(buffers) > 0; buffers = buffers[8:] {
		buffer := binary.LittleEndian.Uint64(buffers)
		data, ok := in.span(buffer, buffer>>32)
		if !ok {
			return errBadAddress
		}
		data = data[:min(len(data), maxWrite-written)]
		written += len(data)
		for len(data) > 0 {
			data = in.output.write(fd, data)
			if err := in.CheckTime(); err != nil {
				return err
			}
		}
	}
	return store(in, stack[3], 4, uint64(written))
}

// poll sleeps until the first of its subscriptions is due, and reports that one.
// A stream is due at once.
func poll(in *Instance, stack []uint64) error {
	const subscriptionSize, eventSize = 48, 32
	subscriptions, err := vector(in, stack[0], stack[2], subscriptionSize)
	if err != nil {
		return err
	}
	event, ok := in.span(stack[1], eventSize)
	if !ok {
		return errBadAddress
	}
	if len(subscriptions) == 0 {
		return errInvalid
	}
	var first [eventSize]byte
	shortest := uint64(math.MaxUint64)
	for ; len(subscriptions) > 0; subscriptions = subscriptions[subscriptionSize:] {
		if wait, code := waitFor(in, subscriptions); wait < shortest {
			shortest = wait
			copy(first[:8], subscriptions) // the guest's own tag
			first[8], first[10] = byte(code), subscriptions[8]
		}
	}
	if err := in.watch.sleep(time.Duration(shortest)); err != nil {
		return err
	}
	copy(event, first[:])
	return store(in, stack[3], 4, 1)
}

// waitFor returns the nanoseconds until a subscription is due.
func waitFor(in *Instance, subscription []byte) (uint64, errno) {
	const kindClock, absolute = 0, 1
	id := binary.LittleEndian.Uint32(subscription[16:])
	if subscription[8] != kindClock {
		if id > stderr {
			return 0, errBadFile
		}
		return 0, 0
	}
	reading, err := readClock(in, id)
	if err != nil {
		return 0, errInvalid
	}
	wait := binary.LittleEndian.Uint64(subscription[24:])
	if subscription[40]&absolute != 0 {
		wait -= min(wait, reading)
	}
	return min(wait, math.MaxInt64), 0
}

func exit(in *Instance, stack []uint64) error {
	in.output.flush()
	return errors.New(in.output.explain(fmt.Sprintf("the guest called proc_exit(%d)", uint32(stack[0]))))
}

func random(in *Instance, stack []uint64) error {
	target, ok := in.span(stack[0], low32(stack[1]))
	if !ok {
		return errBadAddress
	}
	return in.inPieces(len(target), func(from, to int) { _, _ = rand.Read(target[from:to]) }) // it never fails
}
