// Package time tests event time, windows, joins and routing as a user runs them.
package time

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// epoch is a whole hour, recent enough to be safe from a broker's retention.
var epoch = time.Now().Add(-3 * time.Hour).Truncate(time.Hour)

func start(t *testing.T, partitions int32, topics ...string) *harness.Env {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(partitions, topics...)
	return env
}

// at returns a record whose time and value are that many seconds after epoch.
func at(key string, seconds int) *kgo.Record {
	record := harness.Record(key, fmt.Sprintf(`{"n":%d}`, seconds))
	record.Timestamp = epoch.Add(time.Duration(seconds) * time.Second)
	return record
}

// counted is the result of a window of one minute.
func counted(minute, count int) string {
	start := epoch.Add(time.Duration(minute) * time.Minute)
	return fmt.Sprintf(`{"count":%d,"window_start":%d,"window_end":%d}`, count, start.UnixMilli(), start.Add(time.Minute).UnixMilli())
}

func clockworkPlugin(t *testing.T) string {
	return fmt.Sprintf("plugins:\n  clockwork: {module: %q}\n", harness.GoPlugin(t, "../../host/internal/tools/driver/testdata/clockwork"))
}
