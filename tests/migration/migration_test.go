// Package migration_test raises the versions of stores, through the binary.
package migration_test

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

func TestMain(m *testing.M) { harness.Main(m) }

const counting = `
sources: {in: {topic: "{{in}}", value: json}}
processors: {count: {from: in, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}}
sinks: {out: {from: count, topic: "{{out}}", value: json}}
`

func raised() string {
	return fmt.Sprintf("plugins: {million: {module: %q}}\nstores: {counts: {version: 2, migration: million}}\n",
		filepath.Join(harness.Root(), "tests", "migration", "testdata", "million.wasm"))
}

func TestEachEntryIsMigratedOnceThroughAKill(t *testing.T) {
	long.Only(t)
	t.Parallel()
	const keys = 60_000
	env := harness.New(t)
	env.CreateTopics(4, "in", "out")
	countEach := func() {
		records := make([]*kgo.Record, keys)
		for i := range records {
			records[i] = harness.Record(fmt.Sprint("k", i), "{}")
		}
		env.Produce("in", records...)
	}
	countEach()
	const settings = "settings:\n  num.standby.replicas: 1\n  session.timeout.ms: 6000\n"
	env.Drain("a", env.Pipeline(counting+settings)).ExpectExit(0)

	// The kill comes as the first instance migrates, and the second as a standby takes over.
	pipeline := env.Pipeline(counting + raised() + settings)
	first := env.Start("a", pipeline)
	first.WaitForLog("Migrating a store")
	first.Kill()
	address := harness.Loopback(harness.FreePorts(t, 1))
	a, b := env.Start("a", pipeline), env.Start("b", pipeline, "--set", "application.server="+address)
	b.WaitForLog("Standby has caught up")
	harness.Eventually(t, func() error {
		for i := range 20 {
			response, err := http.Get(fmt.Sprintf("http://%s/v1/stores/counts/keys/k%d?stale=true", address, i))
			if err != nil {
				return err
			}
			body, err := io.ReadAll(response.Body)
			response.Body.Close()
			if err != nil || response.StatusCode != http.StatusOK {
				return fmt.Errorf("status %d: %s, %w", response.StatusCode, body, err)
			}
			if !strings.Contains(string(body), `"n":1000001`) {
				t.Fatalf("a query saw %s", body)
			}
		}
		return nil
	})
	a.Kill()
	countEach()
	env.WaitCommitted("in")
	b.Stop()

	// The changelog alone has the same.
	countEach()
	last := env.Drain("c", pipeline).ExpectExit(0)
	if strings.Contains(last.Log(), "Migrating a store") {
		t.Error("the migration began again")
	}
	seen := map[string]int{}
	env.Scan("out", func(record *kgo.Record) { seen[string(record.Value)]++ })
	if len(seen) != 3 || seen[`{"n":1}`] != keys || seen[`{"n":1000002}`] != keys || seen[`{"n":1000003}`] != keys {
		t.Errorf("the results are %v", seen)
	}
}

func TestADrainWaitsForTheMigration(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	var records []*kgo.Record
	for i := range 100_000 {
		records = append(records, harness.Record(fmt.Sprint("k", i), "{}"))
	}
	env.Produce("in", records...)
	env.Drain("a", env.Pipeline(counting)).ExpectExit(0)
	env.Drain("a", env.Pipeline(counting+raised())).ExpectExit(0, "Migrated a store", "entries=100000")
	env.Drain("a", env.Pipeline(counting+"stores: {counts: {version: 3, migration: keep}}")).ExpectExit(0, "Migrated a store")
}

func TestCasesBeginWithOldEntries(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	harness.WriteFile(t, filepath.Join(dir, "pipeline.yaml"), raised()+`
settings: {application.id: a, bootstrap.servers: embedded}
topics: {in: {partitions: 5}}
sources: {in: {topic: in, value: json}}
processors: {count: {from: in, plugin: aggregate, stores: [counts], repartition: {key: json}, config: {fields: {n: count}}}}
sinks: {out: {from: count, topic: out, value: json}}`)
	run := func(cases string) *harness.Process {
		return harness.Run(t, dir, "test", harness.WriteFile(t, filepath.Join(dir, "pipeline.test.yaml"), "tests:"+cases))
	}
	run(`
  - name: migrates
    given: {stores: {counts: {version: 1, entries: {a: {n: 1}, b: {n: 20}, c: {n: 300}, delete: {n: 1}}}}}
    steps:
      - stores: {counts: {a: {n: 1000001}, b: {n: 1000020}, c: {n: 1000300}}}
      - restart: true
        send: {in: [{key: a, value: {}}, {key: b, value: {}}, {key: c, value: {}}]}
        expect: {out: [{value: {n: 1000002}}, {value: {n: 1000021}}, {value: {n: 1000301}}]}
  - name: leaves what is current
    given: {stores: {counts: {version: 2, partition: 4, entries: {a: {n: 1}}, raw: {b: text}}}}
    steps: [{stores: {counts: {a: {n: 1}, b: text}}}]
  - name: fails
    given: {stores: {counts: {entries: {a: {n: 1}, poison: {n: 1}}}}}
    steps: [{fails: 'key "poison": poisoned'}]`).ExpectExit(0)

	for steps, says := range map[string]string{
		"[{stores: {counts: {}}}]":                  `key "poison": poisoned`,
		"[{fails: poisoned, stores: {counts: {}}}]": "did not start",
	} {
		failed := run("\n  - {name: fails, given: {stores: {counts: {entries: {poison: {n: 1}}}}}, steps: " + steps + "}").ExpectExit(1)
		if !strings.Contains(failed.Stdout(), says) {
			t.Errorf("it printed %s", failed.Stdout())
		}
	}
	for given, says := range map[string]string{
		"{count: {entries: {a: 1}}}":              "the pipeline has no store",
		"{counts: {version: 3, entries: {a: 1}}}": "the pipeline has version 2",
		"{counts: {entries: {a: null}}}":          "leave the entry out",
	} {
		run("\n  - {name: wrong, given: {stores: "+given+"}, steps: [{stores: {counts: {}}}]}").ExpectExit(2, says)
	}
}

func TestAStoppedApplicationIsReadAtItsVersion(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(2, "in", "out")
	env.Produce("in", harness.Record("k", "{}"))
	const noSwaps = "settings:\n  plugins.swap: false\n"
	env.Drain("a", env.Pipeline(counting+noSwaps))
	expect := func(pipeline, want string) {
		t.Helper()
		if got := env.Run("get", pipeline, "counts", "k").ExpectExit(0).Stdout(); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s in it", got, want)
		}
	}

	// Reading migrates the answer, and not the store.
	expect(env.Pipeline(counting+raised()+noSwaps), `"n":1000001`)
	expect(env.Pipeline(counting+noSwaps), `"n":1,`)
	pipeline := env.Pipeline(counting + raised() + noSwaps)
	env.Drain("a", pipeline)
	expect(pipeline, `"n":1000001`)
	env.Run("get", env.Pipeline(counting+noSwaps), "counts", "k").ExpectExit(1, "is at version 2")
}
