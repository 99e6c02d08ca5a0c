package letter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// jsonHeader is a record's own header in the part named headers. Its value is in base64.
type jsonHeader struct {
	Name  string `json:"name"`
	Value []byte `json:"value"`
}

// Parts is like Whole, for a letter that is too large for a topic that takes at most maxBytes. It cuts the key, the
// headers and the value into the values of several records.
func (l *Letter) Parts(compacted bool, maxBytes int) (parts []topiclog.Output, err error) {
	const maxPartSize, partHeadersSize = 4 << 20, 160
	blank := topiclog.Output{Partition: -1, Key: l.ownKey(compacted), Headers: l.about()}
	size := min(maxBytes, maxPartSize)
	room := size - blank.Size() - partHeadersSize
	if room < size/8 {
		return nil, fmt.Errorf("takes at most %d bytes, which leaves no room beside the error; raise its max.message.bytes", maxBytes)
	}
	headers, err := headersAsJSON(l.Headers)
	if err != nil {
		return nil, err
	}
	for _, field := range []struct {
		name string
		data []byte
	}{{"key", l.Key}, {"headers", headers}, {"value", l.Value}, {"spelling", l.Spelling}, {"document", l.Document}} {
		pieces := slices.Collect(slices.Chunk(field.data, room))
		if field.data != nil && len(pieces) == 0 {
			pieces = [][]byte{field.data}
		}
		for i, piece := range pieces {
			part := blank
			part.Value = piece
			part.Headers = topiclog.Headers(bytes.Clone(blank.Headers)).Append(headerPrefix+"part", fmt.Appendf(nil, "%s %d/%d", field.name, i+1, len(pieces)))
			if compacted {
				part.Key = fmt.Appendf(nil, "%s/%s/%d", blank.Key, field.name, i+1)
			}
			parts = append(parts, part)
		}
	}
	for i := range parts {
		parts[i].Headers = parts[i].Headers.Append(headerPrefix+"parts", []byte(strconv.Itoa(len(parts))))
	}
	return parts, nil
}

// headersAsJSON returns nil for no headers.
func headersAsJSON(headers topiclog.Headers) ([]byte, error) {
	var list []jsonHeader
	for name, value := range headers.All() {
		list = append(list, jsonHeader{string(name), value})
	}
	if list == nil {
		return nil, nil
	}
	return json.Marshal(list)
}

// join fills in a letter's record from parts, whose keys are labels such as "value 2/3".
func (l *Letter) join(parts map[string][]byte) error {
	counts := map[string]int{}
	for label := range parts {
		var name string
		var number, count int
		if _, err := fmt.Sscanf(label, "%s %d/%d", &name, &number, &count); err != nil {
			return errDamaged
		}
		counts[name] = count
	}
	fields := map[string][]byte{}
	for name, count := range counts {
		fields[name] = []byte{}
		for number := 1; number <= count; number++ {
			piece, found := parts[fmt.Sprintf("%s %d/%d", name, number, count)]
			if !found {
				return errIncomplete
			}
			fields[name] = append(fields[name], piece...)
		}
	}
	l.Key, l.Value, l.Spelling, l.Document, l.Headers = fields["key"], fields["value"], fields["spelling"], fields["document"], nil
	var headers []jsonHeader
	if text := fields["headers"]; text != nil && json.Unmarshal(text, &headers) != nil {
		return errDamaged
	}
	for _, header := range headers {
		l.Headers = l.Headers.Append(header.Name, header.Value)
	}
	return nil
}
