package kafka

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// brokers is a fake cluster of three, with the topic "in" of one partition.
type brokers struct {
	*kfake.Cluster
	t *testing.T
	// ctx bounds what a fault would make wait for ever.
	ctx context.Context
}

func newBrokers(t *testing.T) brokers {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	b := brokers{kfake.MustCluster(kfake.NumBrokers(3), kfake.SeedTopics(1, "in")), t, ctx}
	t.Cleanup(b.Close)
	t.Cleanup(cancel)
	return b
}

func (b brokers) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b brokers) connect() *Cluster {
	cluster, err := Connect(b.ctx, config.Settings{ApplicationID: "app", Brokers: b.ListenAddrs()}, slog.New(slog.DiscardHandler))
	b.check(err)
	b.t.Cleanup(func() { cluster.Close() })
	return cluster
}

// answer shows every request to reply, whose nil leaves it to the fake.
func (b brokers) answer(reply func(node int32, request kmsg.Request) kmsg.Response) {
	b.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		response := reply(b.CurrentNode(), request)
		return response, nil, response != nil
	})
}
