package kafka

import (
	"bytes"
	"errors"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

func TestOnlyAnUndecodableBatchEndsAConsumer(t *testing.T) {
	for fetched, fatal := range map[*kgo.FetchPartition]bool{
		{Err: &net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}}:          false,
		{Err: errors.New("the token endpoint gave HTTP 503")}:                 false,
		{Err: errors.New("the answer is too large"), Partition: -1}:           false,
		{Err: kerr.UnknownServerError, HighWatermark: 9}:                      false,
		{Err: errors.New("the batch has a wrong checksum"), HighWatermark: 9}: true,
	} {
		var log bytes.Buffer
		c := &consumer{cluster: &Cluster{log: slog.New(slog.NewTextHandler(&log, nil))}, cursors: map[topiclog.Partition]*cursor{{Topic: "in"}: {}}}
		for range 2 {
			if _, err := c.accept(nil, "in", fetched); (err != nil) != fatal {
				t.Errorf("%v gave %v", fetched.Err, err)
			}
		}
		if !fatal && strings.Count(log.String(), fetched.Err.Error()) != 1 {
			t.Errorf("%v was logged as %q", fetched.Err, &log)
		}
	}
}
