package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// probePatience allows for a broker that is started together with us.
	probePatience = 3 * time.Second
	probeTimeout  = 8 * time.Second
	// embeddedProbeTimeout allows for another process that is still loading its topics.
	embeddedProbeTimeout = time.Minute
	retryInterval        = 100 * time.Millisecond
)

// probe checks that a bootstrap server answers, and then a broker that it names.
func (c *Cluster) probe(ctx context.Context) error {
	for started := time.Now(); ; {
		err := c.probeOnce(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil || Fatal(err) || time.Since(started) > probePatience {
			return err
		}
		if err := sleep(ctx, 3*retryInterval); err != nil {
			return err
		}
	}
}

func (c *Cluster) probeOnce(ctx context.Context) error {
	metadata, err := c.askAny(ctx, c.admin.SeedBrokers(), c.seeds)
	if err != nil {
		return fmt.Errorf("cannot connect to Kafka (bootstrap.servers):\n%w", err)
	}
	var addresses []string
	for _, broker := range metadata.Brokers {
		addresses = append(addresses, net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))))
	}
	if len(addresses) == 0 {
		return errors.New("the Kafka cluster (bootstrap.servers) has no broker that is ready")
	}
	advertised, err := c.Client("probe", kgo.SeedBrokers(addresses...))
	if err != nil {
		return err
	}
	defer advertised.Close()
	if _, err := c.askAny(ctx, advertised.SeedBrokers(), addresses); err != nil {
		return fmt.Errorf("bootstrap.servers answered, but no broker does at the address it gives out; check the brokers' advertised.listeners:\n%w", err)
	}
	return nil
}

// askAny asks all brokers at once, so that a silent one does not delay the rest.
func (c *Cluster) askAny(ctx context.Context, brokers []*kgo.Broker, addresses []string) (*kmsg.MetadataResponse, error) {
	timeout := probeTimeout
	if c.Embedded() {
		timeout = embeddedProbeTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	failures := make([]error, len(brokers))
	answers := make(chan *kmsg.MetadataResponse, len(brokers))
	for i, broker := range brokers {
		go func() {
			answer, err := metadataRequest().RequestWith(ctx, broker)
			if err != nil {
				if ctx.Err() != nil {
					err = fmt.Errorf("no answer within %v", timeout)
				}
				answer, failures[i] = nil, fmt.Errorf("  %s: %w", addresses[i], Explain(err))
			}
			answers <- answer
		}()
	}
	for range brokers {
		if answer := <-answers; answer != nil {
			return answer, nil
		}
	}
	return nil, errors.Join(failures...)
}

// metadataRequest asks about the named topics only, even if there are none.
func metadataRequest(topics ...string) *kmsg.MetadataRequest {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return request
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
