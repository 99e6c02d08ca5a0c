package kafka

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Kafka limits a batch's size after compression, so an input can hold records far larger than its topic's limit. But
// franz-go limits the size before compression. So for the topic of large records (the dead letters), the client's limit
// is set very high, and SendLarge keeps the batches small enough.

// compressor uses the configured codec, but switches to zstd for a record that would not fit otherwise.
type compressor struct {
	// usual is nil for no compression.
	usual, strong kgo.Compressor
	useStrong     atomic.Bool
}

func newCompressor(usual kgo.CompressionCodec) (c *compressor, err error) {
	c = &compressor{}
	if c.usual, err = kgo.DefaultCompressor(usual); err == nil {
		c.strong, err = kgo.DefaultCompressor(kgo.ZstdCompression())
	}
	return c, err
}

// Compress implements kgo.Compressor.
func (c *compressor) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	switch {
	case c.useStrong.Load():
		return c.strong.Compress(dst, src, flags...)
	case c.usual != nil:
		return c.usual.Compress(dst, src, flags...)
	}
	return nil, kgo.CodecNone
}

func (p *producer) SendLarge(out *topiclog.Output, compress bool) bool {
	limit, size := p.MaxBatchBytes(out.Topic), out.Size()
	large := size > limit
	if size > int(p.batchBytes(out.Topic)) || large && (!compress || !p.fitsCompressed(out, limit)) {
		return false
	}
	if p.largeBytes+size > limit {
		p.flushOrFail()
	}
	p.compressor.useStrong.Store(large)
	p.Send(out)
	p.largeBytes += size
	if large {
		p.flushOrFail()
		p.compressor.useStrong.Store(false)
	}
	return true
}

func (p *producer) fitsCompressed(out *topiclog.Output, limit int) bool {
	// The batch has the same bytes and a few more, so it compresses to nearly the same size.
	const margin = 1024
	compressed, codec := p.compressor.strong.Compress(new(bytes.Buffer), slices.Concat(out.Key, out.Value, out.Headers))
	return codec == kgo.CodecZstd && len(compressed)+len(compressed)/16+margin <= limit
}

func (p *producer) flushOrFail() {
	if err := p.Flush(); err != nil {
		p.fail(err)
	}
}
