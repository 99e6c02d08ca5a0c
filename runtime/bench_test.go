package runtime

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
)

// race times each contender in turn, so that noise falls on all alike, and
// returns the median nanoseconds of each.
func race(b *testing.B, contenders ...func() error) []float64 {
	samples := make([][]time.Duration, len(contenders))
	for b.Loop() {
		for i, run := range contenders {
			start := time.Now()
			if err := run(); err != nil {
				b.Fatal(err)
			}
			samples[i] = append(samples[i], time.Since(start))
		}
	}
	b.ReportMetric(0, "ns/op") // the sum over all contenders means nothing
	medians := make([]float64, len(samples))
	for i, times := range samples {
		slices.Sort(times)
		medians[i] = float64(times[len(times)/2])
	}
	return medians
}

// BenchmarkGuard compares one record's work unguarded, guarded, and under
// wazero's WithCloseOnContextDone.
func BenchmarkGuard(b *testing.B) {
	const records = 200
	for _, guest := range []struct {
		name string
		wasm func() []byte
	}{{"rust", func() []byte { return fixture("rustguest/guest") }}, {"go", goGuest}} {
		b.Run(guest.name, func(b *testing.B) {
			plain := unguarded(b, guest.wasm(), wazero.NewRuntimeConfig())
			closing := unguarded(b, guest.wasm(), wazero.NewRuntimeConfig().WithCloseOnContextDone(true))
			guarded := instantiate(b, compile(b, guest.wasm(), Limits{}), InstanceConfig{Timeout: ample})
			for _, work := range []string{"scan", "parse"} {
				b.Run(work, func(b *testing.B) {
					plainFunc, closingFunc := plain.ExportedFunction(work), closing.ExportedFunction(work)
					ns := race(b,
						func() error { return plainFunc.CallWithStack(b.Context(), []uint64{records}) },
						func() error { return guarded.Func(work).Call([]uint64{records}) },
						func() error { return closingFunc.CallWithStack(b.Context(), []uint64{records}) })
					b.ReportMetric(ns[0]/records, "unguarded-ns/record")
					b.ReportMetric(ns[1]/ns[0], "guarded/unguarded")
					b.ReportMetric(ns[2]/ns[0], "close-on-done/unguarded")
				})
			}
		})
	}
}

// BenchmarkLoad compares compiling a Go guest with an empty and a warm cache.
func BenchmarkLoad(b *testing.B) {
	wasm := goGuest()
	var dir string
	load := func() error {
		module, err := must(NewEngine(Config{CacheDir: dir})).Compile(wasm, Limits{})
		if err != nil {
			return err
		}
		return module.Close()
	}
	ns := race(b, func() error { dir = b.TempDir(); return load() }, load)
	b.ReportMetric(ns[0]/1e6, "cold-ms")
	b.ReportMetric(ns[1]/1e6, "warm-ms")
	b.ReportMetric(ns[1]/ns[0], "warm/cold")
}

// BenchmarkCrossing compares calls into and out of a guest with bare wazero.
func BenchmarkCrossing(b *testing.B) {
	const calls = 1000
	ctx, stack := context.Background(), make([]uint64, 1)
	plain := unguarded(b, fixture("calls"), wazero.NewRuntimeConfig())
	guarded := instantiate(b, compile(b, fixture("calls"), Limits{}, testHost(succeed)), InstanceConfig{Timeout: ample})
	report := func(b *testing.B, ns []float64) {
		b.ReportMetric(ns[1]/calls, "ns/call")
		b.ReportMetric(ns[1]/ns[0], "sandbox/bare")
	}
	b.Run("in", func(b *testing.B) {
		bare, sandboxed := plain.ExportedFunction("echo"), guarded.Func("echo")
		repeat := func(call func() error) func() error {
			return func() (err error) {
				for i := 0; i < calls && err == nil; i++ {
					err = call()
				}
				return err
			}
		}
		report(b, race(b,
			repeat(func() error { return bare.CallWithStack(ctx, stack) }),
			repeat(func() error { return sandboxed.Call(stack) })))
	})
	b.Run("out", func(b *testing.B) {
		bare, sandboxed := plain.ExportedFunction("call_host"), guarded.Func("call_host")
		report(b, race(b,
			func() error { return bare.CallWithStack(ctx, []uint64{calls}) },
			func() error { return sandboxed.Call([]uint64{calls}) }))
	})
}
