package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Record returns a record for Produce.
func Record(key, value string) *kgo.Record { return kgo.KeyStringRecord(key, value) }

// Client returns a client of the test's broker, which is closed when the test ends.
func (e *Env) Client(options ...kgo.Opt) *kgo.Client {
	e.t.Helper()
	client := e.newClient(options...)
	e.t.Cleanup(client.Close)
	return client
}

func (e *Env) newClient(options ...kgo.Opt) *kgo.Client {
	e.t.Helper()
	client, err := kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(e.Brokers, ",")...),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(100 * time.Millisecond),
	}, e.options, options)...)
	Check(e.t, err)
	return client
}

// context ends after Patience. Unlike the test's own, it lasts through cleanup.
func (e *Env) context() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), Patience)
}

// CreateTopics creates topics, and returns once they can be used.
func (e *Env) CreateTopics(partitions int32, names ...string) {
	e.t.Helper()
	for _, name := range names {
		e.CreateTopic(name, partitions, nil)
	}
}

// CreateTopic is CreateTopics for one topic with a configuration.
func (e *Env) CreateTopic(name string, partitions int32, configs map[string]string) {
	e.t.Helper()
	values := map[string]*string{}
	for key, value := range configs {
		values[key] = &value
	}
	Eventually(e.t, func() error {
		_, err := e.Admin.CreateTopic(e.t.Context(), partitions, -1, values, e.Topic(name))
		// A real broker takes a moment to delete a former topic of that name.
		if !errors.Is(err, kerr.TopicAlreadyExists) {
			Check(e.t, err)
		}
		return err
	})
	e.EndOffsets(name)
	// A client will not write to a topic that it knew under another id.
	e.producer.PurgeTopicsFromClient(e.Topic(name))
}

// TopicConfig returns a topic's configuration.
func (e *Env) TopicConfig(name string) map[string]string {
	e.t.Helper()
	described, err := e.Admin.DescribeTopicConfigs(e.t.Context(), e.Topic(name))
	Check(e.t, err)
	Check(e.t, described[0].Err)
	configs := map[string]string{}
	for _, entry := range described[0].Configs {
		configs[entry.Key] = entry.MaybeValue()
	}
	return configs
}

// DeleteTopic deletes a topic, and returns once the broker no longer has it. That is a moment after its reply.
func (e *Env) DeleteTopic(name string) {
	e.t.Helper()
	before := e.describeTopic(name)
	_, err := e.Admin.DeleteTopic(e.t.Context(), e.Topic(name))
	Check(e.t, err)
	Eventually(e.t, func() error {
		// A running application may have made a new topic of that name.
		if now := e.describeTopic(name); now.ErrorCode != kerr.UnknownTopicOrPartition.Code && now.TopicID == before.TopicID {
			return fmt.Errorf("%s is still listed", name)
		}
		return nil
	})
}

// describeTopic asks the broker itself, since kadm might answer from its cache.
func (e *Env) describeTopic(name string) kmsg.MetadataResponseTopic {
	e.t.Helper()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: new(e.Topic(name))}}
	response, err := request.RequestWith(e.t.Context(), e.producer)
	Check(e.t, err)
	return response.Topics[0]
}

func (e *Env) deleteTopics() {
	ctx, cancel := e.context()
	defer cancel()
	topics, err := e.Admin.ListTopics(ctx)
	if err == nil {
		names := slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, e.App) })
		_, err = e.Admin.DeleteTopics(ctx, names...)
	}
	if err != nil {
		e.t.Logf("deleting the test's topics: %v", err)
	}
}

// Produce writes records, placed by key as Java clients do.
func (e *Env) Produce(topic string, records ...*kgo.Record) {
	e.t.Helper()
	e.produce(e.producer, topic, records)
}

// ProduceTo writes records to one partition.
func (e *Env) ProduceTo(topic string, partition int32, records ...*kgo.Record) {
	e.t.Helper()
	client := e.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	defer client.Close()
	for _, record := range records {
		record.Partition = partition
	}
	e.produce(client, topic, records)
}

// Transaction writes records in a transaction, which stays open until end is called.
func (e *Env) Transaction(topic string, records ...*kgo.Record) (end func(commit bool)) {
	e.t.Helper()
	client := e.Client(kgo.TransactionalID(fmt.Sprint(e.App, "-harness-", time.Now().UnixNano())), kgo.TransactionTimeout(Patience))
	Check(e.t, client.BeginTransaction())
	e.produce(client, topic, records)
	id, _, err := client.ProducerID(e.t.Context())
	Check(e.t, err)
	return func(commit bool) {
		e.t.Helper()
		Check(e.t, client.EndTransaction(e.t.Context(), kgo.TransactionEndTry(commit)))
		// A real broker answers before it has written the markers.
		Eventually(e.t, func() error {
			producers, err := e.Admin.DescribeProducers(e.t.Context(), kadm.TopicsSet{e.Topic(topic): nil})
			producers.EachProducer(func(p kadm.DescribedProducer) {
				if p.ProducerID == id && p.CurrentTxnStartOffset >= 0 {
					err = errors.New("the transaction is still open")
				}
			})
			return err
		})
	}
}

