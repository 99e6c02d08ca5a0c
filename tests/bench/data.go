package main

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"log"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	partitions = 4
	batchBytes = 256 << 10
	// Event times start here, a millisecond apart.
	firstEvent = 1_700_000_100_000
)

// mix scatters i, the same way on every run.
func mix(i int) int { return int((uint64(i+1) * 0x9E3779B97F4A7C15) >> 33) }

func customerKey(number int) []byte { return fmt.Appendf(nil, "customer-%07d", number) }

func quantity(i int) int { return 1 + mix(i)%5 }

// order is about 200 bytes of JSON. Each run of keys orders visits every customer once.
func order(i, keys int) *kgo.Record {
	const stride = 7_919_003
	key, at := customerKey((i*stride+i/keys*mix(i/keys))%keys), time.UnixMilli(firstEvent+int64(i))
	return &kgo.Record{Key: key, Timestamp: at, Value: fmt.Appendf(nil,
		`{"id":%d,"customer":%q,"product":"product-%04d","amount":%d,"weight":%d.%d5,"quantity":%d,"currency":"EUR","placed_at":%q,"express":%t,"note":"leave at the side door"}`,
		10_000_000+i, key, mix(i)/5%10_000, 100+mix(i+1)%90_000, mix(i+2)%40, mix(i+3)%10, quantity(i), at.UTC().Format(time.RFC3339), i%7 == 0)}
}

func customer(i int) *kgo.Record {
	countries := [...]string{"DE", "FR", "JP", "NZ", "US"}
	return &kgo.Record{Key: customerKey(i), Value: fmt.Appendf(nil, `{"country":%q,"tier":%d,"since":"20%02d-01-01"}`, countries[mix(i)%5], mix(i+1)%4, mix(i+2)%24)}
}

func (b *bench) createTopic(name string, count int32) {
	forever := "-1"
	must(b.admin.CreateTopic(b.ctx, count, 1, map[string]*string{"retention.ms": &forever}, name))
	b.await("topic "+name, 20*time.Millisecond, func() bool { return b.size(name) == 0 })
}

// size is the sum of a topic's end offsets, or -1.
func (b *bench) size(topic string) (sum int64) {
	ends, err := b.admin.ListEndOffsets(b.ctx, topic)
	if err != nil || ends.Error() != nil || len(ends[topic]) == 0 {
		return -1
	}
	for _, end := range ends[topic] {
		sum += end.Offset
	}
	return sum
}

func (b *bench) produce(topic string, from, to int, record func(int) *kgo.Record) {
	before := b.size(topic)
	for i := from; i < to; i++ {
		r := record(i)
		r.Topic = topic
		b.client.Produce(b.ctx, r, nil)
	}
	if check(b.client.Flush(b.ctx)); b.size(topic) != before+int64(to-from) {
		check(fmt.Errorf("not every record reached %s", topic))
	}
}

func (b *bench) preload(name string, spread int32, count int, record func(int) *kgo.Record) string {
	topic := fmt.Sprintf("input-%s-%d-%d", name, spread, count)
	if b.size(topic) != int64(count) {
		log.Print("loading ", topic)
		b.createTopic(topic, spread)
		b.produce(topic, 0, count, record)
	}
	return topic
}

func (b *bench) orders(spread int32, count, keys int) string {
	return b.preload(fmt.Sprint("orders", keys), spread, count, func(i int) *kgo.Record { return order(i, keys) })
}

// feed produces orders at a steady rate, stamped with the time, until it is stopped.
func (b *bench) feed(topic string, perSecond, keys int) (stop func()) {
	ctx, cancel := context.WithCancel(b.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for started, sent := time.Now(), 0; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			for due := int(time.Since(started).Seconds() * float64(perSecond)); sent < due; sent++ {
				r := order(sent, keys)
				r.Topic, r.Timestamp = topic, time.Now()
				b.client.Produce(b.ctx, r, nil)
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// read visits the committed records of topic from an offset on, until visit returns false.
func (b *bench) read(topic string, from kgo.Offset, visit func(*kgo.Record) bool) {
	client := must(kgo.NewClient(kgo.SeedBrokers(b.brokers), kgo.ConsumeTopics(topic), kgo.ConsumeResetOffset(from),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(50*time.Millisecond)))
	defer client.Close()
	ctx, cancel := context.WithTimeout(b.ctx, 5*time.Minute)
	defer cancel()
	for {
		fetches := client.PollFetches(ctx)
		check(fetches.Err())
		for record := range fetches.RecordsAll() {
			if !visit(record) {
				return
			}
		}
	}
}

var digestSeed = maphash.MakeSeed()

// digest sums a hash of each record's key and bytes. After a repartition the order
// of a window's records is open, so there it takes each window's last result.
func (b *bench) digest(topic string, count int64) (sum uint64) {
	windows := map[string]uint64{}
	b.read(topic, kgo.NewOffset().AtStart(), func(r *kgo.Record) bool {
		hash := maphash.Bytes(digestSeed, r.Key)*31 ^ maphash.Bytes(digestSeed, r.Value)
		if _, window, windowed := bytes.Cut(r.Value, []byte(`"window_start"`)); windowed {
			id := string(r.Key) + string(window)
			sum -= windows[id]
			windows[id] = hash
		}
		sum += hash
		count--
		return count > 0
	})
	return sum
}

func (b *bench) deleteTopics(prefix string) {
	var names []string
	for _, name := range must(b.admin.ListTopics(b.ctx)).Names() {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	must(b.admin.DeleteTopics(b.ctx, names...))
}
