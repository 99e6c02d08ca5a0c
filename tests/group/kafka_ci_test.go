//go:build ci

package group_test

import (
	"os"
	"slices"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// TestOnApacheKafka covers what the embedded broker does otherwise or not at all.
func TestOnApacheKafka(t *testing.T) {
	t.Parallel()
	newEnv := harness.New
	if os.Getenv("WASMSTREAMS_TEST_BROKERS") == "" {
		broker := harness.StartKafka(t)
		newEnv = func(t testing.TB) *harness.Env { return harness.NewOn(t, broker.Address) }
		// Given a cluster, this runs there anyway.
		t.Run("refusal", func(t *testing.T) { testAnotherTopologyIsRefused(t, newEnv(t)) })
	}
	t.Run("history", func(t *testing.T) { testHistory(t, newEnv(t)) })
}

func testHistory(t *testing.T, env *harness.Env) {
	pipeline := newCounting(t, env)
	start := func(name string) *harness.Process {
		return env.Start(name, pipeline, "--set", "processing.guarantee=exactly_once_v2")
	}
	a := start("a")
	first := awaitMembers(t, env, pipeline, 1).Members[0].ProcessID
	env.Produce("in", visits("ann", 3)...)
	expectCount(t, env, "ann", 3)
	b := start("b")
	awaitMembers(t, env, pipeline, 2)
	b.Kill()
	b = start("b")
	b.WaitForLog("Assigned tasks")
	a.Stop()
	second := awaitMembers(t, env, pipeline, 1).Members[0].ProcessID
	b.Stop()

	type change struct {
		Generation              int
		State, Leader           string
		Joined, Left, Restarted []string
	}
	got := report[struct {
		HasOffsets bool `json:"has_offsets"`
		History    []change
	}](t, env, "group", "history", pipeline)
	var events []string
	for _, c := range got.History {
		for what, members := range map[string][]string{"joined": c.Joined, "left": c.Left, "restarted": c.Restarted} {
			for _, member := range members {
				events = append(events, what+" "+member)
			}
		}
	}
	want := []string{"joined " + first, "joined " + second, "restarted " + second, "left " + first, "left " + second}
	if !slices.Equal(events, want) || !got.HasOffsets {
		t.Fatalf("got %+v, want offsets and the events %q", got, want)
	}
	expectText(t, env.Run("group", "history", pipeline).ExpectExit(0).Stdout(),
		"last stored as Empty, with committed offsets", "1 Stable 1 "+first+" joined "+first, "Empty 0 - left "+second)
}
