package letters

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func expectReasons(t *testing.T, letters []entry, want ...string) {
	t.Helper()
	for i, reason := range want {
		if !strings.Contains(letters[i].Reason, reason) {
			t.Errorf("letter %d is refused for %q, want %q", i, letters[i].Reason, reason)
		}
	}
}

// firstRelease returns a letter with the six headers that the first release wrote.
func firstRelease(seconds int, topic, node, value string) *kgo.Record {
	record := at(seconds, "k", value)
	for _, header := range [][2]string{
		{"exception", "process.error"}, {"message", "bad"}, {"stacktrace", `processor "` + node + `": plugin jq failed`},
		{"topic", topic}, {"partition", "0"}, {"offset", "3"},
	} {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: "__streams.errors." + header[0], Value: []byte(header[1])})
	}
	return record
}

func TestLettersOfTheFirstRelease(t *testing.T) {
	env := start(t, 1, "in", "out", "shared")
	pipeline := taxing(env, "taxed", "", ".amount")
	shared := []string{"--set", "errors.dead.letter.queue.topic.name=" + env.Topic("shared")}
	env.Drain("a", pipeline, shared...)
	env.Produce("shared",
		firstRelease(1, env.Topic("in"), "cents", `{"country":"US","amount":7}`),
		firstRelease(2, "", "taxed", ""),
		firstRelease(3, "elsewhere", "other", "1"),
		at(4, "k", "no letter"),
		firstRelease(5, env.Topic("taxed-repartition"), "taxed", `{"amount":800}`))
	expectReasons(t, expectStates(t, env, pipeline, "1 new, 4 refused", shared...), "--assume-own", "timer", "no longer reads elsewhere", "no error headers")
	expectStates(t, env, pipeline, "1 new", append(shared, "--node", "cents", "--assume-own")...)
	replay(env, pipeline, append(shared, "--assume-own")...)
	env.Drain("a", pipeline, shared...)
	expectSorted(t, env.Read("out"), "700", "800")
}

func TestLettersOfAnotherApplicationAreLeft(t *testing.T) {
	env := start(t, 1, "in", "out")
	env.Produce("in", harness.Record("k", "1"))
	pipeline := copying(env, "error", "dead-letter")
	env.Drain("b", pipeline, "--set", "application.id="+env.App+"-other", "--set", "errors.dead.letter.queue.topic.name="+env.Topic("dead-letters"))
	env.Drain("a", pipeline)
	pipeline = copying(env, ".", "fail")
	replay(env, pipeline, "--assume-own")
	env.Drain("a", pipeline)
	harness.ExpectValues(t, env.Read("out"), "1")
	expectReasons(t, expectStates(t, env, pipeline, "1 refused, 1 replayed"), env.App+"-other")
}

func TestLateLetterWhoseNodeGoesWhileItWaits(t *testing.T) {
	env := start(t, 1, "in", "out", "all")
	env.Produce("in", at(61, "k", "61"), at(1, "k", "1"))
	pipeline := windowed(env, ".", "from: check", "")
	env.Drain("a", pipeline, "--finish")
	replay(env, pipeline).ExpectExit(0, "asked for: 1")

	pipeline = copying(env, ".", "fail")
	env.Drain("a", pipeline, "--allow-dropped-store", "counts")
	harness.ExpectValues(t, env.Read("out"), "1")
	expectReasons(t, expectStates(t, env, pipeline, "1 refused", "--error", "process.replay"), `"count"`)
}

func TestLetterWhoseKeyMayHaveMoved(t *testing.T) {
	env := start(t, 1, "in", "out", "all")
	env.Produce("in", at(1, "k", "1"))
	env.Drain("a", copying(env, "error", "dead-letter"))
	_, err := env.Admin.UpdatePartitions(t.Context(), 3, env.Topic("in"))
	harness.Check(t, err)
	harness.Eventually(t, func() error {
		if letters := list(t, env, windowed(env, ".", "from: in", "")); !strings.Contains(letters[0].Reason, "another task") {
			return fmt.Errorf("the letters are %v", letters)
		}
		return nil
	})
	// With no store, any task will do.
	expectStates(t, env, copying(env, ".", "fail"), "1 new")
}
