package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/wasmstreams/wasmstreams/runtime/internal/guard"
)

const initializeExport = "_initialize"

// A Module is compiled code. It is safe for concurrent use.
type Module struct {
	iface       Interface
	names       map[int]string // of functions, by guarded index
	startExport string
	memoryStart int64
	memoryLimit int64
	stackLimit  int64

	// Each module has its own wazero runtime. A shared runtime would share code between equal modules, and would never
	// free a function type.
	runtime  wazero.Runtime
	cache    wazero.CompilationCache // may be nil
	compiled wazero.CompiledModule

	mu     sync.Mutex
	closed bool
	users  int // live instances, and one more until Close
}

// checkStart refuses a module that cannot be started. A module must be a library, or a command that imports a host
// function which can suspend it, and its initial memory must fit the limit.
func (m *Module) checkStart(imported []HostFunc) error {
	var errs []error
	suspends := slices.ContainsFunc(imported, func(f HostFunc) bool { return f.Suspends })
	if _, ok := m.iface.Exports[commandExport]; ok && !suspends {
		errs = append(errs, errors.New("the module is a command (it exports _start), which runs once and exits; build it as a library: "+
			"-buildmode=c-shared for Go, crate-type cdylib for Rust, -mexec-model=reactor for C"))
	}
	if s, ok := m.iface.Exports[initializeExport]; ok && !s.Equal(Signature{}) {
		errs = append(errs, fmt.Errorf("export %s has the wrong signature %s; declare it as %s", initializeExport, s, Signature{}))
	}
	if m.memoryStart > m.memoryLimit {
		errs = append(errs, fmt.Errorf("the module starts with %s of memory, over the memory limit of %s; raise the limit, or link it with less",
			byteSize(m.memoryStart), byteSize(m.memoryLimit)))
	}
	return errors.Join(errs...)
}

// compile creates the module's wazero runtime, and compiles the guarded code in it. After an error no runtime is left
// open. cacheDir may be empty.
func (m *Module) compile(guarded []byte, funcs []HostFunc, cacheDir string, workers int) (err error) {
	ctx := context.Background()
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2).WithDebugInfoEnabled(false)
	if cacheDir != "" {
		cache, err := wazero.NewCompilationCacheWithDir(cacheDir)
		if err != nil {
			return err
		}
		m.cache, config = cache, config.WithCompilationCache(cache)
	}
	m.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the compiler failed on this module: %v; build it with other settings, and report this", r)
		}
		if err != nil {
			err = errors.Join(err, m.closeRuntime())
		}
	}()
	if m.compiled, err = m.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, workers), guarded); err != nil {
		return fmt.Errorf("%w: %s; rebuild the plugin", guard.ErrInvalid, printable(err.Error(), maxMessageBytes))
	}
	return defineHostFuncs(ctx, m.runtime, funcs)
}

func (m *Module) closeRuntime() error {
	ctx := context.Background()
	err := m.runtime.Close(ctx)
	if m.cache != nil {
		err = errors.Join(err, m.cache.Close(ctx))
	}
	// wazero unmaps code once the collector finds it unreachable.
	m.runtime, m.cache, m.compiled = nil, nil, nil
	return err
}

// Close refuses further instances. The code is freed with the last instance.
func (m *Module) Close() error {
	m.mu.Lock()
	closed := m.closed
	m.closed = true
	m.mu.Unlock()
	if closed {
		return nil
	}
	return m.release()
}

func (m *Module) acquire() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return errors.New("the module is closed")
	}
	m.users++
	return nil
}

func (m *Module) release() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.users--
	if m.users > 0 {
		return nil
	}
	return m.closeRuntime()
}
