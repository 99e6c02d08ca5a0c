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
	for _, record := range r.Read("plugins") {
		shown += string(record.Value)
	}
	contains(t, shown, "${file:")
	if strings.Contains(shown, secret) {
		t.Errorf("the secret is in:\n%s", shown)
	}
}

func TestEachInstanceFillsAConfigFromItsOwnFile(t *testing.T) {
	t.Parallel()
	const yaml = `
sources:
  in: {topic: "{{in}}", value: json}
processors:
  signed: {from: in, plugin: jq, config: CONFIG}
sinks:
  out: {from: signed, topic: "{{out}}", value: json}
`
	with := func(config string) string { return strings.Replace(yaml, "CONFIG", config, 1) }
	r, sent := newRig(t, 1, with(`{program: "${file:program}"}`)), 0
	expect := func(want string) {
		t.Helper()
		r.Produce("in", harness.Record("k", "0"))
		sent++
		equal(t, string(r.WaitForRecords("out", sent)[sent-1].Value), want)
	}
	r.WriteFile("program", "1")
	a := r.start("a")
	swapConfig := func(text string) *harness.Process {
		return a.plugin("swap", "jq", "--node", "signed", "--config", r.WriteFile("config.yaml", text))
	}
	swapConfig(`program: ${file:pipeline.yaml}`).ExpectExit(1, "config:1:10", "does not have there")
	swapConfig(`program: '"$${x}"'`).ExpectExit(0)
	expect(`"${x}"`)
	swapConfig(`program: ${file:program}`).ExpectExit(0)
	expect("1")

	// A new value is taken on SIGHUP, and at a start, and is no deployment.
	r.WriteFile("program", "2")
	a.Signal(syscall.SIGHUP)
	a.WaitForLog("version=2 origin=reload")
	expect("2")
	a.Stop()
	r.WriteFile("program", "3")
	a = r.start("a")
	expect("3")

	// An instance waits for its own file to gain a new reference.
	b := r.start("b")
	b.WaitForLog("Assigned tasks")
	r.WriteFile("other", "4")
	r.Pipeline(settings + with(`{program: "${file:other}"}`))
	b.Signal(syscall.SIGHUP)
	b.WaitForLog("version=3 origin=reload")
	a.WaitForLog("ahead of this instance's file")
	a.Signal(syscall.SIGHUP)
	a.WaitForLog("version=3 origin=reload")
	expect("4")
}
