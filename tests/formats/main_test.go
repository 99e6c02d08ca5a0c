// Package formats tests the avro, protobuf and json formats and the schema
// registry, as a user meets them.
package formats

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// start gives the test a broker, a registry, and the schema files in its folder.
func start(t *testing.T, options ...srfake.Option) (*harness.Env, *srfake.Registry) {
	t.Parallel()
	env, registry := harness.New(t), srfake.New(options...)
	t.Cleanup(registry.Close)
	harness.Check(t, os.CopyFS(env.Dir, os.DirFS("testdata")))
	return env, registry
}

// settings begins a pipeline that uses the registry.
func settings(registry *srfake.Registry) string {
	return fmt.Sprintf("\nsettings:\n  schema.registry.url: %s\n", registry.URL())
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	harness.Check(t, err)
	return string(text)
}

func framed(id uint32, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, id)) + body
}

func expectValues(t *testing.T, records []*kgo.Record, want ...string) {
	t.Helper()
	if got := harness.Values(records); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
