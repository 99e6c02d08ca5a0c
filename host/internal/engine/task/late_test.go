package task

import (
	"fmt"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// letterBox is a rig that notes the headers of dead letters too.
type letterBox struct{ *rig }

func (b letterBox) SendDeadLetter(letter *topiclog.Output) bool {
	b.sent = append(b.sent, fmt.Sprintf("%s %q", letter.Value, []byte(letter.Headers)))
	return true
}

func lateLettersOf(t *testing.T, processors string, batchSize int) []string {
	r := newRig(t, "sources: {in: {topic: in, value: json}}\nprocessors:"+processors)
	r.ctx.FixedBatchSizes, r.collector.producer = true, letterBox{r}
	for i := range int64(40) {
		if i%4 == 3 {
			r.fetch("in", i, "{}", 0)
		} else {
			r.fetch("in", 5000+i, "{}", 0)
		}
		if (i+1)%int64(batchSize) == 0 {
			check(t, r.work())
		}
	}
	return r.sent
}

func TestLateLettersDoNotDependOnBatches(t *testing.T) {
	window := func(name, from string) string {
		return fmt.Sprintf("\n  %s: {from: %s, plugin: aggregate, stores: [%[1]s], config: {window: {size: 1s, grace: 0s}, fields: {n: count}}}", name, from)
	}
	for _, c := range []struct {
		name, processors string
		letters          int
	}{
		{"one window", window("alone", "in"), 10},
		{"a merge and a later branch", copier("a", "in", "skip") + window("merged", "[a, in]") + window("other", "in"), 30},
	} {
		t.Run(c.name, func(t *testing.T) {
			want, got := lateLettersOf(t, c.processors, 1), lateLettersOf(t, c.processors, 40)
			if len(want) != c.letters || len(got) != c.letters {
				t.Fatalf("got %d letters one at a time and %d in batches, want %d", len(want), len(got), c.letters)
			}
			for i := range got {
				if got[i] != want[i] {
					t.Fatalf("letter %d in batches:\n%s\none at a time:\n%s", i, got[i], want[i])
				}
			}
		})
	}
}
