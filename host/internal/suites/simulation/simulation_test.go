package simulation

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

var (
	seeds     = flag.Uint64("seeds", 300, "how many seeds to run")
	firstSeed = flag.Uint64("first", 1, "the first of them")
	oneSeed   = flag.Uint64("seed", 0, "run this seed alone, and log all that happens")
)

// seedsPerRig bounds what deleted stores leave behind in a rig's disks.
const seedsPerRig = 100

// rig is what seeds can share, one after another.
type rig struct {
	pipeline *app.Pipeline
	disks    []*state.DB
	// stamps holds the config of the node stamped in each version.
	stamps []config.PluginConfig
}

func parse(version int, sets ...string) (*config.Config, error) {
	return config.Parse("pipeline.yaml", fmt.Appendf(nil, pipelineFile, version), sets)
}

func newRig(t *testing.T) *rig {
	r, quiet := &rig{}, slog.New(slog.DiscardHandler)
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	for version := range versions {
		cfg, err := parse(version)
		must(err)
		r.stamps = append(r.stamps, cfg.Processors[len(cfg.Processors)-1].Config)
		if version == 0 {
			r.pipeline, err = app.Load(t.Context(), cfg, quiet)
			must(err)
		}
	}
	// A cache of one byte commits and writes to disk after every piece of work.
	for _, cacheBytes := range []int64{64 << 20, 1, 64 << 20} {
		db, err := state.Open(nil, cacheBytes, quiet)
		must(err)
		r.disks = append(r.disks, db)
	}
	t.Cleanup(func() {
		errs := []error{r.pipeline.Close()}
		for _, db := range r.disks {
			errs = append(errs, db.Close())
		}
		must(errors.Join(errs...))
	})
	return r
}

// versionsAt returns the plugins as they are after that many swaps.
func (r *rig) versionsAt(sequence int64) plugin.Versions {
	all, version := maps.Clone(r.pipeline.Versions), *r.pipeline.Versions[swapped]
	version.Sequence, version.NodeConfigs = sequence, map[string]config.PluginConfig{"processor:stamped": r.stamps[sequence]}
	all[swapped] = &version
	return all
}

func TestSeeds(t *testing.T) {
	if *oneSeed != 0 {
		if err := newWorld(newRig(t), *oneSeed, t.Logf).run(); err != nil {
			t.Fatal(err)
		}
		return
	}

	var mu sync.Mutex
	var failed atomic.Bool
	happened := map[string]int{}
	t.Run("from", func(t *testing.T) {
		for first, end := *firstSeed, *firstSeed+*seeds; first < end; first += seedsPerRig {
			t.Run(fmt.Sprint(first), func(t *testing.T) {
				t.Parallel()
				if failed.Load() {
					return
				}
				r := newRig(t)
				for seed := first; seed < min(first+seedsPerRig, end) && !failed.Load(); seed++ {
					w := newWorld(r, seed, nil)
					if err := w.run(); err != nil {
						failed.Store(true)
						t.Fatalf("seed %d fails %v\nreplay it: go test ./host/internal/suites/simulation -run Seeds -v -seed %[1]d", seed, err)
					}
					mu.Lock()
					for fault, count := range w.happened {
						happened[fault] += count
					}
					mu.Unlock()
				}
			})
		}
	})
	t.Logf("faults: %v", happened)
	for _, fault := range slices.Concat(callFaults, disturbances, []string{"eviction"}) {
		if happened[fault] == 0 && *seeds >= seedsPerRig && !t.Failed() {
			t.Errorf("no seed had the fault %q", fault)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	used := newRig(t)
	digests := map[uint64]bool{}
	for seed := range uint64(20) {
		first := newWorld(used, seed, nil)
		err := first.run()
		// As in a replay: on other disks, and with a trace.
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			again := newWorld(newRig(t), seed, func(string, ...any) {})
			if againErr := again.run(); fmt.Sprint(err) != fmt.Sprint(againErr) || first.digest.Sum64() != again.digest.Sum64() || !first.now.Equal(again.now) {
				t.Errorf("one run ended at %v with %v, and the next at %v with %v", first.now, err, again.now, againErr)
			}
		})
		digests[first.digest.Sum64()] = true
	}
	if len(digests) != 20 {
		t.Errorf("20 seeds gave only %d different runs", len(digests))
	}
}
