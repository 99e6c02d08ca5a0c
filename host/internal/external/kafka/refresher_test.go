package kafka

import (
	"io"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestADeadCoordinatorIsLeft(t *testing.T) {
	b := newBrokers(t)
	cluster := b.connect()
	read := func() error {
		_, err := cluster.Committed(b.ctx, false, nil)
		return err
	}
	b.check(read())
	b.check(b.RemoveNode(b.CoordinatorFor("app")))
	// A removed node would go on answering on the connections that it has.
	b.ControlKey(int16(kmsg.OffsetFetch), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, io.EOF, true })
	b.check(cluster.Persist(b.ctx, "reading", read))
}

func TestASilentCoordinatorIsLeftBeforeTheRequestTimesOut(t *testing.T) {
	b := newBrokers(t)
	client, err := b.connect().Client("member", kgo.RequestTimeoutOverhead(10*time.Minute))
	b.check(err)
	defer client.Close()
	held := make(chan struct{})
	b.ControlKey(int16(kmsg.Heartbeat), func(kmsg.Request) (kmsg.Response, error, bool) {
		close(held)
		return nil, nil, true
	})
	answered := make(chan error)
	go func() {
		_, err := (&kmsg.HeartbeatRequest{Group: "app"}).RequestWith(b.ctx, client)
		answered <- err
	}()
	<-held
	b.check(b.RemoveNode(b.CoordinatorFor("app")))
	b.check(<-answered)
}
