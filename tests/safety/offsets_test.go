package safety

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

func TestStateResumesWhereItIsWhenOffsetsAreGone(t *testing.T) {
	long.Only(t)
	t.Parallel()
	for _, guarantee := range []string{"exactly_once_v2", "exactly_once_alpha", "at_least_once"} {
		for _, reset := range []string{"earliest", "latest", "none"} {
			t.Run(guarantee+" "+reset, func(t *testing.T) {
				a := newApp(t, 3, countingBehindRepartition)
				a.send()
				a.drain("--set", "processing.guarantee="+guarantee)
				a.deleteGroup()
				a.send()
				a.Drain("another", a.pipeline, "--set", "processing.guarantee="+guarantee, "--set", "auto.offset.reset="+reset)
				a.expectCounts(2)
			})
		}
	}
}

func TestClocksOutliveTheOffsets(t *testing.T) {
	a := newApp(t, 1, strings.Replace(counting, "{fields:", "{window: {size: 1m}, emit: final, fields:", 1))
	now := time.Now().Truncate(time.Hour).Add(-time.Hour)
	at := func(minutes time.Duration) *kgo.Record {
		return &kgo.Record{Key: []byte("k"), Value: []byte("{}"), Timestamp: now.Add(minutes * time.Minute)}
	}
	a.Produce("in", at(0), at(10))
	a.drain()
	a.deleteGroup()
	a.Produce("in", at(0))
	a.drain().ExpectExit(0, "late=1")
}

func TestStateWrittenAtLeastOnceGoesOnExactlyOnce(t *testing.T) {
	a := newApp(t, 3, countingBehindRepartition)
	a.send()
	a.drain("--set", "processing.guarantee=at_least_once")
	a.send()
	a.drain().ExpectExit(0, "guarantee=exactly_once_v2")
	a.send()
	a.Drain("another", a.pipeline)
	a.expectCounts(3)
}

func TestAnOffsetThatAToolMovedIsFollowed(t *testing.T) {
	a := newApp(t, 1, counting)
	a.send()
	a.drain()
	a.commitOffset(0, "")
	a.drain()
	a.expectCounts(2)
}

func TestStateWithNeitherOffsetsNorCommitsStops(t *testing.T) {
	a := newApp(t, 2, counting)
	a.send()
	a.drain()
	a.deleteGroup()
	a.DeleteTopic("task-commits")
	for range 2 {
		a.expectStop("could count twice", "accept.data.loss="+a.Topic("task-commits"))
	}
	a.drain(a.accept("task-commits"), "--set", "auto.offset.reset=latest")
	a.send()
	a.drain()
	a.expectCounts(2)
}

func TestALostCommitsTopicStops(t *testing.T) {
	a := newApp(t, 2, counting)
	a.send()
	a.drain()
	a.DeleteTopic("task-commits")
	a.send()
	for range 2 {
		a.expectStop("has lost the last commit", "accept.data.loss="+a.Topic("task-commits"))
	}
	a.drain(a.accept("task-commits"))
	a.expectCounts(2)
}

// The names of these stores would not fit in the 4 KiB of an offset's metadata.
func TestALargePipelineCommits(t *testing.T) {
	pipeline := "sources:\n  in: {topic: \"{{in}}\", value: json}\nprocessors:\n"
	from := "in"
	for i := range 30 {
		name := fmt.Sprint(strings.Repeat("long", 20), i)
		pipeline += fmt.Sprintf("  %s: {from: %s, plugin: table, stores: [%[1]s]}\n", name, from)
		from = name
	}
	a := newApp(t, 1, pipeline+"sinks:\n  out: {from: "+from+", topic: \"{{out}}\", value: json}\n")
	for range 2 {
		a.Produce("in", harness.Record("k", "1"))
		a.drain()
	}
	harness.ExpectValues(t, a.Read("out"), "1", "1")
}
