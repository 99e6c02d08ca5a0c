package jsonlines

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// Output says where and how Consume prints.
type Output struct {
	Text io.Writer
	// Raw prints every key and value so that its bytes can be had again.
	Raw bool
	// Follow goes on until the context ends.
	Follow bool
}

// Consume prints a topic's committed records, one to a line, from its beginning
// to where it ends now.
func Consume(ctx context.Context, cluster *kafka.Cluster, loader Loader, topic Topic, output Output) error {
	if err := requireTopic(ctx, cluster, topic.Name); err != nil {
		return err
	}
	p, err := newPrinter(ctx, cluster, loader, topic, output)
	if err != nil {
		return err
	}
	defer p.close()
	if output.Follow {
		return p.reader.follow(ctx, p.printing(ctx))
	}
	return p.reader.catchUp(ctx, p.printing(ctx))
}

type printer struct {
	reader *topicReader
	codec  codec
	out    *bufio.Writer
	raw    bool
	log    *slog.Logger
}

func newPrinter(ctx context.Context, cluster *kafka.Cluster, loader Loader, topic Topic, output Output) (p *printer, err error) {
	p = &printer{out: bufio.NewWriterSize(output.Text, 64<<10), raw: output.Raw, log: cluster.Log()}
	if !output.Raw {
		if p.codec, err = topic.startCodec(ctx, loader, abi.RoleDeserializer); err != nil {
			return nil, err
		}
	}
	if p.reader, err = newTopicReader(cluster, topic.Name); err != nil {
		p.codec.close()
		return nil, err
	}
	return p, nil
}

func (p *printer) close() {
	p.reader.close()
	p.codec.close()
}

func (p *printer) printing(ctx context.Context) batchFunc {
	return func(batch []*kgo.Record) error {
		for _, record := range batch {
			line, err := p.line(ctx, record)
			if err == nil {
				_, err = p.out.Write(line)
			}
			if err != nil {
				return errors.Join(err, p.out.Flush())
			}
		}
		return p.out.Flush()
	}
}

func (p *printer) line(ctx context.Context, record *kgo.Record) ([]byte, error) {
	if p.raw {
		return marshalRecord(record, record.Key, BytesToJSON(record.Value)), nil
	}
	var headers topiclog.Headers
	for _, header := range record.Headers {
		headers = headers.Append(header.Key, header.Value)
	}
	_, key, keyErr := p.codec.key.convert(ctx, nil, abi.KindBytes, record.Key, headers)
	if keyErr != nil {
		key = record.Key
	}
	value, valueErr := p.decodeValue(ctx, key, record.Value, headers)
	if valueErr != nil {
		value = ValueToJSON(record.Value)
	}
	if err := errors.Join(keyErr, valueErr); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		p.log.Warn("Printing undecoded what its format refuses",
			"topic", record.Topic, "partition", record.Partition, "offset", record.Offset, "error", err)
	}
	return marshalRecord(record, key, value), nil
}

func (p *printer) decodeValue(ctx context.Context, key, wire []byte, headers topiclog.Headers) (json.RawMessage, error) {
	kind, value, err := p.codec.value.convert(ctx, key, abi.KindBytes, wire, headers)
	if err != nil || kind != abi.KindDocument {
		return ValueToJSON(value), err
	}
	return document.AppendJSON(nil, value)
}
