//go:build ci

package safety

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// This broker has the defaults of the transaction log, and deletes old records promptly.
func TestOnALoneBroker(t *testing.T) {
	t.Parallel()
	broker := harness.StartKafka(t, "transaction.state.log.replication.factor=3", "transaction.state.log.min.isr=2",
		"log.retention.check.interval.ms=500", "log.initial.task.delay.ms=0")
	const atLeastOnce = "settings:\n  processing.guarantee: at_least_once\n"
	run := func(name, pipeline string, test func(*testing.T, *app)) {
		t.Run(name, func(t *testing.T) {
			env := harness.NewOn(t, broker.Address)
			env.CreateTopic("in", 1, map[string]string{"retention.ms": "-1"})
			env.CreateTopics(1, "out")
			test(t, &app{Env: env, t: t, pipeline: env.Pipeline(pipeline)})
		})
	}
	old := func(value string) *kgo.Record {
		return &kgo.Record{Key: []byte("k"), Value: []byte(value), Timestamp: time.Now().AddDate(0, -1, 0)}
	}

	run("transactions are refused with advice", counting, func(_ *testing.T, a *app) {
		a.expectStop("cannot do transactions", "transaction.state.log.replication.factor=1", "at_least_once")
	})
	run("an old result for a topic that would not keep it", atLeastOnce+"topics:\n  \"{{out}}\": {}\n"+deadLettering, func(_ *testing.T, a *app) {
		a.Produce("in", old("1"))
		a.expectStop("Kafka would delete it within minutes", "retention.ms=-1")
	})
	run("an old dead letter for a topic that would not keep it", atLeastOnce+deadLettering, func(t *testing.T, a *app) {
		a.CreateTopics(1, "dead-letters")
		a.Produce("in", old("x"))
		a.drain()
		if age := time.Since(a.WaitForRecords("dead-letters", 1)[0].Timestamp); age > time.Hour {
			t.Errorf("the letter is %v old", age)
		}
	})
	run("a global whose topic has expired", atLeastOnce+lookingUp, func(t *testing.T, a *app) {
		a.CreateTopics(1, "prices")
		process := a.Start("a", a.pipeline)
		process.WaitForLog("Started")
		a.Produce("prices", old("1"))
		const says = "has lost 1 offsets, as by its retention"
		process.ExpectExit(1, says)
		a.Start("new", a.pipeline).ExpectExit(1, says, "accept.data.loss")
		if log := a.drain(a.accept("prices")).Log(); !strings.Contains(log, "rebuilding") {
			t.Errorf("the old copy was kept: %s", log)
		}
	})
}
