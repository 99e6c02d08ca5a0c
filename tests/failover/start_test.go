package failover

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/failover/proxy"
)

func TestAStartOutlastsABrokerThatHangsUpOnNewConnections(t *testing.T) {
	a := newApp(t, v2, 1)
	// Each client loses its first request of each kind, and then its next connection.
	var seen, reconnects sync.Map
	a.proxy.Intercept(func(e *proxy.Exchange) {
		if e.Key == kmsg.ApiVersions {
			if _, due := reconnects.LoadAndDelete(e.ClientID); due {
				e.HangUp()
			}
		} else if _, before := seen.LoadOrStore(fmt.Sprint(e.ClientID, e.Key), true); !before && !strings.HasSuffix(e.ClientID, "-probe") {
			reconnects.Store(e.ClientID, true)
			e.HangUp()
		}
	})
	a.startBehindProxy("a").WaitForTasks()
	a.round(1)
}

func TestAFirstJoinThatArrivesLateIsNotTakenForAnotherProcess(t *testing.T) {
	a := newApp(t, v2, 1)
	release := a.newEvent()
	arrived := a.on(1, kmsg.JoinGroup, func(e *proxy.Exchange) {
		e.HangUp()
		<-release.fired
		e.Forward()
	})
	process := a.startBehindProxy("a")
	a.round(1)
	release.fire()
	arrived()
	process.WaitForLog("has arrived late")
	a.round(1)
}
