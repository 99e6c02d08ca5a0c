package safety

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const lookingUp = `
globals:
  prices: {topic: "{{prices}}", value: json}
sources:
  in: {topic: "{{in}}", value: json}
processors:
  priced: {from: in, plugin: lookup, globals: [prices], config: {into: price}}
sinks:
  out: {from: priced, topic: "{{out}}", value: json}
`

// awaitPrices asks a running instance until it gives every key that price.
func (a *app) awaitPrices(price string) {
	a.t.Helper()
	want := harness.Latest(oneOfEach(`{"price":` + price + "}"))
	harness.Eventually(a.t, func() error {
		a.Produce("in", oneOfEach("{}")...)
		a.WaitCommitted("in")
		if got := harness.Latest(a.Read("out")); !maps.Equal(got, want) {
			return fmt.Errorf("the prices are %v", got)
		}
		return nil
	})
}

// expectLoadedPrices requires an instance to give every key that price from its start.
func (a *app) expectLoadedPrices(instance, price string, args ...string) {
	a.t.Helper()
	before := len(a.Read("out"))
	a.send()
	a.Drain(instance, a.pipeline, args...)
	for _, record := range a.WaitForRecords("out", before+keys)[before:] {
		if want := `{"price":` + price + "}"; string(record.Value) != want {
			a.t.Fatalf("instance %s gives %s for %s, want %s", instance, record.Value, record.Key, want)
		}
	}
}

func TestATopicCreatedForAGlobalIsCompactedAndNeverExpires(t *testing.T) {
	a := newApp(t, 1, "topics:\n  \"{{prices}}\": {}\n"+lookingUp)
	a.drain()
	if config := a.TopicConfig("prices"); !strings.Contains(config["cleanup.policy"], "compact") || config["retention.ms"] != "-1" {
		t.Errorf("the topic has %v", config)
	}
}

// Going from 3 to 5 partitions moves keys both up and down, so no order of loading is right for all.
func TestAGlobalTakesUpAddedPartitionsAlikeOnEveryInstance(t *testing.T) {
	a := newApp(t, 1, lookingUp)
	a.CreateTopic("prices", 3, map[string]string{"cleanup.policy": "compact"})
	at := func(minute time.Duration, value string) []*kgo.Record {
		records := oneOfEach(value)
		for _, record := range records {
			if record.Timestamp = time.Now().Add((minute - 10) * time.Minute); value == "" {
				record.Value = nil
			}
		}
		return records
	}
	a.produceWith("prices", at(1, "1"))
	a.expectLoadedPrices("stopped", "1")
	live := a.Start("live", a.pipeline)
	a.awaitPrices("1")
	a.grow("prices", 5)
	a.produceWith("prices", at(2, "2"))
	a.awaitPrices("2")
	live.Stop()
	for _, instance := range []string{"live", "stopped", "new"} {
		a.expectLoadedPrices(instance, "2")
	}

	a.produceWith("prices", at(3, ""))
	for _, instance := range []string{"live", "newer"} {
		a.expectLoadedPrices(instance, "null")
	}
}

func TestRecordsDeletedFromAGlobalsTopicLeaveEveryInstance(t *testing.T) {
	a := newApp(t, 1, "topics:\n  \"{{prices}}\": {}\n"+lookingUp)
	a.drain()
	a.produceWith("prices", oneOfEach("1"))
	a.expectLoadedPrices("stopped", "1")
	live := a.Start("live", a.pipeline)
	a.awaitPrices("1")
	a.deleteRecords("prices", 0, keys)
	a.awaitPrices("null")
	live.Stop()
	for _, instance := range []string{"stopped", "new"} {
		a.expectLoadedPrices(instance, "null")
	}
}
