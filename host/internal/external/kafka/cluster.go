// Package kafka connects to a Kafka cluster through franz-go. It implements topiclog.Log, creates and tunes topics, and
// adds advice to login and ACL errors.
//
// Start with [Connect] and [Cluster]. consumer.go and producer.go implement the topiclog interfaces of the same names,
// producer_commit.go commits offsets and transactions, and retry.go decides which errors are retried.
package kafka

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka/embedded"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

const (
	// metadataMinAge bounds how long a client goes on asking a former leader.
	metadataMinAge = 250 * time.Millisecond
	// adminMetadataAge is the least that franz-go allows, because kadm answers from the client's metadata cache.
	adminMetadataAge = 10 * time.Millisecond
	// franz-go refuses requests and responses above minFrameLimit by default. The limit can be raised to maxFrameLimit.
	minFrameLimit, maxFrameLimit = 100 << 20, 1 << 30
	// frameOverhead is room for what a request or an answer holds beside its largest batch.
	frameOverhead = 16 << 20
)

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

// Cluster is the Kafka cluster that a pipeline uses. It is safe for concurrent use.
type Cluster struct {
	settings config.Settings
	log      *slog.Logger
	seeds    []string
	security []kgo.Opt
	monitor  *connectionMonitor
	embedded *embedded.Shared
	admin    *kgo.Client
	// silent maps each kgo.Broker whose last request from askEveryBroker failed to the time of that failure.
	silent sync.Map
	// transactionsV2 means that the cluster has transaction.version 2 (KIP-890), under which the broker adds partitions
	// and groups to a transaction without being asked.
	transactionsV2, transactionsPrepared bool
	// hadProducerID is set once a producer has been given an id, which proves that the cluster supports transactions.
	hadProducerID atomic.Bool
}

// Connect connects to the cluster that s names, or says within seconds why it cannot. If s names the embedded broker
// and no other process runs it, Connect starts it.
func Connect(ctx context.Context, s config.Settings, log *slog.Logger) (*Cluster, error) {
	log = logging.Component(log, "kafka")
	c := &Cluster{settings: s, log: log, seeds: s.Brokers, monitor: newConnectionMonitor(log)}
	if err := c.connect(ctx); err != nil {
		_ = c.Close()
		return nil, err
	}
	c.monitor.start()
	return c, nil
}

func (c *Cluster) connect(ctx context.Context) (err error) {
	if s := c.settings; s.Embedded {
		if c.embedded, err = embedded.Join(ctx, embedded.Dir(s.StateDir), s.EmbeddedPort, c.log); err != nil {
			return err
		}
		c.seeds = []string{c.embedded.Address()}
	} else if c.security, err = securityOptions(ctx, s.Security); err != nil {
		return err
	}
	if err := c.probe(ctx); err != nil {
		return err
	}
	c.admin, err = c.Client("admin", kgo.MetadataMinAge(adminMetadataAge))
	return err
}

// Client returns a new client, which the caller closes before the Cluster. Its
// client id is the application id and name. It reads committed data only, and
// opts override what the settings say.
func (c *Cluster) Client(name string, opts ...kgo.Opt) (*kgo.Client, error) {
	s := c.settings
	base := []kgo.Opt{
		kgo.SeedBrokers(c.seeds...),
		kgo.ClientID(s.ApplicationID + "-" + name),
		kgo.WithLogger(clientLog{c.log.With("client", name)}),
		kgo.WithHooks(c.monitor, new(brokerRefresher)),
		kgo.DisableClientMetrics(),
		// franz-go takes a hang-up on a new connection to mean wrong TLS or SASL settings, and gives up. The probe has
		// ruled those out, and a load balancer hangs up in the same way while its broker is down.
		kgo.AlwaysRetryEOF(),
		kgo.Rack(s.Rack),
		kgo.MetadataMinAge(metadataMinAge),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ProducerBatchCompression(codecs[s.Compression]),
		kgo.ProducerLinger(s.Linger),
	}
	if size := int32(s.MaxRequestSize); size > 0 {
		frame := min(max(size+frameOverhead, minFrameLimit), maxFrameLimit)
		base = append(base, kgo.ProducerBatchMaxBytes(size), kgo.BrokerMaxWriteBytes(frame), kgo.BrokerMaxReadBytes(frame))
	}
	return kgo.NewClient(slices.Concat(base, c.security, opts)...)
}

// GroupClient is like Client, for a group member. It also returns a count of the unanswered JoinGroup requests.
func (c *Cluster) GroupClient(name string) (*kgo.Client, *Unanswered, error) {
	joins := &Unanswered{Kinds: []kmsg.Key{kmsg.JoinGroup}}
	client, err := c.Client(name, kgo.WithHooks(joins))
	return client, joins, err
}

// Admin returns the shared admin client. Close closes it.
func (c *Cluster) Admin() *kadm.Client { return kadm.NewClient(c.admin) }

// Requestor sends requests that Admin does not have.
func (c *Cluster) Requestor() kmsg.Requestor { return c.admin }

// Log returns the logger for work on this cluster.
func (c *Cluster) Log() *slog.Logger { return c.log }

// Embedded reports whether the settings name the embedded broker.
func (c *Cluster) Embedded() bool { return c.embedded != nil }

// DeletesByAge implements topiclog.Log. The embedded broker deletes nothing by itself.
func (c *Cluster) DeletesByAge() bool { return !c.Embedded() }

// Close stops the embedded broker too, if this process runs it.
func (c *Cluster) Close() error {
	if c.admin != nil {
		c.admin.Close()
	}
	if c.embedded == nil {
		return nil
	}
	return c.embedded.Close()
}
