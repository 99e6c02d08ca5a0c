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

// lacksNotes describes each destination for which next needs notes that f has not kept.
func (f Fingerprint) lacksNotes(next Fingerprint) (conflicts []string) {
	for _, part := range slices.Sorted(maps.Keys(f)) {
		if topic, found := strings.CutPrefix(part, partDestination); found && f[part] == notesIncomplete && next[part] == notesNeeded {
			conflicts = append(conflicts, fmt.Sprintf("it has sent rows to %q without keeping their keys; "+
				"with other records going there too, a filter on the way could not take those rows out again", topic))
		}
	}
	return conflicts
}

// StrandsRows reports whether next would leave rows in a destination that it could never delete.
func (f Fingerprint) StrandsRows(next Fingerprint) bool { return f.lacksNotes(next) != nil }

// inheritedNotes returns how a destination's notes stand after an edit. Without the destination, now is empty, and the
// task deletes the notes.
func inheritedNotes(earlier, now string) string {
	if now == "" || now == notesComplete && earlier == notesIncomplete {
		return notesIncomplete
	}
	return now
}
