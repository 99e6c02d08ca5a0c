package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	retryInterval = 100 * time.Millisecond
	// briefRetryTimeout bounds the wait for a new topic to reach every broker.
	briefRetryTimeout = time.Minute
)

// Transient reports whether a request that ended in err is worth repeating as it is.
func Transient(err error) bool {
	if err == nil || Fatal(err) || errors.Is(err, topiclog.ErrNoTopic) || errors.Is(err, kgo.ErrClientClosed) {
		return false
	}
	code, answered := errors.AsType[*kerr.Error](err)
	return !answered || code.Retriable || code == kerr.ConcurrentTransactions || code == kerr.UnknownServerError
}

// Persist retries attempt for as long as a broker is slow or unreachable, whereas franz-go gives up after some seconds.
// what names the action in the log.
func (c *Cluster) Persist(ctx context.Context, what string, attempt func() error) error {
	const firstDelay, maxDelay, warnInterval = 10 * time.Millisecond, 250 * time.Millisecond, 10 * time.Second
	warned := time.Now()
	for delay := firstDelay; ; delay = min(2*delay, maxDelay) {
		err := attempt()
		if !Transient(err) {
			return err
		}
		if time.Since(warned) > warnInterval && ctx.Err() == nil {
			c.log.Warn("Still "+what, "error", Explain(err))
			warned = time.Now()
		}
		if err := topiclog.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// RetryBriefly is like Persist, for callers that must not wait for ever. It retries attempt for up to a minute, and
// only after errors that Kafka marks as retriable.
func RetryBriefly(ctx context.Context, attempt func() error) error {
	for started := time.Now(); ; {
		err := attempt()
		if !kerr.IsRetriable(err) || Fatal(err) || time.Since(started) > briefRetryTimeout {
			return err
		}
		if err := topiclog.Sleep(ctx, retryInterval); err != nil {
			return err
		}
	}
}

// Incurable implements topiclog.Log.
func (c *Cluster) Incurable(err error) bool {
	for _, code := range []error{
		kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.CorruptMessage, kerr.InvalidTopicException,
		kerr.InvalidCommitOffsetSize, kerr.UnsupportedVersion, kerr.UnsupportedCompressionType, kerr.UnsupportedForMessageFormat,
		topiclog.ErrNoTopic, context.Canceled,
	} {
		if errors.Is(err, code) {
			return true
		}
	}
	return Fatal(err)
}
