package kafka

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

// A task that started from such a broker's offsets would apply committed input again.
func TestADeposedBrokerIsNotBelieved(t *testing.T) {
	b := newBrokers(t)
	in, deposed := topiclog.Partition{Topic: "in"}, b.CoordinatorFor("app")
	b.check(b.MoveTopicPartition("in", 0, deposed))
	work := func(offset int64) *Cluster {
		cluster := b.connect()
		b.check(cluster.admin.ProduceSync(b.ctx, &kgo.Record{Topic: "in"}).FirstErr())
		b.check(cluster.Admin().CommitAllOffsets(b.ctx, "app", kadm.OffsetsList{{Topic: "in", At: offset}}.Offsets()))
		return cluster
	}
	stand := func(cluster *Cluster) (committed, end int64) {
		b.check(cluster.Persist(b.ctx, "asking", func() error {
			offsets, err := cluster.Committed(b.ctx, true, []topiclog.Partition{in})
			committed = offsets[in].Offset
			return err
		}))
		b.check(cluster.Persist(b.ctx, "asking", func() error {
			extents, err := cluster.Extents(b.ctx, topiclog.HighWatermark, "in")
			end = extents["in"].Partitions[0].End
			return err
		}))
		return committed, end
	}
	metadata := func(cluster *Cluster) *kmsg.MetadataResponse {
		response, err := metadataRequest("in").RequestWith(b.ctx, cluster.admin)
		b.check(err)
		return response
	}

	before := metadata(work(1))
	// Which broker a client asks is a matter of chance.
	idle := make([]*Cluster, 30)
	for i := range idle {
		idle[i] = b.connect()
		stand(idle[i])
	}
	for b.CoordinatorFor("app") == deposed {
		b.RehashCoordinators()
	}
	b.check(b.MoveTopicPartition("in", 0, b.CoordinatorFor("app")))
	after := metadata(work(2))
	after.Brokers = slices.DeleteFunc(after.Brokers, func(broker kmsg.MetadataResponseBroker) bool { return broker.NodeID == deposed })
	b.answer(func(node int32, request kmsg.Request) kmsg.Response {
		if node == deposed {
			return answerAsBefore(request, node, before)
		} else if request.Key() == after.Key() {
			return after
		}
		return nil
	})

	for _, cluster := range idle {
		if committed, end := stand(cluster); committed != 2 || end != 2 {
			t.Errorf("committed up to %d of %d, want 2 of 2", committed, end)
		}
	}
}

func TestTheLastListedBrokerIsAskedForTheCoordinator(t *testing.T) {
	b := newBrokers(t)
	cluster, coordinator := b.connect(), b.CoordinatorFor("app")
	metadata, err := metadataRequest().RequestWith(b.ctx, cluster.admin)
	b.check(err)
	metadata.Brokers = slices.DeleteFunc(metadata.Brokers, func(broker kmsg.MetadataResponseBroker) bool { return broker.NodeID != coordinator })
	b.answer(func(_ int32, request kmsg.Request) kmsg.Response {
		if request.Key() == metadata.Key() {
			return metadata
		}
		return nil
	})
	_, err = metadataRequest().RequestWith(b.ctx, cluster.admin)
	b.check(err)

	b.check(cluster.confirmCoordinator(b.ctx, coordinator))
	if err := cluster.confirmCoordinator(b.ctx, (coordinator+1)%3); !errors.Is(err, kerr.NotCoordinator) {
		t.Errorf("a deposed coordinator gives %v", err)
	}
}

func TestASilentBrokerIsAwaitedOnlyIfMostAreSilent(t *testing.T) {
	long.Only(t)
	b := newBrokers(t)
	cluster := b.connect()
	_, err := cluster.Topics(b.ctx, "in")
	b.check(err)
	// round has the first brokers keep silent, and says whether it gave up on one.
	round := func(silent int) (answered int, waited bool) {
		var expired atomic.Bool
		answers, err := askEveryBroker(b.ctx, cluster, func(ctx context.Context, broker kmsg.Requestor) (*kmsg.MetadataResponse, error) {
			for node := range silent {
				if *broker.(*kgo.Broker) == *cluster.admin.Broker(node) {
					<-ctx.Done()
					expired.Store(true)
					return nil, ctx.Err()
				}
			}
			return metadataRequest().RequestWith(ctx, broker)
		})
		b.check(err)
		return len(answers), expired.Load()
	}
	for i, step := range []struct {
		silent int
		waited bool
	}{{0, false}, {1, true}, {1, false}, {2, true}, {2, true}} {
		if answered, waited := round(step.silent); answered != 3-step.silent || waited != step.waited {
			t.Errorf("round %d, with %d silent: %d answered, and waited is %t", i, step.silent, answered, waited)
		}
	}
	for answered := 0; answered < 3; {
		answered, _ = round(0)
	}
	if _, waited := round(1); !waited {
		t.Error("a broker that has answered again is not awaited")
	}
	cluster.silent.Store(*cluster.admin.Broker(0), time.Now().Add(-silenceMemory))
	if _, waited := round(1); !waited {
		t.Error("a broker that was silent long ago is not awaited")
	}
}

// answerAsBefore is a broker that still leads and coordinates all, at offset 1.
func answerAsBefore(request kmsg.Request, node int32, metadata *kmsg.MetadataResponse) kmsg.Response {
	switch response := request.ResponseKind().(type) {
	case *kmsg.MetadataResponse:
		return metadata
	case *kmsg.FindCoordinatorResponse:
		response.Coordinators = []kmsg.FindCoordinatorResponseCoordinator{{Key: "app", NodeID: node}}
		return response
	case *kmsg.ListOffsetsResponse:
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: "in", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: 1}}}}
		return response
	case *kmsg.OffsetFetchResponse:
		response.Groups = []kmsg.OffsetFetchResponseGroup{{Group: "app", Topics: []kmsg.OffsetFetchResponseGroupTopic{{
			Topic: "in", TopicID: metadata.Topics[0].TopicID, Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{Offset: 1}},
		}}}}
		return response
	}
	return nil
}
