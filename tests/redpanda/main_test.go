// Package redpanda runs modules that were built for Redpanda Data Transforms through the binary.
// testdata/build.sh builds sdk.wasm, on Redpanda's published SDK.
package redpanda

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const token = "a-token-for-the-transform-tests"

// rig has the topics in and out, and both modules in its folder.
type rig struct {
	*harness.Env
	t *testing.T
}

func newRig(t *testing.T, partitions int32) rig {
	t.Parallel()
	r := rig{harness.New(t), t}
	r.CreateTopics(partitions, "in", "out")
	for _, name := range []string{"sdk.wasm", "version1.wasm"} {
		r.WriteFile(name, harness.ReadFile(t, "testdata", name))
	}
	return r
}

// straight is a pipeline from in to out, through a plugin with these fields.
func straight(plugin string) string {
	return `
plugins:
  guest: {` + plugin + `}
sources:
  in: {topic: "{{in}}"}
processors:
  changed: {from: in, plugin: guest, on_error: dead-letter}
sinks:
  out: {from: changed, topic: "{{out}}"}
`
}

// run starts a command that can find no other program.
func (r rig) run(args ...string) *harness.Process {
	cmd := harness.Command(r.t, r.Dir, args...)
	cmd.Env = append(cmd.Env, "PATH=", "WASMSTREAMS_API_TOKEN="+token, "GREETING=hello")
	return harness.StartCommand(r.t, cmd)
}

func (r rig) start(pipeline string, args ...string) *harness.Process {
	return r.run(append([]string{"run", r.Pipeline(pipeline), "--set", "state.dir=" + r.StateDir("a")}, args...)...)
}

func (r rig) drain(pipeline string) *harness.Process { return r.start(pipeline, "--drain") }

func (r rig) send(values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, harness.Record("k", value))
	}
	r.Produce("in", records...)
}

// expectLetters checks the value of each dead letter, and that its headers hold some text.
func (r rig) expectLetters(valuesAndTexts ...string) {
	r.t.Helper()
	letters := r.Read("dead-letters")
	if len(letters) != len(valuesAndTexts)/2 {
		r.t.Fatalf("got the letters %q", harness.Values(letters))
	}
	for i, letter := range letters {
		value, text := valuesAndTexts[2*i], valuesAndTexts[2*i+1]
		if headers := fmt.Sprintf("%s", letter.Headers); string(letter.Value) != value || !strings.Contains(headers, text) {
			r.t.Errorf("got the letter %q with %s, want %q with %q", letter.Value, headers, value, text)
		}
	}
}
