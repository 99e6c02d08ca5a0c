package stream

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// The input holds the offsets 10 to 19, and a transaction is open from 18 on.
func TestWhereAnInputStarts(t *testing.T) {
	at := func(offset int64, topicID string) commits.Record {
		return commits.Record{Offset: offset, TopicID: topicID, Source: commits.Intact}
	}
	for name, c := range map[string]struct {
		last        commits.Record
		reset       string
		acceptsLoss bool
		want        string
	}{
		"after its commit":             {last: at(15, "id"), reset: "latest", want: "15"},
		"never read, earliest":         {reset: "earliest", want: "10"},
		"never read, latest":           {reset: "latest", want: "18"},
		"never read, none":             {reset: "none", want: "auto.offset.reset is none"},
		"unread records deleted":       {last: at(4, "id"), reset: "earliest", want: "has lost 6 offsets that were not yet read, 4 to 9"},
		"the same, accepted":           {last: at(4, "id"), acceptsLoss: true, want: "10"},
		"created again":                {last: at(15, "other"), want: "was deleted and created again"},
		"created again, accepted":      {last: at(15, "other"), acceptsLoss: true, want: "10"},
		"read records lost":            {last: at(25, "id"), want: "has lost its last 5 offsets"},
		"read records lost, accepted":  {last: at(25, "id"), acceptsLoss: true, want: "20"},
		"its commit record is missing": {last: commits.Record{Offset: 15, Source: commits.RecordGone}, want: "has lost the last commit of in[0]"},
	} {
		settings := config.Settings{ApplicationID: "a", AutoOffsetReset: c.reset}
		if c.acceptsLoss {
			settings.AcceptDataLoss = []string{"in"}
		}
		m, in := &TaskManager{env: &Environment{Settings: settings, Plan: &plan.Plan{}, Log: quiet}, log: quiet}, topiclog.Partition{Topic: "in"}
		extent := func(end int64) map[string]topiclog.Extent {
			return map[string]topiclog.Extent{"in": {ID: "id", Partitions: map[int32]topiclog.Bounds{0: {Start: 10, End: end}}}}
		}
		offset, err := m.startOf(in, &opening{commits: commits.Records{in: c.last}, extents: extent(20), readable: extent(18)})
		if err == nil && fmt.Sprint(offset) != c.want || err != nil && (c.acceptsLoss || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %d, %v; want %s", name, offset, err, c.want)
		}
	}
}
