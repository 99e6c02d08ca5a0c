// Package runtime runs untrusted WebAssembly. It guards a module, which means rewriting it so that its code can be
// interrupted. It then compiles the module, and calls its instances under limits of time and memory. docs/sandbox.md
// says what it guarantees.
//
// Start with [Engine.Compile], which makes a [Module]. [Module.Instantiate] makes an [Instance], and [Func.Call] runs
// one of its exports. A call that fails returns a [Fault]. The package knows nothing of the plugin ABI: callers supply
// each [HostFunc].
package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/tetratelabs/wazero"

	"github.com/wasmstreams/wasmstreams/runtime/internal/guard"
)

// Config configures an Engine.
type Config struct {
	// CacheDir keeps compiled code between runs, and may be shared by processes.
	// Whoever can write there can run code as the host. When it is empty or
	// unusable, every module is compiled afresh.
	CacheDir string
	// Funcs are what modules may import, beside WASI preview 1.
	Funcs []HostFunc
}

// Limits bounds a module and its instances.
type Limits struct {
	MemoryBytes int64 // of each instance, rounded down to 64 KiB; 0 means 256 MiB
	ModuleBytes int64 // 0 means 64 MiB
	StackBytes  int64 // of native stack for a call; 0 means 5 MiB, and it stays below 80 MiB
	// Parallel compiles on up to four cores. It is only for modules that are known to compile,
	// since a panic on one of wazero's own goroutines would end the process.
	Parallel bool
}

const (
	defaultMemoryBytes = 256 << 20
	defaultModuleBytes = 64 << 20

	pageSize = 64 << 10
	// wazero's compiled code holds the size of memory in 32 bits.
	maxMemoryBytes = 1<<32 - pageSize
	// The guard charges a data segment's length to a signed 32-bit counter.
	maxModuleBytes = 1 << 30
)

// compilers returns how many goroutines compile a module. The number is small because each keeps as much memory as its
// largest function needed.
func (l Limits) compilers() int {
	const most = 4
	if !l.Parallel {
		return 1
	}
	return min(goruntime.GOMAXPROCS(0), most)
}

// An Engine compiles modules. It is safe for concurrent use.
type Engine struct {
	funcs  map[importName]HostFunc
	cache  diskCache
	closed atomic.Bool
}

type importName struct{ module, name string }

// NewEngine returns an engine whose modules may import config.Funcs.
func NewEngine(config Config) (*Engine, error) {
	primeWazero()
	wasi, err := wasiFuncs()
	if err != nil {
		return nil, err
	}
	e := &Engine{
		funcs: map[importName]HostFunc{},
		cache: diskCache{dir: config.CacheDir, maxBytes: maxCacheBytes, maxEntries: maxCacheEntries},
	}
	for _, f := range slices.Concat(wasi, config.Funcs) {
		name := importName{f.Module, f.Name}
		if _, taken := e.funcs[name]; taken || f.Module == guard.HostModule {
			return nil, fmt.Errorf("host function %s.%s: the name is taken", f.Module, f.Name)
		}
		if f.Module == "" || f.Call == nil {
			return nil, fmt.Errorf("host function %s.%s: Module and Call are required", f.Module, f.Name)
		}
		e.funcs[name] = f
	}
	e.cache.prune()
	return e, nil
}

// Close refuses further compiling. Modules and instances own all that they use,
// and work until they are closed themselves.
func (e *Engine) Close() error {
	e.closed.Store(true)
	return nil
}

// Compile checks, guards and compiles a module. It keeps no reference to wasm.
func (e *Engine) Compile(wasm []byte, limits Limits) (*Module, error) {
	if e.closed.Load() {
		return nil, errors.New("the engine is closed")
	}
	if limits.MemoryBytes < 0 || limits.ModuleBytes < 0 || limits.StackBytes < 0 {
		return nil, errors.New("limits must not be negative")
	}
	if limit := min(cmp.Or(limits.ModuleBytes, defaultModuleBytes), maxModuleBytes); int64(len(wasm)) > limit {
		return nil, fmt.Errorf("the module is too large: %s, over the module size limit of %s; strip it, or raise the limit",
			byteSize(int64(len(wasm))), byteSize(limit))
	}
	parsed, err := guard.Parse(wasm)
	if err != nil {
		return nil, err
	}
	m := &Module{
		iface:       interfaceOf(parsed),
		startExport: parsed.StartExport,
		memoryStart: int64(parsed.MemoryPages) * pageSize,
		memoryLimit: min(cmp.Or(limits.MemoryBytes, defaultMemoryBytes), maxMemoryBytes),
		stackLimit:  cmp.Or(limits.StackBytes, defaultStackBytes),
		users:       1,
	}
	funcs, importErr := e.resolve(m.iface.Imports)
	if err := errors.Join(m.checkStart(funcs), importErr); err != nil {
		return nil, err
	}
	guarded, err := parsed.Guard()
	if err != nil {
		return nil, err
	}
	m.names = parsed.FunctionNames()
	compile := func(dir string) error { return m.compile(guarded, funcs, dir, limits.compilers()) }
	if err := e.cache.with(guarded, compile); err != nil {
		return nil, err
	}
	return m, nil
}

// resolve finds the host function for each import.
func (e *Engine) resolve(imports []Import) ([]HostFunc, error) {
	const maxReported = 10
	funcs := guardFuncs()
	var errs []error
	for _, imp := range imports {
		f, ok := e.funcs[importName{imp.Module, imp.Name}]
		switch name := imp.Module + "." + imp.Name; {
		case !ok:
			errs = append(errs, fmt.Errorf("unknown import %.100q; %s", name, unknownImportCure(imp.Module)))
		case !f.Signature.Equal(imp.Signature):
			errs = append(errs, fmt.Errorf("import %q has the wrong signature %s; declare it as %s", name, imp.Signature, f.Signature))
		default:
			funcs = append(funcs, f)
		}
	}
	return funcs, errors.Join(errs[:min(len(errs), maxReported)]...)
}

func unknownImportCure(module string) string {
	switch module {
	case "gojs", "go":
		return "the module was built for JavaScript: build it with GOOS=wasip1"
	case "wbg", "__wbindgen_placeholder__", "__wbindgen_externref_xform__":
		return "the module was built for JavaScript: remove the dependency that uses wasm-bindgen"
	case "env":
		return "the build left this symbol undefined: define it, or link the library that does"
	}
	return "check its spelling, or run a newer host that provides it"
}

func byteSize(n int64) string { return humanize.IBytes(uint64(n)) }

// primeWazero creates and closes one wazero runtime before any compile. The first runtime stores wazero's version in a
// variable with no lock, which would be a data race between concurrent compiles.
var primeWazero = sync.OnceFunc(func() {
	ctx := context.Background()
	_ = wazero.NewRuntime(ctx).Close(ctx)
})
