package runtime

import (
	"errors"
	"fmt"
	"math"
	"os"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestHostFuncsSeeTheirCaller(t *testing.T) {
	module := compile(t, fixture("calls"), Limits{}, testHost(func(caller *Instance, stack []uint64) error {
		caller.Memory()[5] = byte(caller.Data().(uint64))
		stack[0] = low32(stack[0]) + caller.Data().(uint64)
		return nil
	}))
	var group sync.WaitGroup
	for id := range uint64(8) {
		group.Go(func() {
			in := must(module.Instantiate(InstanceConfig{Data: id}))
			defer in.Close()
			wantResult(t, in, 100+id, "ask_host", 100)
			wantResult(t, in, id, "peek", 5)
		})
	}
	group.Wait()
}

func TestHostErrorsBecomeFaults(t *testing.T) {
	var cause error
	in := instantiate(t, compile(t, fixture("calls"), Limits{}, testHost(func(*Instance, []uint64) error { return cause })), InstanceConfig{})
	for _, c := range []struct {
		cause   error
		kind    FaultKind
		message string
	}{
		{errors.New("bad address"), Trap, "bad address"},
		{errors.New("x\nwasm stack trace:\n\t.$4()"), Trap, "x\nwasm stack trace:\n\t.$4()"},
		{&Fault{Kind: Limit, Message: "wrote too much"}, Limit, "wrote too much"},
	} {
		cause = c.cause
		_, err := call(in, "ask_host")
		fault := wantFault(t, err, c.kind, c.message)
		if fault.Message != c.message || !errors.Is(err, cause) || !slices.Equal(fault.Stack, []string{"inner", "outer"}) {
			t.Errorf("%v became %#v", cause, fault)
		}
	}
}

func TestCallsDoNotAllocate(t *testing.T) {
	in := instantiate(t, compile(t, fixture("calls"), Limits{}, testHost(succeed)), InstanceConfig{})
	f, stack := in.Func("ask_host"), []uint64{1}
	if n := testing.AllocsPerRun(1000, func() { must(0, f.Call(stack)) }); n > 0 {
		t.Errorf("%v allocations a call", n)
	}
}

func TestMemoryGrowsToItsLimit(t *testing.T) {
	in := instantiate(t, compile(t, fixture("calls"), Limits{MemoryBytes: 4*pageSize + 1}, testHost(succeed)), InstanceConfig{})
	in.Memory()[9] = 42
	wantResult(t, in, 1, "grow", 3)
	wantResult(t, in, math.MaxUint32, "grow", 1)
	wantResult(t, in, 42, "peek", 9)
	wantResult(t, in, 0, "peek", 4*pageSize-1)
	if size := len(in.Memory()); size != 4*pageSize {
		t.Errorf("%d bytes of memory", size)
	}
	// The refusal was in an earlier call, so it does not explain this trap.
	_, err := call(in, "peek", 4*pageSize)
	wantFault(t, err, Trap, "out of bounds memory access")
}

func TestRustNamesAreReadable(t *testing.T) {
	_, err := call(instantiate(t, compile(t, fixture("rustguest/guest"), Limits{}), InstanceConfig{}), "explode")
	stack := wantFault(t, err, Trap, "unreachable").Stack
	if !slices.Contains(stack, "core::panicking::panic_bounds_check") || !slices.Contains(stack, "guest::value") {
		t.Errorf("stack %q", stack)
	}
}

func TestClosing(t *testing.T) {
	engine := must(NewEngine(Config{CacheDir: t.TempDir(), Funcs: []HostFunc{testHost(succeed)}}))
	first, twin := must(engine.Compile(fixture("calls"), Limits{})), must(engine.Compile(fixture("calls"), Limits{}))
	closeLater(t, twin)
	survivor := instantiate(t, first, InstanceConfig{})
	if err := errors.Join(first.Close(), first.Close(), engine.Close()); err != nil {
		t.Fatal(err)
	}
	goruntime.GC()
	wantResult(t, survivor, 3, "ask_host", 3)
	wantResult(t, instantiate(t, twin, InstanceConfig{}), 4, "ask_host", 4)
	if _, err := first.Instantiate(InstanceConfig{}); err == nil {
		t.Error("a closed module made an instance")
	}
	if _, err := engine.Compile(fixture("calls"), Limits{}); err == nil {
		t.Error("a closed engine compiled")
	}

	peek := survivor.Func("peek")
	if err := survivor.Close(); err != nil {
		t.Fatal(err)
	}
	wantFault(t, peek.Call([]uint64{0}), Trap, "closed")
	if survivor.Memory() != nil || survivor.Func("absent") != nil {
		t.Error("found memory after Close, or a function that is not exported")
	}
}

// A footprint is what the process holds. Only Linux lists its mappings.
type footprint struct{ heapKiB, mappings, mappedMiB, goroutines, files int }

func measure(cacheDir string) (f footprint) {
	for range 3 { // finalizers unmap compiled code, and then more is garbage
		goruntime.GC()
		time.Sleep(brief)
	}
	var stats goruntime.MemStats
	goruntime.ReadMemStats(&stats)
	f.heapKiB, f.goroutines = int(stats.HeapAlloc>>10), goruntime.NumGoroutine()
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		var from, to uint64
		must(fmt.Sscanf(line, "%x-%x", &from, &to))
		f.mappedMiB += int((to - from) >> 20)
		f.mappings++
		if strings.Contains(line, " r-xp ") { // neighbours merge, so count their pages
			f.mappings += int(to-from) / os.Getpagesize()
		}
	}
	eachFile(cacheDir, func(string, os.FileInfo) { f.files++ })
	return f
}

func TestAThousandSwapsLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	engine := must(NewEngine(Config{CacheDir: dir}))
	engine.cache.maxEntries = 4
	swap := func(version int) {
		// Every fifth is new code, and every other fails as it starts.
		s := withCode(strings.Repeat("\x01", version/5) + strings.Repeat(unreachable, version%2))
		module := must(engine.Compile(s.and(memorySection, vec(onePageLimit)).and(startSection, "\x00").wasm(), Limits{}))
		in, err := module.Instantiate(InstanceConfig{})
		if (err != nil) != (version%2 == 1) {
			t.Fatalf("version %d: %v", version, err)
		}
		module.Close()
		if err == nil {
			in.Close()
		}
	}
	for version := range 50 {
		swap(version)
	}
	before := measure(dir)
	for version := range 1000 {
		swap(50 + version)
	}
	after := measure(dir)
	if after.heapKiB > before.heapKiB+256 || after.mappings > before.mappings+100 || after.mappedMiB > before.mappedMiB+1024 ||
		after.goroutines > before.goroutines || after.files > before.files {
		t.Errorf("grew from %+v to %+v", before, after)
	}
}
