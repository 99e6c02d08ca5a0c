package kafka

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

func TestRacingInstancesCreateEachTopicOnce(t *testing.T) {
	settings := config.Settings{ApplicationID: "app", Embedded: true, StateDir: t.TempDir(), ReplicationFactor: 3}
	specs := []TopicSpec{{Name: "a", Partitions: 3, Configs: map[string]string{"cleanup.policy": "compact"}}, {Name: "b", Partitions: 1}}
	var clusters [3]*Cluster
	for i := range clusters {
		cluster, err := Connect(t.Context(), settings, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		defer cluster.Close()
		clusters[i] = cluster
	}
	var created [3][]string
	var failures [3]error
	var racers sync.WaitGroup
	for i, cluster := range clusters {
		racers.Go(func() { created[i], failures[i] = cluster.CreateMissing(t.Context(), specs) })
	}
	racers.Wait()
	if all := slices.Sorted(slices.Values(slices.Concat(created[:]...))); !slices.Equal(all, []string{"a", "b"}) || errors.Join(failures[:]...) != nil {
		t.Fatalf("created %q: %v", created, failures)
	}

	cluster := clusters[0]
	before, err := cluster.Topics(t.Context(), "a", "absent")
	if err != nil || len(before) != 1 || before["a"].Partitions != 3 {
		t.Fatalf("got %v: %v", before, err)
	}
	if configs, err := cluster.TopicConfigs(t.Context(), "a", "b"); configs["a"]["cleanup.policy"] != "compact" || configs["b"]["cleanup.policy"] != "delete" {
		t.Fatalf("got %v: %v", configs, err)
	}
	if _, err := clusters[1].Admin().DeleteTopic(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	if _, err := clusters[1].CreateMissing(t.Context(), specs); err != nil {
		t.Fatal(err)
	}
	if after, err := cluster.Topics(t.Context(), "a"); err != nil || after["a"].ID == before["a"].ID {
		t.Fatalf("the recreated topic kept its id: %v", err)
	}
}

func TestABatchAboveTheClientsDefaultLimitsIsWrittenAndRead(t *testing.T) {
	const size = minFrameLimit + 1
	settings := config.Settings{ApplicationID: "app", Embedded: true, StateDir: t.TempDir(), MaxRequestSize: size + 128, Compression: "none"}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := Connect(t.Context(), settings, slog.New(slog.DiscardHandler))
	must(err)
	defer cluster.Close()
	_, err = cluster.CreateMissing(t.Context(), []TopicSpec{{Name: "large", Configs: map[string]string{"max.message.bytes": "200000000"}}})
	must(err)
	must(cluster.admin.ProduceSync(t.Context(), &kgo.Record{Topic: "large", Value: make([]byte, size)}).FirstErr())

	// The reader of an input does not know how large its writer's batches are.
	cluster.settings.MaxRequestSize = 1 << 20
	consumer, err := cluster.Consumer("reader")
	must(err)
	defer consumer.Close()
	consumer.Assign(topiclog.Partition{Topic: "large"}, 0, 0)
	polled, err := consumer.Poll(t.Context(), time.Minute)
	must(err)
	if len(polled) != 1 || len(polled[0].Records[0].Value) != size {
		t.Errorf("the record did not come, in %d results", len(polled))
	}
}
