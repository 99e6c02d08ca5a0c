package driver

import (
	"slices"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
)

const leftToOut = "\nsources: {left: {topic: left, value: json}}\nsinks: {out: {from: p, topic: out, value: json}}"

func requireValues(t *testing.T, d *Driver, want ...string) {
	t.Helper()
	check(t, d.Drain(t.Context()))
	if got := values(d, "out"); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestIdleClosesUpstreamWindowsFirst(t *testing.T) {
	pipeline := load(t, `
processors:
  minutes: {from: left, plugin: aggregate, stores: [minutes], config: {fields: {n: count}, window: {size: 1m}, emit: final, idle: 5s}}
  p: {from: minutes, plugin: aggregate, stores: [hours], config: {fields: {n: sum(n)}, window: {size: 1h}, emit: final, idle: 5s}}`+leftToOut)
	drive(t, pipeline, openDB(t, largeCache), func(d *Driver) {
		d.Advance(time.Hour)
		write(t, d, input{topic: "left", key: "a"}, input{topic: "left", key: "a", time: 60_000})
		requireValues(t, d)
		d.Advance(4999 * time.Millisecond)
		requireValues(t, d)
		d.Advance(time.Millisecond)
		requireValues(t, d, `{"n":2,"window_start":0,"window_end":3600000}`)
	})
}

func TestDueWallTimersFireBeforeTheNextRecord(t *testing.T) {
	pipeline := load(t, clockwork+`processors: {p: {from: left, plugin: clockwork, stores: [s], config: {mode: remind}}}`+leftToOut)
	drive(t, pipeline, openDB(t, largeCache), func(d *Driver) {
		// These three wait 5, 15 and 25 ms of wall time, and number 21 not at all.
		write(t, d, input{topic: "left", n: 16}, input{topic: "left", n: 4}, input{topic: "left", n: 13})
		requireValues(t, d)
		write(t, d, input{topic: "left", n: 21})
		d.Advance(time.Second)
		requireValues(t, d, `{"n":16}`, `{"n":4}`, `{"n":13}`, `{"n":21}`)
	})
}

func TestAPunctuationThatIsAlwaysDueStarvesNoInput(t *testing.T) {
	pipeline := load(t, clockwork+`processors: {p: {from: left, plugin: clockwork, stores: [s], config: {mode: remind, wall_tick: 1ms}}}`+leftToOut)
	drive(t, pipeline, openDB(t, largeCache), func(d *Driver) {
		write(t, d, input{topic: "left", n: 21})
		for range 10 {
			d.Advance(5 * time.Millisecond)
			step(t, d)
		}
		check(t, d.thread.Commit(false))
		if got := values(d, "out"); !slices.Contains(got, `{"n":21}`) || len(got) < 4 {
			t.Errorf("got %v, want the record among the punctuations", got)
		}
	})
}

func TestARestartRepeatsAndSkipsNoStreamPunctuation(t *testing.T) {
	pipeline := load(t, clockwork+`processors: {p: {from: left, plugin: clockwork, stores: [s], config: {mode: remind, stream_tick: 10ms}}}`+leftToOut)
	drive(t, pipeline, openDB(t, largeCache), func(d *Driver) {
		// The record is held, so a punctuation reports 13 and the time.
		write(t, d, input{topic: "left", n: 13, time: 100})
		for step(t, d) {
			check(t, d.thread.Commit(false))
			kill(t, d, false)
			if len(d.Records("out")) > 1 {
				break
			}
		}
		requireValues(t, d, `{"n":113}`)
	})
}

// ScanStore hides what has expired, so this looks at the changelog.
func TestExpiredEntriesLeaveTheChangelog(t *testing.T) {
	pipeline := load(t, "stores: {s: {ttl: 1m, clock: wall}}\nprocessors: {p: {from: left, plugin: table, stores: [s]}}"+leftToOut)
	drive(t, pipeline, openDB(t, largeCache), func(d *Driver) {
		write(t, d, input{topic: "left", key: "a", n: 1})
		requireValues(t, d, `{"n":1}`)
		check(t, d.thread.Commit(true))
		d.Advance(time.Minute)
		check(t, d.Drain(t.Context()))
		check(t, d.ScanStore("s", func(key []byte, _ abi.Kind, _ []byte) bool {
			t.Errorf("%s is still there", key)
			return true
		}))
		if log := d.Records("a-s-changelog"); len(log) != 2 || log[1].Value != nil {
			t.Errorf("the changelog holds %q, want a put and a delete", values(d, "a-s-changelog"))
		}
	})
}
