package runtime

import (
	"maps"
	"math"
	goruntime "runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

type runaway struct {
	name   string
	module *Module
	export string
	limit  time.Duration // far less than it needs
}

// runaways returns calls that run far past any limit, unless they are stopped.
func runaways(t testing.TB) (all []runaway) {
	module := compile(t, fixture("runaway"), Limits{})
	for _, name := range slices.Sorted(maps.Keys(module.iface.Exports)) {
		if short, ok := strings.CutPrefix(name, "endless_"); ok {
			all = append(all, runaway{short, module, name, brief})
		}
	}
	add := func(name string, limit time.Duration, s sections) {
		all = append(all, runaway{name, compile(t, s.and(memorySection, vec(onePageLimit)).wasm(), Limits{}), "run", limit})
	}
	callTo := func(i int) string { return callFunc + leb(i) }
	fill := i32Const + "\x00" + i32Const + "\x00" + i32Const + "\x80\xc0\x00" + "\xfc\x0b\x00" // 8 KiB

	// No loop and no recursion: each function calls the next one twice.
	var tree []string
	for i := range 60 {
		tree = append(tree, noLocals+callTo(i+1)+callTo(i+1))
	}
	add("call_tree", brief, withFunctions(nothingType, append(tree, noLocals)...))

	// One straight body of calls to a function that has no probe.
	add("straight_line", time.Millisecond, withFunctions(nothingType, noLocals+strings.Repeat(callTo(1), 20_000), noLocals+strings.Repeat(fill, 7)))

	// All the work comes after the deepest call has returned.
	descend := localGet + "\x00" + ifThen + localGet + "\x00" + i32Const + "\x01" + i32Sub + callTo(1) + drop + end
	add("unwinding", brief, withFunctions(unaryType,
		noLocals+i32Const+"\x90\xce\x00"+callTo(1), // 10,000 deep
		noLocals+descend+localGet+"\x00"+strings.Repeat(callTo(2), 30),
		noLocals+strings.Repeat(fill, 7)+localGet+"\x00"))
	return all
}

func TestRunawaysAreStopped(t *testing.T) {
	for _, r := range runaways(t) {
		t.Run(r.name, func(t *testing.T) {
			in := instantiate(t, r.module, InstanceConfig{Timeout: r.limit, Output: func(string) {}})
			for range 2 {
				_, err := call(in, r.export)
				wantFault(t, err, Timeout, "time limit of "+r.limit.String())
			}
		})
	}
}

// BenchmarkStop reports how long after its limit a runaway call ends, at worst.
func BenchmarkStop(b *testing.B) {
	for _, r := range runaways(b) {
		b.Run(r.name, func(b *testing.B) {
			var worst time.Duration
			for b.Loop() {
				in := must(r.module.Instantiate(InstanceConfig{Timeout: ample}))
				in.SetTimeout(r.limit)
				start := time.Now()
				_, err := call(in, r.export)
				worst = max(worst, time.Since(start)-r.limit)
				wantFault(b, err, Timeout, "")
				in.Close()
			}
			b.ReportMetric(worst.Seconds()*1000, "worst-late-ms")
		})
	}
}

func endlessStarts() map[string]sections {
	return map[string]sections{
		"start function": withCode(endlessLoop).and(startSection, "\x00"),
		"_initialize":    withCode(endlessLoop).and(exportSection, vec(sized("_initialize")+"\x00\x00")),
	}
}

// BenchmarkStopStarting is BenchmarkStop for modules that hang as they start.
func BenchmarkStopStarting(b *testing.B) {
	for name, s := range endlessStarts() {
		b.Run(name, func(b *testing.B) {
			module := compile(b, s.wasm(), Limits{})
			var worst time.Duration
			for b.Loop() {
				start := time.Now()
				_, err := module.Instantiate(InstanceConfig{Timeout: brief})
				worst = max(worst, time.Since(start)-brief)
				wantFault(b, err, Timeout, "")
			}
			b.ReportMetric(worst.Seconds()*1000, "worst-late-ms")
		})
	}
}

func TestStartingIsTimed(t *testing.T) {
	for name, s := range endlessStarts() {
		t.Run(name, func(t *testing.T) {
			_, err := compile(t, s.wasm(), Limits{}).Instantiate(InstanceConfig{Timeout: brief})
			wantFault(t, err, Timeout, brief.String())
		})
	}
}

func TestHostCallsCountTowardsTheLimit(t *testing.T) {
	slow := testHost(func(in *Instance, _ []uint64) error {
		for !in.watch.ticked() { // a busy machine may hold the timer up
			time.Sleep(time.Millisecond)
		}
		time.Sleep(brief)
		return nil
	})
	in := instantiate(t, compile(t, fixture("calls"), Limits{}, slow), InstanceConfig{Timeout: brief})
	_, err := call(in, "ask_host")
	wantFault(t, err, Timeout, "time limit")
}

func TestEarlierTimeIsNotCharged(t *testing.T) {
	const limit = 300 * time.Millisecond
	in := instantiate(t, compile(t, fixture("calls"), Limits{}, testHost(succeed)), InstanceConfig{Timeout: limit})
	_, err := call(in, "call_host", math.MaxUint32)
	wantFault(t, err, Timeout, "")
	const enoughToYield = 50_000
	for _, idle := range []time.Duration{0, limit + 2*tickInterval} {
		time.Sleep(idle)
		// On a busy machine, the call may fairly use up the limit by itself.
		start := time.Now()
		if _, err := call(in, "call_host", enoughToYield); err != nil && time.Since(start) < limit {
			t.Errorf("after %v of rest: %v", idle, err)
		}
	}
}

var garbage []byte

func collections() uint32 {
	var stats goruntime.MemStats
	goruntime.ReadMemStats(&stats)
	return stats.NumGC
}

// The guest loops, with no host call of its own, until a collection has run.
func TestCollectorRunsDuringEndlessLoop(t *testing.T) {
	defer goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(1))
	in := instantiate(t, compile(t, fixture("runaway"), Limits{}), InstanceConfig{Timeout: 250 * time.Millisecond})
	for range 20 {
		var running atomic.Bool
		during := make(chan bool)
		running.Store(true)
		go func() {
			time.Sleep(brief)
			for first := collections(); collections() < first+2; {
				garbage = make([]byte, 1<<20)
			}
			during <- running.Load()
		}()
		_, err := call(in, "endless_loop")
		running.Store(false)
		wantFault(t, err, Timeout, "")
		if <-during {
			return
		}
	}
	t.Error("no collection finished while the guest was running")
}

