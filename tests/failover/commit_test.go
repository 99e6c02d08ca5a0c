package failover

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/failover/proxy"
	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

func TestKillAtEachStepOfACommit(t *testing.T) {
	under(t, exactlyOnce, func(t *testing.T, guarantee string) {
		a := newApp(t, guarantee, 1, noCache)
		process := a.startBehindProxy("a")
		a.round(20)
		for _, step := range []struct {
			key     kmsg.Key
			arrives bool
		}{{kmsg.Produce, true}, {kmsg.TxnOffsetCommit, false}, {kmsg.EndTxn, false}, {kmsg.EndTxn, true}} {
			victim := process
			killed := a.on(1, step.key, func(e *proxy.Exchange) {
				if step.arrives {
					e.Forward()
				}
				victim.Kill()
				e.HangUp()
			})
			a.send(20)
			killed()
			// An aborted write on disk would show in the counts that follow.
			process = a.startBehindProxy("a")
			a.round(20)
		}
	})
}

func TestACommitWithAnUnknownOutcomeIsSettledByReadingKafka(t *testing.T) {
	answer := func(code *kerr.Error) func(*proxy.Exchange) {
		return func(e *proxy.Exchange) {
			e.Rewrite(func(r kmsg.Response) { r.(*kmsg.EndTxnResponse).ErrorCode = code.Code })
		}
	}
	loseAnswer := func(e *proxy.Exchange) {
		e.Forward()
		e.HangUp()
	}
	under(t, exactlyOnce, func(t *testing.T, guarantee string) {
		a := newApp(t, guarantee, 1)
		process := a.startBehindProxy("a")
		a.round(20)
		for _, act := range []func(*proxy.Exchange){loseAnswer, (*proxy.Exchange).HangUp, answer(kerr.UnknownServerError), answer(kerr.ProducerFenced)} {
			logged, acted := len(process.Log()), a.on(1, kmsg.EndTxn, act)
			a.send(20)
			acted()
			waitForLogAfter(t, process, logged, dropped)
			a.round(20)
		}
	})
}

// refuse gives the last partition of a Produce an error, although the broker took it.
func refuse(e *proxy.Exchange, code *kerr.Error, logStart int64) {
	e.Rewrite(func(r kmsg.Response) {
		topics := r.(*kmsg.ProduceResponse).Topics
		partition := &topics[len(topics)-1].Partitions[0]
		partition.ErrorCode, partition.LogStartOffset = code.Code, logStart
	})
}

func TestRecordsBufferedAtAnAbortAreNeverSeen(t *testing.T) {
	under(t, exactlyOnce, func(t *testing.T, guarantee string) {
		// Small batches keep most of the output in the producer while the first are sent.
		a := newApp(t, guarantee, 1, "max.request.size=2048")
		a.padding = 100
		a.send(500)
		refused := a.on(2, kmsg.Produce, func(e *proxy.Exchange) { refuse(e, kerr.InvalidProducerEpoch, 0) })
		process := a.startBehindProxy("a")
		refused()
		process.WaitForLog(dropped)
		a.round(500)
	})
}

// When a partition that was purged refuses a batch, franz-go takes a new epoch
// and sends that batch again. What the transaction held before is then aborted.
func TestANewProducerEpochWithinATransactionLosesNothing(t *testing.T) {
	a := newApp(t, v2, 1, "linger.ms=0", "commit.interval.ms=500")
	a.startBehindProxy("a")
	a.round(1)
	refused := a.on(2, kmsg.Produce, func(e *proxy.Exchange) { refuse(e, kerr.UnknownProducerID, 1<<40) })
	// The output goes at once, and the changelog at the commit.
	a.round(1)
	a.round(1)
	refused()
}

