package safety

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func get(t *testing.T, address, path string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+path, nil)
	harness.Check(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// Exit code 2 tells a supervisor that starting again is of no use.
func TestACrashDoesNotLookLikeBadConfiguration(t *testing.T) {
	a := newApp(t, 1, counting)
	process := a.Start("a", a.pipeline)
	process.WaitForLog("Started")
	process.Signal(syscall.SIGBUS)
	process.ExpectExit(-1, "SIGBUS")
}

func TestValuesOfReferencesLeaveNoMessage(t *testing.T) {
	const secret = "hunter2-Zq81-xk55"
	a := newApp(t, 1, `
sources:
  in: {topic: "{{in}}", value: json}
processors:
  signed: {from: in, plugin: jq, on_error: dead-letter, config: {program: '{token: "${file:token}", id: (if .own then "${file:token}" + 1 else .id end)}'}}
  other: {from: signed, plugin: jq, on_error: dead-letter, config: {program: '.token + .id'}}
sinks:
  out: {from: other, topic: "{{out}}", value: json}
`)
	a.WriteFile("token", secret+"\n")
	a.Produce("in", harness.Record("k", `{"own":true}`), harness.Record("k", `{"id":7}`))
	address := harness.Loopback(harness.FreePorts(t, 1))
	process := a.Start("a", a.pipeline, "--set", "application.server="+address)
	letters := a.WaitForRecords("dead-letters", 2)
	_, failures, err := get(t, address, "/v1/failures")
	harness.Check(t, err)
	process.Stop()

	check := harness.Command(t, a.Dir, "check", a.NamedPipeline("bad.yaml", strings.Replace(counting, "n: count", `n: "${SECRET}"`, 1)))
	check.Env = append(os.Environ(), "SECRET="+secret)
	for place, text := range map[string]string{
		"the log":       process.Log(),
		"/v1/failures":  failures,
		"its own error": fmt.Sprintf("%s", letters[0].Headers),
		"another's":     fmt.Sprintf("%s", letters[1].Headers),
		"check":         harness.StartCommand(t, check).ExpectExit(2).Log(),
	} {
		if strings.Contains(text, secret[:8]) || !strings.Contains(text, "${") {
			t.Errorf("%s has %s", place, text)
		}
	}
}