func allocatedBy(work func()) uint64 {
	var before, after goruntime.MemStats
	goruntime.ReadMemStats(&before)
	work()
	goruntime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestRecursionIsBounded(t *testing.T) {
	in := instantiate(t, compile(t, fixture("runaway"), Limits{}), InstanceConfig{Timeout: ample})
	allocated := allocatedBy(func() {
		_, err := call(in, "descend", math.MaxUint32)
		if stack := wantFault(t, err, Limit, "stack overflow").Stack; len(stack) == 0 || len(stack) > 30 || stack[0] != "descend" {
			t.Errorf("stack %q", stack)
		}
	})
	if allocated > 64<<20 {
		t.Errorf("endless recursion allocated %d MiB", allocated>>20)
	}
	wantResult(t, in, 20_000, "descend", 20_000)

	// A call may pass the limit between yields and return. The next must not pay.
	for depth := uint64(50_000); depth < 500_000; depth += 10_000 {
		_, _ = call(in, "descend", depth)
		if in.Func("descend").stackOverflowed() {
			t.Fatalf("depth %d left an overgrown stack", depth)
		}
	}
}

func TestTablesAreBounded(t *testing.T) {
	in := instantiate(t, compile(t, fixture("runaway"), Limits{}), InstanceConfig{})
	wantResult(t, in, math.MaxUint32, "grow_table", 1<<27)
	wantResult(t, in, 100_000, "grow_table", 1<<20-100_000)
	wantResult(t, in, math.MaxUint32, "grow_table", 1)

	take := in.Func("take_reference")
	if n := testing.AllocsPerRun(100, func() { must(0, take.Call(nil)) }); n > 0 {
		t.Errorf("ref.func makes %v allocations", n)
	}
}
