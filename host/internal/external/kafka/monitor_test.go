package kafka

import (
	"bytes"
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestOutagesAreLoggedSparingly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		monitor := newConnectionMonitor(slog.New(slog.NewTextHandler(&out, nil)))
		monitor.start()
		attempt := func(err error) {
			monitor.OnBrokerConnect(kgo.BrokerMetadata{Host: "kafka", Port: 9092}, 0, nil, err)
			time.Sleep(time.Second)
		}
		refused := &net.OpError{Op: "dial", Err: errors.New("refused")}
		for range 35 {
			attempt(refused)
		}
		for range 10 {
			attempt(nil)
			attempt(refused)
		}
		if log := out.String(); strings.Count(log, "Cannot connect") != 2 || strings.Count(log, "is back") != 1 || !strings.Contains(log, "broker=kafka:9092 after=35s") {
			t.Fatal(log)
		}
	})
}
