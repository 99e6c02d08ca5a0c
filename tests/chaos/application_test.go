//go:build ci && linux

package chaos

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const (
	partitions   = 3
	tickInterval = 250 * time.Millisecond
	atLeastOnce  = "processing.guarantee=at_least_once"
)

var outputs = []string{"ledger", window, total, viewRow}

// application is the pipeline's files and topics, with the writer of its input and the reader of its results.
type application struct {
	*session
	env      *harness.Env
	model    *model
	producer *kgo.Client
	// ticks holds the time of each tick of input.
	ticks []int64
	// position holds the next offset to read, by topic and partition.
	position sync.Map
}

type topicPartition struct {
	topic     string
	partition int32
}

// Short timeouts get the writer and the reader away from a broker that is frozen.
var clientOptions = []kgo.Opt{
	kgo.RequestTimeoutOverhead(2 * time.Second), kgo.ProduceRequestTimeout(3 * time.Second), kgo.ProducerLinger(10 * time.Millisecond),
	kgo.MetadataMinAge(250 * time.Millisecond), kgo.MetadataMaxAge(3 * time.Second), kgo.UnknownTopicRetries(-1),
}

func newApplication(s *session, env *harness.Env, seed uint64, hasTables bool) *application {
	env.CreateTopics(partitions, append([]string{"payments", "orders", "customers"}, outputs...)...)
	return &application{session: s, env: env, model: newModel(seed, hasTables), producer: env.Client(clientOptions...)}
}

// writeFiles writes the pipeline and its script into a folder, and returns their paths.
func (a *application) writeFiles(folder string, stamps stamps) (pipeline, script string) {
	unless := func(present bool) string { return map[bool]string{false: "# "}[present] }
	fill := strings.NewReplacer(
		"<deployment>", strconv.Itoa(stamps.Below), "<build>", strconv.Itoa(stamps.Build), "<version>", strconv.Itoa(stamps.Version),
		"<tables>", unless(a.model.view != nil), "<spare>", unless(stamps.Below%2 == 0),
	).Replace
	return a.env.NamedPipeline(folder+"/pipeline.yaml", fill(harness.ReadFile(a, "testdata", "pipeline.yaml"))),
		a.env.WriteFile(folder+"/ledger.js", fill(harness.ReadFile(a, "testdata", "ledger.js")))
}

// writeTick returns once the brokers have all of it. So no partition is ever behind another in time, and no record is late.
func (a *application) writeTick(at time.Time, last bool) {
	millis := at.UnixMilli()
	if len(a.ticks) > 0 {
		millis = max(millis, a.ticks[len(a.ticks)-1]+1)
	}
	a.ticks = append(a.ticks, millis)
	records := a.model.tick(millis, last)
	for _, record := range records {
		record.Topic = a.env.Topic(record.Topic)
	}
	// ProduceSync would wait for ever for records that may have been written.
	written := make(chan error, 1)
	go func() { written <- a.producer.ProduceSync(a.ctx, records...).FirstErr() }()
	select {
	case err := <-written:
		harness.Check(a, err)
	case <-a.ctx.Done():
		a.Fatal(a.ctx.Err())
	}
}

// writeLastTick closes every window that the earlier ticks have opened, and fires their timers.
func (a *application) writeLastTick() {
	latest := a.ticks[len(a.ticks)-1]
	at := time.UnixMilli(latest + max(totalsSize-latest%totalsSize+windowSize, reminderDelay))
	// No record moves event time past the present.
	a.sleep(time.Until(at))
	a.writeTick(at, true)
}

// read has the model judge each committed result, until ctx ends.
func (a *application) read(ctx context.Context) {
	names := map[string]string{}
	var topics []string
	for _, name := range outputs {
		names[a.env.Topic(name)], topics = name, append(topics, a.env.Topic(name))
	}
	consumer := a.env.Client(append(slices.Clip(clientOptions), kgo.ConsumeTopics(topics...), kgo.KeepControlRecords(), kgo.FetchMaxWait(time.Second))...)
	defer consumer.Close()
	for ctx.Err() == nil {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil && ctx.Err() == nil {
			a.notef("the reader goes on after: %v", err)
		}
		for record := range fetches.RecordsAll() {
			// That would be Kafka's fault, and must not pass for a repeated result.
			where := topicPartition{record.Topic, record.Partition}
			if next, ok := a.position.Load(where); ok && record.Offset < next.(int64) {
				a.Fatalf("the brokers gave the reader offset %d of %v twice", record.Offset, where)
			}
			if !record.Attrs.IsControl() {
				a.model.judge(names[record.Topic], record)
			}
			a.position.Store(where, record.Offset+1)
		}
	}
}

// awaitResults waits for all that is owed since before those times.
func (a *application) awaitResults(payments, others time.Time) {
	if !a.within(patience, func() bool { return len(a.model.missing(payments, others)) == 0 }) {
		a.model.giveUpOn(payments)
		harness.Check(a, a.model.verdict(lost))
	}
}

// awaitPayments waits until input that was written after that time has come through a repartition and the script.
func (a *application) awaitPayments(after time.Time) {
	var written time.Time
	a.await(func() error {
		if written = a.model.lastInputAt(); !written.After(after) {
			return fmt.Errorf("no input was written since %v", after)
		}
		return nil
	})
	a.awaitResults(written.Add(time.Nanosecond), time.Time{})
}

// awaitEnd waits until the reader has come to the end of every output, past all open transactions.
func (a *application) awaitEnd() {
	for _, output := range outputs {
		a.await(func() error {
			ends, err := a.env.Admin.ListEndOffsets(a.ctx, a.env.Topic(output))
			ends.Each(func(end kadm.ListedOffset) {
				if next, _ := a.position.LoadOrStore(topicPartition{end.Topic, end.Partition}, int64(0)); next.(int64) < end.Offset {
					err = fmt.Errorf("the reader is at offset %d of %d in %s[%d]", next, end.Offset, end.Topic, end.Partition)
				}
			})
			return cmp.Or(err, ends.Error())
		})
	}
}
