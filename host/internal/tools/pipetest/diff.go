package pipetest

import (
	"fmt"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

const (
	// contextLines is how many records that match are shown around a difference.
	contextLines = 2
	// lookAhead is how far apart two lists may be for the diff to bring them back in step.
	lookAhead = 32
)

// diff returns nil when got is what want states. Otherwise it returns lines that
// begin with "- " for what is missing and "+ " for what came instead, and the
// place of the first record that is missing.
func diff(want group, got []observed) (lines []string, pos config.Position) {
	pos = want.Pos
	var same []observed
	// flush shows the records that matched since the last difference.
	flush := func(before, after int) {
		for i, o := range same {
			if i < after || i >= len(same)-before {
				lines = append(lines, "  "+o.asRecord(want.records).show())
			} else if i == after {
				lines = append(lines, fmt.Sprintf("  … %d more as expected", len(same)-before-after))
			}
		}
		same = nil
	}
	for left := want.records; len(left)+len(got) > 0; {
		missing, extra := realign(left, got)
		if missing+extra == 0 {
			same, left, got = append(same, got[0]), left[1:], got[1:]
			continue
		}
		if lines == nil && missing > 0 {
			pos = left[0].pos
		}
		flush(contextLines, min(len(lines), 1)*contextLines)
		for _, r := range left[:missing] {
			lines = append(lines, "- "+r.show())
		}
		for _, o := range got[:extra] {
			lines = append(lines, "+ "+o.asRecord(want.records).show())
		}
		left, got = left[missing:], got[extra:]
	}
	if lines != nil {
		flush(0, contextLines)
	}
	return lines, pos
}

// realign returns the fewest records to pass over in each list for the next two to match.
func realign(want []record, got []observed) (missing, extra int) {
	for distance := range min(lookAhead, len(want)+len(got)) {
		for missing := range distance + 1 {
			if extra := distance - missing; missing < len(want) && extra < len(got) && want[missing].matches(got[extra]) {
				return missing, extra
			}
		}
	}
	return min(len(want), lookAhead/2), min(len(got), lookAhead/2)
}
