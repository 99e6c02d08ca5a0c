package simulation

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wasmstreams/wasmstreams/tests/long"
)

var (
	seeds        = flag.Uint64("seeds", long.Count(10, 200), "how many seeds to run in each scenario")
	firstSeed    = flag.Uint64("first", 1, "the first of them")
	oneSeed      = flag.Uint64("seed", 0, "run this seed alone, and log all that happens")
	onlyScenario = flag.String("scenario", "", "run this scenario alone")
)

// seedsPerReport is how often a long run says how far it has come.
const seedsPerReport = 1000

// scenarios are each run with every seed.
var scenarios = map[string]func(r *rig, seed uint64, trace tracer) *world{"counting": runCounting, "time": runTimed, "change": runChanging, "tables": runTables}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func runAlone(scenario string, seed uint64, trace tracer) *world {
	r := newRig()
	defer r.close()
	return scenarios[scenario](r, seed, trace)
}

// score is what the seeds of one scenario have come to.
type score struct {
	mu       sync.Mutex
	seeds    int
	took     time.Duration
	happened map[string]int
}

func TestSeeds(t *testing.T) {
	names := slices.Sorted(maps.Keys(scenarios))
	if *onlyScenario != "" {
		if scenarios[*onlyScenario] == nil {
			t.Fatalf("there is no scenario %q; choose one of %q", *onlyScenario, names)
		}
		names = []string{*onlyScenario}
	}
	if *oneSeed != 0 {
		for _, name := range names {
			if err := runAlone(name, *oneSeed, t.Logf).failure; err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		return
	}

	scores := map[string]*score{}
	for _, name := range names {
		scores[name] = &score{happened: map[string]int{}}
	}
	for first, end := *firstSeed, *firstSeed+*seeds; first < end && !t.Failed(); first += seedsPerReport {
		next := min(first+seedsPerReport, end)
		if runSeeds(t, scores, first, next); !t.Failed() && next < end {
			t.Logf("all seeds before %d have passed; to go on from here, give -first %[1]d -seeds %d", next, end-next)
		}
	}
	for _, name := range names {
		s := scores[name]
		var faults int
		for _, kind := range slices.Concat(callFaults, disturbances) {
			faults += s.happened[kind]
		}
		t.Logf("%s: %d seeds have passed, in %v each, with %d faults: %v", name, s.seeds, (s.took / time.Duration(max(s.seeds, 1))).Round(time.Millisecond), faults, s.happened)
		expected := slices.Concat(callFaults, disturbances, []string{"eviction"})
		if name == "change" {
			expected = append(expected, outcomes...)
		}
		for _, kind := range expected {
			if s.happened[kind] == 0 && s.seeds >= 100 {
				t.Errorf("%s: no seed had %q", name, kind)
			}
		}
	}
}

// runSeeds runs those from first up to end, on all cores, until one fails.
func runSeeds(t *testing.T, scores map[string]*score, first, end uint64) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for ; first < end && !t.Failed(); first += seedsPerRig {
		for name, s := range scores {
			from, to := first, min(first+seedsPerRig, end)
			group.Go(func() error {
				r := newRig()
				defer r.close()
				for seed := from; seed < to && !t.Failed(); seed++ {
					began := time.Now()
					if w := scenarios[name](r, seed, nil); w.failure != nil {
						t.Errorf("seed %d fails %v\nreplay it: go test ./host/internal/suites/simulation -run Seeds -v -scenario %s -seed %[1]d", seed, w.failure, name)
					} else {
						s.add(w, time.Since(began))
					}
				}
				return nil
			})
		}
	}
	must(0, group.Wait())
}

func (s *score) add(w *world, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seeds++
	s.took += took
	for kind, count := range w.happened {
		s.happened[kind] += count
	}
}

func TestNoSenderIsOvertaken(t *testing.T) {
	for _, c := range []struct {
		scenario string
		seed     uint64
		has      string
	}{
		{"time", 7190, "a sender with no result yet, behind two whose deadlines are far apart"},
		{"time", 16609, "a sender with no result yet, below a backlog that is seen long after the other input's"},
		{"time", 25201, "a busy sender whose first result is still in an open window"},
		{"time", 37466, "a join of a topic with records that its own task would write"},
		{"change", 8924, "a sender that restarts before it has reported its last time, while the other two are stuck"},
	} {
		if err := runAlone(c.scenario, c.seed, nil).failure; err != nil {
			t.Errorf("seed %d of %s, which has %s: %v", c.seed, c.scenario, c.has, err)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	count := long.Count(2, 10)
	for name, run := range scenarios {
		used, digests := newRig(), map[uint64]bool{}
		for seed := uint64(1); seed < 7*count; seed += 7 {
			first := run(used, seed, nil)
			// As in a replay: on other disks, and with a trace.
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				again := runAlone(name, seed, func(string, ...any) {})
				if fmt.Sprint(first.failure) != fmt.Sprint(again.failure) || first.digest.Sum64() != again.digest.Sum64() || !first.now.Equal(again.now) {
					t.Errorf("one run ended at %v with %v, and the next at %v with %v", first.now, first.failure, again.now, again.failure)
				}
			})
			digests[first.digest.Sum64()] = true
		}
		used.close()
		if uint64(len(digests)) != count {
			t.Errorf("%s: %d seeds gave only %d different runs", name, count, len(digests))
		}
	}
}
