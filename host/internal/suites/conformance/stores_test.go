package conformance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// entries has values on both sides of every size that a first buffer may have.
func entries() []record {
	list := []record{raw("under the empty key").key(""), raw("").key("\x00"), doc("null").key("\x00\xff"), doc(`{"a":1}`).key("doc")}
	for size := 64; size <= 128<<10; size *= 2 {
		for _, size := range []int{size - 10, size - 2, size - 1, size, size + 1} {
			list = append(list, raw(pattern(size)).key(fmt.Sprintf("size %07d", size)))
		}
	}
	return append(list, raw(pattern(3<<20)).key("very large"), raw("after it").key(fmt.Sprint("w", pattern(30<<10))))
}

func (n *node) fill(store string, entries []record) {
	for _, e := range entries {
		if err := n.stores[store].Put(e.Key, e.Kind, e.Value, state.Now{}); err != nil {
			n.Fatal(err)
		}
	}
}

func checkGets(n *node, op string, entries []record) {
	n.Helper()
	var gets, want []record
	for i, e := range append(slices.Clip(entries), record{}.key("absent")) {
		gets, want = append(gets, record{Key: e.Key}.op(op)), append(want, e.from(i))
	}
	n.expect(n.send(gets...), want...)
}

func TestStorePutAndGet(t *testing.T) {
	entries := entries()
	eachGuest(t, func(g guest) {
		n := g.processor("")
		var puts []record
		for _, e := range entries {
			puts = append(puts, e.op("put"))
		}
		n.expect(n.send(puts...))
		checkGets(n, "get", entries)
		if size := must(n.stores["notes"].Get([]byte("very large"), state.Now{}, nil)); size != 1+3<<20 {
			g.Errorf("the store named notes holds %d bytes under the key", size)
		}
	})
}

func TestGlobalGet(t *testing.T) {
	entries := entries()
	eachGuest(t, func(g guest) {
		n := g.processor("")
		n.fill("rates", entries)
		checkGets(n, "global_get", entries)
	})
}

func TestDeletes(t *testing.T) {
	eachGuest(t, func(g guest) {
		key := record{}.key("k")
		g.expect(g.processor("").send(
			raw("1").key("k").op("put"), key.op("get"), key.op("delete"), key.op("get"),
			raw("2").key("k").op("put"), key.op("get"), key.op("put"), key.op("get"),
		), raw("1").key("k").from(1), key.from(3), raw("2").key("k").from(5), key.from(7))
	})
}

func TestScans(t *testing.T) {
	// Each key is followed by the next that can exist, so a page that starts
	// too early or too late shows wherever it starts.
	all := entries()
	for i := range 2500 {
		all = append(all, raw(fmt.Sprint(i)).key(fmt.Sprintf("n%04d", i/10)+string(make([]byte, i%10))))
	}
	slices.SortFunc(all, func(a, b record) int { return slices.Compare(a.Key, b.Key) })

	bounds := [][2]any{{nil, nil}, {"", nil}, {"n0010", "n0200"}, {"n0249", nil}, {nil, "doc"}, {nil, ""}, {"n0005", "n0005"}, {"z", "a"}}
	eachGuest(t, func(g guest) {
		for op, store := range map[string]string{"scan": "notes", "global_scan": "rates"} {
			n := g.processor("")
			n.fill(store, all)
			for _, bound := range bounds {
				from, _ := bound[0].(string)
				to, closed := bound[1].(string)
				want := slices.DeleteFunc(slices.Clone(all), func(e record) bool { return string(e.Key) < from || closed && string(e.Key) >= to })
				for _, reverse := range []bool{false, true} {
					request := must(document.Marshal(map[string]any{"from": bound[0], "to": bound[1], "reverse": reverse}))
					g.Logf("%s %q, reverse %t", op, bound, reverse)
					n.expect(n.send(cbor(request).op(op)), want...)
					slices.Reverse(want)
				}
			}
		}
	})
}
