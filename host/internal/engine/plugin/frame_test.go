package plugin

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	frameAt = 8
	replyAt = 1024
)

var sampleFrame = Frame{Topic: "in", Records: []Record{
	{Key: []byte("key"), Value: []byte("value"), Kind: abi.KindBytes, Timestamp: 5, Offset: 40, Input: 7, Headers: topiclog.Headers{}.Append("h", nil).Append("h", []byte{})},
	{Key: []byte{}, Value: []byte{}, Kind: abi.KindBytes, Target: []byte("chosen")},
	{},
}}

// forwarded is a guest's memory after it has forwarded every record, as the specification says it can.
func forwarded() []byte {
	memory := make([]byte, 2048)
	sampleFrame.write(memory, frameAt, false)
	count := len(sampleFrame.Records)
	for i, field := range []int{abi.ReplyHeaderSize, abi.EntrySize, count, replyAt + abi.ReplyHeaderSize} {
		le.PutUint32(memory[replyAt+4*i:], uint32(field))
	}
	for i := range count {
		entry := memory[replyAt+abi.ReplyHeaderSize+i*abi.EntrySize:]
		copy(entry[:33], memory[frameAt+abi.FrameHeaderSize+i*abi.SourcedRecordSize:])
		le.PutUint32(entry[36:], uint32(i))
	}
	return memory
}

func TestForwardingKeepsNullAndEmptyApart(t *testing.T) {
	got, _, err := readReply(nil, forwarded(), replyAt, sampleFrame.Records, 1<<20, true)
	if err != nil || len(got) != len(sampleFrame.Records) {
		t.Fatal(len(got), err)
	}
	same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
	for i, want := range sampleFrame.Records {
		r := got[i]
		if !same(r.Key, want.Key) || !same(r.Value, want.Value) || !bytes.Equal(r.Headers, want.Headers) || !bytes.Equal(r.Target, want.Target) ||
			r.Kind != want.Kind || r.Timestamp != want.Timestamp || r.Offset != want.Offset || r.Input != want.Input {
			t.Errorf("record %d came back as %+v, want %+v", i, r, want)
		}
	}
}

func TestMalformedRepliesAreRefused(t *testing.T) {
	const entry = replyAt + abi.ReplyHeaderSize
	for want, poke := range map[string][2]uint32{
		"must be at least":         {replyAt + 4, 8},
		"answers each record once": {replyAt + 8, 2},
		"lie outside memory":       {replyAt + 12, 0xFFFFFFF0},
		"span outside memory":      {entry + 12, 0xFFFFFFFF},
		"out of order":             {entry + 36, 3},
		"has the kind 9":           {entry + 32, 9},
		"malformed headers":        {entry + 20, 10},
	} {
		memory := forwarded()
		le.PutUint32(memory[poke[0]:], poke[1])
		if _, _, err := readReply(nil, memory, replyAt, sampleFrame.Records, 1<<20, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, _, err := readReply(nil, forwarded(), replyAt, sampleFrame.Records, 3*abi.EntrySize, true); !errors.Is(err, errEmitLimit) {
		t.Errorf("got %v, want the emit limit", err)
	}
}

func FuzzReply(f *testing.F) {
	f.Add(forwarded(), uint32(replyAt), true)
	f.Add(forwarded(), uint32(frameAt), false)
	f.Fuzz(func(t *testing.T, memory []byte, address uint32, oneEach bool) {
		const limit = 4096
		records, counted, err := readReply(nil, memory, address, sampleFrame.Records, limit, oneEach)
		if err != nil {
			return
		}
		size := 0
		for _, r := range records {
			size += abi.EntrySize + len(r.Key) + len(r.Value) + len(r.Headers) + len(r.Output)
			var again topiclog.Headers
			for name, value := range r.Headers.All() {
				again = again.Append(string(name), value)
			}
			if !bytes.Equal(again, r.Headers) {
				t.Errorf("the headers %q read back as %q", r.Headers, again)
			}
		}
		if int64(size) > counted || counted > limit || oneEach && len(records) != len(sampleFrame.Records) {
			t.Errorf("accepted %d entries of %d bytes, counted as %d", len(records), size, counted)
		}
	})
}
