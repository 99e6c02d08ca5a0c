package letter

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

func asRecord(out topiclog.Output) *kgo.Record {
	record := &kgo.Record{Key: out.Key, Value: out.Value}
	for name, value := range out.Headers.All() {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: string(name), Value: value})
	}
	return record
}

// A record with any headers, given here as lines of NAME=VALUE, is a faulty letter or else one that can be
// sent again, whole or in parts, and read back with the same record.
func FuzzLetter(f *testing.F) {
	const place = "exception=process.trap\ntopic=in\npartition=1\noffset=2\n"
	const own = place + "application=app\nnode=n\ntime=3\ntimestamp=4\n"
	for _, headers := range []string{place + `stacktrace=repartition of "n"`, own + "kind=document\nspelling=\"42\"\nkey=k\ntombstone=true", own + "part=value 1/1\nparts=1"} {
		f.Add(headers, []byte(`{"n":1}`))
	}
	f.Fuzz(func(t *testing.T, headers string, value []byte) {
		record := &kgo.Record{Key: []byte("key"), Value: value, Headers: []kgo.RecordHeader{{Key: "own"}}}
		for line := range strings.SplitSeq(headers, "\n") {
			name, text, _ := strings.Cut(line, "=")
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: headerPrefix + name, Value: []byte(text)})
		}
		read := new(Reader).Add(record)
		if read == nil || read.Fault != nil {
			return
		}
		forms := [][]topiclog.Output{{read.Whole(true)}}
		// A record with nothing in it has no parts, and always fits whole.
		if parts, err := read.Parts(true, 1<<20); err == nil && len(parts) > 0 {
			forms = append(forms, parts)
		}
		for _, outputs := range forms {
			var reader Reader
			var again *Stored
			for _, out := range outputs {
				again = reader.Add(asRecord(out))
			}
			if again == nil || again.Fault != nil || again.Input() != read.Input() || !bytes.Equal(again.Headers, read.Headers) ||
				!reflect.DeepEqual([][]byte{again.Key, again.Value}, [][]byte{read.Key, read.Value}) {
				t.Fatalf("%+v came back as %+v", read, again)
			}
		}
	})
}

// Any record of the replays topic is refused, or else leaves the reader at an offset that it can go on from.
func FuzzReplayRequest(f *testing.F) {
	const offset = 5
	values, err := (&Request{DeadLetters: "id", Letter: &Letter{Topic: "in", Kind: KindDocument, Value: []byte("1")}, Reset: map[int32]int64{0: 1}}).Values(offset)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(values[0])
	f.Fuzz(func(t *testing.T, value []byte) {
		r := requestReader{start: offset, next: offset, visit: func(request *Request, _ int) bool {
			if request.Letter != nil {
				_, _, _ = request.Letter.TypedValue()
			}
			return true
		}}
		if err := r.add(&kgo.Record{Offset: offset, Value: value}); r.next < 0 || r.next > offset+1 {
			t.Errorf("it goes on from %d, after %v", r.next, err)
		}
	})
}
