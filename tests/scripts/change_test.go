package scripts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

const countingPipeline = `
plugins:
  count: {source: count/main.ts}
sources:
  in: {topic: "{{in}}", value: json}
processors:
  by-user: {from: in, plugin: rekey, config: {key: user}}
  counted: {from: by-user, plugin: count, stores: [counts]}
sinks:
  out: {from: counted, topic: "{{out}}", value: json}
`

const countingScript = `
import { increment } from "increment";
import { label } from "../shared/label";

export function process(record: any, ctx: any) {
  const counts = ctx.store("counts");
  const n = increment(counts.get(record.key) ?? 0);
  counts.put(record.key, n);
  ctx.emit({value: label + " " + n});
}`

// counting writes a script that imports a package, and a file from outside its folder.
func counting(t *testing.T) (env *harness.Env, pipeline string) {
	env = harness.New(t)
	env.CreateTopics(4, "in", "out")
	env.WriteFile("count/main.ts", countingScript)
	env.WriteFile("count/node_modules/increment/index.js", `exports.increment = (n) => n + 1`)
	env.WriteFile("shared/label.ts", `export const label = "first"`)
	return env, env.Pipeline(countingPipeline)
}

func TestAScriptCountsExactlyThroughAKill(t *testing.T) {
	t.Parallel()
	const users, each = 50, 100
	env, pipeline := counting(t)
	produceHalf := func() {
		var half []*kgo.Record
		for i := range users * each / 2 {
			half = append(half, harness.Record(fmt.Sprint(i), fmt.Sprintf(`{"user":"u%d"}`, i%users)))
		}
		env.Produce("in", half...)
	}
	produceHalf()
	first := runAlone(t, env, pipeline, "--set", "session.timeout.ms=6000")
	env.WaitForRecords("out", 1)
	produceHalf()
	first.Kill()
	runAlone(t, env, pipeline, "--drain").ExpectExit(0)

	seen := map[string]int{}
	results := env.Read("out")
	for _, r := range results {
		seen[string(r.Key)]++
		if want := fmt.Sprintf(`"first %d"`, seen[string(r.Key)]); string(r.Value) != want {
			t.Fatalf("%s has %s, want %s", r.Key, r.Value, want)
		}
	}
	if len(results) != users*each {
		t.Errorf("got %d results, want %d", len(results), users*each)
	}
}

// feed sends the records of one user.
type feed struct {
	t    *testing.T
	env  *harness.Env
	sent int
}

func (f *feed) send() {
	f.env.Produce("in", harness.Record("k", `{"user":"ana"}`))
	f.sent++
}

// awaitLabel sends records until one is counted under the label. No count may be missed or repeated on the way.
func (f *feed) awaitLabel(label string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		f.send()
		results := harness.Values(f.env.WaitForRecords("out", f.sent))
		if last, want := results[len(results)-1], fmt.Sprintf(`"%s %d"`, label, f.sent); last != want {
			return fmt.Errorf("got %s, want %s", last, want)
		}
		return nil
	})
}

func TestWatchFollowsWhatAScriptImports(t *testing.T) {
	t.Parallel()
	env, pipeline := counting(t)
	input := feed{t: t, env: env}
	run := runAlone(t, env, pipeline, "--watch", "--set", "plugins.probation.ms=0")
	input.awaitLabel("first")
	env.WriteFile("shared/label.ts", `export const label = ;`)
	run.WaitForLog("../shared/label.ts:1:22: Unexpected")
	env.WriteFile("shared/label.ts", `export const label = "second"`)
	input.awaitLabel("second")
	env.WriteFile("count/main.ts", strings.Replace(countingScript, "value: label", `value: "third"`, 1))
	input.awaitLabel("third")
	run.Stop()
}

func TestASwapSendsTheScriptAndNotItsEngine(t *testing.T) {
	long.Only(t)
	t.Parallel()
	t.Run("typescript", func(t *testing.T) {
		t.Parallel()
		env, pipeline := counting(t)
		checkShadowAndSwap(t, env, pipeline, "count/main.ts", func(label string) {
			env.WriteFile("shared/label.ts", fmt.Sprintf("export const label = %q", label))
		})
	})
	t.Run("python", func(t *testing.T) {
		t.Parallel()
		env := harness.New(t)
		env.CreateTopics(4, "in", "out")
		env.WriteFile("count/main.py", `from label import LABEL
from increment import increment
def process(record, ctx):
    counts = ctx.store("counts")
    counts.put(record.key, increment(counts.get(record.key, 0)))
    ctx.emit(value=f"{LABEL} {counts.get(record.key)}")`)
		env.WriteFile("count/packages/increment.py", "def increment(n): return n + 1")
		pipeline := env.Pipeline(strings.Replace(countingPipeline, "main.ts", "main.py", 1))
		checkShadowAndSwap(t, env, pipeline, "count/main.py", func(label string) {
			env.WriteFile("count/label.py", fmt.Sprintf("LABEL = %q", label))
		})
	})
}

// checkShadowAndSwap sends the script in the folder count as that folder, as its file and as a built module.
func checkShadowAndSwap(t *testing.T, env *harness.Env, pipeline, file string, setLabel func(string)) {
	setLabel("first")
	input := feed{t: t, env: env}
	address := harness.Loopback(harness.FreePorts(t, 1))
	run := runAlone(t, env, pipeline, "--set", "application.server="+address, "--set", "api.token="+apiToken, "--set", "plugins.probation.ms=0")
	run.WaitForLog("Started")
	input.awaitLabel("first")
	plugin := func(command string, args ...string) *harness.Process {
		return startAlone(t, env.Dir, append([]string{"plugin", command, "http://" + address, "count"}, args...)...)
	}

	setLabel("second")
	harness.Eventually(t, func() error {
		shadow := plugin("shadow", "count", "--for", "1s")
		for !shadow.Exited() {
			input.send()
		}
		if !strings.Contains(shadow.Stdout(), "second") {
			return fmt.Errorf("the shadow shows no difference: %s%s", shadow.Stdout(), shadow.Log())
		}
		return nil
	})
	input.awaitLabel("first")
	plugin("swap", file).ExpectExit(0)
	input.awaitLabel("second")

	size := 0
	for _, r := range env.Read("plugins") {
		size += len(r.Value)
	}
	if size == 0 || size > 32<<10 {
		t.Errorf("the topic of versions holds %d bytes", size)
	}
	plugin("rollback").ExpectExit(0)
	input.awaitLabel("first")

	setLabel("third")
	startAlone(t, env.Dir, "plugin", "build", "count", "-o", "built.wasm").ExpectExit(0)
	plugin("swap", "built.wasm").ExpectExit(0)
	input.awaitLabel("third")
	run.Stop()
}
