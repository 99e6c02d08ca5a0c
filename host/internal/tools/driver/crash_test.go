package driver

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// result is an output, with the fields of every pipeline below.
type result struct {
	key   string
	time  int64
	N     int64
	Count int64
	Start int64 `json:"window_start"`
	End   int64 `json:"window_end"`
}

// Input that is applied twice may add to a window, or join two sessions.
func coversWindow(got, want result) bool {
	return got.key == want.key && got.Start <= want.Start && got.End >= want.End && got.Count >= want.Count && got.N >= want.N
}

func sameNumber(got, want result) bool { return got.N == want.N }

const finalFields = "fields: {count: count, n: sum(n)}, emit: final"

var lossPipelines = []struct {
	name, yaml string
	// standsFor reports whether an output after a crash makes up for one without.
	standsFor func(got, want result) bool
}{
	{"dedupe for good", `processors: {p: {from: left, plugin: dedupe, stores: [s], config: {key: n, within: 1d}}}`, sameNumber},
	{
		"dedupe for a while", `processors: {p: {from: left, plugin: dedupe, stores: [s], config: {within: 10ms}}}`,
		// Once a key is forgotten, a replay may pass another of the same repeats.
		func(got, want result) bool {
			return got.key == want.key && max(got.time-want.time, want.time-got.time) <= 10
		},
	},
	{"timers", clockwork + `processors: {p: {from: left, plugin: clockwork, stores: [s], config: {mode: remind}}}`, sameNumber},
	{"final hopping windows", `processors: {p: {from: left, plugin: aggregate, stores: [s], config: {` + finalFields + `, window: {size: 10ms, advance: 5ms, grace: 5ms}}}}`, coversWindow},
	{"final sessions", `processors: {p: {from: left, plugin: aggregate, stores: [s], config: {` + finalFields + `, window: {gap: 5ms, grace: 10ms}}}}`, coversWindow},
	{"final windows behind dedupe", `
processors:
  once: {from: left, plugin: dedupe, stores: [seen], config: {key: n, within: 1d}, repartition: false}
  p: {from: once, plugin: aggregate, stores: [s], config: {` + finalFields + `, window: {size: 10ms, grace: 25ms}}}`, coversWindow},
	{"final windows behind two repartitions", `
processors:
  once: {from: left, plugin: dedupe, stores: [seen], config: {key: n, within: 1d}}
  p: {from: once, plugin: aggregate, stores: [s], config: {` + finalFields + `, window: {size: 10ms, grace: 25ms}}}`, coversWindow},
	{"final windows of final windows", `
processors:
  short: {from: left, plugin: aggregate, stores: [short], config: {` + finalFields + `, window: {size: 5ms, grace: 5ms}}}
  p: {from: short, plugin: aggregate, stores: [long], config: {` + finalFields + `, window: {size: 20ms, grace: 20ms}}}`, coversWindow},
}

// lose returns a result of want that nothing in got stands for, if there is one.
func lose(got, want []result, standsFor func(got, want result) bool) (result, bool) {
	for _, w := range want {
		if !slices.ContainsFunc(got, func(g result) bool { return standsFor(g, w) }) {
			return w, true
		}
	}
	return result{}, false
}

// TestACrashLosesNoOutput kills the instance after each write of a commit in turn, and then at random.
func TestACrashLosesNoOutput(t *testing.T) {
	t.Parallel()
	for _, guarantee := range []config.Guarantee{config.AtLeastOnce, config.ExactlyOnceV2} {
		db := openDB(t, largeCache)
		for _, p := range lossPipelines {
			t.Run(string(guarantee)+"/"+p.name, func(t *testing.T) {
				pipeline := load(t, p.yaml+leftToOut, "processing.guarantee="+string(guarantee))
				for seed := range *seeds {
					random := rand.New(rand.NewPCG(seed, 0))
					inputs := randomInputs(random, 45, "left")
					var want []result
					drive(t, pipeline, db, func(d *Driver) { want = outputsAround(t, d, inputs, func() {}) })
					if len(want) < 5 {
						t.Errorf("seed %d gives too few results to show anything", seed)
					}
					try := func(name string, crashes func(*Driver)) {
						drive(t, pipeline, db, func(d *Driver) {
							got := outputsAround(t, d, inputs, func() { crashes(d) })
							if lost, lacks := lose(got, want, p.standsFor); lacks {
								t.Fatalf("seed %d, %s: lost %+v\ngot %+v", seed, name, lost, got)
							}
							if guarantee == config.ExactlyOnceV2 && !slices.Equal(got, want) {
								t.Fatalf("seed %d, %s:\ngot  %+v\nwant %+v", seed, name, got, want)
							}
						})
					}
					try("many crashes", func(d *Driver) { crashAtRandom(t, d, random) })
					if seed == 0 {
						crashAfterEachWrite(t, try)
					}
				}
			})
		}
	}
}

func crashAfterEachWrite(t *testing.T, try func(name string, crashes func(*Driver))) {
	// Kafka keeps no order between partitions.
	for order, choose := range map[string]func(int) int{"first": func(int) int { return 0 }, "last": func(n int) int { return n - 1 }} {
		writes := 0
		for cutShort := true; cutShort; writes++ {
			try(fmt.Sprintf("a crash after %d writes, with the %s partition ahead", writes, order), func(d *Driver) {
				networkOf(d).choose = choose
				cutShort = killAfter(t, d, writes, false, func() { check(t, d.Drain(t.Context())) })
			})
		}
		if writes < 5 {
			t.Errorf("the commit has only %d writes, which is too few to show anything", writes)
		}
	}
}

func crashAtRandom(t *testing.T, d *Driver, random *rand.Rand) {
	networkOf(d).choose = random.IntN
	for range 5 {
		killAfter(t, d, random.IntN(30), random.IntN(2) == 0, func() {
			for left := random.IntN(40); left > 0 && step(t, d); left-- {
				if random.IntN(30) == 0 {
					check(t, d.thread.Commit(true))
				}
			}
			check(t, d.thread.Commit(false))
		})
	}
}

// outputsAround commits a third of inputs, and calls crashes with the next third waiting.
func outputsAround(t *testing.T, d *Driver, inputs []input, crashes func()) (results []result) {
	third := len(inputs) / 3
	// Two last records take every node past all its windows and timers.
	last := []input{{topic: "left", key: "z", n: 300, time: 1e6}, {topic: "left", key: "z", n: 600, time: 2e6}}
	for i, round := range [][]input{inputs[:third], inputs[third : 2*third], slices.Concat(inputs[2*third:], last), nil} {
		write(t, d, round...)
		d.Advance(30 * time.Millisecond)
		if i == 1 {
			crashes()
		}
		check(t, d.Drain(t.Context()))
	}
	for _, record := range d.Records("out") {
		r := result{key: string(record.Key), time: record.Timestamp.UnixMilli()}
		check(t, json.Unmarshal(record.Value, &r))
		results = append(results, r)
	}
	return results
}
