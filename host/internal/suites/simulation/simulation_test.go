package simulation

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

var (
	seeds     = flag.Uint64("seeds", 200, "how many seeds to run")
	firstSeed = flag.Uint64("first", 1, "the first of them")
	oneSeed   = flag.Uint64("seed", 0, "run this seed alone, and log all that happens")
)

// seedsPerRig bounds what deleted stores leave behind in a rig's disks.
const seedsPerRig = 100

// scenarios are each run with every seed.
var scenarios = map[string]func(r *rig, seed uint64, trace tracer) *world{"counting": runCounting, "time": runTimed, "change": runChanging, "tables": runTables}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is what seeds can share, one after another.
type rig struct {
	disks []*state.DB
	// pipeline is the last that was loaded, and number says which that is.
	pipeline *app.Pipeline
	number   uint64
	// reference is what it gives with no faults, if that is known.
	reference []string
	// variants holds the edits of it that have been planned.
	variants map[design]*variant
}

var quiet = slog.New(slog.DiscardHandler)

func newRig(t *testing.T) *rig {
	r := &rig{}
	// A cache of one byte commits and writes to disk after every piece of work.
	for _, cacheBytes := range []int64{64 << 20, 1, 64 << 20} {
		r.disks = append(r.disks, must(state.Open(nil, cacheBytes, quiet)))
	}
	t.Cleanup(func() {
		r.unload()
		for _, db := range r.disks {
			must(0, db.Close())
		}
		// A finished subtest keeps this function until its parent ends, and a rig is large.
		*r = rig{}
	})
	return r
}

func (r *rig) load(cfg *config.Config, number uint64) *app.Pipeline {
	if r.pipeline == nil || r.number != number {
		r.unload()
		r.pipeline, r.number, r.reference = must(app.Load(context.Background(), cfg, quiet)), number, nil
		r.variants = map[design]*variant{}
	}
	return r.pipeline
}

func (r *rig) unload() {
	if r.pipeline != nil {
		must(0, r.pipeline.Close())
	}
}

func TestSeeds(t *testing.T) {
	for name, run := range scenarios {
		if *oneSeed != 0 {
			t.Run(name, func(t *testing.T) {
				if err := run(newRig(t), *oneSeed, t.Logf).failure; err != nil {
					t.Fatal(err)
				}
			})
			continue
		}
		var happened map[string]int
		t.Run(name, func(t *testing.T) { happened = runSeeds(t, name) })
		if len(happened) == 0 || t.Failed() {
			continue
		}
		t.Logf("%s: %v", name, happened)
		expected := slices.Concat(callFaults, disturbances, []string{"eviction"})
		if name == "change" {
			expected = append(expected, outcomes...)
		}
		for _, kind := range expected {
			if happened[kind] == 0 && *seeds >= seedsPerRig {
				t.Errorf("%s: no seed had %q", name, kind)
			}
		}
	}
}

func TestASilentSenderIsNotPassedOverEarly(t *testing.T) {
	// This seed has a sender with no result yet, behind two whose deadlines are far apart.
	if err := runTimed(newRig(t), 7190, nil).failure; err != nil {
		t.Fatal(err)
	}
}

// runSeeds returns the count of each kind of fault, which is complete when t's subtests are.
func runSeeds(t *testing.T, scenario string) map[string]int {
	var mu sync.Mutex
	var failed atomic.Bool
	happened := map[string]int{}
	for first, end := *firstSeed, *firstSeed+*seeds; first < end; first += seedsPerRig {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			t.Parallel()
			if failed.Load() {
				return
			}
			r := newRig(t)
			for seed := first; seed < min(first+seedsPerRig, end) && !failed.Load(); seed++ {
				w := scenarios[scenario](r, seed, nil)
				if w.failure != nil {
					failed.Store(true)
					t.Fatalf("seed %d fails %v\nreplay it: go test ./host/internal/suites/simulation -run Seeds/%s -v -seed %[1]d", seed, w.failure, scenario)
				}
				mu.Lock()
				for fault, count := range w.happened {
					happened[fault] += count
				}
				mu.Unlock()
			}
		})
	}
	return happened
}

func TestASeedReplaysExactly(t *testing.T) {
	const count = 10
	for name, run := range scenarios {
		used, digests := newRig(t), map[uint64]bool{}
		for seed := uint64(1); seed < 7*count; seed += 7 {
			first := run(used, seed, nil)
			// As in a replay: on other disks, and with a trace.
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				again := run(newRig(t), seed, func(string, ...any) {})
				if fmt.Sprint(first.failure) != fmt.Sprint(again.failure) || first.digest.Sum64() != again.digest.Sum64() || !first.now.Equal(again.now) {
					t.Errorf("one run ended at %v with %v, and the next at %v with %v", first.now, first.failure, again.now, again.failure)
				}
			})
			digests[first.digest.Sum64()] = true
		}
		if len(digests) != count {
			t.Errorf("%s: %d seeds gave only %d different runs", name, count, len(digests))
		}
	}
}
