//go:build ci

// Package chaos runs several instances on Apache Kafka, does them harm, and
// checks every record.
package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var (
	seedFlag    = flag.Uint64("seed", 0, "chooses the faults and their timing; 0 picks one")
	faultsFlag  = flag.Int("faults", 0, "faults for each guarantee; 0 is one of each kind")
	recordsFlag = flag.Int("records", 1_000_000, "records for each guarantee")
)

func TestMain(m *testing.M) { harness.Main(m) }

var guarantees = []string{"exactly_once_v2", "exactly_once_alpha", "at_least_once"}

func chooseSeed(t *testing.T) uint64 {
	seed := cmp.Or(*seedFlag, rand.Uint64())
	t.Logf("-seed %d -faults %d -records %d", seed, *faultsFlag, *recordsFlag)
	return seed
}

func TestChaos(t *testing.T) {
	seed, broker := chooseSeed(t), startCluster(t)
	quick := append(slices.Clone(instanceFaults), fault{"cut connections", (*fleet).cut})
	for i, guarantee := range guarantees {
		t.Run(guarantee, func(t *testing.T) {
			f := newFleet(t, broker.Address, guarantee, rand.NewPCG(seed, uint64(i)))
			f.endure(f.plan(*faultsFlag, quick, restart(broker)), *recordsFlag)
		})
	}
	t.Run("transaction.version 1", func(t *testing.T) {
		f := newFleet(t, broker.Address, "exactly_once_v2", rand.NewPCG(seed, 3))
		downgradeTransactions(t, f.env)
		f.endure(f.plan(max(3, *faultsFlag/4), quick, restart(broker)), *recordsFlag/10)
	})
}

func downgradeTransactions(t *testing.T, env *harness.Env) {
	const feature, safeDowngrade = "transaction.version", 2
	_, err := env.Admin.UpdateFeatures(t.Context(), false, kadm.FeatureUpdate{Feature: feature, MaxVersionLevel: 1, UpgradeType: safeDowngrade})
	harness.Check(t, err)
	harness.Eventually(t, func() error {
		versions, err := env.Admin.ApiVersions(t.Context())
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

// endure applies faults, each while its share of the records flows, and then audits.
func (f *fleet) endure(plan []fault, records int) {
	t, count, started := f.t, len(plan), time.Now()
	defer func() {
		if t.Failed() {
			f.logOpenTransactions()
		}
	}()
	for range usualSize {
		f.add()
	}
	producer, applied := f.env.Client(), map[string]int{}
	for round, fault := range plan {
		before := f.outputs()
		fed := make(chan error, 1)
		go func() { fed <- f.feed(producer, records*round/count, records*(round+1)/count) }()
		f.awaitFeed = sync.OnceValue(func() error { return <-fed })
		// Most faults meet a group at work. The others meet it still recovering.
		if f.random.IntN(4) > 0 {
			harness.Eventually(t, func() error {
				if f.requireAlive(); f.outputs() == before {
					return fmt.Errorf("no output before fault %d", round+1)
				}
				return nil
			})
		}
		f.pause(feedTime / 4)
		victim := f.instances[f.random.IntN(len(f.instances))]
		t.Logf("%s fault %d: %s (instance %s)", time.Now().Format("15:04:05.000"), round+1, fault.name, victim.name)
		fault.apply(f, victim)
		applied[fault.name]++
		harness.Check(t, f.awaitFeed())
		f.requireAlive()
	}

	// The survivors must finish by themselves.
	settle(t, f.env)
	for _, in := range f.instances {
		in.process.Stop()
	}
	settle(t, f.env)
	found := audit(t, f.env, records)
	t.Logf("%d records, %d faults %v in %v; findings: %v", records, count, applied, time.Since(started).Round(time.Second), found.counts)
	if f.guarantee == "at_least_once" {
		harness.Check(t, found.atLeastOnce())
	} else {
		harness.Check(t, found.exactlyOnce())
	}
}

const feedTime = 2 * time.Second

// feed produces the records from first up to end, spread over feedTime.
func (f *fleet) feed(producer *kgo.Client, first, end int) error {
	const bursts = 40
	promise := kgo.AbortingFirstErrPromise(producer)
	for burst := range bursts {
		for id := first + (end-first)*burst/bursts; id < first+(end-first)*(burst+1)/bursts; id++ {
			producer.Produce(f.t.Context(), inputRecord(f.env, id), promise.Promise())
		}
		time.Sleep(feedTime / bursts)
	}
	return promise.Err()
}

func (f *fleet) outputs() (sum int64) {
	for _, end := range f.env.EndOffsets("out") {
		sum += end
	}
	return sum
}
