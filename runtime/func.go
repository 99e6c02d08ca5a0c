package runtime

import (
	"reflect"

	"github.com/tetratelabs/wazero/api"
)

// defaultStackBytes is a size that wazero reaches as it doubles a stack from 10 KiB.
const defaultStackBytes = 5 << 20

// A Func is an exported function of one instance.
type Func struct {
	instance *Instance
	name     string
	fn       api.Function
	stack    reflect.Value
}

// Call runs the function. It takes the parameters from stack and leaves the
// results there, so stack must hold the longer of the two. Only the low 32 bits
// of a 32-bit result count. Any error is a *Fault.
func (f *Func) Call(stack []uint64) error {
	in := f.instance
	if in.closed {
		return &Fault{Kind: Trap, Message: "the instance is closed"}
	}
	in.watch.begin()
	return f.run(stack)
}

func (f *Func) run(stack []uint64) error {
	in := f.instance
	in.running, in.memory.refused, in.output.evidence = f, false, noEvidence
	err := f.fn.CallWithStack(&in.ctx, stack)
	if f.stackOverflowed() {
		f.dropStack()
	}
	if err != nil {
		return in.fault(err)
	}
	return nil
}

// nativeStack finds the stack on which wazero runs a function. wazero has no
// setting for its size and lets it reach 80 MiB, and counting depth in the guest
// would slow every call. Should the field go, wazero's own bound remains, and
// TestRecursionIsBounded fails.
func nativeStack(fn api.Function) reflect.Value {
	if v := reflect.Indirect(reflect.ValueOf(fn)); v.Kind() == reflect.Struct {
		return v.FieldByName("stack")
	}
	return reflect.Value{}
}

func (f *Func) stackOverflowed() bool {
	// wazero adds a little at each doubling, so the line is drawn well before the next.
	return f.stack.Kind() == reflect.Slice && int64(f.stack.Len())*5/8 > f.instance.module.stackLimit
}

// dropStack frees an overgrown stack, which would also condemn the next call.
func (f *Func) dropStack() {
	f.fn = f.instance.guest.ExportedFunction(f.name)
	f.stack = nativeStack(f.fn)
}
