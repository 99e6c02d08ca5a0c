package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/wasmstreams/wasmstreams/host/internal/config"
)

func TestPartitionForMatchesJava(t *testing.T) {
	// What org.apache.kafka.common.utils.Utils.murmur2 returns.
	for key, want := range map[string]int32{"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536, "abc": 479470107} {
		if got := int32(murmur2([]byte(key))); got != want {
			t.Errorf("murmur2(%q) = %d, want %d", key, got, want)
		}
	}
	reference := kgo.StickyKeyPartitioner(nil).ForTopic("t")
	rapid.Check(t, func(t *rapid.T) {
		key, n := append([]byte{}, rapid.SliceOf(rapid.Byte()).Draw(t, "key")...), rapid.Int32Range(1, 1000).Draw(t, "n")
		if got, want := PartitionFor(key, n), reference.Partition(&kgo.Record{Key: key}, int(n)); int(got) != want {
			t.Fatalf("got partition %d, want %d", got, want)
		}
	})
}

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
	consumer.Assign(Partition{Topic: "large"}, 0, 0)
	polled, err := consumer.Poll(t.Context(), time.Minute)
	must(err)
	if len(polled) != 1 || len(polled[0].Records[0].Value) != size {
		t.Errorf("the record did not come, in %d results", len(polled))
	}
}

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

func TestABrokerThatHangsUpIsNotBlamedOnTLS(t *testing.T) {
	guess := &kgo.ErrFirstReadEOF{}
	err := Explain(Explain(fmt.Errorf("committing: %w", guess)))
	if err.Error() != "committing: the broker closed the connection" || !Transient(err) || !errors.Is(err, guess) {
		t.Fatal(err)
	}
}

func TestExplainAdvisesOnceAndKeepsTheCause(t *testing.T) {
	err := Explain(Explain(TopicError("orders", "Read", kerr.TopicAuthorizationFailed)))
	if !errors.Is(err, kerr.TopicAuthorizationFailed) || !Fatal(err) || strings.Count(err.Error(), "\n") != 1 || !strings.Contains(err.Error(), `ACL Read on topic "orders"`) {
		t.Fatal(err)
	}
	if passing := kerr.NotCoordinator; Fatal(passing) || Explain(passing).Error() != passing.Error() || Explain(nil) != nil || Fatal(nil) {
		t.Fatal("an error that passes was explained")
	}
}
