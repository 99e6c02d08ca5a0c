package conformance

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

func TestTimers(t *testing.T) {
	eachGuest(t, func(g guest) {
		n := g.processor("")
		n.expect(n.send(
			doc(`{"clock":0,"due":5}`).key("a").op("timer_set"),
			doc(`{"clock":1,"due":1800000000000}`).key("\x00\xff").op("timer_set"),
			doc(`{"clock":2,"due":0}`).key("").op("timer_set"),
			doc(`{"clock":1,"due":1800000000000}`).key("\x00\xff").op("timer_cancel"),
		))
		n.expectLines(n.clocks.calls,
			`offset 0: timer 0 5 "a" true`,
			`offset 1: timer 1 1800000000000 "\x00\xff" true`,
			`offset 2: timer 2 0 "" true`,
			`offset 3: timer 1 1800000000000 "\x00\xff" false`)

		fired := func(clock abi.Clock) record { return record{Event: abi.EventTimer, Parent: uint16(clock)} }
		n.expect(n.send(fired(abi.ClockStream).key("a").at(5), raw("between"), fired(abi.ClockWall).key("\xff").at(1<<41), fired(abi.ClockWatermark).key("")),
			doc(`{"clock":0}`).key("a").at(5), raw("between").from(1), doc(`{"clock":1}`).key("\xff").at(1<<41).from(2), doc(`{"clock":2}`).key("").from(3))
	})
}

func TestManifest(t *testing.T) {
	eachGuest(t, func(g guest) {
		want := plan.Manifest{
			Keys: plan.KeysChanged, KeyPath: []string{"a", "b"}, Takes: plan.Events, Gives: plan.Table, Outputs: []string{}, Global: plan.FillsResults,
			KeepsTime: true, Delay: 5, AnyOrder: true, SilentTimers: true, KeyFrom: "a.b, in capitals",
			Stores: []plan.StoreUse{{
				By: plan.ByPath, Path: []string{"id"}, Access: plan.AccessExclusive, Layout: "notes", History: 7,
				Meaning: map[string]string{"window": "size 1h", "field größe": "max(größe)"},
			}, {By: plan.ByPath, Path: []string{}, Meaning: map[string]string{}}},
		}
		if got := g.processor("declare: true").Manifest; !reflect.DeepEqual(got, want) {
			g.Errorf("the guest declared %#v", got)
		}
		if got := g.processor("idle: 1").Manifest; !reflect.DeepEqual(got, plan.Manifest{}) {
			g.Errorf("a guest that declares nothing has %#v", got)
		}
	})
}

func TestWatermark(t *testing.T) {
	eachGuest(t, func(g guest) {
		n := g.processor("idle: 90000")
		if n.IdleAfter != 90_000 {
			g.Errorf("the guest is idle after %d ms", n.IdleAfter)
		}
		advance := func(to int64) record { return doc(fmt.Sprintf(`{"time":%d}`, to)).op("watermark") }
		n.expect(n.send(advance(-1), advance(1<<41), advance(7)), doc("-1"), doc("2199023255552").from(1), doc("2199023255552").from(2))
		n.expect(n.send(doc("{}").op("highest")), doc("2199023255553"))
	})
}

func TestZoneOffsets(t *testing.T) {
	eachGuest(t, func(g guest) {
		const winter, summer = 1735689600000, 1751328000000
		n := g.processor("idle: 1")
		for _, c := range []struct {
			zone       string
			time, want int64
		}{{"Europe/Berlin", winter, 3600000}, {"Europe/Berlin", summer, 7200000}, {"America/St_Johns", winter, -12600000}, {"Mars/Olympus", 0, -1}, {"../zoneinfo/UTC", 0, -1}} {
			n.expect(n.send(doc(fmt.Sprintf(`{"time":%d}`, c.time)).op("zone").key(c.zone)), doc(fmt.Sprint(c.want)).key(c.zone))
		}
	})
}

func TestSchedules(t *testing.T) {
	eachGuest(t, func(g guest) {
		n := g.processor("every: 5000000000")
		if want := []plugin.Schedule{{Clock: abi.ClockStream, Interval: 5e9}, {Clock: abi.ClockWall, Interval: 5e9}}; !slices.Equal(n.Schedules, want) {
			g.Errorf("got the schedules %v, want %v", n.Schedules, want)
		}
		tick := func(schedule uint16) record { return record{Event: abi.EventPunctuation, Parent: schedule} }
		n.expect(n.send(tick(1).at(wallTime), tick(0).at(12), doc(`{"schedule":1}`).op("schedule_cancel")),
			doc(`{"schedule":1}`).at(wallTime), doc(`{"schedule":0}`).at(12).from(1))
		n.expectLines(n.clocks.calls, "cancel schedule 1")
	})
}

func (g guest) logLine(level, text string) string {
	return fmt.Sprintf(`level=%s msg="Plugin says" plugin=%s node=check text=%q`, level, g.sdk.name, text)
}

func TestLogs(t *testing.T) {
	eachGuest(t, func(g guest) {
		n := g.processor("")
		for i, level := range []string{"DEBUG", "INFO", "WARN", "ERROR"} {
			n.expect(n.send(doc(fmt.Sprintf(`{"level":%d,"text":"100%%s naïve\n😀"}`, i)).op("log")))
			n.expectLines(logs.take(), g.logLine(level, "100%s naïve\n😀"))
		}
	})
}

func TestCountersAndGauges(t *testing.T) {
	eachGuest(t, func(g guest) {
		before, _ := g.version.Stats.Metrics()
		g.expect(g.processor("").send(doc(`{"counter":2,"gauge":1.5}`).op("measure"), doc(`{"counter":5000000000,"gauge":-0.1}`).op("measure")))
		counters, gauges := g.version.Stats.Metrics()
		if counters["seen"]-before["seen"] != 5_000_000_002 || gauges["level"] != -0.1 {
			g.Errorf("got the counters %v and the gauges %v", counters, gauges)
		}
	})
}

func TestSchemas(t *testing.T) {
	long := strings.Repeat("a schema past any first buffer ", 10_000)
	found := func(id int, text string) []byte {
		return fromJSON(fmt.Sprintf(`{"id":%d,"type":"AVRO","schema":%q,"references":[{"name":"r","schema":"s"}]}`, id, text))
	}
	ask := func(id int) record { return doc(fmt.Sprintf(`{"id":%d}`, id)).op("schema") }
	eachGuest(t, func(g guest) {
		clear(registry)
		registry[1], registry[3] = found(1, "short"), fromJSON(`{"error":"there is no schema 3"}`)
		n := g.processor("")

		reply, err := n.try(frameOf(ask(1), ask(2)))
		if err != nil || reply.RetryAt != 1 {
			g.Fatalf("got a retry at %d and the error %v, want a retry at 1", reply.RetryAt, err)
		}
		n.expect([]plugin.Record{reply.Records[0], reply.Records[len(reply.Records)-1]}, raw("short"), failure("").from(1))

		registry[2] = found(2, long)
		n.expect(n.send(ask(2), ask(1)), raw(long), raw("short").from(1))
		n.expect(n.sendToFail(ask(3)), failure("there is no schema 3"))
	})
}
