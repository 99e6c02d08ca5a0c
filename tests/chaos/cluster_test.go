//go:build ci

package chaos

import (
	"fmt"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const brokerSession = 5 * time.Second

// startCluster starts a broker that can be restarted safely.
//
// A transaction coordinator of Kafka 4.4.0 writes no marker to a partition that
// has no leader, and still calls the transaction complete. It then hangs for
// ever. So a lone broker must never coordinate while its partitions are
// leaderless, as it does for a moment in a controlled shutdown, and in a start
// before it has been fenced. Fencing it meanwhile takes a separate controller.
func startCluster(t *testing.T) *harness.Kafka {
	port := harness.FreePorts(t, 2)
	address, controller := harness.Loopback(port), harness.Loopback(port+1)
	voters := "controller.quorum.voters=2@" + controller
	harness.StartKafka(t, "process.roles=controller", "node.id=2", "listeners=CONTROLLER://"+controller, voters,
		fmt.Sprint("broker.session.timeout.ms=", brokerSession.Milliseconds()))
	broker := harness.StartKafka(t, "process.roles=broker", "listeners=PLAINTEXT://"+address, voters,
		"broker.heartbeat.interval.ms=500", "controlled.shutdown.enable=false")
	broker.Address = address
	return broker
}

func (f *fleet) restartBroker(*instance) {
	if f.random.IntN(2) == 0 {
		f.broker.Kill()
	} else {
		f.broker.Stop()
	}
	time.Sleep(brokerSession)
	f.broker.Start()
}
