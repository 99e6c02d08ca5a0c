package swap_test

import (
	"slices"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// BenchmarkPause swaps a plugin under load, and reports how long the stream
// thread stood still beyond its commit, as the thread itself measured it.
//
//	go test ./tests/swap -run '^$' -bench Pause -benchtime 200x
func BenchmarkPause(b *testing.B) {
	goModule := []byte(harness.ReadFile(b, harness.GoPlugin(b, "testdata/forward")))
	for name, module := range map[string][]byte{"go": goModule, "wat": stampModule} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, 8, counting)
			a := r.start("a")
			awaitFleet(b, a)
			defer r.load(200)()
			versions := [][]byte{padded(module, 1), padded(module, 2)}
			var pauses []int64
			for b.Loop() {
				pauses = append(pauses, a.put(versions[len(pauses)%2]).Instances[0].Pause)
			}
			slices.Sort(pauses)
			for unit, percent := range map[string]int{"p50-pause-ms": 50, "p99-pause-ms": 99, "max-pause-ms": 100} {
				b.ReportMetric(float64(pauses[(len(pauses)*percent+99)/100-1])/1000, unit)
			}
		})
	}
}
