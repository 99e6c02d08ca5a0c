//go:build ci

package differential

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var seeds = flag.Int("seeds", 200, "cases for each kind and mode")

// kinds gives each kind its modes, and spans that its seeds take in turn.
var kinds = []struct {
	name  string
	modes []string
	spans [][3]int64
}{
	{"total", []string{"updates"}, [][3]int64{{}}},
	{"tumbling", []string{"updates", "final"}, [][3]int64{{10, 10, 0}, {10, 10, 5}, {1, 1, 3}, {7, 7, 20}}},
	{"hopping", []string{"updates", "final"}, [][3]int64{{10, 5, 0}, {10, 3, 4}, {4, 1, 1}, {12, 8, 15}}},
	{"sliding", []string{"updates", "final"}, [][3]int64{{10, 0, 0}, {5, 0, 4}, {1, 0, 3}, {7, 0, 20}}},
	{"session", []string{"updates", "final"}, [][3]int64{{5, 0, 0}, {3, 0, 6}, {1, 0, 25}, {8, 0, 2}}},
	{"join", []string{"inner", "left", "outer"}, [][3]int64{{5, 5, 0}, {0, 6, 4}, {7, 2, 10}, {3, 3, 40}}},
	{"table", []string{"inner", "left"}, [][3]int64{{}}},
	{"versioned", []string{"inner", "left"}, [][3]int64{{}}},
}

type testCase struct {
	operation
	records []record
}

func TestAgainstKafkaStreams(t *testing.T) {
	var cases []testCase
	for _, kind := range kinds {
		for _, mode := range kind.modes {
			for seed := range *seeds {
				spans := kind.spans[seed%len(kind.spans)]
				o := operation{kind.name, mode, spans[0], spans[1], spans[2]}
				cases = append(cases, testCase{o, randomInput(o, uint64(seed))})
			}
		}
	}
	random := len(cases)
	for _, d := range differences {
		cases = append(cases, d.testCase)
	}
	lines := make([]string, len(cases))
	for i, c := range cases {
		lines[i] = describe(c.operation, c.records)
	}
	theirs, w := kafkaStreams(t, lines), newOurs(t)

	for first := 0; first < random; first += *seeds {
		t.Run(cases[first].kind+"/"+cases[first].mode, func(t *testing.T) {
			inputs, outputs := 0, 0
			for seed, c := range cases[first:][:*seeds] {
				want := theirs[first+seed]
				if err := c.compare(w.run(t, c.operation, c.records), want); err != nil {
					t.Fatalf("seed %d: %v\ninput: %s", seed, err, lines[first+seed])
				}
				inputs, outputs = inputs+len(c.records), outputs+len(slices.Concat(want...))
			}
			t.Logf("%d inputs, %d results", inputs, outputs)
			if outputs < 3**seeds {
				t.Error("too few results to show anything")
			}
		})
	}
	for i, d := range differences {
		t.Run("on purpose/"+d.name, func(t *testing.T) {
			here, there := fmt.Sprint(w.run(t, d.operation, d.records)), fmt.Sprint(theirs[random+i])
			if here != d.here || there != d.there {
				t.Errorf("here: %s, want %s\nKafka Streams: %s, want %s", here, d.here, there, d.there)
			}
		})
	}
}

// compare requires the same results, in the same order, from the same records.
// Only a join's unmatched results may come from another record: ours must come
// from the very one that closes their window.
func (c testCase) compare(here, there results) error {
	var unmatchedHere, unmatchedThere []string
	for i := range c.records {
		got, want := here[i], there[i]
		if c.kind == "join" {
			var unmatched []string
			got, unmatched = splitUnmatched(got)
			for _, result := range unmatched {
				if due := c.dueAt(result); due != i {
					return fmt.Errorf("%s came with record %d, and was due with record %d", result, i, due)
				}
			}
			unmatchedHere = append(unmatchedHere, unmatched...)
			want, unmatched = splitUnmatched(want)
			unmatchedThere = append(unmatchedThere, unmatched...)
		}
		if c.kind == "session" && c.mode == "final" {
			want = byKeyWithinEachEnd(want)
		}
		if c.kind == "sliding" {
			// Kafka Streams has an order of its own, and gives some updates twice.
			got, want = slices.Sorted(slices.Values(got)), slices.Compact(slices.Sorted(slices.Values(want)))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("record %d, %v, gave %q, and in Kafka Streams %q", i, c.records[i], got, want)
		}
	}
	slices.Sort(unmatchedHere)
	slices.Sort(unmatchedThere)
	if !slices.Equal(unmatchedHere, unmatchedThere) {
		return fmt.Errorf("the unmatched results are\n%q, and in Kafka Streams\n%q", unmatchedHere, unmatchedThere)
	}
	return nil
}