func TestALateOffsetCommitCannotRewind(t *testing.T) {
	a := newApp(t, v2, 1)
	process := a.startBehindProxy("a")
	a.round(5)
	held, release := a.newEvent(), a.newEvent()
	arrived := a.on(1, kmsg.TxnOffsetCommit, func(e *proxy.Exchange) {
		e.HangUp()
		held.fire()
		<-release.fired
		e.Forward()
	})
	// With no key there is no output, so the commit has little but offsets.
	a.Produce("in", &kgo.Record{Value: []byte("{}")})
	held.await()
	a.round(5)
	release.fire()
	arrived()

	process.Kill()
	a.start("a")
	a.round(5)
}

func TestALateEndOfATransactionCannotCommitHalfOfTheNext(t *testing.T) {
	long.Only(t)
	a := newApp(t, v2, 1)
	var ends, additions atomic.Int32
	held, release, arrived, halfWay := a.newEvent(), a.newEvent(), a.newEvent(), a.newEvent()
	a.intercept(func(e *proxy.Exchange) {
		switch {
		case e.Key == kmsg.ApiVersions:
			// Without transaction.version 2, one epoch serves many transactions.
			e.Rewrite(func(r kmsg.Response) { r.(*kmsg.ApiVersionsResponse).FinalizedFeatures = nil })
		case e.Key == kmsg.EndTxn && ends.Add(1) == 1:
			e.HangUp()
			held.fire()
			<-release.fired
			e.Forward()
			arrived.fire()
		case e.Key == kmsg.AddOffsetsToTxn && additions.Add(1) == 2:
			halfWay.fire()
			<-arrived.fired
			e.HangUp()
		}
	})
	a.send(1)
	process := a.startBehindProxy("a")
	held.await()
	a.expectExact()
	a.send(1)
	halfWay.await()
	process.Kill()
	release.fire()
	arrived.await()

	a.start("a")
	a.round(1)
}

func TestWorkTooSlowForOneTransactionStillGetsDone(t *testing.T) {
	a := newApp(t, v2, 1, "transaction.timeout.ms=1000", "commit.interval.ms=900", "max.request.size=2048")
	// A step of the task fits in a transaction, and all of them together do not. They take
	// several times the timeout, since the broker looks for overdue transactions only once a second.
	a.intercept(func(e *proxy.Exchange) {
		if e.Key == kmsg.Produce {
			time.Sleep(50 * time.Millisecond)
		}
	})
	for range 600 {
		a.send(20)
	}
	a.startBehindProxy("a").WaitForLog("outlasted transaction.timeout.ms")
	a.expectExact()
}

func TestTransactionsSoonGrowAgainAfterOneHasTimedOut(t *testing.T) {
	long.Only(t)
	a := newApp(t, v2, 1, "transaction.timeout.ms=3000", "commit.interval.ms=2000")
	var commits atomic.Int32
	a.intercept(func(e *proxy.Exchange) {
		if e.Key == kmsg.EndTxn && commits.Add(1) == 2 {
			time.Sleep(5 * time.Second)
		}
	})
	// That is more than a hundred steps of work.
	for range 30 {
		a.send(1000)
	}
	a.startBehindProxy("a").WaitForLog("outlasted transaction.timeout.ms")
	a.expectExact()
	if commits.Load() > 50 {
		t.Errorf("the backlog took %d commits", commits.Load())
	}
}

func TestAnOpenTransactionOnOneInputDoesNotStallTheOthers(t *testing.T) {
	a := newApp(t, v2, 1)
	a.CreateTopics(1, "held")
	a.pipeline = a.Pipeline(`
sources:
  in: {topic: "{{in}}"}
  held: {topic: "{{held}}"}
sinks:
  out: {from: [in, held], topic: "{{out}}"}
`)
	end := a.Transaction("held", harness.Record("k", "late"))
	a.send(1)
	a.start("a")
	harness.ExpectValues(t, a.WaitForRecords("out", 1), "{}")
	end(true)
	harness.ExpectValues(t, a.WaitForRecords("out", 2), "{}", "late")
}
