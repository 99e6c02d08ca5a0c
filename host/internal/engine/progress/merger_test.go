package progress

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"
)

func from(partition int32) Sender { return Sender{Partition: partition} }

// drain processes all that m releases, up to limit records.
func drain(t rapid.TB, m *Merger, limit int) (records []*kgo.Record, reached, position int64) {
	reached, position = -1, Never
	for r := new(Release); ; {
		if err := m.Release(r); err != nil {
			t.Fatal(err)
		}
		for i, record := range r.Records {
			if len(records) == limit {
				position = min(position, record.Offset)
				continue
			}
			records = append(records, record)
			m.Processed(r.Stamps[i], record.Offset)
		}
		reached = max(reached, r.Reached.Time)
		if len(r.Records) == 0 || position != Never {
			return records, reached, min(position, m.FirstHeld())
		}
	}
}

func TestTheOrderDependsOnTheStampsAlone(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		senders := []Sender{{0, 0}, {0, 1}, {0, 2}, {3, 0}}
		bytes := rapid.OneOf(rapid.Just([]byte(nil)), rapid.Just([]byte{}), rapid.SliceOfN(rapid.Byte(), 1, 3), rapid.Just(make([]byte, 3000)))
		var log []*kgo.Record
		var stamps []Stamp
		times := map[Sender]int64{}
		for offset := range rapid.Int64Range(0, 80).Draw(t, "records") {
			sender := rapid.SampledFrom(senders).Draw(t, "sender")
			times[sender] += rapid.Int64Range(0, 3).Draw(t, "step")
			record := &kgo.Record{Offset: offset, Timestamp: time.UnixMilli(offset), Key: bytes.Draw(t, "key"), Value: bytes.Draw(t, "value")}
			if rapid.Bool().Draw(t, "has a header") {
				record.Headers = []kgo.RecordHeader{{Key: "h", Value: bytes.Draw(t, "header")}}
			}
			log, stamps = append(log, record), append(stamps, Stamp{Sender: sender, Time: times[sender]})
		}
		want := slices.SortedStableFunc(slices.Values(log), func(a, b *kgo.Record) int {
			x, y := stamps[a.Offset], stamps[b.Offset]
			return cmp.Or(cmp.Compare(x.Time, y.Time), cmp.Compare(x.Sender.rank(), y.Sender.rank()))
		})

		spill := NewSpill(dir, rapid.SampledFrom([]int{1, 2000, 1 << 20}).Draw(t, "budget"))
		defer spill.Close()
		start := func(saved []byte, offset int64) *Merger {
			m := NewMerger(spill)
			for _, sender := range senders {
				m.Expect(sender)
			}
			if err := m.Resume(saved, offset); err != nil {
				t.Fatal(err)
			}
			return m
		}
		var got []*kgo.Record
		m := start(nil, 0)
		for next, moves := int64(0), 0; next < int64(len(log)); {
			m.Add(stamps[next], log[next])
			if err := spill.Fetched(log[next : next+1]); err != nil {
				t.Fatal(err)
			}
			next++
			switch rapid.IntRange(0, 9).Draw(t, "action") {
			case 0, 1:
				records, _, _ := drain(t, m, -1)
				got = append(got, records...)
			case 2:
				if moves++; moves < 4 {
					records, _, position := drain(t, m, rapid.IntRange(0, 5).Draw(t, "before the move"))
					got, next = append(got, records...), min(next, position)
					saved := m.Save(next)
					m.Close()
					m = start(saved, next)
				}
			}
		}
		for _, sender := range senders {
			m.AddReport(Report{Stamp: Stamp{Sender: sender, Time: 1000}}, int64(len(log)))
		}
		records, reached, _ := drain(t, m, -1)
		if got = append(got, records...); !reflect.DeepEqual(got, want) || reached != 1000 || spill.runs != 0 {
			t.Fatalf("got %d records up to time %d, with %d runs left; want %d in order", len(got), reached, spill.runs, len(want))
		}
	})
}

