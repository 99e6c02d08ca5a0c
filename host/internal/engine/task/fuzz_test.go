package task

import (
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
)

// A value in a repartition is refused, or else is written and read back unchanged.
func FuzzRepartitionRecord(f *testing.F) {
	full := plugin.Record{
		Kind: abi.KindDocument, Value: []byte{1}, Parent: 2, Target: []byte("topic"), Status: abi.StatusSettled,
		Source: plugin.Source{Partition: 3, Offset: 4, Known: true}, Row: &plugin.Row{ID: make([]byte, rowIDSize)},
	}
	f.Add(appendRepartitioned(nil, &plugin.Record{}, spelling{}, nil))
	f.Add(appendRepartitioned(nil, &full, spelling{json: []byte(`"42"`)}, nil))
	f.Add(appendRepartitioned(nil, &full, spelling{}, &progress.Stamp{Time: 5, Deadline: 6}))
	f.Add(ReportRecords([]progress.Report{{}})[0])
	f.Add(NoticeRecord(7))
	f.Fuzz(func(t *testing.T, value []byte) {
		raw := &kgo.Record{Value: value, Timestamp: time.UnixMilli(0)}
		_, isNotice := parseNotice(raw)
		_, areReports := parseReports(raw)
		stamp, _ := stampOf(raw)
		record := plugin.Record{Value: value}
		key, err := unwrapRepartitioned(&record)
		if err != nil {
			return
		}
		if isNotice || areReports {
			t.Fatal("it is taken for data too")
		}
		again := plugin.Record{Value: appendRepartitioned(nil, &record, key, &stamp)}
		keyAgain, err := unwrapRepartitioned(&again)
		if record.Target = nilIfEmpty(record.Target); err != nil || !reflect.DeepEqual(again, record) || !reflect.DeepEqual(keyAgain, key) {
			t.Errorf("%+v came back as %+v, %v", record, again, err)
		}
	})
}

// A note of a row, or of a key's spelling, is found damaged, or else is written and read back unchanged.
func FuzzNotes(f *testing.F) {
	f.Add(appendContent(nil, &plugin.Record{Kind: abi.KindBytes, Timestamp: 5, Value: []byte("value")}))
	f.Add(spelling{[]byte("42"), []byte(`"42"`)}.append(nil))
	f.Fuzz(func(t *testing.T, note []byte) {
		if s := parseSpelling(note); !reflect.DeepEqual(parseSpelling(s.append(nil)), s) {
			t.Errorf("the spelling %q does not come back", s)
		}
		var record, again plugin.Record
		reader := noteReader{rest: note}
		if reader.content(&record); reader.damaged {
			return
		}
		reader = noteReader{rest: appendContent(nil, &record)}
		reader.content(&again)
		if record.Headers = nilIfEmpty(record.Headers); reader.damaged || !reflect.DeepEqual(again, record) {
			t.Errorf("%+v came back as %+v", record, again)
		}
	})
}

// Any bundle of timers can be read to its end, member by member, or is found damaged.
func FuzzTimerBundle(f *testing.F) {
	f.Add(appendBundle(nil, []lazyTimer{{1, []byte("a")}, {900, nil}, {1000, []byte{}}}))
	f.Fuzz(func(t *testing.T, note []byte) {
		bundle := storedTimer{note: note}
		if !bundle.isBundle() {
			return
		}
		if len(parseSpelling(note).text) > 0 {
			t.Error("it is taken for the spelling of a key too")
		}
		for members := bundle.members(); len(members.rest) > 0; {
			before := len(members.rest)
			if _, key := members.member(); !members.damaged && len(members.rest) > before-len(key)-2 {
				t.Fatalf("a member with the key %q took only %d bytes", key, before-len(members.rest))
			}
		}
	})
}
