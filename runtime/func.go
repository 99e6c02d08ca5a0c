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

// nativeStack finds, by reflection, the stack on which wazero runs a function, so that its size can be limited. wazero
// has no setting for that and lets the stack reach 80 MiB, and counting depth in the guest would slow every call. If
// wazero removes the field, its own limit still applies, and TestRecursionIsBounded fails.
func nativeStack(fn api.Function) reflect.Value {
	if v := reflect.Indirect(reflect.ValueOf(fn)); v.Kind() == reflect.Struct {
		return v.FieldByName("stack")
	}
	return reflect.Value{}
}

func (f *Func) stackOverflowed() bool {
	// wazero adds a little each time that it doubles the stack. The factor 5/8 tolerates that, but not the next
	// doubling.
	return f.stack.Kind() == reflect.Slice && int64(f.stack.Len())*5/8 > f.instance.module.stackLimit
}

// dropStack frees a stack that has grown past the limit. Otherwise the next call would fail the same check.
func (f *Func) dropStack() {
	f.fn = f.instance.guest.ExportedFunction(f.name)
	f.stack = nativeStack(f.fn)
}
