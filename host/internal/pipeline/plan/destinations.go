package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A destination is a sink's topic, or the store of a table, that gets the rows of another table. When a row stops
// passing a filter, the task must delete it there. If nothing else feeds the destination, a needless tombstone does no
// harm. Otherwise it might delete another's record, so the task goes by its notes alone. Those must then cover every
// row that was ever sent. The table's fingerprint says whether they do.

// partDestination begins the name of a fingerprint's part. The rest is the destination's topic.
const partDestination = "$rows for "

// These say how a table keeps notes for a destination.
const (
	notesComplete   = "noted"
	notesIncomplete = "not all noted"
	notesNeeded     = "deleted by their notes alone"
)

// destinationOf returns the topic that holds what reader has been sent.
func (b *builder) destinationOf(reader *Node) string {
	if reader.Kind == Processor {
		return b.firstStore(reader).Changelog
	}
	return cmp.Or(append([]string{reader.Topic}, reader.Topics...)...)
}

// noteDestination records on each of tables how it keeps notes of the rows that reader gets through from.
func (b *builder) noteDestination(from, reader *Node, tables []*Node) {
	part, notes := partDestination+b.destinationOf(reader), notesComplete
	switch {
	case b.needsNoNotes(from, reader):
		notes = notesIncomplete
	case from.Manifest.Gives != Table && b.hasSeveralOrigins(reader):
		notes = notesNeeded
	}
	for _, table := range tables {
		if table.destinations == nil {
			table.destinations = Fingerprint{}
		}
		if notes != notesComplete || table.destinations[part] == "" {
			table.destinations[part] = notes
		}
	}
}

// StrandsRows describes each destination for which next needs notes that f lacks.
func (f Fingerprint) StrandsRows(next Fingerprint) (conflicts []string) {
	for _, part := range slices.Sorted(maps.Keys(f)) {
		if topic, found := strings.CutPrefix(part, partDestination); found && f[part] == notesIncomplete && next[part] == notesNeeded {
			conflicts = append(conflicts, fmt.Sprintf("it has not kept the keys of all the rows that it sent to %q; with a processor "+
				"on the way, and other records going there too, it could not take those rows out again", topic))
		}
	}
	return conflicts
}

// GivesUpNotes reports whether next would stop keeping notes that f needs, so that f could not run again.
func (f Fingerprint) GivesUpNotes(next Fingerprint) bool {
	return next.Inherit(f).StrandsRows(f) != nil
}

// Destinations returns the parts that describe destinations. They outlast a version of the store, as the rows there do.
func (f Fingerprint) Destinations() Fingerprint {
	parts := maps.Clone(f)
	maps.DeleteFunc(parts, func(part, _ string) bool { return !strings.HasPrefix(part, partDestination) })
	return parts
}

// inheritedNotes returns how a destination's notes stand after an edit. Without the destination, now is empty, and the
// task deletes the notes.
func inheritedNotes(earlier, now string) string {
	if now == "" || now == notesComplete && earlier == notesIncomplete {
		return notesIncomplete
	}
	return now
}
