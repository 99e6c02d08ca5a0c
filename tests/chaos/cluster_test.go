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
	return startBroker(t, 1, startController(t), "controlled.shutdown.enable=false")
}

// startController returns the property by which brokers find it.
func startController(t *testing.T, properties ...string) (voters string) {
	address := harness.Loopback(harness.FreePorts(t, 1))
	voters = "controller.quorum.voters=100@" + address
	harness.StartKafka(t, append(properties, "process.roles=controller", "node.id=100", "listeners=CONTROLLER://"+address, voters,
		fmt.Sprint("broker.session.timeout.ms=", brokerSession.Milliseconds()))...)
	return voters
}

func startBroker(t *testing.T, id int, properties ...string) *harness.Kafka {
	address := harness.Loopback(harness.FreePorts(t, 1))
	broker := harness.StartKafka(t, append(properties,
		"process.roles=broker", fmt.Sprint("node.id=", id), "listeners=PLAINTEXT://"+address, "broker.heartbeat.interval.ms=500")...)
	broker.Address = address
	return broker
}

func restart(broker *harness.Kafka) fault {
	return fault{"restart broker", func(f *fleet, _ *instance) {
		if f.random.IntN(2) == 0 {
			broker.Kill()
		} else {
			broker.Stop()
		}
		time.Sleep(brokerSession)
		broker.Start()
	}}
}
