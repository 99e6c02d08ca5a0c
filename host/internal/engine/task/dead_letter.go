package task

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const errorHeaderPrefix = "__streams.errors."

// deadLetter sends raw, the input as it was read, to the dead-letter topic.
func (r *runner) deadLetter(f *Failure, raw plugin.Record) error {
	if r.collector == nil {
		return errors.New("every instance would send a copy of a global's record; have the handler skip it")
	}
	var about topiclog.Headers
	for _, header := range [][2]string{
		{"exception", string(f.Stage) + "." + string(f.Kind)},
		{"message", f.Message},
		{"stacktrace", strings.Join(append([]string{f.summary()}, f.Stack...), "\n\tat ")},
		{"topic", f.Topic},
		{"partition", strconv.Itoa(int(f.Partition))},
		{"offset", strconv.FormatInt(f.Offset, 10)},
	} {
		about = about.Append(errorHeaderPrefix+header[0], []byte(header[1]))
	}
	letter := topiclog.Output{Topic: r.ctx.DeadLetterTopic, Partition: -1, Key: raw.Key, Value: raw.Value, Headers: slices.Concat(raw.Headers, about), Timestamp: raw.Timestamp}
	limits, err := r.collector.lookUp(letter.Topic)
	if err != nil {
		return err
	}
	// A timestamp that the broker would refuse may be the very fault, and with an
	// old one the topic's retention would take the letter at once.
	if limits.Retention > 0 || limits.checkTimestamp(letter.Timestamp, r.wallTime) != nil {
		letter.Timestamp = r.wallTime
	}
	place := fmt.Appendf(nil, "%s/%d/%d", f.Topic, f.Partition, f.Offset)
	if limits.Compacted && letter.Key == nil {
		letter.Key = place
	}
	if !limits.Exists {
		return limits.check(&letter, r.wallTime)
	}
	if r.collector.producer.SendDeadLetter(&letter) {
		return nil
	}
	return r.deadLetterInParts(raw, topiclog.Output{Topic: letter.Topic, Partition: -1, Key: place, Headers: about, Timestamp: letter.Timestamp}, limits)
}

// deadLetterInParts is the last resort for a record that the topic cannot take whole.
// It cuts the key, the headers and the value into the values of copies of blank.
func (r *runner) deadLetterInParts(raw plugin.Record, blank topiclog.Output, limits *TopicLimits) error {
	const maxPartSize, partHeaderSize = 4 << 20, 128
	size := min(limits.MaxBytes, maxPartSize)
	room := size - blank.Size() - partHeaderSize
	if room < size/8 {
		return fmt.Errorf("topic %s takes at most %d bytes, which leaves no room beside the error; raise its max.message.bytes", blank.Topic, limits.MaxBytes)
	}
	headers, err := headersAsJSON(raw.Headers)
	if err != nil {
		return err
	}
	for _, field := range []struct {
		name string
		data []byte
	}{{"key", raw.Key}, {"headers", headers}, {"value", raw.Value}} {
		pieces := slices.Collect(slices.Chunk(field.data, room))
		if field.data != nil && len(pieces) == 0 {
			pieces = [][]byte{field.data}
		}
		for i, piece := range pieces {
			part := blank
			part.Value = piece
			part.Headers = topiclog.Headers(bytes.Clone(blank.Headers)).Append(errorHeaderPrefix+"part", fmt.Appendf(nil, "%s %d/%d", field.name, i+1, len(pieces)))
			if limits.Compacted {
				part.Key = fmt.Appendf(nil, "%s/%s/%d", blank.Key, field.name, i+1)
			}
			if !r.collector.producer.SendDeadLetter(&part) {
				return fmt.Errorf("topic %s does not take a part of %d bytes", blank.Topic, part.Size())
			}
		}
	}
	return nil
}

// headersAsJSON returns nil for no headers. Values are in base64.
func headersAsJSON(headers topiclog.Headers) ([]byte, error) {
	type header struct {
		Name  string `json:"name"`
		Value []byte `json:"value"`
	}
	var list []header
	for name, value := range headers.All() {
		list = append(list, header{string(name), value})
	}
	if list == nil {
		return nil, nil
	}
	return json.Marshal(list)
}
