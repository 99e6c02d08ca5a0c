package kafka

import (
	"encoding/hex"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestALaggingBrokerDoesNotHideATopic(t *testing.T) {
	const lagging = 2
	b := newBrokers(t)
	expect := func(cluster *Cluster, partitions int32) {
		t.Helper()
		if found, err := cluster.Topics(b.ctx, "new"); err != nil || found["new"].Partitions != partitions {
			t.Fatalf("got %v: %v, want %d partitions", found, err, partitions)
		}
	}
	creator := b.connect()
	before, err := metadataRequest("new").RequestWith(b.ctx, creator.admin)
	b.check(err)
	b.answer(func(node int32, request kmsg.Request) kmsg.Response {
		if r, ok := request.(*kmsg.MetadataRequest); ok && node == lagging && len(r.Topics) > 0 {
			return before
		}
		return nil
	})

	expect(creator, 0)
	_, err = creator.CreateMissing(b.ctx, []TopicSpec{{Name: "new", Partitions: 2}})
	b.check(err)
	for range 15 {
		expect(creator, 2)
		expect(b.connect(), 2)
	}
	_, err = creator.Admin().DeleteTopic(b.ctx, "new")
	b.check(err)
	expect(creator, 0)
}

func TestCreationOutlastsAChangeOfController(t *testing.T) {
	b := newBrokers(t)
	b.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: "new", ErrorCode: kerr.RequestTimedOut.Code}}
		return response, nil, true
	})
	if created, err := b.connect().CreateMissing(b.ctx, []TopicSpec{{Name: "new"}}); err != nil || len(created) != 1 {
		t.Errorf("created %v: %v", created, err)
	}
}

func TestALeadersIgnoranceIsNotARecreatedTopic(t *testing.T) {
	b := newBrokers(t)
	cluster := b.connect()
	topics, err := cluster.Topics(b.ctx, "in")
	b.check(err)
	id, err := hex.DecodeString(topics["in"].ID)
	b.check(err)
	refused := kgo.FetchTopic{Topic: "in", TopicID: [16]byte(id), Partitions: []kgo.FetchPartition{{Err: kerr.UnknownTopicID}}}
	expect := func(when string, want bool) {
		if got := (&consumer{cluster: cluster}).replaced(b.ctx, refused); got != want {
			t.Errorf("%s, replaced is %t", when, got)
		}
	}
	expect("while the topic is there", false)
	_, err = cluster.Admin().DeleteTopic(b.ctx, "in")
	b.check(err)
	expect("once it is deleted", true)
	_, err = cluster.CreateMissing(b.ctx, []TopicSpec{{Name: "in"}})
	b.check(err)
	expect("once it is made again", true)
}
