package kafka

import (
	"log/slog"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/config"
)

func TestALaggingBrokerDoesNotHideATopic(t *testing.T) {
	const brokers, lagging = 3, 2
	fake := kfake.MustCluster(kfake.NumBrokers(brokers))
	defer fake.Close()
	cluster, err := Connect(t.Context(), config.Settings{ApplicationID: "app", Brokers: fake.ListenAddrs()}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	before, err := metadataRequest("new").RequestWith(t.Context(), cluster.admin)
	if err != nil || before.Topics[0].ErrorCode != kerr.UnknownTopicOrPartition.Code {
		t.Fatalf("got %+v: %v", before, err)
	}
	fake.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return before, nil, fake.CurrentNode() == lagging && len(request.(*kmsg.MetadataRequest).Topics) > 0
	})

	if _, err := cluster.CreateMissing(t.Context(), []TopicSpec{{Name: "new", Partitions: 2}}); err != nil {
		t.Fatal(err)
	}
	for range 5 * brokers {
		if found, err := cluster.Topics(t.Context(), "new"); err != nil || found["new"].Partitions != 2 {
			t.Fatalf("got %v: %v", found, err)
		}
	}

	if _, err := cluster.Admin().DeleteTopic(t.Context(), "new"); err != nil {
		t.Fatal(err)
	}
	if found, err := cluster.Topics(t.Context(), "new"); err != nil || len(found) != 0 {
		t.Fatalf("after its deletion, got %v: %v", found, err)
	}
}
