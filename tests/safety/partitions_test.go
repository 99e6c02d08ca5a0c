package safety

import (
	"hash/crc32"
	"hash/fnv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestAddedPartitionsAreTakenUpAheadOfARepartition(t *testing.T) {
	a := newApp(t, 2, "settings:\n  auto.offset.reset: latest\n"+countingBehindRepartition)
	a.drain()
	processes := []*harness.Process{a.Start("a", a.pipeline), a.Start("b", a.pipeline)}
	a.send()
	a.awaitCounts(1)
	a.grow("in", 5)
	a.send()
	a.awaitCounts(2)
	for _, process := range processes {
		process.Stop()
	}
	a.grow("in", 7)
	a.send()
	a.drain()
	a.expectCounts(3)
}

func TestAddedPartitionsAreTakenUpBesideAStore(t *testing.T) {
	a := newApp(t, 2, strings.NewReplacer("sources:\n", "sources:\n  more: {topic: \"{{more}}\", value: json}\n", "from: counts", "from: [counts, more]").Replace(counting))
	a.CreateTopics(1, "more")
	process := a.Start("a", a.pipeline)
	a.send()
	a.awaitCounts(1)
	a.grow("more", 3)
	a.produceWith("more", oneOfEach(`{"n":9}`))
	a.awaitCounts(9)
	a.send()
	a.awaitCounts(2)
	process.Stop()
}

func TestAddedPartitionsThatWouldPartKeysFromTheirStateStop(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"stopped", "idle", "busy"} {
		t.Run(when, func(t *testing.T) {
			const says = "has gone from 2 to 3 partitions"
			a := newApp(t, 2, counting)
			a.send()
			process := a.Start("a", a.pipeline)
			a.awaitCounts(1)
			if when == "stopped" {
				process.Stop()
			}
			a.grow("in", 3)
			if when != "idle" {
				a.send()
			}
			if when != "stopped" {
				process.ExpectExit(1, says)
			}
			// Not even if the changelog is made to match.
			a.grow(changelog, 3)
			a.expectStop(says, "repartition: true")
			seen := map[string]bool{}
			for _, record := range a.Read("out") {
				if result := string(record.Key) + string(record.Value); seen[result] {
					t.Errorf("%s was counted from nothing again", result)
				} else {
					seen[result] = true
				}
			}
		})
	}
}

const pricing = `
sources:
  prices: {topic: "{{prices}}", value: json}
  in: {topic: "{{in}}", value: json}
processors:
  table: {from: prices, plugin: table, stores: [prices]}
  priced: {from: in, repartition: true, plugin: lookup, stores: [prices], config: {into: price}}
sinks:
  out: {from: priced, topic: "{{out}}", value: json}
`

var (
	librdkafka = kgo.RecordPartitioner(kgo.StickyKeyPartitioner(func(key []byte, n int) int { return int(crc32.ChecksumIEEE(key) % uint32(n)) }))
	sarama     = kgo.RecordPartitioner(kgo.StickyKeyPartitioner(kgo.SaramaCompatHasher(fnv32a)))
	byLength   = kgo.RecordPartitioner(kgo.StickyKeyPartitioner(func(key []byte, n int) int { return len(key) % n }))
)

func fnv32a(key []byte) uint32 {
	h := fnv.New32a()
	_, _ = h.Write(key)
	return h.Sum32()
}

func (a *app) declare(pipeline, partitioner string) {
	a.pipeline = a.Pipeline(strings.Replace(pipeline, `"{{prices}}",`, `"{{prices}}", partitioner: `+partitioner+",", 1))
}

func (a *app) expectPriced() {
	a.t.Helper()
	a.awaitLatest(harness.Latest(oneOfEach(`{"price":7}`)))
}

func TestAForeignPartitionerIsNamedAndThenFollowed(t *testing.T) {
	t.Parallel()
	for name, producer := range map[string]kgo.Opt{"crc32": librdkafka, "fnv1a": sarama} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, 4, pricing)
			a.CreateTopics(4, "prices")
			a.produceWith("prices", oneOfEach("7"), producer)
			a.expectStop("lies in the wrong partition", "set partitioner: "+name)
			a.declare(pricing, name)
			a.drain()
			a.send()
			a.drain()
			a.expectPriced()
		})
	}
}

func TestAMisplacedKeyThatComesLaterStopsWhateverTheHandler(t *testing.T) {
	a := newApp(t, 4, strings.ReplaceAll(pricing, "value: json}\n  ", "value: json, on_error: skip}\n  "))
	a.CreateTopics(4, "prices")
	process := a.Start("a", a.pipeline)
	a.send()
	a.WaitForRecords("out", keys)
	a.produceWith("prices", oneOfEach("7"), librdkafka)
	process.ExpectExit(1, "set partitioner: crc32")
	// What the repartition has placed so far would not meet the table.
	a.declare(pricing, "crc32")
	a.expectStop("was written with the partitioner murmur2", "wasmstreams reset")
}

func TestTopicsThatAreReadDirectlyMustAgree(t *testing.T) {
	t.Parallel()
	direct := strings.Replace(pricing, "repartition: true, ", "", 1)
	for name, c := range map[string]struct {
		prices, in        kgo.Opt
		partitioner, says string
	}{
		"both by librdkafka": {prices: librdkafka, in: librdkafka},
		"one by each":        {prices: librdkafka, in: sarama, says: "lies in the wrong partition"},
		"by their own code":  {prices: byLength, in: byLength, says: "set partitioner: custom"},
		"said to be so":      {prices: byLength, in: byLength, partitioner: "custom"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, 4, direct)
			if c.partitioner != "" {
				a.declare(direct, c.partitioner)
			}
			a.CreateTopics(4, "prices")
			a.produceWith("prices", oneOfEach("7"), c.prices)
			a.produceWith("in", oneOfEach("{}"), c.in)
			if c.says != "" {
				a.expectStop(c.says)
				harness.ExpectValues(t, a.Read("out"))
				return
			}
			a.drain()
			a.produceWith("in", oneOfEach("{}"), c.in)
			a.drain()
			a.expectPriced()
		})
	}
}

func TestALoneTopicMayBePartitionedInAnyWay(t *testing.T) {
	a := newApp(t, 4, counting)
	for range 2 {
		a.produceWith("in", oneOfEach("{}"), byLength)
		a.drain()
	}
	a.expectCounts(2)
}

func TestKeysThatARepartitionWouldSpellOtherwiseStop(t *testing.T) {
	a := newApp(t, 4, strings.Replace(pricing, `"{{prices}}",`, `"{{prices}}", key: json,`, 1))
	a.CreateTopics(4, "prices")
	for _, key := range []string{`"1"`, `"2"`, `"3"`, `"4"`, `"5"`} {
		a.Produce("prices", harness.Record(key, "7"))
	}
	a.expectStop("is written as", "repartition both")
}

func TestProduceFollowsTheSourcesPartitioner(t *testing.T) {
	a := newApp(t, 4, pricing)
	a.CreateTopics(4, "prices")
	a.declare(pricing, "crc32")
	input := `{"id":"a"}{"id":"b"}{"id":"c"}{"id":"d"}{"id":"e"}`
	harness.StartWithInput(t, a.Dir, strings.ReplaceAll(input, "}", "}\n"), "produce", a.pipeline, a.Topic("prices"), "--key", "id").ExpectExit(0)
	for _, record := range a.WaitForRecords("prices", 5) {
		if want := int32(crc32.ChecksumIEEE(record.Key) % 4); record.Partition != want {
			t.Errorf("key %s is in partition %d, and librdkafka puts it in %d", record.Key, record.Partition, want)
		}
	}
}
