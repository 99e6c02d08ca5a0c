//go:build ci && release

package chaos

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const (
	replicas     = 3
	lookInterval = 500 * time.Millisecond
)

// replicated is a cluster that has every partition on every broker, so that
// leaders and coordinators move when one fails.
type replicated []*harness.Kafka

func TestReplicatedCluster(t *testing.T) {
	seed := chooseSeed(t)
	brokers := startReplicated(t)
	var addresses []string
	for _, broker := range brokers {
		addresses = append(addresses, broker.Address)
	}
	for i, guarantee := range guarantees {
		passed := t.Run(guarantee, func(t *testing.T) {
			f := newFleet(t, strings.Join(addresses, ","), guarantee, rand.NewPCG(seed, uint64(i)))
			f.endure(f.plan(*faultsFlag, slices.Concat(brokers.faults(), instanceFaults)), *recordsFlag)
		})
		if !passed {
			return // A broker may still be away.
		}
	}
}

func startReplicated(t *testing.T) (brokers replicated) {
	voters := startController(t, "default.replication.factor=3", "min.insync.replicas=2")
	for id := range replicas {
		brokers = append(brokers, startBroker(t, id+1, voters,
			"offsets.topic.replication.factor=3", "transaction.state.log.replication.factor=3", "transaction.state.log.min.isr=2",
			"offsets.topic.num.partitions=3", "transaction.state.log.num.partitions=3", "replica.lag.time.max.ms=5000"))
	}
	return brokers
}

// faults requires the work to go on without the broker, before that comes back.
func (r replicated) faults() []fault {
	outage := func(name string, begin func(*fleet, *harness.Kafka, *instance), end func(*harness.Kafka)) fault {
		return fault{name, func(f *fleet, in *instance) {
			broker := r[f.random.IntN(len(r))]
			begin(f, broker, in)
			f.catchUp()
			end(broker)
			f.rebalanceLeaders()
		}}
	}
	start := (*harness.Kafka).Start
	return []fault{
		outage("kill -9 a broker", func(_ *fleet, broker *harness.Kafka, _ *instance) { broker.Kill() }, start),
		outage("stop a broker", func(_ *fleet, broker *harness.Kafka, _ *instance) { broker.Stop() }, start),
		outage("restore with a broker down", func(f *fleet, broker *harness.Kafka, in *instance) {
			broker.Kill()
			f.deleteState(in)
		}, start),
		outage("freeze a broker", func(_ *fleet, broker *harness.Kafka, _ *instance) {
			broker.Signal(syscall.SIGSTOP)
			time.Sleep(brokerSession)
		}, func(broker *harness.Kafka) { broker.Signal(syscall.SIGCONT) }),
		{"move every leader", (*fleet).moveLeaders},
	}
}

// catchUp waits until all that was fed is committed. Each look has a new client,
// since an old one may keep to the broker that is away.
func (f *fleet) catchUp() {
	harness.Check(f.t, f.awaitFeed())
	for _, topic := range []string{f.env.Topic("in"), f.env.Topic("ledger-repartition")} {
		harness.Eventually(f.t, func() error {
			f.requireAlive()
			time.Sleep(lookInterval)
			ctx, cancel := context.WithTimeout(f.t.Context(), 2*time.Second)
			defer cancel()
			admin := kadm.NewClient(f.env.Client())
			defer admin.Close()
			ends, err := admin.ListEndOffsets(ctx, topic)
			committed, fetchErr := admin.FetchOffsets(ctx, f.env.App)
			ends.Each(func(end kadm.ListedOffset) {
				if at, _ := committed.Lookup(topic, end.Partition); max(at.At, 0) < end.Offset {
					err = fmt.Errorf("%s[%d] is committed up to %d of %d", topic, end.Partition, at.At, end.Offset)
				}
			})
			return cmp.Or(fetchErr, ends.Error(), err)
		})
	}
}

// moveLeaders gives each partition another preferred leader, and elects it.
func (f *fleet) moveLeaders(*instance) {
	metadata, err := f.env.Admin.Metadata(f.t.Context())
	harness.Check(f.t, err)
	var request kadm.AlterPartitionAssignmentsReq
	metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
		request.Assign(p.Topic, p.Partition, slices.Concat(p.Replicas[1:], p.Replicas[:1]))
	})
	response, err := f.env.Admin.AlterPartitionAssignments(f.t.Context(), request)
	harness.Check(f.t, cmp.Or(err, response.Error()))
	_, err = f.env.Admin.ElectLeaders(f.t.Context(), kadm.ElectPreferredReplica, metadata.Topics.TopicsSet())
	harness.Check(f.t, err)
	f.rebalanceLeaders()
}

// rebalanceLeaders waits until every replica is in sync, so that the next fault
// loses nothing, and has each broker lead its share again.
func (f *fleet) rebalanceLeaders() {
	harness.Eventually(f.t, func() error {
		metadata, err := f.env.Admin.Metadata(f.t.Context())
		metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
			if len(p.ISR) < replicas || p.Leader != p.Replicas[0] {
				err = fmt.Errorf("%s[%d] is led by %d, with %v of %v in sync", p.Topic, p.Partition, p.Leader, p.ISR, p.Replicas)
			}
		})
		if err != nil {
			_, _ = f.env.Admin.ElectLeaders(f.t.Context(), kadm.ElectPreferredReplica, metadata.Topics.TopicsSet())
			time.Sleep(lookInterval)
		}
		return err
	})
}
