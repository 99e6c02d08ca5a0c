//go:build ci

package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/tools/toolchain"
	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const everyRole = `
plugins:
  guest: {module: %q, limits: {time: 30s}}
globals:
  rates: {topic: "{{rates}}", value: guest}
sources:
  in: {topic: "{{in}}", value: json}
processors:
  check: {from: in, plugin: guest, stores: [notes], globals: [rates], config: {every: 3600000}, on_error: guest}
sinks:
  out: {from: check, topic: "{{out}}", value: guest}
`

// The other tests make their own frames. In this one, the binary fires the
// timers and undoes the records that fail.
func TestEveryRoleInAPipeline(t *testing.T) {
	start := time.Now().Truncate(time.Hour).Add(-time.Hour)
	after := func(millis int64) int64 { return start.UnixMilli() + millis }
	step := func(at int64, op, key, json string) *kgo.Record {
		r := harness.Record(key, json)
		r.Timestamp, r.Headers = time.UnixMilli(after(at)), []kgo.RecordHeader{{Key: "op", Value: []byte(op)}}
		return r
	}
	timer := func(clock int, due int64) string { return fmt.Sprintf(`{"clock":%d,"due":%d}`, clock, after(due)) }

	eachGuest(t, func(g guest) {
		env := harness.New(g.T)
		env.CreateTopics(1, "rates", "in", "out")
		module := env.WriteFile("guest.wasm", string(must(toolchain.Build(g.Context(), "testdata/"+g.sdk.name))))
		env.Produce("rates", harness.Record("eur", "1.1"))
		env.Produce("in",
			step(0, "put", "k", `"kept"`),
			step(1, "fail", "k", `"undone"`),
			step(2, "bug", "dead", `1`),
			step(3, "get", "k", `{}`),
			step(4, "timer_set", "by stream", timer(0, 10)),
			step(5, "timer_set", "cancelled", timer(0, 9)),
			step(6, "timer_cancel", "cancelled", timer(0, 9)),
			step(7, "timer_set", "by watermark", timer(2, 5)),
			step(10, "global_get", "eur", `{}`),
			step(11, "watermark", "w", fmt.Sprintf(`{"time":%d}`, after(5))),
		)
		env.Drain("a", env.Pipeline(fmt.Sprintf(everyRole, module)))

		var got []string
		for _, r := range env.Read("out") {
			got = append(got, fmt.Sprintf("%d %s %s", r.Timestamp.Sub(start).Milliseconds(), r.Key, r.Value))
		}
		out := env.Topic("out") + ":"
		g.expectLines(got,
			`0  `+out+`{"schedule":0}`,
			`3 k `+out+`"kept"`,
			`10 eur `+out+fmt.Sprintf(`{"topic":%q,"part":"value","data":"MS4x"}`, env.Topic("rates")),
			`10 by stream `+out+`{"clock":0}`,
			`11 w `+out+fmt.Sprint(after(5)),
			`5 by watermark `+out+`{"clock":2}`)
		g.expectLines(harness.Values(env.Read("dead-letters")), "1")
	})
}
