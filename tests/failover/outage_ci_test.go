//go:build ci

package failover

import (
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/failover/proxy"
)

// It takes as long as a stopping process waits for the broker.
func TestAStopWithNoBrokerGivesUpAndLosesNothing(t *testing.T) {
	under(t, exactlyOnce, func(t *testing.T, guarantee string) {
		a := newApp(t, guarantee, 2)
		process := a.startBehindProxy("a")
		a.round(20)
		cut := a.on(1, kmsg.Produce, func(*proxy.Exchange) { a.proxy.Cut() })
		a.send(20)
		cut()
		process.Signal(syscall.SIGTERM)
		process.ExpectExit(1, "gave up on the last commit")
		a.start("a")
		a.round(20)
	})
}
