package state

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// The set grows to many pages and shrinks to nothing, twice.
func TestAKeyOrderAgreesWithASortedList(t *testing.T) {
	var order keyOrder
	var want []string
	random := rand.New(rand.NewPCG(1, 1))
	anyKey := func() string { return string(numberedKey(random.IntN(5000))) + strings.Repeat("x", 40*random.IntN(3)) }
	for step := range 16_000 {
		if key := anyKey(); step%8000 < 3000 || len(want) == 0 {
			if at, found := slices.BinarySearch(want, key); !found {
				want = slices.Insert(want, at, key)
				order.add([]byte(key))
			}
		} else {
			at := random.IntN(len(want))
			order.remove([]byte(want[at]))
			want = slices.Delete(want, at, at+1)
		}
		if step%50 != 0 {
			continue
		}
		start := anyKey()
		var got []string
		for c := order.from([]byte(start), true); c.valid(); c.next() {
			got = append(got, string(c.key()))
		}
		slices.Reverse(got)
		below := len(got)
		for c := order.from([]byte(start), false); c.valid(); c.next() {
			got = append(got, string(c.key()))
		}
		if at, _ := slices.BinarySearch(want, start); below != at || !slices.Equal(got, want) {
			t.Fatalf("step %d: %d keys, %d below the start; want %d and %d", step, len(got), below, len(want), at)
		}
		if len(want) == 0 && order.bytes() != 0 {
			t.Fatalf("step %d: no keys take %d bytes", step, order.bytes())
		}
	}
}
