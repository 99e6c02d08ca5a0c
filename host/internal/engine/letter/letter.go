// Package letter defines what a dead letter holds, and the replays topic, through which an operator asks the tasks to
// process dead letters again.
//
// Start reading at [Letter]. [Letter.Whole] and [Letter.Parts] turn a letter into Kafka records, and [Reader] reads
// those back. A [Request] asks for a replay, and [Letter.Route] finds where the replayed record enters the plan.
package letter

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

const headerPrefix = "__streams.errors."

// The values of Letter.Kind.
const (
	KindNull     = "null"
	KindBytes    = "bytes"
	KindDocument = "document"
)

// Letter is a record that failed, with all that is needed to replay it.
type Letter struct {
	// Application is empty in a letter from the first release. Such a letter has only Exception, Message, Stacktrace,
	// the record, and the record's topic, partition and offset.
	Application string `json:"application,omitempty"`
	Exception   string `json:"exception"`
	Message     string `json:"-"`
	Stacktrace  string `json:"-"`
	// Node is the stored name of the node that failed, and Time is when, in epoch milliseconds.
	Node string `json:"node"`
	Time int64  `json:"-"`

	// Topic is empty if a timer or punctuation was the cause.
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	// Source names an input topic of the letter's task, if Topic is empty.
	Source string `json:"source,omitempty"`
	// Placement is the result of PlacementOf for the input topic, when the letter was written.
	Placement string `json:"placement,omitempty"`
	// Entry names the only node that is to get the replayed record, as EntryOf does. If it is empty, every branch below
	// the source gets the record.
	Entry string `json:"entry,omitempty"`
	// From is the stored name of the parent that sent the record. It is set only if Kind is.
	From string `json:"from,omitempty"`

	Key     []byte           `json:"key"`
	Headers topiclog.Headers `json:"headers,omitempty"`
	// Value is JSON for a document. Document is then the original CBOR, unless the JSON converts back to exactly that.
	Value    []byte `json:"value"`
	Document []byte `json:"document,omitempty"`
	// Kind is empty if the key and value are the bytes that a source read, before its formats decoded them.
	Kind string `json:"kind,omitempty"`
	// Spelling is the key as JSON, if the text form in Key is not enough to write it back, as for the string "42".
	Spelling []byte `json:"spelling,omitempty"`
	// Target is the topic that a processor chose.
	Target    string `json:"target,omitempty"`
	Timestamp int64  `json:"timestamp"`
}

// Input is the partition whose task the letter belongs to.
func (l *Letter) Input() topiclog.Partition {
	return topiclog.Partition{Topic: cmp.Or(l.Topic, l.Source), Number: l.Partition}
}

// SetValue copies into l a value that its source's formats have already decoded.
func (l *Letter) SetValue(kind abi.Kind, value []byte) {
	l.Value, l.Document = append([]byte{}, value...), nil
	switch kind {
	case abi.KindNull:
		l.Kind, l.Value = KindNull, nil
	case abi.KindDocument:
		l.Kind, l.Document = KindDocument, l.Value
		text, err := document.AppendJSON(nil, value)
		if err != nil {
			return
		}
		l.Value = text
		if again, err := document.FromJSON(text); err == nil && bytes.Equal(again, value) {
			l.Document = nil
		}
	default:
		l.Kind = KindBytes
	}
}

// TypedValue returns what SetValue was given.
func (l *Letter) TypedValue() (abi.Kind, []byte, error) {
	switch {
	case l.Kind == KindNull:
		return abi.KindNull, nil, nil
	case l.Kind != KindDocument:
		return abi.KindBytes, l.Value, nil
	case l.Document != nil:
		return abi.KindDocument, l.Document, nil
	}
	value, err := document.FromJSON(l.Value)
	return abi.KindDocument, value, err
}

// about returns the headers that describe the failure. The first is always exception.
func (l *Letter) about() (headers topiclog.Headers) {
	for _, header := range [][2]string{
		{"exception", l.Exception},
		{"message", l.Message},
		{"stacktrace", l.Stacktrace},
		{"topic", l.Topic},
		{"partition", strconv.Itoa(int(l.Partition))},
		{"offset", strconv.FormatInt(l.Offset, 10)},
		{"application", l.Application},
		{"node", l.Node},
		{"time", strconv.FormatInt(l.Time, 10)},
		{"timestamp", strconv.FormatInt(l.Timestamp, 10)},
	} {
		headers = headers.Append(headerPrefix+header[0], []byte(header[1]))
	}
	for _, header := range [][2]string{
		{"source", l.Source}, {"placement", l.Placement}, {"entry", l.Entry}, {"from", l.From}, {"kind", l.Kind}, {"target", l.Target},
	} {
		if header[1] != "" {
			headers = headers.Append(headerPrefix+header[0], []byte(header[1]))
		}
	}
	return headers
}

// ownKey returns the Kafka key of a letter that cannot have its record's key: TOPIC/PARTITION/OFFSET. For a compacted
// topic it adds a random text, because several letters can have one place, as those of timers do.
func (l *Letter) ownKey(compacted bool) []byte {
	key := fmt.Appendf(nil, "%s/%d/%d", l.Topic, l.Partition, l.Offset)
	if compacted {
		key = fmt.Appendf(key, "/%s", rand.Text())
	}
	return key
}

// Whole returns the letter as one record, with no topic or timestamp yet. A compacted topic would drop all letters of a
// key but the last, and those with no value. So there the record's key goes into a header, and a null value is empty.
func (l *Letter) Whole(compacted bool) topiclog.Output {
	out := topiclog.Output{Partition: -1, Key: l.Key, Value: l.Value, Headers: slices.Concat(l.Headers, l.about())}
	if l.Spelling != nil {
		out.Headers = out.Headers.Append(headerPrefix+"spelling", l.Spelling)
	}
	if l.Document != nil {
		out.Headers = out.Headers.Append(headerPrefix+"document", l.Document)
	}
	if compacted {
		out.Key, out.Headers = l.ownKey(true), out.Headers.Append(headerPrefix+"key", l.Key)
	}
	if compacted && l.Value == nil {
		out.Value, out.Headers = []byte{}, out.Headers.Append(headerPrefix+"tombstone", []byte("true"))
	}
	return out
}

// nodeOfStacktrace finds the name in a first line such as `processor "totals": plugin …`.
func nodeOfStacktrace(stacktrace string) string {
	label, rest, _ := strings.Cut(stacktrace, `"`)
	name, _, _ := strings.Cut(rest, `"`)
	if strings.HasPrefix(label, "repartition") {
		return name + ".repartition"
	}
	return name
}