func (e *Env) produce(client *kgo.Client, topic string, records []*kgo.Record) {
	e.t.Helper()
	ctx, cancel := e.context()
	defer cancel()
	for _, record := range records {
		// A record that was produced before carries that call's ended context.
		record.Topic, record.Context = e.Topic(topic), nil
	}
	Check(e.t, client.ProduceSync(ctx, records...).FirstErr())
}

// EndOffsets returns each partition's last stable offset, once the topic exists.
func (e *Env) EndOffsets(topic string) map[int32]int64 {
	e.t.Helper()
	return e.listOffsets(topic, e.Admin.ListCommittedOffsets)
}

// StartOffsets returns each partition's first offset, once the topic exists.
func (e *Env) StartOffsets(topic string) map[int32]int64 {
	e.t.Helper()
	return e.listOffsets(topic, e.Admin.ListStartOffsets)
}

func (e *Env) listOffsets(topic string, list func(context.Context, ...string) (kadm.ListedOffsets, error)) map[int32]int64 {
	e.t.Helper()
	offsets := map[int32]int64{}
	Eventually(e.t, func() error {
		listed, err := list(e.t.Context(), e.Topic(topic))
		if err := cmp.Or(err, listed.Error()); err != nil || len(listed) == 0 {
			return fmt.Errorf("listing the offsets of %s: %w", topic, cmp.Or[error](err, kerr.UnknownTopicOrPartition))
		}
		listed.Each(func(o kadm.ListedOffset) { offsets[o.Partition] = o.Offset })
		return nil
	})
	return offsets
}

// Committed returns the application's committed offsets for a topic. Partitions
// with none are left out.
func (e *Env) Committed(topic string) map[int32]int64 {
	e.t.Helper()
	offsets := map[int32]int64{}
	Eventually(e.t, func() error {
		fetched, err := e.Admin.FetchOffsets(e.t.Context(), e.App)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		for partition, o := range fetched[e.Topic(topic)] {
			if o.At >= 0 {
				offsets[partition] = o.At
			}
		}
		return cmp.Or(err, fetched.Error())
	})
	return offsets
}

// WaitCommitted waits until the application has committed all that the topic holds now.
func (e *Env) WaitCommitted(topic string) {
	e.t.Helper()
	ends := e.EndOffsets(topic)
	Eventually(e.t, func() error {
		committed := e.Committed(topic)
		for partition, end := range ends {
			if committed[partition] < end {
				return fmt.Errorf("%s is committed up to %v, and ends at %v", topic, committed, ends)
			}
		}
		return nil
	})
}

// Scan visits the committed records that the topic holds now, in order within each partition.
func (e *Env) Scan(topic string, visit func(*kgo.Record)) {
	e.t.Helper()
	ends := e.EndOffsets(topic)
	unread := map[int32]kgo.Offset{}
	for partition, start := range e.StartOffsets(topic) {
		if start < ends[partition] {
			unread[partition] = kgo.NewOffset().AtStart()
		}
	}
	if len(unread) == 0 {
		return
	}
	client := e.newClient(kgo.KeepControlRecords(), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{e.Topic(topic): maps.Clone(unread)}))
	defer client.Close()
	for len(unread) > 0 {
		ctx, cancel := e.context()
		fetches := client.PollFetches(ctx)
		cancel()
		if err := fetches.Err(); err != nil {
			e.t.Fatalf("reading %s up to %v: %v", topic, ends, err)
		}
		for record := range fetches.RecordsAll() {
			if record.Offset < ends[record.Partition] && !record.Attrs.IsControl() {
				visit(record)
			}
			if record.Offset+1 >= ends[record.Partition] {
				delete(unread, record.Partition)
			}
		}
	}
}

// Read returns the committed records that the topic holds now, by partition and offset.
func (e *Env) Read(topic string) (records []*kgo.Record) {
	e.t.Helper()
	e.Scan(topic, func(record *kgo.Record) { records = append(records, record) })
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}

// WaitForRecords is Read, once that returns at least n records.
func (e *Env) WaitForRecords(topic string, n int) (records []*kgo.Record) {
	e.t.Helper()
	Eventually(e.t, func() error {
		if records = e.Read(topic); len(records) < n {
			return fmt.Errorf("%s has %d committed records, want %d", topic, len(records), n)
		}
		return nil
	})
	return records
}

// Latest returns the last value of each key. A tombstone removes its key.
func Latest(records []*kgo.Record) map[string]string {
	table := map[string]string{}
	for _, record := range records {
		table[string(record.Key)] = string(record.Value)
		if record.Value == nil {
			delete(table, string(record.Key))
		}
	}
	return table
}

// Values returns the records' values, in order.
func Values(records []*kgo.Record) []string {
	values := make([]string, len(records))
	for i, record := range records {
		values[i] = string(record.Value)
	}
	return values
}

// ExpectValues requires the records to have exactly these values, in order.
func ExpectValues(t testing.TB, records []*kgo.Record, want ...string) {
	t.Helper()
	if got := Values(records); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

// Header returns the value of the record's first header of that name, or "".
func Header(record *kgo.Record, name string) string {
	for _, header := range record.Headers {
		if header.Key == name {
			return string(header.Value)
		}
	}
	return ""
}
