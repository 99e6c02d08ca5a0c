//go:build ci

package upgrade

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestUpgrade(t *testing.T) {
	last, newEnv := buildLastRelease(t), harness.New
	if os.Getenv("WASMSTREAMS_TEST_BROKERS") == "" {
		kafka := harness.StartKafka(t)
		newEnv = func(t testing.TB) *harness.Env { return harness.NewOn(t, kafka.Address) }
	}

	t.Run("stopped, with default settings", func(t *testing.T) {
		t.Parallel()
		a := newApplication(t, newEnv(t), last, "")
		running, letGo := a.runOnTheLastRelease()
		// The last release's manual has operators replace one instance at a time. That must do no harm,
		// neither during the rebalance that the stop begins, which the frozen instance holds up, nor after it.
		startTooEarly := func() {
			early := a.run(harness.Binary(t), "a")
			early.WaitForLog("Waiting for the instances of an older release to stop")
			early.Stop()
		}
		running[1].Signal(syscall.SIGSTOP)
		running[0].Stop()
		a.waitForOneMember("PreparingRebalance")
		startTooEarly()
		running[1].Signal(syscall.SIGCONT)
		a.waitForOneMember("Stable")
		startTooEarly()
		running[1].Stop()
		letGo()
		a.upgradeAndFinish()
	})

	// At least once, the last release itself would repeat records after a crash.
	t.Run("killed, exactly once", func(t *testing.T) {
		t.Parallel()
		a := newApplication(t, newEnv(t), last, "  processing.guarantee: exactly_once_v2\n")
		running, letGo := a.runOnTheLastRelease()
		for _, p := range running {
			p.Kill()
		}
		letGo()
		a.upgradeAndFinish()
	})
}

// upgradeAndFinish follows CHANGELOG.md from the point where every old instance has stopped. The test's readers
// read committed records already, and the application may create topics.
func (a *application) upgradeAndFinish() {
	t := a.t
	a.expectUnreadRepartitions()
	orders, payments := a.shop.trade(3 * time.Minute)
	a.Produce("orders", orders...)
	a.Produce("payments", payments...)

	a.command(harness.Binary(t), "a", "check", a.file).ExpectExit(0)
	a.setTopicConfig("retention.ms", "-1", "customers", "orders", "payments", "numbered", "totals", "sessions", "minutes", "quarters", "paid", "settled", "dead-letters")
	a.setTopicConfig("cleanup.policy", "compact", "customers")
	running := a.runBoth(harness.Binary(t))
	a.waitForOrders()
	a.trade(20 * time.Second)

	for _, p := range running {
		p.Stop()
	}
	a.run(harness.Binary(t), "b", "--finish").ExpectExit(0)
	a.shop.expectResults(t, a.Env)
}

func (a *application) waitForOneMember(state string) {
	harness.Eventually(a.t, func() error {
		groups, err := a.Admin.DescribeGroups(a.t.Context(), a.App)
		if g := groups[a.App]; err == nil && (g.State != state || len(g.Members) != 1) {
			return fmt.Errorf("the group is %s, with %d members", g.State, len(g.Members))
		}
		return err
	})
}

func (a *application) setTopicConfig(name, value string, topics ...string) {
	for _, topic := range topics {
		altered, err := a.Admin.AlterTopicConfigs(a.t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, a.Topic(topic))
		harness.Check(a.t, err)
		harness.Check(a.t, altered[0].Err)
	}
}
