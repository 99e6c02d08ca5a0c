package cli

import (
	"strconv"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestCommandsShareTheEmbeddedBrokerAndOutliveItsHost(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Process){"stopped": (*harness.Process).Stop, "killed": (*harness.Process).Kill} {
		t.Run(name, func(t *testing.T) {
			dir := embeddedProject(t)
			runWithInput(t, dir, "one", "produce", "p.yaml", "in").ExpectExit(0, "not for production")
			host := harness.Start(t, dir, "consume", "p.yaml", "in", "--follow")
			host.WaitForStdout(`"one"`)
			guest := harness.Start(t, dir, "consume", "p.yaml", "in", "--follow")
			runWithInput(t, dir, "two", "produce", "p.yaml", "in").ExpectExit(0)
			guest.WaitForStdout(`"two"`)

			end(host)
			guest.WaitForLog("Started the embedded broker")
			runWithInput(t, dir, "three", "produce", "p.yaml", "in").ExpectExit(0)
			guest.WaitForStdout(`"three"`)
			guest.Stop()
			if all := harness.Run(t, dir, "consume", "p.yaml", "in").ExpectExit(0).Stdout(); all != guest.Stdout() || strings.Count(all, "\n") != 3 {
				t.Fatalf("the topic holds\n%sand the follower saw\n%s", all, guest.Stdout())
			}
		})
	}
}

func TestLostBrokerAndItsReturnAreLogged(t *testing.T) {
	t.Parallel()
	dir, port := embeddedProject(t), harness.FreePorts(t, 1)
	start := func() *harness.Process {
		broker := harness.Start(t, dir, "broker", "--port", strconv.Itoa(port), "--dir", "kafka")
		broker.WaitForStdout(harness.Loopback(port))
		return broker
	}
	external := "--set=bootstrap.servers=" + harness.Loopback(port)
	broker := start()
	harness.Run(t, dir, "broker", "--port", "0", "--dir", "kafka").ExpectExit(1, "another process")
	harness.Run(t, dir, "broker", "--port", strconv.Itoa(port), "--dir", "other").ExpectExit(1, "address already in use")
	runWithInput(t, dir, "one", "produce", "p.yaml", "in", external).ExpectExit(0)
	follower := harness.Start(t, dir, "consume", "p.yaml", "in", "--follow", external)
	follower.WaitForStdout(`"one"`)

	broker.Kill()
	follower.WaitForLog("WARN  Cannot connect to Kafka broker; retrying  broker=" + harness.Loopback(port))
	start()
	runWithInput(t, dir, "two", "produce", "p.yaml", "in", external).ExpectExit(0)
	follower.WaitForStdout(`"two"`)
	follower.WaitForLog("WARN  Kafka broker is back")
}
