package driver

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/app"
)

const (
	graceAlone = `
sources: {left: {topic: left, value: json}, right: {topic: right, value: json}}
sinks:
  out: {from: p, topic: out, value: json}
  late: {from: p.late, topic: late, value: json}
processors:
  p: {from: [left, right], stores: [s], plugin: %s}
`
	// graceAboveWindows has two windows below in the same task, and one more behind a repartition.
	graceAboveWindows = `
sources: {left: {topic: left, value: json}, right: {topic: right, value: json}}
sinks:
  out: {from: p, topic: out, value: json}
  late: {from: p.late, topic: late, value: json}
  below: {from: [one, two, three], topic: below, value: json}
  late-below: {from: [one.late, two.late, three.late], topic: late-below, value: json}
processors:
  p: {from: [left, right], stores: [s], plugin: %s}
  one: {from: p, plugin: aggregate, stores: [one], config: {fields: {n: count}, window: {size: 2ms}, emit: final}}
  two: {from: one, plugin: aggregate, stores: [two], config: {fields: {n: sum(n)}, window: {size: 4ms}, emit: final}}
  three: {from: two, repartition: {partitions: 3}, plugin: aggregate, stores: [three], config: {fields: {n: sum(n)}, window: {size: 8ms}, emit: final}}
`
	longestGrace = 60
	// pacerKey is that of the records which only move time.
	pacerKey = "z"
)

// A grace that changes is checked against one that does not, in a run where extra
// records move the watermark so that the same windows are closed at every point.
func TestGraceChangesOverExistingState(t *testing.T) {
	t.Parallel()
	cases := map[string]string{}
	for name, window := range map[string]string{"tumbling": "size: 10ms", "hopping": "size: 10ms, advance: 4ms", "session": "gap: 5ms", "sliding": "size: 8ms, sliding: true"} {
		plugin := "aggregate, config: {fields: {n: sum(n)}, window: {" + window + ", grace: GRACE}, emit: "
		cases[name+", final"] = fmt.Sprintf(graceAboveWindows, plugin+"final}")
		cases[name+", updates"] = fmt.Sprintf(graceAlone, plugin+"updates}")
	}
	cases["inner join"] = fmt.Sprintf(graceAlone, "join, config: {left: left, right: right, before: 3ms, after: 6ms, grace: GRACE}")
	cases["outer join"] = fmt.Sprintf(graceAboveWindows, "join, config: {left: left, right: right, type: outer, before: 3ms, after: 6ms, grace: GRACE}")

	db := openDB(t, largeCache)
	graces := []int64{0, longestGrace, 0, 12, longestGrace, 12, 0, longestGrace}
	for name, yaml := range cases {
		t.Run(name, func(t *testing.T) {
			pipelines := map[int64]*app.Pipeline{}
			for _, grace := range graces {
				if pipelines[grace] == nil {
					pipelines[grace] = load(t, strings.Replace(yaml, "GRACE", fmt.Sprint(grace, "ms"), 1))
				}
			}
			for seed := range *seeds {
				random := rand.New(rand.NewPCG(seed, 2))
				rounds := slices.Collect(slices.Chunk(randomInputs(random, 50*len(graces), "left", "right"), 50))
				graces := slices.Concat(graces[seed%2:], graces[:seed%2])
				var want []string
				drive(t, pipelines[longestGrace], db, func(d *Driver) {
					var highest, closed int64
					pace := func(grace int64) {
						closed = max(closed, highest-grace)
						feed(t, d, input{topic: "left", key: pacerKey, time: closed + longestGrace})
					}
					want = playRounds(t, d, rounds, func(round int) { pace(graces[round]) }, func(round int, in input) {
						highest = max(highest, in.time)
						pace(graces[round])
					})
				})
				drive(t, pipelines[graces[0]], db, func(d *Driver) {
					got := playRounds(t, d, rounds, func(round int) {
						d.pipeline = pipelines[graces[round]]
						check(t, d.Restart(t.Context()))
						// The task may also move while the change is taking effect.
						for range random.IntN(12) {
							step(t, d)
						}
						check(t, d.Restart(t.Context()))
					}, func(int, input) {})
					requireSame(t, fmt.Sprint("seed ", seed), got, want)
					if late := values(d, "late-below"); len(late) > 0 && !strings.Contains(name, "join") {
						t.Errorf("seed %d: results were late below: %q", seed, late)
					}
					if len(d.Records("late")) == 0 || len(d.Records("out")) < 10 {
						t.Errorf("seed %d gives too few results to show anything", seed)
					}
				})
			}
		})
	}
}

func feed(t *testing.T, d *Driver, in input) {
	write(t, d, in)
	check(t, d.Drain(t.Context()))
}

// playRounds returns each result with the step that gave it, and then what is left in the store once all has closed.
func playRounds(t *testing.T, d *Driver, rounds [][]input, beforeRound func(round int), beforeInput func(round int, in input)) (results []string) {
	seen := map[string]int{}
	collect := func(step string) {
		check(t, d.Drain(t.Context()))
		for _, topic := range []string{"out", "late", "below", "late-below"} {
			for _, record := range d.Records(topic)[seen[topic]:] {
				if string(record.Key) != pacerKey {
					results = append(results, fmt.Sprintf("%s: %s %s %s", step, topic, record.Key, record.Value))
				}
			}
			seen[topic] = len(d.Records(topic))
		}
	}
	for round, inputs := range rounds {
		beforeRound(round)
		collect(fmt.Sprint("start of round ", round))
		for _, in := range inputs {
			// No window is cut short by the start of time.
			in.time += 1000
			beforeInput(round, in)
			feed(t, d, in)
		}
		collect(fmt.Sprint("round ", round))
	}
	feed(t, d, input{topic: "left", key: pacerKey, time: 100_000})
	collect("end")
	check(t, d.ScanStore("s", func(key []byte, _ abi.Kind, _ []byte) bool {
		if !strings.HasPrefix(string(key), pacerKey) {
			t.Errorf("%s is left in the store", key)
		}
		return true
	}))
	slices.Sort(results)
	return results
}
