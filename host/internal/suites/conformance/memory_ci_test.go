//go:build ci

package conformance

import (
	"slices"
	"strings"
	"testing"
)

func TestMemoryStaysFlat(t *testing.T) {
	order := doc(`{"ref":"a-1","items":[{"price":3},{"price":4.5}],"note":"` + strings.Repeat("n", 200) + `"}`).key("k")
	const rounds = 64
	frame := frameOf(slices.Repeat([]record{
		order, order.op("copy"), order.op("put"), order.op("get"), order.op("rebuild"), order.op("key"), order.op("pick"),
		doc(`{"from":null,"to":null,"reverse":false}`).op("scan"),
	}, rounds)...)
	eachGuest(t, func(g guest) {
		n := g.processor("")
		memoryAfter := func(records int) int64 {
			for range records / len(frame.Records) {
				// A guest that stopped at an error would have done little.
				if got := n.sendFrame(frame); len(got) != 7*rounds {
					g.Fatalf("got %d entries, the last being %v", len(got), record(got[len(got)-1]))
				}
			}
			return g.version.Stats.MemoryBytes.Load()
		}
		// Go's heap may take one more step. A leak of ten bytes a record is larger.
		const step = 4 << 20
		settled := memoryAfter(50_000)
		if grown := memoryAfter(500_000) - settled; grown > step {
			g.Errorf("memory grew from %d bytes by %d", settled, grown)
		}
	})
}
