package kafka

import (
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/config"
)

func TestALaggingBrokerDoesNotHideATopic(t *testing.T) {
	const brokers, lagging, asks = 3, 2, 15
	fake := kfake.MustCluster(kfake.NumBrokers(brokers))
	defer fake.Close()
	connect := func() *Cluster {
		cluster, err := Connect(t.Context(), config.Settings{ApplicationID: "app", Brokers: fake.ListenAddrs()}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { cluster.Close() })
		return cluster
	}
	expect := func(cluster *Cluster, partitions int32) {
		t.Helper()
		if found, err := cluster.Topics(t.Context(), "new"); err != nil || found["new"].Partitions != partitions {
			t.Fatalf("got %v: %v, want %d partitions", found, err, partitions)
		}
	}
	creator := connect()
	before, err := metadataRequest("new").RequestWith(t.Context(), creator.admin)
	if err != nil {
		t.Fatal(err)
	}
	var requests atomic.Int32
	fake.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		if len(request.(*kmsg.MetadataRequest).Topics) == 0 {
			return nil, nil, false
		}
		requests.Add(1)
		return before, nil, fake.CurrentNode() == lagging
	})

	for range asks {
		expect(creator, 0)
	}
	if got := requests.Load(); got != asks+brokers {
		t.Errorf("polling %d times for a missing topic took %d requests", asks, got)
	}

	if _, err := creator.CreateMissing(t.Context(), []TopicSpec{{Name: "new", Partitions: 2}}); err != nil {
		t.Fatal(err)
	}
	for range asks {
		expect(creator, 2)
		expect(connect(), 2)
	}

	if _, err := creator.Admin().DeleteTopic(t.Context(), "new"); err != nil {
		t.Fatal(err)
	}
	expect(creator, 0)
}
