// Package pipeline tests one instance of the binary, as a user runs it.
package pipeline

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var guarantees = []string{"at_least_once", "exactly_once_v2", "exactly_once_alpha"}

func start(t *testing.T) *harness.Env {
	t.Parallel()
	return harness.New(t)
}

// probePlugin is a plugins section that declares testdata/probe.
func probePlugin(t *testing.T) string {
	return fmt.Sprintf("\nplugins:\n  probe: {module: %q}\n", harness.GoPlugin(t, "testdata/probe"))
}

// pairs makes records of keys and values in turn.
func pairs(texts ...string) (records []*kgo.Record) {
	for pair := range slices.Chunk(texts, 2) {
		records = append(records, harness.Record(pair[0], pair[1]))
	}
	return records
}

func truncate(t *testing.T, env *harness.Env, topic string, offset int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: env.Topic(topic), At: offset})
	responses, err := env.Admin.DeleteRecords(t.Context(), offsets)
	harness.Check(t, err)
	harness.Check(t, responses.Error())
}
