// Package letter defines what a dead letter holds, and the topic through which
// an operator asks the tasks to take letters up again.
package letter

import (
	"bytes"
	"cmp"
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

// Letter is a record that failed, with all that is needed to take it up again.
type Letter struct {
	// Application is empty in a letter of the first release, which has only
	// Exception, Message, Stacktrace, its place and its record.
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
	// Source stands in for an empty Topic in finding the letter's task.
	Source string `json:"source,omitempty"`
	// Placement is as PlacementOf gave it for that topic.
	Placement string `json:"placement,omitempty"`
	// Entry is the stored name of the only processor that is to get the record. If it is empty, all of its source's branches are.
	Entry string `json:"entry,omitempty"`
	// From is the parent that sent a record which has a Kind, by its stored name.
	From string `json:"from,omitempty"`

	Key     []byte           `json:"key"`
	Headers topiclog.Headers `json:"headers,omitempty"`
	// Value is JSON for a document. Document is then its CBOR, if the JSON does not give that back.
	Value    []byte `json:"value"`
	Document []byte `json:"document,omitempty"`
	// Kind is empty while the key and value are as a source read them, before its formats.
	Kind string `json:"kind,omitempty"`
	// Spelling is the key as JSON, where its text form does not say.
	Spelling []byte `json:"spelling,omitempty"`
	// Target is the topic that a processor chose.
	Target    string `json:"target,omitempty"`
	Timestamp int64  `json:"timestamp"`
}

// Input is the partition whose task the letter belongs to.
func (l *Letter) Input() topiclog.Partition {
	return topiclog.Partition{Topic: cmp.Or(l.Topic, l.Source), Number: l.Partition}
}

// SetValue copies a value that is past its source's formats.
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

// place is the key of a letter that cannot have its own.
func (l *Letter) place() []byte {
	return []byte(l.Topic + "/" + strconv.Itoa(int(l.Partition)) + "/" + strconv.FormatInt(l.Offset, 10))
}

// Whole returns the letter as one record, with no topic or timestamp yet. A compacted topic needs a key.
func (l *Letter) Whole(compacted bool) topiclog.Output {
	out := topiclog.Output{Partition: -1, Key: l.Key, Value: l.Value, Headers: slices.Concat(l.Headers, l.about())}
	if l.Spelling != nil {
		out.Headers = out.Headers.Append(headerPrefix+"spelling", l.Spelling)
	}
	if l.Document != nil {
		out.Headers = out.Headers.Append(headerPrefix+"document", l.Document)
	}
	if compacted && l.Key == nil {
		out.Key, out.Headers = l.place(), out.Headers.Append(headerPrefix+"keyless", []byte("true"))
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
