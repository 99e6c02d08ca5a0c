// Package formats tests the avro, protobuf and json formats and the schema
// registry, as a user meets them.
package formats

import (
	"encoding/binary"
	"fmt"
	"os"
	"testing"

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
	return harness.ReadFile(t, "testdata", name)
}

func framed(id uint32, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, id)) + body
}
