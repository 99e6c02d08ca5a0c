//go:build ci

package group

import (
	"os"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMemberOutlastsItsBroker(t *testing.T) {
	broker := harness.StartKafka(t)
	r := newRig(t, []string{broker.Address})
	a, b := r.start("a"), r.start("b")
	r.expect(3, a, b)
	broker.Kill()
	c := r.start("c")
	broker.Start()
	r.expect(2, a, b, c)
	a.expectCommits()
}

func TestMemberOnApacheKafka(t *testing.T) {
	brokers := os.Getenv("WASMSTREAMS_TEST_BROKERS")
	if brokers == "" {
		brokers = harness.StartKafka(t).Address
	}
	runScenarios(t, func(t *testing.T) *rig { return newRig(t, strings.Split(brokers, ",")) })
}
