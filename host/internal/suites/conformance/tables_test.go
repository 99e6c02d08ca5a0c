package conformance

import (
	"fmt"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

func (r record) replacing(old record) record {
	r.Row = &plugin.Row{Old: (*plugin.Record)(&old)}
	return r
}

func TestTableManifest(t *testing.T) {
	eachGuest(t, func(g guest) {
		m := g.processor("table: true").Manifest
		if m.Takes != plan.Changes || m.Gives != plan.Table || m.Rows != plan.RowsNamed || !m.KeepsTable || !m.NeedsValues {
			g.Errorf("the guest declared %#v", m)
		}
	})
}

func TestAChangeHasTheRowThatItReplaces(t *testing.T) {
	eachGuest(t, func(g guest) {
		first, long := doc(`{"n":1}`).at(5).header("h", []byte("then")), raw(pattern(100_000)).at(6)
		g.expect(g.processor("").send(
			doc(`{"n":2}`).key("a").at(9).op("old").replacing(first),
			doc("1").key("b").op("old"),
			doc("1").key("c").op("old").replacing(record{}),
			record{}.key("d").op("old").replacing(long),
			doc("2").key("e").replacing(first),
		), first.key("a"), raw("event").key("b").from(1), raw("new").key("c").from(2), long.key("d").from(3), doc("2").key("e").from(4))
	})
}

func TestRowsAreNamedAndSettled(t *testing.T) {
	eachGuest(t, func(g guest) {
		var got []string
		for _, entry := range g.processor("").send(raw("09:00").key("a").op("row"), raw("x").key("b"), raw("").key("c").op("row")) {
			var name []byte
			if entry.Row != nil {
				name = entry.Row.Name
			}
			got = append(got, fmt.Sprintf("%s %q %q settled=%t", entry.Key, name, entry.Value, entry.Status == abi.StatusSettled))
		}
		g.expectLines(got, `a "09:00" "09:00" settled=false`, `a "09:00" "" settled=true`, `b "" "x" settled=false`, `c "" "" settled=false`, `c "" "" settled=true`)
	})
}

func TestARecordIsAnsweredInInstalments(t *testing.T) {
	eachGuest(t, func(g guest) {
		n := g.processor("")
		instalment := func(frame *plugin.Frame, index int, position string, want ...record) {
			g.Helper()
			reply, err := n.try(frame)
			if err != nil || reply.Resume.Index != index || string(reply.Resume.Position) != position {
				g.Fatalf("got %v and the error %v, want to resume record %d at %q", reply.Resume, err, index, position)
			}
			g.expect(reply.Records, want...)
		}
		instalment(frameOf(raw("before"), raw("\x00\xff").op("resume"), raw("after")), 1, "\x00\xff", raw("before"), record{}.from(1))
		again := frameOf(raw("next").op("resume"))
		again.Detail = []byte("\x00\xff")
		instalment(again, 0, "next", raw("\x00\xff"))
		instalment(frameOf(raw("fresh").op("resume")), 0, "fresh", record{})

		again.Detail = []byte("next")
		if _, err := n.try(again); err == nil {
			g.Error("a guest that stands still was let go on")
		}
	})
}
