package embedded

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

var quiet = slog.New(slog.DiscardHandler)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, dir string) *Broker {
	t.Helper()
	broker, err := Start(dir, 0, quiet)
	check(t, err)
	t.Cleanup(func() { _ = broker.Close() })
	return broker
}

func connect(t *testing.T, address string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(address), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(10*time.Millisecond), kgo.MetadataMinAge(10*time.Millisecond), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func createTopics(t *testing.T, address string) {
	t.Helper()
	_, err := kadm.NewClient(connect(t, address)).CreateTopics(t.Context(), 2, 1, nil, "in", "out")
	check(t, err)
}

// crashImage returns what kill -9 would leave of an idle broker.
func crashImage(t *testing.T, broker *Broker) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(broker.dir)))
	return dir
}

// writeBoth writes value to both partitions of "out".
func writeBoth(t *testing.T, client *kgo.Client, value string) {
	t.Helper()
	check(t, client.ProduceSync(t.Context(),
		&kgo.Record{Topic: "out", Partition: 0, Value: []byte(value)},
		&kgo.Record{Topic: "out", Partition: 1, Value: []byte(value)}).FirstErr())
}

func begin(t *testing.T, address, value string) *kgo.Client {
	t.Helper()
	client := connect(t, address, kgo.TransactionalID("writer"))
	check(t, client.BeginTransaction())
	writeBoth(t, client, value)
	return client
}

// expectCommitted reads "out" to its very end, which it can only reach if every transaction has its marker.
func expectCommitted(t *testing.T, address string, want ...string) {
	t.Helper()
	client := connect(t, address, kgo.ConsumeTopics("out"), kgo.KeepControlRecords())
	ends, err := kadm.NewClient(client).ListEndOffsets(t.Context(), "out")
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var values [2][]string
	for next := [2]int64{}; next != [2]int64{ends["out"][0].Offset, ends["out"][1].Offset}; {
		fetches := client.PollFetches(ctx)
		check(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			next[record.Partition] = record.Offset + 1
			if !record.Attrs.IsControl() {
				values[record.Partition] = append(values[record.Partition], string(record.Value))
			}
		}
	}
	if !slices.Equal(values[0], want) || !slices.Equal(values[1], want) {
		t.Fatalf("the partitions hold %q, want %q in each", values, want)
	}
}

func TestTransactionOpenAtACrashStaysAborted(t *testing.T) {
	broker := start(t, t.TempDir())
	createTopics(t, broker.Address())
	check(t, begin(t, broker.Address(), "before").EndTransaction(t.Context(), kgo.TryCommit))
	begin(t, broker.Address(), "lost")

	broker = start(t, crashImage(t, broker))
	expectCommitted(t, broker.Address(), "before")
	check(t, begin(t, broker.Address(), "after").EndTransaction(t.Context(), kgo.TryCommit))
	expectCommitted(t, broker.Address(), "before", "after")

	broker = start(t, crashImage(t, broker))
	expectCommitted(t, broker.Address(), "before", "after")
}

func TestProducerThatOutlivesACrashCannotCommit(t *testing.T) {
	broker := start(t, t.TempDir())
	createTopics(t, broker.Address())
	survivor := begin(t, broker.Address(), "first half")
	image := crashImage(t, broker)
	check(t, broker.Close())

	restarted := start(t, image)
	if restarted.Address() != broker.Address() {
		t.Fatalf("restarted at %s, want %s", restarted.Address(), broker.Address())
	}
	if err := survivor.EndTransaction(t.Context(), kgo.TryCommit); err == nil {
		t.Fatal("the commit of an aborted transaction succeeded")
	}
	expectCommitted(t, restarted.Address())
}

func TestCommitCutShortIsUndoneAsAWhole(t *testing.T) {
	broker := start(t, t.TempDir())
	createTopics(t, broker.Address())
	session, err := kgo.NewGroupTransactSession(kgo.SeedBrokers(broker.Address()), kgo.TransactionalID("writer"), kgo.ConsumerGroup("app"),
		kgo.ConsumeTopics("in"), kgo.FetchMaxWait(time.Minute), kgo.HeartbeatInterval(time.Minute), kgo.SessionTimeout(5*time.Minute),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))
	check(t, err)
	defer session.Close()
	feeder := connect(t, broker.Address())
	for _, value := range []string{"first", "second"} {
		check(t, feeder.ProduceSync(t.Context(), &kgo.Record{Topic: "in"}).FirstErr())
		check(t, session.PollFetches(t.Context()).Err())
		check(t, session.Begin())
		writeBoth(t, session.Client(), value)
		if committed, err := session.End(t.Context(), kgo.TryCommit); !committed {
			t.Fatal("not committed:", err)
		}
	}
	// No request has followed the commit, so the journal still describes it.
	whole := crashImage(t, broker)
	var pending pendingCommit
	entry, err := os.ReadFile(filepath.Join(whole, dataDir, journalFile))
	check(t, err)
	if _, err := binary.Decode(entry, binary.BigEndian, &pending); err != nil || !pending.Active {
		t.Fatalf("journal holds %+v: %v", pending, err)
	}

	const markerSize = 78
	writes := []struct {
		file   string
		before int64
	}{
		{"partitions/out-0/0.dat", fileSize(whole, "data/partitions/out-0/0.dat") - markerSize},
		{"partitions/out-0/0.idx", fileSize(whole, "data/partitions/out-0/0.idx") - indexEntrySize},
		{"partitions/out-1/0.dat", fileSize(whole, "data/partitions/out-1/0.dat") - markerSize},
		{"partitions/out-1/0.idx", fileSize(whole, "data/partitions/out-1/0.idx") - indexEntrySize},
		{groupLog, pending.GroupLogSize},
		{producerLog, pending.ProducerLogSize},
	}
	for done := range len(writes) + 1 {
		t.Run(fmt.Sprint(done, " writes done"), func(t *testing.T) {
			image := crashImage(t, &Broker{dir: whole})
			for _, write := range writes[done:] {
				check(t, os.Truncate(filepath.Join(image, dataDir, write.file), write.before))
			}
			want := []string{"first"}
			if done == len(writes) {
				want = append(want, "second")
			}
			address := start(t, image).Address()
			expectCommitted(t, address, want...)
			offsets, err := kadm.NewClient(connect(t, address)).FetchOffsets(t.Context(), "app")
			check(t, err)
			if got := offsets["in"][0].At; got != int64(len(want)) {
				t.Fatalf("committed offset %d, want %d", got, len(want))
			}
		})
	}
}

func TestSecondBrokerOnAFolderIsRefused(t *testing.T) {
	dir := t.TempDir()
	start(t, dir)
	if _, err := Start(dir, 0, quiet); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Fatalf("got %v", err)
	}
}

func TestGuestTakesOverWithOpenTransaction(t *testing.T) {
	dir := t.TempDir()
	host, err := Join(t.Context(), dir, 0, quiet)
	check(t, err)
	guest, err := Join(t.Context(), dir, 0, quiet)
	check(t, err)
	t.Cleanup(func() { check(t, guest.Close()) })
	if _, err := Join(t.Context(), dir, guest.port+1, quiet); err == nil || !strings.Contains(err.Error(), "already running on port") {
		t.Fatalf("joining with another port: %v", err)
	}
	createTopics(t, guest.Address())
	writer := begin(t, guest.Address(), "across")

	check(t, host.Close())
	for deadline := time.Now().Add(time.Minute); readPort(dir, openFile) == 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the guest did not take over")
		}
	}
	check(t, writer.EndTransaction(t.Context(), kgo.TryCommit))
	expectCommitted(t, guest.Address(), "across")
}
