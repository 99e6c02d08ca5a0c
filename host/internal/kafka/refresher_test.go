package kafka

import (
	"context"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/config"
)

func TestOffsetsAreReadFromTheNextCoordinator(t *testing.T) {
	fake := kfake.MustCluster(kfake.NumBrokers(3))
	defer fake.Close()
	cluster, err := Connect(t.Context(), config.Settings{ApplicationID: "app", Brokers: fake.ListenAddrs()}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	read := func() error {
		_, err := cluster.Committed(ctx, false, nil)
		return err
	}
	if err := read(); err != nil {
		t.Fatal(err)
	}
	if err := fake.RemoveNode(fake.CoordinatorFor("app")); err != nil {
		t.Fatal(err)
	}
	// A removed node would go on answering on the connections that it has.
	fake.ControlKey(int16(kmsg.OffsetFetch), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, io.EOF, true })
	if err := cluster.Persist(ctx, "reading", read); err != nil {
		t.Fatal(err)
	}
}
