//go:build ci

package failover

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/failover/proxy"
)

func TestTheTimeOfAFreezeDoesNotMakeATransactionAHangingOne(t *testing.T) {
	const alarm = "a hanging transaction holds its offsets"
	a := newApp(t, v2, 1, "transaction.timeout.ms=1000")
	waiting := a.newEvent()
	var joined atomic.Bool
	a.intercept(func(e *proxy.Exchange) {
		if e.Key == kmsg.SyncGroup {
			joined.Store(true)
		}
		if e.Key != kmsg.OffsetFetch || !joined.Load() {
			return
		}
		e.Rewrite(func(response kmsg.Response) {
			for _, group := range response.(*kmsg.OffsetFetchResponse).Groups {
				for _, topic := range group.Topics {
					for i := range topic.Partitions {
						topic.Partitions[i].ErrorCode = kerr.UnstableOffsetCommit.Code
					}
				}
			}
			waiting.fire()
		})
	})
	process := a.startBehindProxy("a")
	waiting.await()
	time.Sleep(time.Second)

	// The alarm comes 15 s after the timeout, and the instance looks every 2 s.
	process.Signal(syscall.SIGSTOP)
	time.Sleep(17 * time.Second)
	process.Signal(syscall.SIGCONT)
	time.Sleep(5 * time.Second)
	if strings.Contains(process.Log(), alarm) {
		t.Fatal("the instance has raised the alarm as soon as it woke")
	}
	process.WaitForLog(alarm)
}
