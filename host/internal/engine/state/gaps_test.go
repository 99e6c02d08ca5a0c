package state

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
)

// numbered is a store whose keys are numbers, and what it should hold.
type numbered struct {
	*Store
	t    *testing.T
	live [10 * longRun]bool
}

func numberedKey(number int) []byte { return fmt.Appendf(nil, "%06d", number) }

func (s *numbered) set(from, to int, kind abi.Kind) {
	for number := from; number < to; number++ {
		check(s.t, s.Put(numberedKey(number), kind, nil, Now{}))
		s.live[number] = kind != abi.KindNull
	}
	s.Keep()
}

func (s *numbered) checkpoint() {
	s.TakeChanges()
	s.Advance(0, s.Offset(0)+1)
	check(s.t, s.Checkpoint())
	// Scans go to the disk only for a store that the cache does not hold whole.
	s.relyOnDisk()
}

// scan checks a range, and counts the long runs of deleted keys that were met.
func (s *numbered) scan(from, to int, reverse bool) (runs int) {
	s.t.Helper()
	var want []string
	for number := from; number < to; number++ {
		if s.live[number] {
			want = append(want, string(numberedKey(number))+"=")
		}
	}
	if reverse {
		slices.Reverse(want)
	}
	r := Range{From: numberedKey(from), To: numberedKey(to), Reverse: reverse, Excuse: func(time.Duration) { runs++ }}
	if got := contents(s.t, s.Store, r, Now{}); !slices.Equal(got, want) {
		s.t.Fatalf("from %d to %d, reverse %v: got %d entries, want %d", from, to, reverse, len(got), len(want))
	}
	return runs
}

func TestAScanMeetsOnlyTheDeletedKeysOfItsRange(t *testing.T) {
	s := &numbered{Store: memoryStore(t, 64<<20, ID{Name: "s"}, Options{}), t: t}
	s.set(0, len(s.live), abi.KindBytes)
	s.checkpoint()
	s.set(1, len(s.live)-1, abi.KindNull)
	s.checkpoint()
	for _, reverse := range []bool{false, true} {
		if s.scan(5000, 5100, reverse) != 0 {
			t.Error("a short scan has met a long run")
		}
	}
	if s.scan(0, len(s.live), true) != 1 || len(s.gaps) != 1 {
		t.Errorf("a long run has left the gaps %q", s.gaps)
	}
}

func TestScansJumpNoKeyThatIsBack(t *testing.T) {
	s, random := &numbered{Store: memoryStore(t, 64<<20, ID{Name: "s"}, Options{}), t: t}, rand.New(rand.NewPCG(1, 1))
	s.set(0, len(s.live), abi.KindBytes)
	runs := 0
	for range 300 {
		from := random.IntN(len(s.live))
		to := from + 1 + random.IntN(len(s.live)-from)
		switch random.IntN(8) {
		case 0:
			s.set(from, to, abi.KindNull)
		case 1, 2:
			s.set(from, from+1, abi.KindBytes)
		case 3:
			s.checkpoint()
		default:
			runs += s.scan(from, to, random.IntN(2) == 0)
		}
	}
	if runs < 20 {
		t.Errorf("the scans have met only %d long runs", runs)
	}
}
