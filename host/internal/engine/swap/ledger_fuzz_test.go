package swap

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// Whatever the topic of versions holds, here one record a line, the ledger can say what is live.
// A line that begins with - is the tombstone of its record.
func FuzzLedger(f *testing.F) {
	deployment := func(sequence int, rest string) string {
		return fmt.Sprintf(`{"wasmstreams":2,"plugin":%q,"sequence":%d,%s}`+"\n", task.PipelineName, sequence, rest)
	}
	first := deployment(1, `"version":{"id":"a","code":{"plugins":{"p":{"file":"f"}}}}`)
	f.Add(first + deployment(2, `"version":{"id":"b","origin":"deploy","proposed":true,"over":1,"earlier":[{}]}`) + deployment(2, `"alive":true`) +
		deployment(2, `"step":{"number":1,"id":"c","outcome":"live"}`) + deployment(2, `"cutover":{"topic":"in"}`) + "-" + first)
	f.Add(`{"wasmstreams":1,"plugin":"p","sequence":1,"version":{"id":"a","origin":"rollback","file":"f"}}` + "\n" +
		`{"wasmstreams":1,"plugin":"p","sequence":1,"report":{"process_id":"x","state":"live"}}` + "\n" + deployment(0, `"fatal":{}`))
	f.Fuzz(func(t *testing.T, lines string) {
		l := newLedger()
		for line := range strings.Lines(lines) {
			text, deleted := strings.CutPrefix(line, "-")
			var r record
			value := []byte(text)
			_ = json.Unmarshal(value, &r) // Only the key is wanted.
			if deleted {
				value = nil
			}
			_ = l.fold(r.key(), value)
		}
		l.deployments().rollout()
		for name, b := range l.plugins {
			b.expiredKeys()
			current := 0
			for _, e := range l.history(name, roster{}) {
				if e.Current {
					current++
				}
			}
			if live := b.live(); current > 0 && live == nil || live != nil && live.Sequence > b.sequence() {
				t.Errorf("%q has %d current versions, and %+v is live", name, current, live)
			}
		}
	})
}
