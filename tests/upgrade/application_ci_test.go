//go:build ci

package upgrade

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var (
	instances = []string{"a", "b"}
	// ordersRepartitions are those that the reader of orders writes.
	ordersRepartitions = []string{"numbered-repartition", "minutes-repartition", "unique-repartition"}
)

// application is testdata/pipeline.yaml, with its input.
type application struct {
	*harness.Env
	t    *testing.T
	last release
	shop *shop
	file string
	// servers is by instance.
	servers map[string]string
}

// newApplication adds lines to the file's settings.
func newApplication(t *testing.T, env *harness.Env, last release, settings string) *application {
	a := &application{Env: env, t: t, last: last, shop: newShop(), servers: map[string]string{}}
	a.file = env.Pipeline(harness.ReadFile(t, "testdata", "pipeline.yaml") + "\nsettings:\n  application.server: ${SERVER}\n  api.token: token\n" + settings)
	env.WriteFile("original.wasm", harness.ReadFile(t, last.original))
	for _, instance := range instances {
		a.servers[instance] = harness.Loopback(harness.FreePorts(t, 1))
	}
	return a
}

// command starts a command of either release, with the variables of an instance.
func (a *application) command(binary, instance string, args ...string) *harness.Process {
	a.t.Helper()
	cmd := harness.Command(a.t, a.Dir, args...)
	cmd.Path, cmd.Env = binary, append(cmd.Env, "SERVER="+a.servers[instance])
	return harness.StartCommand(a.t, cmd)
}

func (a *application) run(binary, instance string, args ...string) *harness.Process {
	a.t.Helper()
	return a.command(binary, instance, append([]string{"run", a.file, "--set", "state.dir=" + a.StateDir(instance)}, args...)...)
}

// runBoth returns once both instances have tasks.
func (a *application) runBoth(binary string) (running []*harness.Process) {
	a.t.Helper()
	for _, instance := range instances {
		running = append(running, a.run(binary, instance))
	}
	for _, p := range running {
		p.WaitForLog(`active="[`)
	}
	return running
}

// trade sends the input of the next span of time, and waits until all of it has gone through the repartitions.
func (a *application) trade(span time.Duration) {
	a.t.Helper()
	orders, payments := a.shop.trade(span)
	a.Produce("orders", orders...)
	a.Produce("payments", payments...)
	a.waitForOrders()
}

func (a *application) waitForOrders() {
	a.t.Helper()
	a.WaitForRecords("numbered", len(a.shop.orders))
}

// runOnTheLastRelease returns its two instances, still running. They have closed some windows and have others open, both
// plugins have been swapped, and minutes of orders lie unread in the repartitions. Those stay out of reach until
// letGo is called, which also sends their payments.
func (a *application) runOnTheLastRelease() (running []*harness.Process, letGo func()) {
	t := a.t
	// This run creates the topics.
	a.run(a.last.binary, "a", "--drain").ExpectExit(0)
	a.Produce("customers", a.shop.customers()...)
	running = a.runBoth(a.last.binary)
	a.trade(20 * time.Second)

	a.command(a.last.binary, "a", "plugin", "swap", a.file, "numberer", a.last.swapped).ExpectExit(0)
	config := harness.WriteFile(t, filepath.Join(t.TempDir(), "fee.yaml"), `program: ".fee = 2"`)
	a.command(a.last.binary, "b", "plugin", "swap", a.file, "fee", "--config", config).ExpectExit(0)
	a.shop.swapped = true
	// The last release takes records in their order of arrival, so more than the grace at once would make some late.
	for range 7 {
		a.trade(20 * time.Second)
	}
	a.WaitForRecords("minutes", 2*len(countries))

	// No reader gets past a transaction that is open.
	var aborts []func(commit bool)
	for _, topic := range ordersRepartitions {
		var everywhere []*kgo.Record
		for i := range 32 {
			everywhere = append(everywhere, harness.Record(fmt.Sprint(i), "aborted"))
		}
		aborts = append(aborts, a.Transaction(topic, everywhere...))
	}
	orders, payments := a.shop.trade(5 * time.Minute)
	a.Produce("orders", orders...)
	// The last order is unreadable.
	a.WaitForRecords("dead-letters", a.shop.unreadable)
	return running, func() {
		for _, end := range aborts {
			end(false)
		}
		a.Produce("payments", payments...)
	}
}

// expectUnreadRepartitions shows that the test tests what it claims to.
func (a *application) expectUnreadRepartitions() {
	a.t.Helper()
	for _, topic := range ordersRepartitions {
		unread, committed := 0, a.Committed(topic)
		a.Scan(topic, func(record *kgo.Record) {
			if record.Offset >= committed[record.Partition] {
				unread++
			}
		})
		if unread < 100 {
			a.t.Fatalf("%s has only %d unread records", topic, unread)
		}
	}
}
