package plugin

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// RetryDelay is how long to wait before handing over a record that was answered with retry.
const RetryDelay = 20 * time.Millisecond

// maxKeyDocumentSize bounds the sorting and printing of a key, which no time
// limit covers and which takes many times the document's size in memory.
const maxKeyDocumentSize = 1 << 20

// KeyText appends to dst the text form of a key deserializer's result. The
// second result is false for the null key.
func KeyText(dst []byte, result *Record) ([]byte, bool, error) {
	if result.Kind != abi.KindDocument {
		return append(dst, result.Value...), result.Kind != abi.KindNull, nil
	}
	if len(result.Value) > maxKeyDocumentSize {
		return dst, false, fmt.Errorf("the key is a document of %d bytes, past the limit of %d; return its text form as bytes", len(result.Value), maxKeyDocumentSize)
	}
	text, null, err := document.AppendKeyText(dst, result.Value)
	if err != nil {
		return dst, false, fmt.Errorf("the key has no text form: %w", err)
	}
	return text, !null, nil
}

// Convert runs one key or value through an instance of a format, for commands that work outside a task. The caller owns
// the result. For a key deserializer, the result is the key's text form, as bytes. Null stays null. The error is a
// *Fault when the data is bad.
func (in *Instance) Convert(ctx context.Context, kind abi.Kind, data []byte, headers topiclog.Headers) (abi.Kind, []byte, error) {
	return in.ConvertUnder(ctx, nil, kind, data, headers)
}

// ConvertUnder is like Convert for a value, but also shows the record's key to the format, as a task would.
func (in *Instance) ConvertUnder(ctx context.Context, key []byte, kind abi.Kind, data []byte, headers topiclog.Headers) (abi.Kind, []byte, error) {
	if kind == abi.KindNull {
		return kind, nil, nil
	}
	frame := Frame{Topic: in.setup.Topic, Partition: -1, Records: []Record{{Key: key, Kind: kind, Value: data, Headers: headers, Offset: -1, StreamTime: -1}}}
	for {
		frame.WallTime = time.Now().UnixMilli()
		reply, err := in.Call(&frame, nil)
		if err != nil {
			return abi.KindNull, nil, err
		}
		if reply.RetryAt < 0 {
			return in.converted(&reply.Records[0])
		}
		select {
		case <-ctx.Done():
			return abi.KindNull, nil, ctx.Err()
		case <-time.After(RetryDelay):
		}
	}
}

func (in *Instance) converted(result *Record) (abi.Kind, []byte, error) {
	switch {
	case result.Status != abi.StatusResult:
		return abi.KindNull, nil, result.Fault()
	case in.setup.Role == abi.RoleSerializer && result.Kind == abi.KindDocument:
		return abi.KindNull, nil, &Fault{Kind: KindError, Message: "the serializer returned a document, not bytes"}
	case in.setup.Part != "key":
		return result.Kind, bytes.Clone(result.Value), nil
	}
	text, present, err := KeyText([]byte{}, result)
	if err != nil {
		return abi.KindNull, nil, &Fault{Kind: KindError, Message: err.Error()}
	}
	if !present {
		return abi.KindNull, nil, nil
	}
	return abi.KindBytes, text, nil
}
