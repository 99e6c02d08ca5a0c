package group_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func reset(t *testing.T, env *harness.Env, pipeline, answer string, args ...string) *harness.Process {
	return harness.StartWithInput(t, env.Dir, answer, append([]string{"reset", pipeline, "--set", "state.dir=" + env.StateDir("a")}, args...)...)
}

// topics lists the test's topics by their short names.
func topics(t *testing.T, env *harness.Env) (names []string) {
	listed, err := kadm.NewClient(env.Client()).ListTopics(t.Context())
	harness.Check(t, err)
	for _, name := range listed.Names() {
		if short, ok := strings.CutPrefix(name, env.App+"-"); ok {
			names = append(names, short)
		}
	}
	return names
}

func TestResetToStartCountsAfresh(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	pipeline := newCounting(t, env)
	// An instance creates this in the background, if it runs for long enough.
	env.CreateTopic("plugins", 2, map[string]string{"cleanup.policy": "compact"})
	env.Produce("in", append(visits("ann", 6), harness.Record("k", "{broken"))...)
	env.Drain("a", pipeline)
	expectCount(t, env, "ann", 6)
	before, committed := topics(t, env), env.Committed("in")
	stores := filepath.Join(env.StateDir("a"), env.App, "db")

	plan := reset(t, env, pipeline, "y\n", "--dry-run").ExpectExit(0, "nothing was changed").Stdout()
	expectText(t, plan, "Delete the topic "+env.Topic("counts-changelog"), "Delete the topic "+env.Topic("counted-repartition"))
	reset(t, env, pipeline, "n\n").ExpectExit(1, "Go ahead?", "nothing was changed")
	reset(t, env, pipeline, "").ExpectExit(2, "--yes")
	reset(t, env, pipeline, "", "--yes", "--to", "yesterday").ExpectExit(2, `--to: "yesterday" is not start, end`)
	if _, err := os.Stat(stores); err != nil || !slices.Equal(topics(t, env), before) || !maps.Equal(env.Committed("in"), committed) {
		t.Fatalf("a reset that did not go ahead left the topics %v and offsets %v; stores: %v", topics(t, env), env.Committed("in"), err)
	}

	reset(t, env, pipeline, "y\n").ExpectExit(0)
	if got, want := topics(t, env), []string{"dead-letter-replays", "dead-letters", "in", "out", "plugins"}; !slices.Equal(got, want) || len(env.Read("dead-letters")) != 1 {
		t.Errorf("the topics are %v, want %v with the dead letter", got, want)
	}
	if _, err := os.Stat(stores); !os.IsNotExist(err) {
		t.Errorf("the stores are still there: %v", err)
	}
	if got := env.Committed("in"); !maps.Equal(got, map[int32]int64{0: 0, 1: 0}) {
		t.Errorf("the input is committed at %v, want its start", got)
	}
	offsets, err := env.Admin.FetchOffsets(t.Context(), env.App)
	harness.Check(t, err)
	offsets.Each(func(o kadm.OffsetResponse) {
		if o.Topic != env.Topic("in") || o.Metadata != "" {
			t.Errorf("still committed: %+v", o)
		}
	})

	// Instance b stands for a machine whose stores the reset did not reach.
	env.Produce("in", visits("ann", 1)...)
	env.Drain("b", pipeline)
	expectCount(t, env, "ann", 7)
	reset(t, env, pipeline, "", "--yes", "--to", "end").ExpectExit(0)
	env.Produce("in", visits("ann", 2)...)
	env.Drain("b", pipeline)
	expectCount(t, env, "ann", 2)
}

func TestResetToATime(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	pipeline := newCounting(t, env)
	noon := time.Now().Add(-time.Hour).Truncate(time.Second)
	for partition, minutes := range [][]time.Duration{{-2, -1, 0, 1}, {-3, -2, -1}} {
		for i, record := range visits("ann", len(minutes)) {
			record.Timestamp = noon.Add(minutes[i] * time.Minute)
			env.ProduceTo("in", int32(partition), record)
		}
	}
	reset(t, env, pipeline, "", "--yes", "--to", noon.Format(time.RFC3339)).ExpectExit(0)
	if got, want := env.Committed("in"), (map[int32]int64{0: 2, 1: 3}); !maps.Equal(got, want) {
		t.Errorf("committed %v, want %v", got, want)
	}
}

func TestResetRefusesARunningApplication(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	pipeline := newCounting(t, env)
	env.Produce("in", visits("ann", 3)...)
	b := env.Start("b", pipeline)
	expectCount(t, env, "ann", 3)
	reset(t, env, pipeline, "", "--yes").ExpectExit(1, "not Empty", "stop every instance")
	b.Stop()

	// Nor does it begin while something else holds the state directory.
	dir := filepath.Join(env.StateDir("a"), env.App)
	harness.Check(t, os.MkdirAll(dir, 0o755))
	lock := flock.New(filepath.Join(dir, ".lock"))
	harness.Check(t, lock.Lock())
	defer lock.Close()
	reset(t, env, pipeline, "", "--yes").ExpectExit(1, "in use by another process")
	if !slices.Contains(topics(t, env), "counts-changelog") || len(env.Committed("counted-repartition")) == 0 {
		t.Error("a refused reset deleted something")
	}
}

func TestResetSparesOtherApplications(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	pipeline := newCounting(t, env)
	env.CreateTopics(1, "old-changelog", "old-repartition", "eu-totals-changelog", "notes")
	expectText(t, reset(t, env, pipeline, "", "--yes").ExpectExit(0).Stdout(),
		"Keep the topic "+env.Topic("eu-totals-changelog")+`: it may belong to an application "`+env.Topic("eu"))
	want := []string{"eu-totals-changelog", "in", "notes", "out"}
	if got := topics(t, env); !slices.Equal(got, want) {
		t.Errorf("the topics are %v, want %v", got, want)
	}

	// To APP-eu the topic looks its own, but APP has a group now, and may have a store eu-totals.
	reset(t, env, pipeline, "", "--yes", "--set", "application.id="+env.Topic("eu")).ExpectExit(0)
	if got := topics(t, env); !slices.Equal(got, want) {
		t.Errorf("the topics are %v, want %v", got, want)
	}
}

func TestResetKeepsTheEmbeddedBrokersTopics(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// This id puts the stores in the broker's own folder.
	harness.WriteFile(t, filepath.Join(dir, "p.yaml"), `
settings: {application.id: broker, bootstrap.servers: embedded}
topics: {in: {partitions: 1, seed: {file: in.jsonl}}, out: {partitions: 1}}
sources: {in: {topic: in}}
sinks: {out: {from: in, topic: out}}
`)
	harness.WriteFile(t, filepath.Join(dir, "in.jsonl"), "1\n2\n")
	harness.Run(t, dir, "run", "p.yaml", "--drain").ExpectExit(0)
	harness.Run(t, dir, "reset", "p.yaml", "--yes").ExpectExit(0)
	harness.Run(t, dir, "run", "p.yaml", "--drain").ExpectExit(0)
	if out := harness.Run(t, dir, "consume", "p.yaml", "out").ExpectExit(0).Stdout(); strings.Count(out, "\n") != 4 {
		t.Errorf("want each of 2 records twice, got:\n%s", out)
	}
}
