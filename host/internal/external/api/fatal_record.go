package api

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/support/jsonlines"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

const (
	// checkedBytes is how much of a key and of a value a checksum covers, besides their sizes.
	checkedBytes = 256
	// rereadBytes is how much of each is shown, as for any failure.
	rereadBytes = 1 << 10
)

// publishedFatal is a fatalError as the topic of versions has it. That topic keeps it for ever, and may have
// other readers than the input has. So it says only where the record is, and an instance reads it from there.
type publishedFatal struct {
	fatalError
	// Checksum tells the record from one at the same offset of a topic that was made anew. It is too short to give the record away.
	Checksum uint16 `json:"checksum,omitempty"`
}

func checksumOf(key, value task.Excerpt) uint16 {
	var text []byte
	for _, e := range []task.Excerpt{key, value} {
		text = fmt.Appendf(text, "%d:%s", e.Size, e.Data[:min(len(e.Data), checkedBytes)])
	}
	return uint16(crc32.ChecksumIEEE(text))
}

// textWithheld takes the place of a text that may quote data.
const textWithheld = "the error's text may quote data, so it is only in the log and the state directory of the instance that stopped"

// withoutRecord leaves only the sizes of the key and value that e's cause has failed on, and no text that may quote them.
func withoutRecord(e fatalError, cause error) json.RawMessage {
	published := publishedFatal{fatalError: e}
	if text, withheld := logging.WithoutData(cause); withheld {
		published.Error = text + "\n  " + textWithheld
	}
	if f := task.FailureBehind(cause); f != nil {
		sizeOf := func(e task.Excerpt) json.RawMessage {
			return jsonlines.Line(datumOf(task.Excerpt{Data: e.Data[:0], Size: e.Size}))
		}
		published.Failure, published.Checksum = new(*e.Failure), checksumOf(f.Key, f.Value)
		published.Failure.Key, published.Failure.Value = sizeOf(f.Key), sizeOf(f.Value)
		published.Failure.Error, published.Failure.Stack = textWithheld, nil
	}
	text, _ := json.Marshal(published) // It holds only strings and numbers.
	return text
}

// withRecord fills in the key and value, if the topic that they came from still has them.
func (s *Server) withRecord(ctx context.Context, e publishedFatal) fatalError {
	if known := s.rereadFatal.Load(); known != nil && known.ProcessID == e.ProcessID && known.Time.Equal(e.Time) {
		return *known
	}
	cluster, f := s.parts().Cluster, e.Failure
	if cluster == nil || f == nil || f.Topic == "" {
		return e.fatalError
	}
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	place := map[topiclog.Partition]topiclog.Bounds{{Topic: f.Topic, Number: f.Partition}: {Start: f.Offset, End: f.Offset + 1}}
	// An error means that the record is gone, unless the time has run out.
	_ = topiclog.Read(ctx, cluster, place, func(record *kgo.Record) error {
		key, value := task.ExcerptOf(record.Key, rereadBytes), task.ExcerptOf(record.Value, rereadBytes)
		if record.Offset == f.Offset && checksumOf(key, value) == e.Checksum {
			f.Key, f.Value = jsonlines.Line(datumOf(key)), jsonlines.Line(datumOf(value))
		}
		return nil
	})
	if ctx.Err() == nil {
		s.rereadFatal.Store(&e.fatalError)
	}
	return e.fatalError
}
