package promises

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// recording is kafka.json in recording.zip: all that Kafka held for a stopped application.
type recording struct {
	App     string
	Topics  []topic
	Offsets []committed
	// Subscription and Assignment are those of its one member, while that ran.
	Subscription, Assignment []byte
	// Members and History are what `group describe` and `plugin history` then said.
	Members []member
	History []version

	// FileSizes is by path in the state directory. The archive lacks the zeros at the end of each file.
	FileSizes map[string]int64
	// Checkpointed holds, by topic, how far the state directory of a killed process had come. Nil means to the end.
	Checkpointed map[string]map[int32]int64
	// BeforeResuming are commands, each with its arguments after the pipeline.
	BeforeResuming [][]string
}

type topic struct {
	// Name lacks the application's prefix.
	Name string
	// ID is in the state directory's checkpoints.
	ID      []byte
	Configs map[string]string
	// Partitions holds each partition's entries, indexed by offset.
	Partitions [][]entry
}

// entry is a record, or the marker that ends a transaction.
type entry struct {
	Key, Value []byte
	Headers    []kgo.RecordHeader `json:",omitempty"`
	Timestamp  int64
	// Purged stands in for a record that was deleted.
	Purged        bool `json:",omitempty"`
	Transactional bool `json:",omitempty"`
	Commit, Abort bool `json:",omitempty"`
}

type committed struct {
	Topic     string
	Partition int32
	Offset    int64
	Metadata  string
}

type member struct {
	ProcessID string `json:"process_id"`
	Endpoint  string
	Threads   int
	Active    []string
}

type version struct {
	Plugin   string
	Sequence int64
	Origin   string
	Outcome  string
	Rebuild  bool
	Cutovers []struct {
		Topic             string
		Partition, Offset int64
	}
}

// openRecording also returns the state directory.
func openRecording(t *testing.T, fixture string) (r recording, stateDir fs.FS) {
	t.Helper()
	archive := openZip(t, fixture, "stored", "recording.zip")
	text, err := fs.ReadFile(archive, "kafka.json")
	harness.Check(t, err)
	harness.Check(t, json.Unmarshal(text, &r))
	stateDir, err = fs.Sub(archive, "state")
	harness.Check(t, err)
	return r, stateDir
}

// restore writes the recording's state directory to dir.
func (r recording) restore(t *testing.T, stateDir fs.FS, dir string) {
	t.Helper()
	harness.Check(t, os.CopyFS(dir, stateDir))
	for path, size := range r.FileSizes {
		harness.Check(t, os.Truncate(filepath.Join(dir, path), size))
	}
}

// replay starts a broker that holds the recording, with the same topic ids and offsets.
func (r recording) replay(t *testing.T) *harness.Env {
	t.Helper()
	env := harness.NewOn(t, r.startBroker(t))
	env.App = r.App
	plain := env.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	transactional := env.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.TransactionalID("replay"))
	for _, topic := range r.Topics {
		for partition, entries := range topic.Partitions {
			open, purged := false, kadm.Offsets{}
			for offset, e := range entries {
				if e.Commit || e.Abort {
					harness.Check(t, transactional.EndTransaction(t.Context(), kgo.TransactionEndTry(e.Commit)))
					open = false
					continue
				}
				client := plain
				if e.Transactional {
					if client = transactional; !open {
						harness.Check(t, client.BeginTransaction())
						open = true
					}
				}
				record := &kgo.Record{
					Topic: env.Topic(topic.Name), Partition: int32(partition),
					Key: e.Key, Value: e.Value, Headers: e.Headers, Timestamp: time.UnixMilli(e.Timestamp),
				}
				harness.Check(t, client.ProduceSync(t.Context(), record).FirstErr())
				if record.Offset != int64(offset) {
					t.Fatalf("offset %d of %s[%d] went to %d", offset, topic.Name, partition, record.Offset)
				}
				if e.Purged {
					purged = kadm.Offsets{record.Topic: {record.Partition: {At: record.Offset + 1}}}
				}
			}
			deleted, err := env.Admin.DeleteRecords(t.Context(), purged)
			harness.Check(t, cmp.Or(err, deleted.Error()))
		}
	}
	var offsets kadm.Offsets
	for _, c := range r.Offsets {
		offsets.Add(kadm.Offset{Topic: c.Topic, Partition: c.Partition, At: c.Offset, LeaderEpoch: -1, Metadata: c.Metadata})
	}
	harness.Check(t, env.Admin.CommitAllOffsets(t.Context(), r.App, offsets))
	return env
}

// startBroker gives the topics their ids by editing a stopped broker's files,
// since no request sets one.
func (r recording) startBroker(t *testing.T) (address string) {
	t.Helper()
	dir := t.TempDir()
	options := []kfake.Opt{kfake.NumBrokers(1), kfake.DataDir(dir)}
	cluster, err := kfake.NewCluster(options...)
	harness.Check(t, err)
	var drawn [][16]byte
	for _, topic := range r.Topics {
		// The recording grows older, and must not be taken for one that missed tombstones.
		topic.Configs["delete.retention.ms"] = "9000000000000"
		harness.Check(t, cluster.CreateTopic(r.App+"-"+topic.Name, int32(len(topic.Partitions)), topic.Configs))
		drawn = append(drawn, cluster.TopicInfo(r.App+"-"+topic.Name).TopicID)
	}
	cluster.Close()

	text := []byte(harness.ReadFile(t, dir, "topics.json"))
	for i, topic := range r.Topics {
		text = bytes.ReplaceAll(text, base64.StdEncoding.AppendEncode(nil, drawn[i][:]), base64.StdEncoding.AppendEncode(nil, topic.ID))
	}
	harness.Check(t, os.WriteFile(filepath.Join(dir, "topics.json"), text, 0o644))
	cluster, err = kfake.NewCluster(options...)
	harness.Check(t, err)
	t.Cleanup(cluster.Close)
	for _, topic := range r.Topics {
		if cluster.TopicIDInfo([16]byte(topic.ID)) == nil {
			t.Fatalf("%s did not get its id: kfake's files have changed", topic.Name)
		}
	}
	return cluster.ListenAddrs()[0]
}
