package harness

import (
	"math/rand/v2"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
)

// Kafka is an Apache Kafka broker of one test's own. It needs Java and Maven,
// so only tests with the build tag ci may use it.
type Kafka struct {
	// Address is that of the plaintext listener, unless properties changed it.
	Address string

	t       testing.TB
	dir     string
	process *Process
}

// StartKafka starts a broker with extra NAME=VALUE properties.
func StartKafka(t testing.TB, properties ...string) *Kafka {
	t.Helper()
	port := FreePorts(t, 2)
	k := &Kafka{Address: Loopback(port), t: t, dir: t.TempDir()}
	StartCommand(t, KafkaScript(append([]string{"configure", k.dir, strconv.Itoa(port)}, properties...)...)).ExpectExit(0)
	k.Start()
	return k
}

// KafkaScript returns the command tests/kafka/kafka.sh with args.
func KafkaScript(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(Root(), "tests", "kafka", "kafka.sh"), args...)
}

// Start starts the broker again after Stop or Kill, and waits until it is ready.
func (k *Kafka) Start() {
	k.t.Helper()
	k.process = StartCommand(k.t, KafkaScript("serve", k.dir))
	k.process.WaitForLog("Kafka Server started")
}

// Stop shuts the broker down in an orderly way.
func (k *Kafka) Stop() {
	k.t.Helper()
	k.process.Signal(syscall.SIGTERM)
	k.process.Wait()
}

// Signal sends the broker a signal.
func (k *Kafka) Signal(signal syscall.Signal) { k.process.Signal(signal) }

// Kill is kill -9.
func (k *Kafka) Kill() { k.process.Kill() }

// Loopback returns the address of a port on this machine.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

var portsGivenOut sync.Map

// FreePorts returns the first of n consecutive free ports. They lie below those
// that the system hands out, so they stay free while their server is down.
func FreePorts(t testing.TB, n int) int {
	t.Helper()
	for range 100 {
		first, free := 20000+rand.IntN(12000), 0
		for free < n && reservePort(first+free) {
			free++
		}
		if free == n {
			return first
		}
	}
	t.Fatal("no free ports")
	return 0
}

func reservePort(port int) bool {
	if _, taken := portsGivenOut.LoadOrStore(port, true); taken {
		return false
	}
	listener, err := net.Listen("tcp", Loopback(port))
	return err == nil && listener.Close() == nil
}
