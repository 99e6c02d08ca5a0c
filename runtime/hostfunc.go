package runtime

import (
	"context"
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/wasmstreams/wasmstreams/runtime/internal/guard"
)

// A HostFunc is a function that modules may import.
type HostFunc struct {
	Module, Name string
	Signature    Signature
	// Call takes the parameters from stack and leaves the results there. Only the
	// low 32 bits of a 32-bit parameter count. Its time counts towards the guest's
	// limit, but nothing interrupts it: see Instance.CheckTime.
	//
	// An error ends the guest's call with a *Fault that wraps it. That is a Trap,
	// unless the error holds a *Fault, whose Kind and Message it then takes. A
	// panic is a Trap too.
	Call func(caller *Instance, stack []uint64) error
	// Suspends says that Call may use Instance.Suspend. Only a module that imports
	// such a function may be a command, which Instance.Resume runs.
	Suspends bool
}

// A hostError carries a host function's error through wazero.
type hostError struct{ error }

func defineHostFuncs(ctx context.Context, runtime wazero.Runtime, funcs []HostFunc) error {
	builders := map[string]wazero.HostModuleBuilder{}
	for _, f := range funcs {
		if builders[f.Module] == nil {
			builders[f.Module] = runtime.NewHostModuleBuilder(f.Module)
		}
		params, results := convertTypes[api.ValueType](f.Signature.Params), convertTypes[api.ValueType](f.Signature.Results)
		builders[f.Module].NewFunctionBuilder().WithGoFunction(hostCall(f.Call), params, results).Export(f.Name)
	}
	for module, builder := range builders {
		if _, err := builder.Instantiate(ctx); err != nil {
			return fmt.Errorf("defining the host functions of %s: %w", module, err)
		}
	}
	return nil
}

type hostCall func(*Instance, []uint64) error

// Call implements api.GoFunction. A panic is wazero's only way to end a call.
func (call hostCall) Call(ctx context.Context, stack []uint64) {
	in := ctx.(*callContext).instance
	err := call(in, stack)
	if err == nil {
		err = in.CheckTime()
	}
	if err != nil {
		panic(hostError{err})
	}
}

// guardFuncs returns the functions that the guard makes every module import.
func guardFuncs() []HostFunc {
	bulk := Signature{Params: []ValueType{I32, I32, I32}}
	return []HostFunc{
		{Module: guard.HostModule, Name: guard.Yield, Signature: Signature{Results: []ValueType{I32}}, Call: yield},
		{Module: guard.HostModule, Name: guard.Copy, Signature: bulk, Call: copyMemory},
		{Module: guard.HostModule, Name: guard.Fill, Signature: bulk, Call: fillMemory},
	}
}

// yield runs when a guest has spent its fuel. It checks the stack and time limits, and grants more fuel. Just by
// returning to Go code, it also lets the scheduler and the garbage collector preempt this goroutine.
func yield(in *Instance, stack []uint64) error {
	// Grant more fuel if memory is small. Code is slowest when it misses the CPU cache or touches new pages, and a
	// small memory allows little of either.
	const smallMemory = 32 << 20
	stack[0] = guard.Fuel
	if len(in.memory.bytes) <= smallMemory {
		stack[0] *= 8
	}
	if in.running.stackOverflowed() {
		return errStackOverflow
	}
	return in.watch.check()
}

var errOutOfBounds = errors.New("out of bounds memory access")

// span returns guest memory at a 32-bit address.
func (in *Instance) span(address, length uint64) ([]byte, bool) {
	start := uint64(uint32(address))
	if start+length > uint64(len(in.memory.bytes)) {
		return nil, false
	}
	return in.memory.bytes[start : start+length], true
}

// inPieces calls work on length bytes, one piece at a time, and checks the time limit between pieces.
func (in *Instance) inPieces(length int, work func(from, to int)) error {
	const piece = 256 << 10
	for from := 0; from < length; from += piece {
		if from > 0 {
			if err := in.watch.check(); err != nil {
				return err
			}
		}
		work(from, min(from+piece, length))
	}
	return nil
}

func low32(value uint64) uint64 { return uint64(uint32(value)) }

func copyMemory(in *Instance, stack []uint64) error {
	target, targetOK := in.span(stack[0], low32(stack[2]))
	source, sourceOK := in.span(stack[1], low32(stack[2]))
	if !targetOK || !sourceOK {
		return errOutOfBounds
	}
	backwards := low32(stack[0]) > low32(stack[1]) // in case they overlap
	return in.inPieces(len(target), func(from, to int) {
		if backwards {
			from, to = len(target)-to, len(target)-from
		}
		copy(target[from:to], source[from:to])
	})
}

func fillMemory(in *Instance, stack []uint64) error {
	target, ok := in.span(stack[0], low32(stack[2]))
	if !ok {
		return errOutOfBounds
	}
	return in.inPieces(len(target), func(from, to int) {
		piece := target[from:to]
		piece[0] = byte(stack[1])
		if piece[0] == 0 {
			clear(piece)
			return
		}
		for done := 1; done < len(piece); done *= 2 {
			copy(piece[done:], piece[:done])
		}
	})
}
