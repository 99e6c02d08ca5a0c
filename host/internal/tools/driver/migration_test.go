package driver

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/migration"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

const (
	million     = 1_000_000
	withMillion = "{version: 2, migration: million}"
)

// counting loads a pipeline whose store has these options. Its handler would pass over any failure that it was asked about.
func counting(t *testing.T, store string, sets ...string) *app.Pipeline {
	plugins := ""
	if strings.Contains(store, "million") {
		plugins = "plugins: {million: {module: ../../../../tests/migration/testdata/million.wasm}}\n"
	}
	return load(t, plugins+`
topics: {left: {partitions: 2}}
stores: {s: `+store+`}
sources: {left: {topic: left, value: json}}
processors: {p: {from: left, plugin: aggregate, stores: [s], on_error: skip, config: {fields: {n: count}}}}
sinks: {out: {from: p, topic: out, value: json}}`, sets...)
}

// restartAs starts another file on the same topics and disk, with no trial.
func restartAs(t *testing.T, d *Driver, pipeline *app.Pipeline) error {
	check(t, d.stop())
	d.pipeline = pipeline
	return d.start(t.Context(), false)
}

func counts(t *testing.T, d *Driver) map[string]int64 {
	t.Helper()
	all := map[string]int64{}
	check(t, d.ScanStore("s", func(key []byte, _ abi.Kind, value []byte) bool {
		var entry struct {
			N int64 `cbor:"n"`
		}
		check(t, document.Unmarshal(value, &entry))
		all[string(key)] = entry.N
		return true
	}))
	return all
}

func numbered(count int) (keys []string) {
	for i := range count {
		keys = append(keys, fmt.Sprint("k", i))
	}
	return keys
}

func send(t *testing.T, d *Driver, keys ...string) {
	for _, key := range keys {
		write(t, d, input{topic: "left", key: key})
	}
}

func fillWith(t *testing.T, d *Driver, keys ...string) {
	send(t, d, keys...)
	check(t, d.Drain(t.Context()))
}

func expectError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got %v, want an error with %q", err, text)
		}
	}
}

func TestACrashMigratesNoEntryTwice(t *testing.T) {
	t.Parallel()
	for _, guarantee := range []config.Guarantee{config.AtLeastOnce, config.ExactlyOnceV2} {
		set, db, keys := "processing.guarantee="+string(guarantee), openDB(t, largeCache), numbered(40)
		before, after, kept := counting(t, "{}", set), counting(t, withMillion, set), counting(t, "{version: 3, migration: keep}", set)
		try := func(name string, crashes func(*Driver)) {
			drive(t, before, db, func(d *Driver) {
				fillWith(t, d, append(keys, "delete")...)
				check(t, restartAs(t, d, after))
				send(t, d, "k1", "k39", "new")
				expectMigrated := func(done bool) {
					got := counts(t, d)
					for key, n := range got {
						if (n/million == 1) == (key == "new") || n > 2*million || key == "delete" {
							t.Fatalf("%s, %s: %s is %d", guarantee, name, key, n)
						}
					}
					if done && (len(got) != len(keys)+1 || got["k1"] < million+2 || guarantee != config.AtLeastOnce && got["k1"] != million+2) {
						t.Fatalf("%s, %s: got %v", guarantee, name, got)
					}
				}
				crashes(d)
				expectMigrated(false)
				check(t, d.Drain(t.Context()))
				// With no function, only what is stored counts.
				check(t, restartAs(t, d, kept))
				expectMigrated(true)
			})
		}
		crashAfterEachWrite(t, try)
		for seed := range 5 * *seeds {
			try(fmt.Sprint("seed ", seed), func(d *Driver) { crashAtRandom(t, d, rand.New(rand.NewPCG(seed, 0))) })
		}
	}
}

func TestInputTakesTurnsWithAMigration(t *testing.T) {
	t.Parallel()
	drive(t, counting(t, "{}"), openDB(t, largeCache), func(d *Driver) {
		fillWith(t, d, numbered(2000)...)
		check(t, restartAs(t, d, counting(t, withMillion)))
		send(t, d, "k999")
		for len(d.Records("out")) == 2000 {
			step(t, d)
			check(t, d.thread.Commit(false))
		}
		if got := values(d, "out")[2000]; got != `{"n":1000002}` || d.thread.Standing().CaughtUp {
			t.Errorf("got %s, with %+v", got, d.thread.Standing())
		}
	})
}

