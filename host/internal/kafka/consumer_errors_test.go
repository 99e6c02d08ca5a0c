package kafka

import (
	"errors"
	"log/slog"
	"net"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestOnlyErrorsThatTheClientGivesUpOnEndAConsumer(t *testing.T) {
	for cause, fatal := range map[error]bool{
		&net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}: false,
		&net.DNSError{Err: "no such host", IsNotFound: true}:  false,
		errors.New("the batch has a wrong checksum"):          true,
	} {
		c := &Consumer{cluster: &Cluster{log: slog.New(slog.DiscardHandler)}, cursors: map[Partition]*cursor{{Topic: "in"}: {}}}
		if _, err := c.accept(nil, "in", &kgo.FetchPartition{Err: cause}); (err != nil) != fatal {
			t.Errorf("%v gave %v", cause, err)
		}
	}
}
