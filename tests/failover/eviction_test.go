//go:build unix

package failover

import (
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/failover/proxy"
	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// It freezes with its offsets in a transaction that lacks only its end, and
// that outlives its session. The new owner must wait for the outcome.
func TestAFrozenInstanceRejoinsByItself(t *testing.T) {
	under(t, exactlyOnce, func(t *testing.T, guarantee string) {
		a := newApp(t, guarantee, 2, shortSession, "transaction.timeout.ms=3000")
		sleeper := a.startBehindProxy("a")
		a.round(20)
		frozen := a.on(1, kmsg.TxnOffsetCommit, func(e *proxy.Exchange) {
			e.Forward()
			sleeper.Signal(syscall.SIGSTOP)
		})
		a.send(20)
		frozen()
		heir := a.start("b")
		a.round(20)

		logged := len(sleeper.Log())
		sleeper.Signal(syscall.SIGCONT)
		waitForLogAfter(t, sleeper, logged, "Assigned tasks")
		a.round(20)
		heir.Stop()
		a.round(20)
	})
}

func TestAnEvictedInstanceCannotOverwriteTheChangelog(t *testing.T) {
	a := newApp(t, atLeastOnce, 1, shortSession)
	evicted := a.startBehindProxy("a")
	a.round(1)
	// The output gets through, and the count of 2 for the changelog stays in the producer.
	cut := a.on(2, kmsg.Produce, func(e *proxy.Exchange) {
		a.proxy.Cut()
		e.HangUp()
	})
	a.send(1)
	cut()
	heir := a.start("b")
	a.send(1)
	a.WaitCommitted("in")
	heir.Stop()

	logged := len(evicted.Log())
	a.proxy.Mend()
	waitForLogAfter(t, evicted, logged, "Assigned tasks")
	a.send(1)
	a.WaitCommitted("in")
	if got := harness.Latest(a.Read("out"))["0"]; got != countOf(4) {
		t.Errorf("the last count is %s, want 4", got)
	}
}
