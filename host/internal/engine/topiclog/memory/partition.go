package memory

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// partition holds records by offset. A transaction's marker takes an offset, and has no entry.
type partition struct {
	start, end int64
	entries    []entry
	// open holds the first offset of each transaction whose marker is not yet here.
	open map[*transaction]int64
}

type entry struct {
	*kgo.Record
	// in is nil for a write outside any transaction.
	in *transaction
}

func (e entry) aborted() bool { return e.in != nil && e.in.outcome == aborted }

func (p *partition) append(record *kgo.Record, in *transaction) {
	if _, begun := p.open[in]; in != nil && !begun {
		if p.open == nil {
			p.open = map[*transaction]int64{}
		}
		p.open[in], in.partitions = p.end, append(in.partitions, p)
	}
	record.Offset = p.end
	p.entries = append(p.entries, entry{record, in})
	p.end++
}

func (p *partition) appendMarker(of *transaction) {
	delete(p.open, of)
	p.end++
}

func (p *partition) lastStable() int64 {
	stable := p.end
	for _, first := range p.open {
		stable = min(stable, first)
	}
	return stable
}

// from returns the entries from offset on.
func (p *partition) from(offset int64) []entry {
	first, _ := slices.BinarySearchFunc(p.entries, offset, func(e entry, offset int64) int { return cmp.Compare(e.Offset, offset) })
	return p.entries[first:]
}

// read returns up to limit committed records from offset on, and the offset to read next.
func (p *partition) read(offset int64, limit int) (records []*kgo.Record, next int64) {
	stable := p.lastStable()
	for _, e := range p.from(offset) {
		switch {
		case e.Offset >= stable:
			return records, stable
		case e.aborted():
		case len(records) == limit:
			return records, e.Offset
		default:
			records = append(records, e.Record)
		}
	}
	return records, stable
}

func (p *partition) deleteBefore(offset int64) {
	if offset > p.start {
		p.start, p.entries = offset, slices.Clone(p.from(offset))
	}
}

func (p *partition) compact() {
	stable, last := p.lastStable(), map[string]int64{}
	for _, e := range p.entries {
		if e.Offset < stable && !e.aborted() {
			last[string(e.Key)] = e.Offset
		}
	}
	p.entries = slices.DeleteFunc(p.entries, func(e entry) bool {
		return e.Offset < stable && (e.aborted() || last[string(e.Key)] != e.Offset)
	})
}
