package task

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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

// restart puts a new task over the same stores.
func (r *rig) restart() {
	r.StreamTask = NewStreamTask(r.ctx, r.ID, r.ctx.Layout.Inputs(r.ctx.Plan), r.State, NewRecordCollector(r))
	check(r.t, r.Start(nil, wallTime))
}

// changelog commits without a transaction, and returns the keys and values in the order that Kafka gets them.
func (r *rig) changelog() (records [][2][]byte) {
	commit, err := r.PrepareCommit(false)
	check(r.t, err)
	for _, step := range commit.Steps {
		for key, value := range step.Writes[0].Records {
			records = append(records, [2][]byte{slices.Clone(key), slices.Clone(value)})
		}
	}
	return records
}

func (r *rig) node(name string) *node {
	return r.nodes[slices.IndexFunc(r.nodes, func(n *node) bool { return n.Name == name })]
}

// swapTo acts as a version of the node's module that differs only in lazy_timers.
func (r *rig) swapTo(name string, lazy bool) {
	r.changelog()
	r.ctx.Plugins[r.node(name).Processor.ID].Manifest.LazyTimers = lazy
	r.Swapped()
}

func (r *rig) storedTimers() (timers []string) {
	check(r.t, r.stores[0].ScanTimers(state.Range{}, func(key, note []byte) bool {
		timers = append(timers, fmt.Sprintf("%q %q", key, note))
		return true
	}))
	return timers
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
	if logged := first.commitTo(next); logged != 1005 {
		t.Errorf("1000 entries took %d changelog records, want 4 more for their bundles and 1 for the note of those", logged)
	}
	next.restart()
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
	clocks := r.node("once").clocks
	check(t, clocks.closeUpTo(2150))
	if r.requireSent(); clocks.watermark != 2101 || r.countEntries() != 1 {
		t.Errorf("the watermark is %d, with %d entries left; want 2101 and 1", clocks.watermark, r.countEntries())
	}
}

func TestACrashWithinACommitLeavesNoEntryWithoutItsTimer(t *testing.T) {
	first := newRig(t, deduping)
	for _, at := range []int64{0, 100, 200, 300} {
		first.requireSent(first.fetchKeyed(fmt.Sprint(at), at))
	}
	changelog := first.changelog()
	// Half of the bundle fires.
	first.requireSent(first.fetchKeyed("next", 2150))
	changelog = append(changelog, first.changelog()...)
	for cut := range len(changelog) + 1 {
		next := newRig(t, deduping)
		for _, record := range changelog[:cut] {
			check(t, next.stores[0].Apply(record[0], record[1]))
		}
		next.restart()
		if next.requireSent(next.fetchKeyed("last", 9000)); next.countEntries() != 1 {
			t.Errorf("after %d of %d changelog records, %d entries never expire", cut, len(changelog), next.countEntries()-1)
		}
	}
}

func TestBundlesOfLargeAndEmptyKeysFitTheChangelog(t *testing.T) {
	const maxEntryBytes = 3000
	r := newRig(t, deduping)
	r.node("once").scope.MaxEntryBytes = maxEntryBytes
	for i := range 100 {
		r.requireSent(r.fetchKeyed(strings.Repeat("k", i*29), int64(i)))
	}
	for _, record := range r.changelog() {
		if size := len(record[0]) + len(record[1]); size > maxEntryBytes {
			t.Errorf("a changelog record has %d bytes", size)
		}
	}
	if r.requireSent(r.fetchKeyed("last", 9000)); r.countEntries() != 1 {
		t.Errorf("%d entries are left, want 1", r.countEntries())
	}
}

