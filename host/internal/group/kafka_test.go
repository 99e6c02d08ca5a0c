//go:build ci

package group

import (
	"os"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMemberOnApacheKafka(t *testing.T) {
	brokers := os.Getenv("WASMSTREAMS_TEST_BROKERS")
	if brokers == "" {
		brokers = harness.StartKafka(t).Address
	}
	runScenarios(t, func(t *testing.T) *rig { return newRig(t, strings.Split(brokers, ",")) })
}
