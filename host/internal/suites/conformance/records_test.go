package conformance

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

func TestGuestsUseTheWholeABI(t *testing.T) {
	eachGuest(t, func(g guest) {
		imports := must(plugin.Describe(g.module())).Imports
		for _, call := range plugin.HostCalls() {
			if !slices.Contains(imports, abi.HostModule+"."+call) {
				g.Errorf("the guest does not import %s: add it to the SDK and the guest, with a case", call)
			}
		}
		if len(g.version.Roles) != 5 {
			g.Errorf("the guest has only the roles %v", g.version.Roles)
		}
	})
}

var awkwardRecords = []record{
	{},
	raw("").key(""),
	raw(""),
	record{}.key(""),
	doc("null").key("the document null is no tombstone"),
	doc(`{"b":1,"a":[true,"é"]}`).key("k").at(1<<62 + 1),
	raw("\x00\xff\xfe").key("\x00\xff\x80\x00"),
	raw(pattern(256)).key(pattern(256)),
	raw("v").header("null", nil).header("empty", []byte{}).header("", []byte("no name")).header("naïve", []byte("\xff\x00")),
	raw("v").header("h", []byte("1")).header("g", nil).header("h", []byte("2")).header("h", []byte("1")),
}

func checkForwardAndCopy(n *node, records []record) {
	n.Helper()
	var forwarded, toCopy, copied []record
	for i, r := range records {
		forwarded = append(forwarded, r.from(i))
		toCopy = append(toCopy, r.op("copy"))
		copied = append(copied, r.header("copied", []byte("yes")).at(r.Timestamp+1).from(i))
	}
	n.expect(n.send(records...), forwarded...)
	n.expect(n.send(toCopy...), copied...)
}

func TestNullEmptyAndBinaryStayAsTheyAre(t *testing.T) {
	eachGuest(t, func(g guest) { checkForwardAndCopy(g.processor(""), awkwardRecords) })
}

func TestTheLastHeaderOfANameCounts(t *testing.T) {
	eachGuest(t, func(g guest) {
		g.expect(g.processor("").send(doc("7").op("panic").op("json")), raw("7"))
	})
}

func TestLargeRecords(t *testing.T) {
	large := raw(pattern(5<<20)).key(pattern(100<<10)).header("big", []byte(pattern(1<<20)))
	eachGuest(t, func(g guest) {
		n := g.processor("")
		checkForwardAndCopy(n, []record{raw("small")})
		checkForwardAndCopy(n, []record{raw("before"), large, raw("after")})
		checkForwardAndCopy(n, []record{raw("small again")})
	})
}

func TestForwardingCopiesNothing(t *testing.T) {
	const size = 16 << 20
	large := raw(pattern(size))
	eachGuest(t, func(g guest) {
		n := g.processor("")
		// This one fills the buffer and emits nothing.
		n.expect(n.send(large.op("delete")))
		before := g.version.Stats.MemoryBytes.Load()
		n.expect(n.send(large, record{}), large, record{}.from(1))
		if grown := g.version.Stats.MemoryBytes.Load() - before; grown > size/2 {
			g.Errorf("forwarding %d bytes grew memory by %d", size, grown)
		}
	})
}

func TestARecordSaysWhereItCameFrom(t *testing.T) {
	eachGuest(t, func(g guest) {
		first, second := record{StreamTime: -1}, record{Parent: 1, Offset: 1 << 40, StreamTime: 1 << 41}
		const form = `{"parent":%q,"topic":"orders","partition":3,"offset":%d,"stream_time":%d,"wall_time":%d}`
		g.expect(g.processor("").send(first.op("describe"), second.op("describe")),
			doc(fmt.Sprintf(form, "orders", 0, -1, wallTime)),
			doc(fmt.Sprintf(form, "split.large", 1<<40+1, 1<<41, wallTime)).from(1))
	})
}

func TestFanOut(t *testing.T) {
	var inputs, want []record
	for i, count := range []int{2, 0, 20_000, 1} {
		inputs = append(inputs, doc(fmt.Sprintf(`{"count":%d}`, count)).key("k").at(5).op("fan_out"))
		for k := range count {
			want = append(want, doc(fmt.Sprint(k)).key("k").at(5).from(i))
		}
	}
	eachGuest(t, func(g guest) { g.expect(g.processor("").send(inputs...), want...) })
}

func TestNamedOutputsAndTopics(t *testing.T) {
	var inputs, want []record
	for i, to := range [][2]string{{"large", ""}, {"", "region.eu"}, {"größer", "region.us"}, {"", ""}} {
		r := doc(fmt.Sprintf(`{"output":%q,"topic":%q}`, to[0], to[1])).key("k").op("route")
		inputs = append(inputs, r)
		r.Output, r.Target = []byte(to[0]), []byte(to[1])
		want = append(want, r.from(i))
	}
	eachGuest(t, func(g guest) { g.expect(g.processor("").send(inputs...), want...) })
}

func TestAnErrorInTheMiddleOfAFrame(t *testing.T) {
	eachGuest(t, func(g guest) {
		n := g.processor("")
		got := n.send(raw("a"), raw("b"), raw("100% wrong: ü").key("k").op("fail"), raw("c"))
		// The host undoes a failed record's results, and needs nothing after its error.
		got = slices.DeleteFunc(got, func(r plugin.Record) bool { return r.Input > 2 || r.Input == 2 && r.Status == abi.StatusResult })
		n.expect(got, raw("a"), raw("b").from(1), failure("100% wrong: ü").from(2))
		n.expect(n.send(raw("c")), raw("c"))
	})
}

// sendToFail returns the error of one record, whatever it emitted first.
func (n *node) sendToFail(r record) []plugin.Record {
	n.Helper()
	return slices.DeleteFunc(n.send(r), func(r plugin.Record) bool { return r.Status == abi.StatusResult })
}

var scriptLine = regexp.MustCompile(`^main\.\w+:\d+: `)

func TestPanicsCarryTheirMessage(t *testing.T) {
	eachGuest(t, func(g guest) {
		n := g.processor("")
		for op, message := range map[string]string{"panic": "100% broken: ü", "bug": g.sdk.bug} {
			if g.script() != nil {
				got := n.send(raw("a"), raw(message).key("k").op(op), raw("c"))
				n.expect(got, raw("a"), failure(message).from(1))
				if !scriptLine.Match(got[1].Value) {
					g.Errorf("%s: %q does not begin with the script's line", op, got[1].Value)
				}
				continue
			}
			_, err := n.try(frameOf(raw("a"), raw(message).key("k").op(op), raw("c")))
			fault, ok := errors.AsType[*plugin.Fault](err)
			if !ok || fault.Kind != plugin.KindTrap || fault.Input != 1 || !strings.Contains(fault.Message, message) {
				g.Errorf("%s: got %#v, want a trap at record 1 that says %q", op, err, message)
			}
			n.expect(n.send(raw("c")), raw("c"))
		}
	})
}

func TestUnknownEventsArePassedOver(t *testing.T) {
	eachGuest(t, func(g guest) {
		g.expect(g.processor("").send(record{Event: 200}, raw("v")), raw("v").from(1))
	})
}
