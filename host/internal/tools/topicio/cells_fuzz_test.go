package topicio

import (
	"encoding/json"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// No two parts of a record share a column, where one would hide the other.
func FuzzCells(f *testing.F) {
	f.Add(`{"a":{"b":[1],"":{}},"a.b":null,"$key":"x","\\":{"c":1,"c":2}}`, "h", "h.2")
	f.Fuzz(func(t *testing.T, value, header, other string) {
		if !json.Valid([]byte(value)) {
			return
		}
		seen, record := map[string]bool{}, &kgo.Record{Headers: []kgo.RecordHeader{{Key: header}, {Key: header}, {Key: other}}}
		for _, cell := range cellsOf(record, nil, json.RawMessage(value)) {
			if seen[cell.Column] {
				t.Errorf("two cells have the column %q", cell.Column)
			}
			seen[cell.Column] = true
		}
	})
}
