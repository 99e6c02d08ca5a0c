package safety

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

const changelog = "counts-changelog"

func (a *app) repair(instance string, args ...string) *harness.Process {
	a.t.Helper()
	return a.Run(append([]string{"repair", a.pipeline, "--set", "state.dir=" + a.StateDir(instance)}, args...)...)
}

// allowTruncation creates the changelog with a policy under which Kafka lets records be deleted.
func (a *app) allowTruncation(partitions int32) {
	a.CreateTopic(changelog, partitions, map[string]string{"cleanup.policy": "compact,delete", "retention.ms": "-1"})
}

func TestALostChangelogStopsAndIsRepairedFromTheLocalCopy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		damage func(*app)
		says   string
	}{
		"deleted": {func(a *app) { a.DeleteTopic(changelog) }, "was deleted, with all"},
		"recreated": {func(a *app) {
			a.DeleteTopic(changelog)
			a.allowTruncation(2)
		}, "and created again"},
		"truncated": {func(a *app) { a.deleteRecords(changelog, 1, 3) }, "has lost its first 3 offsets"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, 2, counting)
			a.allowTruncation(2)
			a.send()
			a.drain()
			a.repair("a").ExpectExit(0).WaitForStdout("nothing was changed")
			c.damage(a)
			a.expectStop(c.says, "wasmstreams repair", "accept.data.loss="+a.Topic(changelog))
			a.Start("new", a.pipeline, "--drain").ExpectExit(1, c.says)
			a.repair("new").ExpectExit(1, "this machine has no copy")

			a.repair("a").ExpectExit(0).WaitForStdout("back to " + a.Topic(changelog) + "[1]")
			a.send()
			a.Drain("new", a.pipeline)
			a.send()
			a.drain()
			a.expectCounts(3)
		})
	}
}

func TestAChangelogLostWhileRunningCostsNoCommittedState(t *testing.T) {
	t.Parallel()
	for _, busy := range []bool{false, true} {
		t.Run(fmt.Sprint("busy=", busy), func(t *testing.T) {
			a := newApp(t, 2, counting)
			a.send()
			process := a.Start("a", a.pipeline)
			a.awaitCounts(1)
			a.DeleteTopic(changelog)
			if busy {
				a.send()
			}
			process.ExpectExit(1, "was deleted", "wasmstreams repair")
			a.repair("a").ExpectExit(0)
			if !busy {
				a.send()
			}
			a.Drain("new", a.pipeline)
			a.expectCounts(2)
		})
	}
}

func TestACopyThatIsBehindIsWrittenBackOnlyOnRequest(t *testing.T) {
	a := newApp(t, 1, counting)
	a.send()
	a.drain()
	a.send()
	a.Drain("later", a.pipeline)
	a.DeleteTopic(changelog)
	a.repair("a").ExpectExit(1, "copy lacks its last", "accept.data.loss")
	a.repair("a", a.accept(changelog)).ExpectExit(0)
	a.send()
	a.Drain("later", a.pipeline)
	a.awaitCounts(2)
}

func TestRepairKeepsTimers(t *testing.T) {
	a := newApp(t, 1, strings.Replace(counting, "{fields:", "{window: {size: 1m}, emit: final, fields:", 1))
	first := harness.Record("early", "{}")
	first.Timestamp = time.Now().Add(-time.Hour)
	a.Produce("in", first)
	a.drain()
	a.DeleteTopic(changelog)
	a.repair("a").ExpectExit(0)
	a.Produce("in", &kgo.Record{Key: []byte("late"), Value: []byte("{}"), Timestamp: first.Timestamp.Add(300e9)})
	a.Drain("new", a.pipeline)
	if got := a.Read("out"); len(got) != 1 || string(got[0].Key) != "early" {
		t.Errorf("the closed windows are %q", harness.Values(got))
	}
}

func TestAcceptingALostChangelogDropsEveryCopy(t *testing.T) {
	a := newApp(t, 2, counting)
	for _, instance := range []string{"b", "a"} {
		a.send()
		a.Drain(instance, a.pipeline)
	}
	a.DeleteTopic(changelog)
	a.send()
	a.drain(a.accept(changelog))
	a.awaitCounts(1)
	a.send()
	a.Drain("b", a.pipeline)
	a.awaitCounts(2)
}

