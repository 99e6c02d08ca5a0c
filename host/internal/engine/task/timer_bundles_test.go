package task

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

const deduping = `
sources: {in: {topic: in}}
processors: {once: {from: in, plugin: dedupe, stores: [seen], config: {within: 2s}}}
sinks: {out: {from: once, topic: out}}`

// fetchKeyed hands over a record whose value is its key and its time.
func (r *rig) fetchKeyed(key string, timestamp int64) string {
	record := &kgo.Record{Topic: "in", Offset: r.offsets["in"], Key: []byte(key), Value: fmt.Append(nil, key, "@", timestamp), Timestamp: time.UnixMilli(timestamp)}
	r.offsets["in"]++
	r.AddRecords("in", []*kgo.Record{record}, r.offsets["in"], r.offsets["in"], wallTime)
	return "out " + string(record.Value)
}

// commitTo applies the task's changelog records to the store of another, and counts them.
func (r *rig) commitTo(other *rig) (count int) {
	commit, err := r.PrepareCommit(true)
	check(r.t, err)
	for _, step := range commit.Steps {
		for key, value := range step.Writes[0].Records {
			check(r.t, other.stores[0].Apply(key, value))
			count++
		}
	}
	return count
}

func (r *rig) countEntries() (count int) {
	check(r.t, r.stores[0].Scan(state.Range{}, r.Now(), func([]byte, abi.Kind, []byte) bool {
		count++
		return true
	}))
	return count
}

func TestLazyTimersAreCommittedInBundlesAndFireAtTheNextOwner(t *testing.T) {
	first, next := newRig(t, deduping), newRig(t, deduping)
	for i := range int64(1000) {
		first.fetchKeyed(fmt.Sprint(i), i)
	}
	check(t, first.work())
	if logged := first.commitTo(next); logged != 1004 {
		t.Errorf("1000 entries took %d changelog records, want 4 more for their timers", logged)
	}
	next.StreamTask = NewStreamTask(next.ctx, next.ID, []string{"in"}, next.State, NewRecordCollector(next))
	check(t, next.Start(nil, wallTime))
	// The first 300 expire, which ends within a bundle. Then all do.
	for _, step := range []struct{ time, entries int }{{2300, 701}, {9000, 1}} {
		next.requireSent(next.fetchKeyed(fmt.Sprint("at", step.time), int64(step.time)))
		if got := next.countEntries(); got != step.entries {
			t.Errorf("at %d the store has %d entries, want %d", step.time, got, step.entries)
		}
	}
}

func TestLazyTimersChangeNoResult(t *testing.T) {
	const within = 2000
	r, standby, random := newRig(t, deduping), newRig(t, deduping), rand.New(rand.NewPCG(1, 1))
	type seen struct{ time, expires int64 }
	model, watermark := map[string]seen{}, int64(0)
	var want []string
	for now := int64(5000); now < 60_000; now += 5 {
		key, at := fmt.Sprint(random.IntN(900)), now-random.Int64N(3000)
		sent := r.fetchKeyed(key, at)
		watermark = max(watermark, at)
		before := model[key]
		if forgotten := before.expires <= watermark; forgotten || at-before.time > within {
			model[key], want = seen{at, watermark + within + 1}, append(want, sent)
		} else if before.time-at > within {
			want = append(want, sent)
		}
		if random.IntN(700) > 0 {
			continue
		}
		r.requireSent(want...)
		want = nil
		if random.IntN(2) == 0 {
			r.commitTo(standby)
		}
		live := 0
		for _, entry := range model {
			if entry.expires > watermark {
				live++
			}
		}
		if got := r.countEntries(); got != live {
			t.Fatalf("at %d the store has %d entries, want %d", now, got, live)
		}
	}
	r.requireSent(want...)
}

func TestClosingGoesByTheTimersWithinABundle(t *testing.T) {
	r := newRig(t, deduping)
	for _, at := range []int64{0, 100, 200} {
		r.requireSent(r.fetchKeyed(fmt.Sprint(at), at))
	}
	clocks := r.nodes[slices.IndexFunc(r.nodes, func(n *node) bool { return n.Name == "once" })].clocks
	check(t, clocks.closeUpTo(2150))
	if r.requireSent(); clocks.watermark != 2101 || r.countEntries() != 1 {
		t.Errorf("the watermark is %d, with %d entries left; want 2101 and 1", clocks.watermark, r.countEntries())
	}
}
