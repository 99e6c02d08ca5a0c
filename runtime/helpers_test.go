package runtime

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

const (
	// brief is the limit for calls that must be stopped, and ample for those that must not.
	brief = 20 * time.Millisecond
	ample = time.Minute
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture(name string) []byte { return must(os.ReadFile(filepath.Join("testdata", name+".wasm"))) }

var goGuest = sync.OnceValue(func() []byte {
	dir := must(os.MkdirTemp("", "goguest"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "guest.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-buildvcs=false", "-o", path, "./testdata/goguest")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building the Go guest: %v\n%s", err, output))
	}
	return must(os.ReadFile(path))
})

func closeLater(t testing.TB, closer interface{ Close() error }) {
	t.Cleanup(func() {
		if err := closer.Close(); err != nil {
			t.Error(err)
		}
	})
}

func compile(t testing.TB, wasm []byte, limits Limits, funcs ...HostFunc) *Module {
	t.Helper()
	module, err := must(NewEngine(Config{Funcs: funcs})).Compile(wasm, limits)
	if err != nil {
		t.Fatal(err)
	}
	closeLater(t, module)
	return module
}

// instantiate holds only the calls to config.Timeout, not the start.
func instantiate(t testing.TB, module *Module, config InstanceConfig) *Instance {
	t.Helper()
	limit := config.Timeout
	config.Timeout = ample
	in, err := module.Instantiate(config)
	if err != nil {
		t.Fatal(err)
	}
	in.SetTimeout(limit)
	closeLater(t, in)
	return in
}

func call(in *Instance, name string, params ...uint64) (uint64, error) {
	stack := append(params, 0)
	err := in.Func(name).Call(stack)
	return stack[0], err
}

func wantResult(t testing.TB, in *Instance, want uint64, name string, params ...uint64) {
	t.Helper()
	if got, err := call(in, name, params...); err != nil || low32(got) != want {
		t.Errorf("%s%v = %d, %v; want %d", name, params, low32(got), err, want)
	}
}

func wantFault(t testing.TB, err error, kind FaultKind, text string) Fault {
	t.Helper()
	fault, ok := errors.AsType[*Fault](err)
	if !ok {
		t.Fatalf("got %v, want a fault", err)
	}
	if fault.Kind != kind || !strings.Contains(fault.Message, text) {
		t.Fatalf("got the %v %q, want a %v with %q", fault.Kind, fault.Message, kind, text)
	}
	return *fault
}

// unguarded instantiates a module on plain wazero.
func unguarded(t testing.TB, wasm []byte, config wazero.RuntimeConfig) api.Module {
	ctx := context.Background()
	runtime := wazero.NewRuntimeWithConfig(ctx, config)
	t.Cleanup(func() { runtime.Close(ctx) })
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	must(runtime.NewHostModuleBuilder("test").NewFunctionBuilder().
		WithGoFunction(api.GoFunc(func(context.Context, []uint64) {}), []api.ValueType{api.ValueTypeI32}, []api.ValueType{api.ValueTypeI32}).
		Export("host").Instantiate(ctx))
	return must(runtime.InstantiateWithConfig(ctx, wasm, wazero.NewModuleConfig().WithStartFunctions(initializeExport).WithSysNanotime()))
}

// testHost is the import of calls.wat.
func testHost(call hostCall) HostFunc {
	return HostFunc{Module: "test", Name: "host", Signature: Signature{[]ValueType{I32}, []ValueType{I32}}, Call: call}
}
