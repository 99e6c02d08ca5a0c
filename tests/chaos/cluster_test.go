//go:build ci && linux

package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const (
	replicas     = 3
	lookInterval = 500 * time.Millisecond
)

// cluster has every partition on every broker. The index of a broker is its id.
type cluster struct {
	*session
	brokers   []*harness.Kafka
	addresses []string
	client    *kgo.Client
	admin     *kadm.Client
}

func startCluster(s *session) *cluster {
	c := &cluster{session: s}
	controller := harness.Loopback(harness.FreePorts(s, 1))
	shared := []string{"controller.quorum.voters=100@" + controller, "default.replication.factor=3", "min.insync.replicas=2"}
	harness.StartKafka(s, append(shared, "process.roles=controller", "node.id=100", "listeners=CONTROLLER://"+controller, "broker.session.timeout.ms=5000")...)
	for id := range replicas {
		address := harness.Loopback(harness.FreePorts(s, 1))
		c.addresses = append(c.addresses, address)
		c.brokers = append(c.brokers, harness.StartKafka(s, append(shared,
			"process.roles=broker", fmt.Sprint("node.id=", id), "listeners=PLAINTEXT://"+address, "broker.heartbeat.interval.ms=500",
			"offsets.topic.replication.factor=3", "transaction.state.log.replication.factor=3", "transaction.state.log.min.isr=2",
			"offsets.topic.num.partitions=3", "transaction.state.log.num.partitions=3")...))
	}
	c.client = harness.NewOn(s, c.bootstrap()).Client()
	c.admin = kadm.NewClient(c.client)
	return c
}

func (c *cluster) bootstrap() string { return strings.Join(c.addresses, ",") }

// awaitMetadata asks one broker until its answer passes the check, and returns that answer.
func (c *cluster) awaitMetadata(witness int, check func(*kmsg.MetadataResponse) error) (metadata *kmsg.MetadataResponse) {
	c.await(func() (err error) {
		c.sleep(lookInterval)
		ctx, cancel := context.WithTimeout(c.ctx, 5*time.Second)
		defer cancel()
		if metadata, err = kmsg.NewPtrMetadataRequest().RequestWith(ctx, c.client.SeedBrokers()[witness]); err != nil {
			return err
		}
		return check(metadata)
	})
	return metadata
}

// awaitWhole waits until every replica is in sync, so that the next fault loses
// nothing, and until each partition has its preferred leader.
func (c *cluster) awaitWhole(witness int) *kmsg.MetadataResponse {
	return c.awaitMetadata(witness, func(metadata *kmsg.MetadataResponse) error {
		var misled kadm.TopicsSet
		for _, topic := range metadata.Topics {
			for _, p := range topic.Partitions {
				if len(p.ISR) < replicas {
					return fmt.Errorf("%s[%d] has only %v in sync", *topic.Topic, p.Partition, p.ISR)
				}
				if p.Leader != p.Replicas[0] {
					misled.Add(*topic.Topic, p.Partition)
				}
			}
		}
		if len(misled) == 0 {
			return nil
		}
		_, err := c.admin.ElectLeaders(c.ctx, kadm.ElectPreferredReplica, misled)
		return cmp.Or(err, fmt.Errorf("%v lack their preferred leaders", misled))
	})
}

// withoutBroker requires the cluster to drop a broker, and the work to go on before that comes back.
func (s *strike) withoutBroker(begin, end func(*harness.Kafka)) bool {
	id := s.random.IntN(replicas)
	broker, witness := s.cluster.brokers[id], (id+1)%replicas
	s.notef("  the broker is %d", id)
	begin(broker)
	s.cluster.awaitMetadata(witness, func(metadata *kmsg.MetadataResponse) error {
		if slices.ContainsFunc(metadata.Brokers, func(b kmsg.MetadataResponseBroker) bool { return int(b.NodeID) == id }) {
			return errors.New("the cluster lists a broker that has failed")
		}
		return nil
	})
	s.linger()
	s.awaitPayments(time.Now())
	end(broker)
	s.cluster.awaitWhole(witness)
	return true
}

func (s *strike) killBroker() bool {
	return s.withoutBroker((*harness.Kafka).Kill, (*harness.Kafka).Start)
}

func (s *strike) stopBroker() bool {
	return s.withoutBroker((*harness.Kafka).Stop, (*harness.Kafka).Start)
}

func (s *strike) freezeBroker() bool {
	return s.withoutBroker(func(k *harness.Kafka) { k.Signal(syscall.SIGSTOP) }, func(k *harness.Kafka) { k.Signal(syscall.SIGCONT) })
}

// moveLeaders gives every partition another leader, and so moves the coordinators too.
func (s *strike) moveLeaders() bool {
	c := s.cluster
	var request kadm.AlterPartitionAssignmentsReq
	// A deployment may create a topic meanwhile, so one that stays is watched.
	leader := func(metadata *kmsg.MetadataResponse) int32 {
		topic := metadata.Topics[slices.IndexFunc(metadata.Topics, func(t kmsg.MetadataResponseTopic) bool { return *t.Topic == s.env.Topic("payments") })]
		return slices.MinFunc(topic.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return int(a.Partition - b.Partition) }).Leader
	}
	before := c.awaitWhole(0)
	for _, topic := range before.Topics {
		for _, p := range topic.Partitions {
			request.Assign(*topic.Topic, p.Partition, slices.Concat(p.Replicas[1:], p.Replicas[:1]))
		}
	}
	response, err := c.admin.AlterPartitionAssignments(s.ctx, request)
	harness.Check(s, cmp.Or(err, response.Error()))
	return s.within(patience, func() bool { return leader(c.awaitWhole(0)) != leader(before) })
}

func (c *cluster) downgradeTransactions() {
	const feature, safeDowngrade = "transaction.version", 2
	_, err := c.admin.UpdateFeatures(c.ctx, false, kadm.FeatureUpdate{Feature: feature, MaxVersionLevel: 1, UpgradeType: safeDowngrade})
	harness.Check(c, err)
	c.await(func() error {
		versions, err := c.admin.ApiVersions(c.ctx)
		for _, broker := range versions {
			if broker.Err != nil {
				return broker.Err
			}
			for _, f := range broker.Raw().FinalizedFeatures {
				if f.Name == feature && f.MaxVersionLevel > 1 {
					return fmt.Errorf("%s is %d", feature, f.MaxVersionLevel)
				}
			}
		}
		return err
	})
}