// Sender 0 is at time 10, and sender 1 has a record at time 20 with the deadline 500.
func TestWhenARecordPassesAnotherSender(t *testing.T) {
	for name, c := range map[string]struct {
		report Report
		want   string
	}{
		"it is behind":                   {Report{Stamp: Stamp{Time: 10}}, "0 records, time 10"},
		"it has passed":                  {Report{Stamp: Stamp{Time: 21}}, "1 records, time 20"},
		"it is level, and ranks first":   {Report{Stamp: Stamp{Time: 20}}, "0 records, time 20"},
		"it was quiet too long ago":      {Report{Stamp: Stamp{Time: 10}, Quiet: Quiet{499, Never}}, "0 records, time 10"},
		"it is quiet":                    {Report{Stamp: Stamp{Time: 10}, Quiet: Quiet{500, Never}}, "1 records, time 20"},
		"it has an earlier window open":  {Report{Stamp: Stamp{Time: 10}, Quiet: Quiet{500, 15}}, "0 records, time 15, stalled"},
		"it has only a later one open":   {Report{Stamp: Stamp{Time: 10}, Quiet: Quiet{500, 25}}, "1 records, time 20"},
		"its window's proof is too old ": {Report{Stamp: Stamp{Time: 10}, Quiet: Quiet{499, 15}}, "0 records, time 10"},
	} {
		m := NewMerger(NewSpill("", 1<<20))
		m.Expect(from(0))
		m.Expect(from(1))
		m.Add(Stamp{from(1), 20, 500}, &kgo.Record{})
		m.AddReport(c.report, 1)
		records, reached, _ := drain(t, m, -1)
		got := fmt.Sprintf("%d records, time %d", len(records), reached)
		if _, stalled := m.Holds(); stalled {
			got += ", stalled"
		}
		if got != c.want || len(records) == 0 && m.Slowest() != from(0) {
			t.Errorf("%s: got %s, held back by %v; want %s", name, got, m.Slowest(), c.want)
		}
	}
}

func TestARecordWithNoStampWaitsForNobody(t *testing.T) {
	m := NewMerger(NewSpill("", 1<<20))
	m.Expect(from(0))
	m.AddUnstamped(&kgo.Record{})
	if records, reached, _ := drain(t, m, -1); len(records) != 1 || reached != -1 {
		t.Errorf("got %d records, and the time %d", len(records), reached)
	}
}

func FuzzReports(f *testing.F) {
	f.Add(AppendReports(nil, []Report{{Stamp: Stamp{Time: 3, Deadline: 9}, CompleteAt: 7}, {Quiet: Quiet{5, 12}, CompleteAt: 4}}))
	f.Add(AppendReports(nil, []Report{{Stamp: Stamp{Sender{1, 2}, 3, 4}, Quiet: Quiet{}}, {Stamp: Stamp{Sender{1, 3}, -1, 0}, Quiet: Quiet{5, Never}}, {Stamp: Stamp{Sender{}, 9, 9}, Quiet: Quiet{5, 12}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		reports, ok := ParseReports(data)
		if !ok || slices.ContainsFunc(reports, func(r Report) bool { return r.Quiet.At == 0 && r.Quiet.Hold != 0 }) {
			return
		}
		if again, ok := ParseReports(AppendReports(nil, reports)); !ok || !slices.Equal(again, reports) {
			t.Fatalf("%v came back as %v", reports, again)
		}
	})
}

func TestInputIsCompleteOnlyAsFarAsEverySenderHasProvenAndIsReleased(t *testing.T) {
	const early, late, later = 100_000, 200_000, 300_000
	m := NewMerger(NewSpill(t.TempDir(), 1<<20))
	defer m.Close()
	m.Expect(from(0))
	m.Expect(from(1))
	expect := func(want int64, when string) {
		t.Helper()
		drain(t, m, 9)
		// The next Release counts those records as processed.
		m.changed = true
		drain(t, m, 9)
		if at := m.CompleteAt(); at != want {
			t.Errorf("complete at %d %s, want %d", at, when, want)
		}
	}
	m.Add(Stamp{from(0), 1, late}, &kgo.Record{Offset: 0})
	m.Add(Stamp{from(1), 5, early}, &kgo.Record{Offset: 1})
	m.AddReport(Report{Stamp: Stamp{from(1), 5, early}, Quiet: Quiet{later, Never}}, 2)
	m.AddReport(Report{Stamp: Stamp{from(0), 2, late}, CompleteAt: early}, 3)
	expect(0, "while a record waits")
	m.AddReport(Report{Stamp: Stamp{from(0), 6, later}}, 4)
	expect(early, "after a later deadline with no proof")
	m.AddReport(Report{Stamp: Stamp{from(0), 7, later}, CompleteAt: late}, 5)
	expect(late, "after a later proof")
	m.AddReport(Report{Stamp: Stamp{from(0), 7, later}, Quiet: Quiet{later, 8}}, 6)
	expect(late, "while a sender is stalled behind an open window")
}
