package deploy_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// BenchmarkPause deploys to two instances under load. For each deployment it takes the longest
// that a reader of committed output heard nothing from some partition, from the start of the
// command until a second after its end. Commits alone leave gaps, which the row "nothing" shows.
//
//	WASMSTREAMS_TEST_BROKERS=HOST:PORT go test ./tests/deploy -run '^$' -bench Pause -benchtime 30x
func BenchmarkPause(b *testing.B) {
	for _, c := range []struct {
		name    string
		version func(n int) string
	}{
		{"nothing", func(int) string { return counting }},
		{"one node", func(n int) string { return edit(counting, ".above = 1", ".above = "+strconv.Itoa(n)) }},
		{"a branch with a store", func(n int) string {
			store := "s" + strconv.Itoa(n)
			return "stores: {s" + strconv.Itoa(n-1) + ": {drop: true}}" +
				edit(counting, "sinks:\n", "  "+store+": {from: by-user, plugin: table, stores: ["+store+"]}\nsinks:\n")
		}},
		{"both sides", func(n int) string { return stamped(counting, n) }},
		{"both sides in time order", func(n int) string { return stamped(windowed, n) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := newRig(b, c.version(1))
			fleet := []*instance{r.start("a"), r.start("b")}
			awaitFleet(fleet...)
			defer r.load(50)()
			longestGap := r.watchGaps("seen")
			time.Sleep(5 * time.Second)
			var gaps []time.Duration
			for b.Loop() {
				longestGap()
				fleet[len(gaps)%2].deploy(c.version(len(gaps) + 2)).ExpectExit(0)
				time.Sleep(time.Second)
				gaps = append(gaps, longestGap())
			}
			slices.Sort(gaps)
			for unit, percent := range map[string]int{"p50-gap-ms": 50, "p90-gap-ms": 90, "max-gap-ms": 100} {
				b.ReportMetric(float64(gaps[(len(gaps)*percent+99)/100-1].Milliseconds()), unit)
			}
		})
	}
}

// watchGaps returns a function that gives the longest silence of a partition since it was last called.
func (r *rig) watchGaps(topic string) func() time.Duration {
	client := r.Client(kgo.ConsumeTopics(r.Topic(topic)), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	var mu sync.Mutex
	var longest time.Duration
	heard := map[int32]time.Time{}
	ctx, stop := context.WithCancel(r.t.Context())
	r.t.Cleanup(stop)
	go func() {
		for ctx.Err() == nil {
			fetches := client.PollFetches(ctx)
			mu.Lock()
			fetches.EachPartition(func(p kgo.FetchTopicPartition) {
				if len(p.Records) == 0 {
					return
				}
				if last, known := heard[p.Partition]; known {
					longest = max(longest, time.Since(last))
				}
				heard[p.Partition] = time.Now()
			})
			mu.Unlock()
		}
	}()
	return func() (gap time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		for _, last := range heard {
			longest = max(longest, time.Since(last))
		}
		gap, longest = longest, 0
		return gap
	}
}