// byKeyWithinEachEnd gives our order to sessions of different keys that end in
// the same millisecond. Kafka Streams orders those by their start.
func byKeyWithinEachEnd(sessions []string) []string {
	end := func(session string) string { return session[strings.LastIndex(session, "@"):] }
	for first, next := 0, 1; next <= len(sessions); next++ {
		if next == len(sessions) || end(sessions[next]) != end(sessions[first]) {
			slices.Sort(sessions[first:next])
			first = next
		}
	}
	return sessions
}

func splitUnmatched(all []string) (pairs, unmatched []string) {
	for _, result := range all {
		if strings.Contains(strings.Fields(result)[1], null) {
			unmatched = append(unmatched, result)
		} else {
			pairs = append(pairs, result)
		}
	}
	return pairs, unmatched
}

// dueAt finds the first record after which an unmatched result is certain.
func (c testCase) dueAt(result string) int {
	value := strings.NewReplacer("+", "", null, "").Replace(strings.Fields(result)[1])
	due := slices.IndexFunc(c.records, func(r record) bool { return r.value == value })
	for r := c.records[due]; r.key != null && due < len(c.records) && watermark(c.records[:due+1]) < c.closingTime(r); {
		due++
	}
	return due
}

// differences has what both sides give where they differ on purpose.
var differences = []struct {
	name string
	testCase
	here, there string
}{
	{
		"a window takes in no tombstone",
		testCase{operation{"unfiltered", "updates", 10, 10, 0}, []record{{"left", "a", 1, null}}},
		"[[]]", "[[a 0-10=1/0 @1]]",
	},
	{
		"sessions that end together come in the order of their keys",
		testCase{operation{"session", "final", 5, 0, 0}, []record{{"left", "b", 1, "1"}, {"left", "a", 2, "2"}, {"left", "b", 2, "3"}, {"left", "z", 100, "4"}}},
		"[[] [] [] [a 2-2=1/2 @2 b 1-2=2/4 @2]]", "[[] [] [] [b 1-2=2/4 @2 a 2-2=1/2 @2]]",
	},
	{
		"a late record begins no sliding window",
		testCase{operation{"sliding", "updates", 5, 0, 4}, []record{{"left", "a", 52, "1"}, {"left", "z", 57, "2"}, {"left", "a", 48, "3"}}},
		"[[a 47-52=1/1 @52] [z 52-57=1/2 @57] []]", "[[a 47-52=1/1 @52] [z 52-57=1/2 @57] [a 49-54=1/1 @52]]",
	},
	{
		"an update that is out of order replaces a table's value",
		testCase{operation{"versioned", "inner", 0, 0, 0}, []record{{"right", "a", 20, "1"}, {"right", "a", 10, "2"}, {"left", "a", 30, "3"}}},
		"[[] [] [a 3+2 @30]]", "[[] [] [a 3+1 @30]]",
	},
	{
		"a record within its grace waits for a partner",
		testCase{operation{"join", "left", 5, 5, 20}, []record{{"right", "z", 20, "1"}, {"left", "a", 10, "2"}, {"right", "a", 12, "3"}}},
		"[[] [] [a 2+3 @12]]", "[[] [a 2+null @10] [a 2+3 @12]]",
	},
	{
		"a partner past its grace forestalls no unmatched result",
		testCase{operation{"join", "left", 5, 5, 0}, []record{{"left", "a", 10, "1"}, {"right", null, 17, "2"}, {"right", "a", 12, "3"}}},
		"[[] [a 1+null @10] [a 1+3 @12]]", "[[] [] [a 1+3 @12]]",
	},
	{
		"a quiet side forgets its records too",
		testCase{operation{"join", "inner", 5, 5, 0}, []record{{"left", "a", 10, "1"}, {"right", "z", 100, "2"}, {"right", "a", 12, "3"}}},
		"[[] [] []]", "[[] [] [a 1+3 @12]]",
	},
	{
		"a record is kept through the edge of its window",
		testCase{operation{"join", "inner", 0, 5, 0}, []record{{"left", "a", 10, "1"}, {"left", "z", 15, "2"}, {"right", "a", 15, "3"}}},
		"[[] [] [a 1+3 @15]]", "[[] [] []]",
	},
}
