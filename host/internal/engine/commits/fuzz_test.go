package commits

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// Text is refused as an offset's metadata and as a commit record, or else is written and read back unchanged.
func FuzzCommit(f *testing.F) {
	const metadata = `{"wasmstreams":1,"time":5,"watermarks":{"n":4},"changelogs":{"s":"log"},"versions":{"log":{"version":2}},` +
		`"inputs":{"in":{"time":5,"offset":3,"processed":"AQIBBQ=="}}}`
	f.Add(pointer{version, 7}.String())
	f.Add(metadata)
	f.Add(`{"wasmstreams":2,"offset":3,"topic_id":"id","partitions":2,"changelogs":{"log":{}},"task":` + metadata + `}`)
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parsePointer(text); err == nil {
			if again, err := parsePointer(p.String()); err != nil || again != p {
				t.Errorf("%v came back as %v, %v", p, again, err)
			}
		}
		record, err := parseRecord([]byte(text))
		if err != nil {
			return
		}
		written, err := json.Marshal(record)
		again, errAgain := parseRecord(written)
		if err != nil || errAgain != nil || again.Offset != record.Offset || !reflect.DeepEqual(again.Stores(), record.Stores()) {
			t.Errorf("%+v came back as %+v, %v, %v", record, again, err, errAgain)
		}
		if _, err := task.ParseMetadata(string(record.Task)); err != nil {
			return
		}
		if _, err := task.ParseMetadata(string(task.KeptWhenMoved(record.Task))); err != nil {
			t.Errorf("once its offset is moved: %v", err)
		}
		for _, input := range record.Metadata().Inputs {
			if unprocessed, err := input.Unprocessed(); err == nil && input.Processed == nil && !unprocessed(&kgo.Record{}) {
				t.Error("a record counts as processed, though none is listed")
			}
		}
	})
}
