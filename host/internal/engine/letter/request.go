package letter

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// The replays topic has one partition. A request is JSON, cut into the values of one or more
// records. Each value begins with requestMagic, requestVersion, the offset that its writer meant
// it to have (8 bytes), its index among the request's records and their number (4 bytes each).
//
// A record that landed at any other offset is ignored. So a writer's requests count only if it had read all the earlier
// ones, which keeps any letter from being requested twice. And a reader can begin at any offset.
var requestMagic = []byte{0xF7, 'L'}

const (
	requestVersion    = 1
	requestHeaderSize = 19
	requestPieceSize  = 256 << 10
)

// ReplaysTopic names the topic of an application's replay requests. The first request creates the topic.
func ReplaysTopic(application string) string { return config.ReplaysTopic(application) }

// Request asks a task to replay a letter, or else records that the application was reset.
type Request struct {
	// DeadLetters is the id of the dead-letter topic, and At the letter's place in it.
	DeadLetters string  `json:"dead_letters"`
	At          Place   `json:"at"`
	Letter      *Letter `json:"letter,omitempty"`
	// InputID is the id of Letter.Input's topic. Only commits for the topic with this id can say
	// that the request is done.
	InputID string `json:"input_id,omitempty"`
	// Reset holds where each partition of the dead-letter topic ended when the application was reset.
	Reset map[int32]int64 `json:"reset,omitempty"`

	// Offset is the offset of the request's last record in the replays topic.
	Offset int64 `json:"-"`
}

// Position is how far the replays topic has been read, or dealt with.
type Position struct {
	TopicID string `json:"topic_id"`
	Offset  int64  `json:"offset"`
}

// In returns p's offset, or 0 if p belongs to a replays topic with another id, as before the topic was recreated.
func (p Position) In(topicID string) int64 {
	if p.TopicID != topicID {
		return 0
	}
	return p.Offset
}

// Values returns the records of a request that is to be written at offset.
func (r *Request) Values(offset int64) (values [][]byte, err error) {
	text, err := json.Marshal(r)
	pieces := slices.Collect(slices.Chunk(text, requestPieceSize))
	for i, piece := range pieces {
		value := append(slices.Clone(requestMagic), requestVersion)
		value = binary.BigEndian.AppendUint64(value, uint64(offset)+uint64(i))
		value = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(value, uint32(i)), uint32(len(pieces)))
		values = append(values, append(value, piece...))
	}
	return values, err
}

var (
	errForeignRequest = errors.New("the record was not written by wasmstreams; if another program uses this topic, choose another application.id")
	errEnough         = errors.New("enough is read")
	errMidRequest     = errors.New("the read began within a request")
)

// ReadRequests visits the requests that end within bounds, until visit returns false. It returns the offset to go on from.
func ReadRequests(ctx context.Context, log topiclog.Log, topic string, bounds topiclog.Bounds, visit func(r *Request, size int) bool) (next int64, err error) {
	r := requestReader{visit: visit, next: bounds.Start}
	err = r.read(ctx, log, topic, bounds.End)
	if errors.Is(err, errMidRequest) {
		err = r.read(ctx, log, topic, bounds.End)
	}
	if errors.Is(err, errEnough) {
		err = nil
	}
	return r.next, err
}

type requestReader struct {
	visit       func(*Request, int) bool
	start, next int64
	// text is the pieces of the current request that have been read so far.
	text []byte
}

func (r *requestReader) read(ctx context.Context, log topiclog.Log, topic string, end int64) error {
	r.start = r.next
	return topiclog.Read(ctx, log, map[topiclog.Partition]topiclog.Bounds{{Topic: topic}: {Start: r.start, End: end}}, func(record *kgo.Record) error {
		if err := r.add(record); err != nil {
			return fmt.Errorf("%s[0] offset %d: %w", topic, record.Offset, err)
		}
		return nil
	})
}

func (r *requestReader) add(record *kgo.Record) error {
	value := record.Value
	switch {
	case len(value) < requestHeaderSize || !bytes.HasPrefix(value, requestMagic):
		return errForeignRequest
	case value[2] > requestVersion:
		return fmt.Errorf("the record has format %d, and this release reads format %d; run a newer wasmstreams", value[2], requestVersion)
	}
	r.next = record.Offset + 1
	if int64(binary.BigEndian.Uint64(value[3:])) != record.Offset {
		return nil
	}
	index, count := int64(binary.BigEndian.Uint32(value[11:])), int64(binary.BigEndian.Uint32(value[15:]))
	if index >= count || index > record.Offset {
		return errForeignRequest
	}
	if first := record.Offset - index; first < r.start {
		r.next = first
		return errMidRequest
	}
	if index == 0 {
		r.text = r.text[:0]
	}
	r.text = append(r.text, value[requestHeaderSize:]...)
	if index+1 < count {
		return nil
	}
	request := &Request{Offset: record.Offset}
	if json.Unmarshal(r.text, request) != nil {
		return errForeignRequest
	}
	if !r.visit(request, len(r.text)) {
		return errEnough
	}
	return nil
}
