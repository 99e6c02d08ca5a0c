package kafka

import (
	"cmp"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

func TestOneLeaderDoesNotSpeakForAnother(t *testing.T) {
	const silent = 2
	b := newBrokers(t)
	cluster := b.connect()
	_, err := cluster.CreateMissing(b.ctx, []TopicSpec{{Name: "log", Partitions: 1}})
	b.check(err)
	b.check(b.MoveTopicPartition("in", 0, 0))
	b.check(b.MoveTopicPartition("log", 0, silent))
	b.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		return nil, nil, b.CurrentNode() == silent
	})
	consumer, err := cluster.Consumer("reader")
	b.check(err)
	defer consumer.Close()

	consumer.Assign(topiclog.Partition{Topic: "in"}, 0, 0)
	for consumer.Heard().IsZero() {
		_, err := consumer.Poll(b.ctx, 10*time.Millisecond)
		b.check(cmp.Or(err, b.ctx.Err()))
	}
	consumer.Assign(topiclog.Partition{Topic: "log"}, 0, 0)
	_, err = consumer.Poll(b.ctx, 2*fetchWait)
	b.check(err)
	if heard := consumer.Heard(); !heard.IsZero() {
		t.Errorf("heard at %v from a leader that never answered", heard)
	}
}
