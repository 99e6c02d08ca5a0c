package conformance

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const cornersModule = "testdata/corners.wasm"

// corners starts a guest whose replies are all unaligned, and whose ws_init returns a result.
func corners(t *testing.T) *node {
	return guest{T: t, version: must(compile("corners", must(os.ReadFile(cornersModule))))}.processor("")
}

func TestTheLengthFromStoreGetCountsTheKind(t *testing.T) {
	n := corners(t)
	harness.Check(t, n.stores["spare"].Put([]byte("k"), abi.KindBytes, []byte("abc"), state.Now{}))
	harness.Check(t, n.stores["spare"].Put([]byte("empty"), abi.KindBytes, []byte{}, state.Now{}))
	for _, c := range []struct{ key, room, want string }{
		{"k", "\x04", "\x04\x01abc"}, {"k", "\x03", "\x04...."}, {"empty", "\x04", "\x01\x01..."}, {"absent", "\x04", "\xff...."},
	} {
		if got := string(n.send(raw("g" + c.room).key(c.key))[0].Value); got != c.want {
			t.Errorf("%s into %q bytes: got %q, want %q", c.key, c.room, got, c.want)
		}
	}
}

func TestTheRecordOfInit(t *testing.T) {
	var got struct {
		Key, Value, Headers struct{ _, Length int32 }
		Timestamp           int64
		Kind, Event         uint8
		Parent              uint16
		Partition           int32
		Offset              int64
		Topic               struct{ _, Length int32 }
		StreamTime          int64
		Detail              struct{ _, Length int32 }
	}
	harness.Check(t, binary.Read(bytes.NewReader(corners(t).send(raw("i").key(""))[0].Value), binary.LittleEndian, &got))
	none := []int64{int64(got.Key.Length), int64(got.Partition), got.Offset, got.StreamTime}
	zero := []int64{int64(got.Headers.Length), got.Timestamp, int64(got.Event), int64(got.Parent), int64(got.Topic.Length), int64(got.Detail.Length)}
	if abi.Kind(got.Kind) != abi.KindDocument || !slices.Equal(none, []int64{-1, -1, -1, -1}) || !slices.Equal(zero, make([]int64, len(zero))) {
		t.Errorf("got %+v", got)
	}
}

func TestAGuestThatStopsWithNoErrorHasAnsweredEveryRecord(t *testing.T) {
	n := corners(t)
	n.expect(n.send(raw("a").key(""), raw("s").key(""), raw("b").key("")), raw("a").key(""))
}

func TestATrapBelongsToTheLastCursorThatWasWritten(t *testing.T) {
	_, err := corners(t).try(frameOf(raw("a").key(""), raw("b").key(""), raw("t").key("")))
	if fault, ok := errors.AsType[*plugin.Fault](err); !ok || fault.Input != 1 {
		t.Errorf("got %#v, want a fault at record 1", err)
	}
}

func TestNamedOutputsAndTheRecordsAfterAnError(t *testing.T) {
	env := harness.New(t)
	env.CreateTopics(1, "in", "main", "large")
	env.WriteFile("corners.wasm", string(must(os.ReadFile(cornersModule))))
	for _, pair := range strings.Fields("=1 =2 =3 =4 =error =5 large=6 unread=7 =8") {
		output, value, _ := strings.Cut(pair, "=")
		record := harness.Record(output, value)
		record.Key = append([]byte{}, output...)
		env.Produce("in", record)
	}
	env.Drain("a", env.Pipeline(`
plugins:
  corners: {module: corners.wasm}
sources:
  in: {topic: "{{in}}"}
processors:
  split: {from: in, plugin: corners, on_error: dead-letter}
sinks:
  main: {from: split, topic: "{{main}}"}
  large: {from: split.large, topic: "{{large}}"}
`))
	harness.ExpectValues(t, env.Read("main"), "1", "2", "3", "4", "5", "8")
	harness.ExpectValues(t, env.Read("large"), "6")
	harness.ExpectValues(t, env.Read("dead-letters"), "error", "7")
}