func TestAStandbyKeepsItsCopyWhenTheChangelogIsLost(t *testing.T) {
	a := newApp(t, 1, counting)
	a.send()
	const standby = "--set=num.standby.replicas=1"
	active := a.Start("a", a.pipeline, standby)
	a.awaitCounts(1)
	follower := a.Start("b", a.pipeline, standby)
	follower.WaitForLog("Standby has caught up")
	a.DeleteTopic(changelog)
	active.ExpectExit(1, "was deleted")
	follower.ExpectExit(1, "was deleted")
	a.repair("b").ExpectExit(0)
	a.send()
	a.Drain("new", a.pipeline)
	a.expectCounts(2)
}

// Offset metadata of version 1 names its changelogs, and says no more of them.
func TestALostChangelogIsNoticedUnderOffsetsOfVersion1(t *testing.T) {
	a := newApp(t, 1, counting)
	a.send()
	a.drain()
	a.DeleteTopic("task-commits")
	a.commitOffset(keys, fmt.Sprintf(`{"wasmstreams":1,"time":1,"changelogs":{"counts":%q}}`, a.Topic(changelog)))
	a.DeleteTopic(changelog)
	a.expectStop("was deleted, with all that it held")
	a.allowTruncation(1)
	a.expectStop("and created again")
	a.repair("a").ExpectExit(1, "no commit says")
	a.repair("a", a.accept(changelog)).ExpectExit(0)
	a.send()
	a.drain()
	a.expectCounts(2)
}

func TestTheLocalCopyOutlivesWhateverIsLostWithTheChangelog(t *testing.T) {
	t.Parallel()
	for _, also := range []string{"task-commits", "counts-repartition"} {
		t.Run(also, func(t *testing.T) {
			a := newApp(t, 2, countingBehindRepartition)
			a.send()
			a.drain()
			a.DeleteTopic(changelog)
			a.DeleteTopic(also)
			a.Start("a", a.pipeline, "--drain", a.accept(also)).ExpectExit(1, "wasmstreams repair")
			a.repair("a", a.accept(changelog)).ExpectExit(0).WaitForStdout("Wrote")
			a.send()
			a.drain(a.accept(also))
			a.expectCounts(2)
		})
	}
}

func TestARepairOfOneStoreHidesNoLossOfAnother(t *testing.T) {
	a := newApp(t, 1, strings.NewReplacer("  counts: {from: in,", "  latest: {from: in, plugin: table, stores: [latest]}\n  counts: {from: in,").Replace(counting))
	a.send()
	a.drain()
	a.commitOffset(keys, fmt.Sprintf(`{"wasmstreams":1,"time":1,"changelogs":{"counts":%q,"latest":%q}}`, a.Topic(changelog), a.Topic("latest-changelog")))
	for _, topic := range []string{"task-commits", changelog, "latest-changelog"} {
		a.DeleteTopic(topic)
	}
	a.repair("a", a.accept("latest-changelog")).ExpectExit(1, a.Topic(changelog))
	a.expectStop(a.Topic(changelog), "was deleted")
	a.repair("a").ExpectExit(0)
	a.send()
	a.drain()
	a.expectCounts(2)
}

func TestAChangelogTruncatedWhileRunningStops(t *testing.T) {
	a := newApp(t, 1, counting)
	a.allowTruncation(1)
	a.send()
	process := a.Start("a", a.pipeline)
	a.awaitCounts(1)
	a.deleteRecords(changelog, 0, 3)
	process.ExpectExit(1, "has lost its first 3 offsets")
	a.repair("a").ExpectExit(0)
	a.send()
	a.Drain("new", a.pipeline)
	a.expectCounts(2)
}

func TestAHangingTransactionMakesTheInstanceUnhealthy(t *testing.T) {
	long.Only(t)
	a := newApp(t, 1, counting)
	a.send()
	a.drain()
	end := a.Transaction(changelog, harness.Record("never", "committed"))
	address := harness.Loopback(harness.FreePorts(t, 1))
	process := a.Start("a", a.pipeline, "--set", "application.server="+address, "--set", "transaction.timeout.ms=2000")
	awaitHealth := func(status int, text string) {
		t.Helper()
		harness.Eventually(t, func() error {
			got, body, err := get(t, address, "/healthz")
			if got != status || !strings.Contains(body, text) {
				return errors.Join(err, fmt.Errorf("/healthz answers %d %s", got, body))
			}
			return nil
		})
	}
	awaitHealth(http.StatusServiceUnavailable, "a hanging transaction")
	process.WaitForLog(a.Topic(changelog) + "[0] offset")
	end(false)
	awaitHealth(http.StatusOK, "running")
}