func TestAVersionNeitherFallsNorOvertakesItsMigration(t *testing.T) {
	t.Parallel()
	first := counting(t, "{}", "processing.guarantee=at_least_once")
	second := counting(t, withMillion, "processing.guarantee=at_least_once")
	drive(t, first, openDB(t, largeCache), func(d *Driver) {
		fillWith(t, d, numbered(10)...)
		expectError(t, restartAs(t, d, counting(t, "{version: 2}")), `plugin "aggregate" has no migration`, "migration: keep")
		check(t, restartAs(t, d, first))
		check(t, restartAs(t, d, second))
		// The start alone has committed the version.
		kill(t, d, true)
		expectError(t, restartAs(t, d, first), `store "s" is at version 2, and the file has version 1`)
		expectError(t, restartAs(t, d, counting(t, "{version: 3, migration: keep}")), "still being migrated to version 2")
	})
}

func TestANewStoreNeedsNoMigration(t *testing.T) {
	t.Parallel()
	drive(t, counting(t, "{version: 7}"), openDB(t, largeCache), func(d *Driver) {
		fillWith(t, d, "a")
		check(t, d.Restart(t.Context()))
		fillWith(t, d, "a")
		if got := counts(t, d); !maps.Equal(got, map[string]int64{"a": 2}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestEmptyingGoesOnWhateverTheFileSays(t *testing.T) {
	t.Parallel()
	drive(t, counting(t, "{}"), openDB(t, largeCache), func(d *Driver) {
		fillWith(t, d, numbered(100)...)
		check(t, restartAs(t, d, counting(t, "{version: 2, migration: empty}")))
		check(t, restartAs(t, d, counting(t, "{version: 2}")))
		fillWith(t, d, "k99")
		check(t, restartAs(t, d, counting(t, "{version: 2, migration: keep}")))
		if got := counts(t, d); !maps.Equal(got, map[string]int64{"k99": 1}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestNoHandlerPassesOverAFailedMigration(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"poison", "trapdoor"} {
		for _, read := range []bool{false, true} {
			drive(t, counting(t, "{}"), openDB(t, largeCache), func(d *Driver) {
				fillWith(t, d, append(numbered(100), key)...)
				check(t, restartAs(t, d, counting(t, withMillion)))
				want := int64(1)
				if read {
					send(t, d, key)
					want++
				}
				expectError(t, d.Drain(t.Context()), `store "s", partition `, `cannot migrate the key "`+key+`" from version 1 to 2`)
				check(t, restartAs(t, d, counting(t, "{version: 2, migration: keep}")))
				check(t, d.Drain(t.Context()))
				if got := counts(t, d)[key]; got != want {
					t.Errorf("%s is %d, want %d", key, got, want)
				}
			})
		}
	}
}

func TestATrialJudgesOnlyWhatTheStoreStillHolds(t *testing.T) {
	t.Parallel()
	next := counting(t, withMillion, "max.request.size=2048")
	store := next.Plan.Subtopologies[0].Stores[0]
	drive(t, counting(t, "{}"), openDB(t, largeCache), func(d *Driver) {
		trial, err := migration.NewTrial(d.broker.Connect(memory.Direct{}), next.Plan, next.Versions, store)
		check(t, err)
		defer trial.Close()
		// A nil value deletes.
		log := func(version int64, value []byte, keys ...string) {
			for _, key := range keys {
				record := &kgo.Record{Topic: store.Changelog, Partition: int32(len(key) % 2)}
				record.Key, record.Value = state.Entry{Key: []byte(key), Kind: abi.KindDocument, Value: []byte{0}, Version: version}.Logged()
				record.Value = append(record.Value[:len(record.Value)-1], value...)
				if value == nil {
					record.Value = nil
				}
				d.broker.Write(record)
			}
		}
		good, bad, large := []byte("\xa1\x61n\x01"), []byte{0}, strings.Repeat("x", 1018)
		log(1, good, numbered(600)...)
		check(t, trial.CatchUp(t.Context()))

		log(1, good, "poison", "trapdoor", large)
		err = trial.CatchUp(t.Context())
		expectError(t, err, "fails on 3 of its entries", `partition 0, key "poison": poisoned`, `key "trapdoor": trap`, "past the limit of 1024")
		if _, failed := errors.AsType[*migration.Failed](err); !failed {
			t.Errorf("the error is a %T", err)
		}
		log(1, nil, "poison", large)
		expectError(t, trial.CatchUp(t.Context()), "fails on 1 of its entries")
		log(2, good, "trapdoor")
		check(t, trial.CatchUp(t.Context()))

		// A trial that has stopped counting still misses nothing.
		log(1, bad, numbered(600)...)
		expectError(t, trial.CatchUp(t.Context()), "at least")
		log(1, good, append(numbered(600), "poison")...)
		expectError(t, trial.CatchUp(t.Context()), "fails on 1 of its entries", "poison")
	})
}
