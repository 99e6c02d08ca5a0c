//go:build unix

package api

import (
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestAnOwnerThatWasFrozenDoesNotAnswerFromItsOldState(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(2, "in", "names")
	pipeline := env.Pipeline(`
settings:
  session.timeout.ms: 2000
  heartbeat.interval.ms: 200` + tablePipeline)
	a, b := start(t, env, "a", pipeline), start(t, env, "b", pipeline)
	awaitTasks(t, []*instance{a, b}, 1, 0)
	partition := b.ownPartition()
	const path = "/v1/stores/latest/keys/k"
	env.ProduceTo("in", partition, harness.Record("k", "before"))
	b.await(path, 200, "before")

	b.Signal(syscall.SIGSTOP)
	awaitTasks(t, []*instance{a}, 2, 0)
	env.ProduceTo("in", partition, harness.Record("k", "after"))
	a.await(path, 200, "after")

	// The system accepts these, so that they are waiting when the process wakes.
	var waiting []net.Conn
	for range 10 {
		connection, err := net.Dial("tcp", strings.TrimPrefix(b.url, "http://"))
		harness.Check(t, err)
		defer connection.Close()
		harness.Check(t, connection.SetDeadline(time.Now().Add(harness.Patience)))
		_, err = fmt.Fprintf(connection, "GET %s HTTP/1.0\r\nHost: localhost\r\n\r\n", path)
		harness.Check(t, err)
		waiting = append(waiting, connection)
	}
	b.Signal(syscall.SIGCONT)
	for _, connection := range waiting {
		got, err := io.ReadAll(connection)
		harness.Check(t, err)
		if text := string(got); !strings.HasPrefix(text, "HTTP/1.0 503") && !strings.Contains(text, `"value":"after"`) {
			t.Fatalf("the old owner answered %s", text)
		}
	}
	b.await(path, 200, "after")
}
