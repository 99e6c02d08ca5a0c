package cli

import (
	"encoding/json"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestBadUsageExitsWith2(t *testing.T) {
	t.Parallel()
	dir := embeddedProject(t)
	for args, want := range map[string]string{
		"prodce":                                 "produce",
		"version --loud":                         "unknown flag: --loud",
		"version now":                            `unexpected argument "now"`,
		"completion tcsh":                        `unknown command "tcsh"`,
		"broker --port 70000":                    "--port",
		"test":                                   "no file named *.test.yaml",
		"scan p.yaml s --partition -1":           "a partition's number",
		"consume":                                "missing CONFIG and TOPIC",
		"consume absent.yaml in":                 "absent.yaml",
		"consume p.yaml in --set poll_ms=1":      "poll.ms",
		"consume p.yaml in --value-format jsn":   `no plugin "jsn"`,
		"consume p.yaml in --raw --key-format x": "--raw",
		"produce p.yaml in --records --key id":   "--records",
		"produce p.yaml in --key a..b":           "--key",
		"produce p.yaml in --file absent.jsonl":  "absent.jsonl",
		"produce p.yaml in --file \x1b[2J":       `\x1b[2J`,
		"produce p.yaml in --value-format table": "a serializer is needed",
	} {
		t.Run(args, func(t *testing.T) {
			if p := harness.Run(t, dir, strings.Fields(args)...).ExpectExit(2, want); p.Stdout() != "" {
				t.Errorf("printed %q", p.Stdout())
			}
		})
	}
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	var report struct{ Version, Platform string }
	harness.Check(t, json.Unmarshal([]byte(harness.Run(t, "", "version", "--json").ExpectExit(0).Stdout()), &report))
	if text := harness.Run(t, "", "version").ExpectExit(0).Stdout(); report.Version == "" || !strings.HasPrefix(text, "wasmstreams "+report.Version) {
		t.Errorf("got %q and %+v", text, report)
	}
	harness.Run(t, "", "completion", "bash").ExpectExit(0).WaitForStdout("__start_wasmstreams")
}

func TestUnreachableBrokerIsNamed(t *testing.T) {
	t.Parallel()
	address := harness.Loopback(harness.FreePorts(t, 1))
	harness.Run(t, embeddedProject(t), "consume", "p.yaml", "in", "--set", "bootstrap.servers="+address).ExpectExit(1, address, "refused")
}

func TestSilentBootstrapServerIsPassedOver(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", harness.Loopback(0))
	harness.Check(t, err)
	defer silent.Close()
	env := harness.New(t)
	env.Run("consume", env.Pipeline(copyJSON), env.Topic("absent"), "--set", "bootstrap.servers="+silent.Addr().String()+","+env.Brokers).
		ExpectExit(1, "do not answer", silent.Addr().String(), "does not exist")
}

func TestSignalEndsAWaitForInput(t *testing.T) {
	t.Parallel()
	dir := embeddedProject(t)
	cmd := harness.Command(t, dir, "produce", "p.yaml", "in")
	stdin, err := cmd.StdinPipe()
	harness.Check(t, err)
	defer stdin.Close()
	p := harness.StartCommand(t, cmd)
	p.WaitForLog("embedded broker")
	p.Signal(syscall.SIGINT)
	p.ExpectExit(1, "Interrupted")
}
