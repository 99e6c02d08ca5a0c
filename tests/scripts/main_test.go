// Package scripts runs scripts as a user does who has only the binary.
package scripts

import (
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const apiToken = "a-token-that-is-long-enough"

// startAlone starts the binary with an empty PATH.
func startAlone(t *testing.T, dir string, args ...string) *harness.Process {
	t.Helper()
	cmd := harness.Command(t, dir, args...)
	cmd.Env = append(cmd.Env, "PATH=", "WASMSTREAMS_API_TOKEN="+apiToken)
	return harness.StartCommand(t, cmd)
}

// runAlone starts `run` as the instance "a", with an empty PATH.
func runAlone(t *testing.T, env *harness.Env, pipeline string, args ...string) *harness.Process {
	t.Helper()
	return startAlone(t, env.Dir, append([]string{"run", pipeline, "--set", "state.dir=" + env.StateDir("a")}, args...)...)
}

func expectText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("got %q, want it to hold %q", got, part)
		}
	}
}
