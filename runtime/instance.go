package runtime

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// InstanceConfig configures an Instance.
type InstanceConfig struct {
	// Timeout bounds the start function and _initialize together, and then each
	// call with its host calls, until SetTimeout. 0 means one second.
	Timeout time.Duration
	// Output gets each line of the guest's standard output and standard error,
	// cut to 4 KiB, on the goroutine of the call. It may be nil.
	Output func(line string)
	// Data is for host functions to find through Instance.Data.
	Data any
	// Args and Env are the guest's only arguments and environment variables. Each item of Env is NAME=VALUE.
	Args, Env []string
	// Clock, unless nil, takes the place of the real time of day.
	Clock func() time.Time
}

const defaultTimeout = time.Second

// An Instance is a running module with its own memory. Only one goroutine at a
// time may use it and its functions, and its host functions must neither call
// nor close it. After a Fault, the guest's own state may be broken.
type Instance struct {
	module *Module
	guest  api.Module
	ctx    callContext
	funcs  map[string]*Func
	data   any
	closed bool

	args, env []string
	clock     func() time.Time

	command command
	running *Func
	watch   stopwatch
	memory  linearMemory
	output  output
}

// callContext carries the instance through wazero to host functions, at the
// cost of one type assertion.
type callContext struct {
	context.Context
	instance *Instance
}

// Value always returns nil, which saves each call a walk up the chain of contexts.
func (*callContext) Value(any) any { return nil }

// Instantiate makes an instance, and runs its start function and _initialize.
// When those fail, the error wraps a *Fault.
func (m *Module) Instantiate(config InstanceConfig) (*Instance, error) {
	if err := m.acquire(); err != nil {
		return nil, err
	}
	in := &Instance{module: m, funcs: map[string]*Func{}, data: config.Data, output: output{emit: config.Output}}
	in.args, in.env, in.clock = config.Args, config.Env, config.Clock
	in.ctx = callContext{context.Background(), in}
	in.watch.init(cmp.Or(config.Timeout, defaultTimeout))
	if err := in.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the module: %w", err), in.Close())
	}
	return in, nil
}

func (in *Instance) start() (err error) {
	m := in.module
	if err := in.memory.open(m.memoryStart, m.memoryLimit); err != nil {
		return err
	}
	allocator := experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return &in.memory })
	ctx := experimental.WithMemoryAllocator(context.Background(), allocator)
	// No guest reaches wazero's source of random bytes, but without one wazero seeds its own, which is slow.
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().WithRandSource(rand.Reader)
	guest, err := m.runtime.InstantiateModule(ctx, m.compiled, config)
	if err != nil {
		return &Fault{Kind: Trap, Message: printable(err.Error(), maxMessageBytes), cause: err}
	}
	in.guest = guest

	in.watch.start = now()
	for _, name := range []string{m.startExport, initializeExport} {
		if f := in.newFunc(name); f != nil && name != "" {
			if err := f.run(nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// Func returns an exported function, or nil when there is none of that name.
func (in *Instance) Func(name string) *Func {
	if _, ok := in.module.iface.Exports[name]; ok && in.funcs[name] == nil {
		in.funcs[name] = in.newFunc(name)
	}
	return in.funcs[name]
}

func (in *Instance) newFunc(name string) *Func {
	fn := in.guest.ExportedFunction(name)
	if fn == nil {
		return nil
	}
	return &Func{instance: in, name: name, fn: fn, stack: nativeStack(fn)}
}

// SetTimeout sets the time limit of later calls. 0 means one second.
func (in *Instance) SetTimeout(limit time.Duration) { in.watch.limit = cmp.Or(limit, defaultTimeout) }

// CheckTime returns a *Fault once the running call has used up its time. It is cheap, and a host function that may work
// for long must call it at each step.
func (in *Instance) CheckTime() error {
	if !in.watch.ticked() {
		return nil
	}
	return in.watch.check()
}

// Excuse extends the running call's time limit by d, for time in a host function that the guest is not to blame for.
// One call can be extended by at most five seconds.
func (in *Instance) Excuse(d time.Duration) { in.watch.excused = min(in.watch.excused+d, maxExcused) }

// Memory returns the guest's whole memory. It lies outside Go's heap, and is
// valid only until the guest next runs or Close: touching it after Close crashes
// the process.
func (in *Instance) Memory() []byte { return in.memory.bytes }

// Data returns InstanceConfig.Data.
func (in *Instance) Data() any { return in.data }

// Close frees the instance's memory at once.
func (in *Instance) Close() (err error) {
	if in.closed {
		return nil
	}
	in.closed = true
	in.command.end()
	in.watch.stop()
	in.output.flush()
	if in.guest != nil {
		err = in.guest.Close(context.Background())
	}
	return errors.Join(err, in.memory.close(), in.module.release())
}
