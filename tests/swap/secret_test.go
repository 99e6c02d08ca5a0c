package swap_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestSecretsInAConfigAreNeverShown(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	r := newRig(t, 1, counting)
	config := `config: {password: "${file:` + r.WriteFile("secret", secret+"-old") + `}"}, `
	r.pipeline = r.Pipeline(settings + strings.NewReplacer("limits:", config+"limits:", "stores:", config+"stores:").Replace(counting))
	a := r.start("a", append(probation(time.Minute), "--set", "log.level=debug")...)

	commands := []*harness.Process{a.swap(marked("bad_s1")).ExpectExit(1), a.swap(marked("trapt1"))}
	a.WaitForLog("Swapped plugin")
	r.probe("!", "file")
	commands[1].ExpectExit(1, "was rolled back")
	r.WriteFile("secret", secret+"-new")
	a.Signal(syscall.SIGHUP)
	a.WaitForLog("origin=reload")

	shown := ""
	for _, command := range append(commands, a.plugin("history").ExpectExit(0), a.Process) {
		shown += command.Stdout() + command.Log()
	}
	for _, path := range []string{"/metrics", "/v1/status", "/v1/topology", "/v1/failures", "/v1/plugins", "/v1/plugins/history"} {
		status, answer, err := a.send("GET", path, token, nil)
		harness.Check(t, err)
		equal(t, status, http.StatusOK)
		shown += string(answer)
	}
	if strings.Contains(shown, secret) {
		t.Errorf("the secret is in:\n%s", shown)
	}
}
