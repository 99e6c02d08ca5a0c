package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	transactionLog = "__transaction_state"
	// defaultTransactionReplicas is the default of transaction.state.log.replication.factor.
	defaultTransactionReplicas = 3
)

// PrepareTransactions must come before the first Producer with a transactional id. Only the first call that
// succeeds has an effect, because producers keep their protocol even if the cluster is upgraded while they run.
func (c *Cluster) PrepareTransactions(ctx context.Context) error {
	if c.transactionsPrepared {
		return nil
	}
	return c.Persist(ctx, "asking for the cluster's features", func() error {
		request := kmsg.NewPtrApiVersionsRequest()
		request.ClientSoftwareName, request.ClientSoftwareVersion = "wasmstreams", "1"
		response, err := request.RequestWith(ctx, c.admin)
		if err != nil {
			return err
		}
		for _, feature := range response.FinalizedFeatures {
			c.transactionsV2 = c.transactionsV2 || feature.Name == "transaction.version" && feature.MaxVersionLevel >= 2
		}
		c.transactionsPrepared = true
		return nil
	})
}

// checkTransactionLog returns an error if the cluster has too few brokers to create its transaction log. Brokers report
// that only as "no coordinator is available yet". suspect means that the caller has had that answer for a long time. A
// small cluster is then blamed even if this Kafka user may not read its settings.
func (c *Cluster) checkTransactionLog(ctx context.Context, suspect bool) error {
	cluster, err := metadataRequest().RequestWith(ctx, c.admin)
	if err != nil || len(cluster.Brokers) == 0 {
		return nil //nolint:nilerr // A broker that is away says nothing either way.
	}
	brokers := len(cluster.Brokers)
	advice := fmt.Sprintf("on each broker, set transaction.state.log.replication.factor=%d and transaction.state.log.min.isr=1, and restart it\n"+
		"  or set processing.guarantee: at_least_once, under which a crash can count input twice", brokers)

	if replicas := c.transactionReplicas(ctx, cluster.Brokers[0].NodeID); replicas > brokers {
		if topics, err := c.Topics(ctx, transactionLog); err == nil && len(topics) == 0 {
			return &explained{fmt.Errorf("the cluster cannot do transactions: its transaction log needs %d brokers, and it has %d", replicas, brokers), advice}
		}
	}
	if suspect && brokers < defaultTransactionReplicas {
		return &explained{errors.New("the cluster has no transaction coordinator, most likely because its transaction log needs more brokers"), advice}
	}
	return nil
}

// transactionReplicas returns zero if it cannot find out.
func (c *Cluster) transactionReplicas(ctx context.Context, broker int32) (replicas int) {
	resources, _ := c.Admin().DescribeBrokerConfigs(ctx, broker)
	for _, resource := range resources {
		for _, setting := range resource.Configs {
			if setting.Key == "transaction.state.log.replication.factor" {
				replicas, _ = strconv.Atoi(setting.MaybeValue())
			}
		}
	}
	return replicas
}
