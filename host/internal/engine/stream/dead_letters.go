package stream

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// Kafka limits a batch after compression, so an input can hold records far larger than
// its limit. The client limits a batch before compression. So for the dead-letter topic
// the client has no limit to speak of, and SendDeadLetter keeps the batches small enough.

// deadLetterCompressor compresses as the settings say, except for a letter that fits no other way.
type deadLetterCompressor struct {
	// usual is nil for no compression.
	usual, strong kgo.Compressor
	useStrong     atomic.Bool
}

func newDeadLetterCompressor(usual kgo.CompressionCodec) (c *deadLetterCompressor, err error) {
	c = &deadLetterCompressor{}
	if c.usual, err = kgo.DefaultCompressor(usual); err == nil {
		c.strong, err = kgo.DefaultCompressor(kgo.ZstdCompression())
	}
	return c, err
}

// Compress implements kgo.Compressor.
func (c *deadLetterCompressor) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	switch {
	case c.useStrong.Load():
		return c.strong.Compress(dst, src, flags...)
	case c.usual != nil:
		return c.usual.Compress(dst, src, flags...)
	}
	return nil, kgo.CodecNone
}

// SendDeadLetter implements task.Producer.
func (p *StreamsProducer) SendDeadLetter(letter *task.Output) bool {
	limit, size := p.env.Topics.limits(letter.Topic).MaxBytes, letter.Size()
	large := size > limit
	if size > int(p.env.batchBytes(letter.Topic)) || large && !p.fitsCompressed(letter, limit) {
		return false
	}
	if p.deadLetterBytes+size > limit {
		p.flushOrFail()
	}
	p.compressor.useStrong.Store(large)
	p.Send(letter)
	p.deadLetterBytes += size
	if large {
		p.flushOrFail()
		p.compressor.useStrong.Store(false)
	}
	return true
}

func (p *StreamsProducer) fitsCompressed(letter *task.Output, limit int) bool {
	// The batch has the same bytes and a few more, so it compresses to nearly the same size.
	const margin = 1024
	if !p.env.Topics.keepsZstd(letter.Topic) {
		return false
	}
	compressed, codec := p.compressor.strong.Compress(new(bytes.Buffer), slices.Concat(letter.Key, letter.Value, letter.Headers))
	return codec == kgo.CodecZstd && len(compressed)+len(compressed)/16+margin <= limit
}

func (p *StreamsProducer) flushOrFail() {
	if err := p.flush(); err != nil {
		p.fail(err)
	}
}