func TestATimerThatFailsCostsItsBundleNoOther(t *testing.T) {
	r := newRig(t, strings.Replace(deduping, "plugin:", "on_error: skip, plugin:", 1))
	for at := range int64(20) {
		r.requireSent(r.fetchKeyed(fmt.Sprint(at), at))
	}
	check(t, r.stores[0].Put([]byte("7"), abi.KindBytes, []byte("foreign"), r.Now()))
	r.stores[0].Keep()
	r.requireSent(r.fetchKeyed("last", 9000))
	if entries, skipped := r.countEntries(), r.node("once").stats.Skipped.Load(); entries != 2 || skipped != 1 {
		t.Errorf("%d entries are left and %d timers were skipped, want 2 and 1", entries, skipped)
	}
}

const leftJoin = twoInputs + `
  joined: {from: [a, b], plugin: join, stores: [pairs], config: {left: a, right: b, type: left, after: 5s}}
sinks: {out: {from: joined, topic: out, value: json}}`

// Such a version may cancel its timers, and counts on their order.
func TestAVersionWithoutLazyTimersFindsNoneInBundles(t *testing.T) {
	play := func(wasLazy, restarts bool) (timers, sent []string) {
		r := newRig(t, leftJoin)
		r.ctx.InputIsBounded = true
		r.swapTo("joined", wasLazy)
		for i := range int64(3000) {
			r.fetch("a", 1000+i*7%3000, fmt.Sprint(i), 0)
		}
		check(t, r.work())
		if r.swapTo("joined", false); restarts {
			r.restart()
		}
		check(t, r.work())
		timers = r.storedTimers()
		r.fetch("b", 99_000, "0", 0)
		check(t, r.work())
		return timers, r.sent
	}
	wantTimers, want := play(false, false)
	for _, restarts := range []bool{false, true} {
		if timers, sent := play(true, restarts); !slices.Equal(timers, wantTimers) || !slices.Equal(sent, want) || len(sent) != 3000 {
			t.Errorf("restarts %v: got %d timers and %d results, want %d and 3000, as if none had been lazy", restarts, len(timers), len(sent), len(wantTimers))
		}
	}
}

func TestALazyVersionFiresTheTimersFromBeforeIt(t *testing.T) {
	r := newRig(t, deduping)
	for at := range int64(40) {
		if at%10 == 0 {
			r.swapTo("once", at%20 != 0)
		}
		r.requireSent(r.fetchKeyed(fmt.Sprint(at), at))
	}
	if r.requireSent(r.fetchKeyed("last", 9000)); r.countEntries() != 1 {
		t.Errorf("%d entries are left, want 1", r.countEntries())
	}
}

func TestALazyTimerMayNotEmit(t *testing.T) {
	r := newRig(t, strings.Replace(leftJoin, "plugin:", "on_error: skip, plugin:", 1))
	r.ctx.InputIsBounded = true
	r.swapTo("joined", true)
	r.fetch("a", 1000, "1", 0)
	r.fetch("b", 99_000, "2", 0)
	if err := r.work(); !strings.Contains(fmt.Sprint(err), "remove lazy_timers") || len(r.sent) > 0 {
		t.Errorf("got %v, after %q", err, r.sent)
	}
}

func TestAnIdleJoinCommitsNothingWhileNoTimerIsDue(t *testing.T) {
	r := newRig(t, twoInputs+`
  joined: {from: [a, b], plugin: join, stores: [pairs], config: {left: a, right: b, after: 5s, idle: 1s}}
sinks: {out: {from: joined, topic: out, value: json}}`)
	r.ctx.InputIsBounded = true
	r.fetch("a", wallTime, "1", 0)
	r.requireSent()
	r.changelog()
	for _, step := range []struct {
		elapsed int64
		expires bool
	}{{4500, false}, {5001, true}} {
		check(t, r.Tick(wallTime+step.elapsed))
		if r.requireSent(); r.NeedsCommit() != step.expires || (r.countEntries() == 0) != step.expires {
			t.Errorf("after %d ms: needs a commit %v, with %d entries", step.elapsed, r.NeedsCommit(), r.countEntries())
		}
	}
}
