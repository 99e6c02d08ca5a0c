// Package cli tests usage, the embedded broker, and the commands produce, consume and test.
package cli

import (
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const embeddedPipeline = `
settings: {application.id: app, bootstrap.servers: embedded}
topics:
  in: {partitions: 1}
  out: {partitions: 1}
sources:
  in: {topic: in}
sinks:
  out: {from: in, topic: out}
`

// embeddedProject returns a folder whose p.yaml names the embedded broker.
func embeddedProject(t *testing.T) string {
	dir := t.TempDir()
	harness.WriteFile(t, dir+"/p.yaml", embeddedPipeline)
	return dir
}
