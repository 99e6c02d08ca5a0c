package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	// probePatience is how long probe retries, in case the broker is being started at the same time as this process.
	probePatience = 3 * time.Second
	probeTimeout  = 8 * time.Second
	stragglerWait = time.Second
	// embeddedProbeTimeout allows for another process that is still loading the embedded broker's topics.
	embeddedProbeTimeout = time.Minute
)

// probe checks that a bootstrap server answers, and that a broker answers at its advertised address.
func (c *Cluster) probe(ctx context.Context) error {
	for started := time.Now(); ; {
		err := c.probeOnce(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil || Fatal(err) || time.Since(started) > probePatience {
			return err
		}
		if err := topiclog.Sleep(ctx, 3*retryInterval); err != nil {
			return err
		}
	}
}

func (c *Cluster) probeOnce(ctx context.Context) error {
	metadata, answered, err := c.askAll(ctx, c.seeds, stragglerWait)
	if err != nil {
		return fmt.Errorf("cannot connect to Kafka (bootstrap.servers):\n%w", err)
	}
	var advertised []string
	for _, broker := range metadata.Brokers {
		advertised = append(advertised, net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))))
	}
	if len(advertised) == 0 {
		return errors.New("the Kafka cluster (bootstrap.servers) has no broker that is ready")
	}
	if !slices.ContainsFunc(advertised, func(address string) bool { return slices.Contains(answered, address) }) {
		if _, _, err := c.askAll(ctx, advertised, 0); err != nil {
			return fmt.Errorf("bootstrap.servers answered, but no broker does at the address it gives out; check the brokers' advertised.listeners:\n%w", err)
		}
	}
	// Drop the silent servers, or each new client that picked one would stall until its request timed out.
	if silent := slices.DeleteFunc(slices.Clone(c.seeds), func(seed string) bool { return slices.Contains(answered, seed) }); len(silent) > 0 {
		c.log.Warn("Some bootstrap.servers do not answer; using the others", "servers", strings.Join(silent, ","))
		c.seeds = append(answered, advertised...)
	}
	return nil
}

// askAll requests metadata from all addresses at once. After the first answer, it waits up to grace for the others.
func (c *Cluster) askAll(ctx context.Context, addresses []string, grace time.Duration) (metadata *kmsg.MetadataResponse, answered []string, err error) {
	timeout := probeTimeout
	if c.Embedded() {
		timeout = embeddedProbeTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()

	answers, failures := make([]*kmsg.MetadataResponse, len(addresses)), make([]error, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() {
			answers[i], failures[i] = c.ask(ctx, address)
			if failures[i] == nil {
				time.AfterFunc(grace, cancel)
			}
		})
	}
	asking.Wait()
	for i, address := range addresses {
		if failures[i] == nil {
			metadata, answered = answers[i], append(answered, address)
		} else {
			err = errors.Join(err, fmt.Errorf("  %s: %w", address, Explain(failures[i])))
		}
	}
	if metadata == nil {
		return nil, nil, err
	}
	return metadata, answered, nil
}

func (c *Cluster) ask(ctx context.Context, address string) (*kmsg.MetadataResponse, error) {
	client, err := c.Client("probe", kgo.SeedBrokers(address))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	answer, err := metadataRequest().RequestWith(ctx, client.SeedBrokers()[0])
	if _, ok := errors.AsType[*kgo.ErrFirstReadEOF](err); ok {
		return nil, fmt.Errorf("%w\n  check that security.protocol matches the broker's listener on this port", err)
	} else if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return answer, nil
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
