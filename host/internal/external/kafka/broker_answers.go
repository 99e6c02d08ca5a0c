package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// answerTimeout keeps a silent broker from holding up a task's start for long.
	answerTimeout = 2 * time.Second
	// silenceMemory is how long a broker counts as silent after a failed request. It is short, because a broker that
	// has come back may be the one with the newest metadata.
	silenceMemory = 5 * time.Second
)

// askEveryBroker asks every broker, and returns the answers that come in time. Once a majority has answered, it does
// not wait for a broker that has recently been silent.
//
// One broker's answer is not enough. Brokers learn of a new topic at different times, and one that is cut off from the
// controller goes on answering for the partitions and groups that it has lost, with old offsets and no error.
func askEveryBroker[Response any](ctx context.Context, c *Cluster, ask func(context.Context, kmsg.Requestor) (*Response, error)) (answers []*Response, err error) {
	type opinion struct {
		answer  *Response
		err     error
		awaited bool
	}
	brokers, awaited := c.admin.DiscoveredBrokers(), 0
	heard := make(chan opinion, len(brokers))
	for _, broker := range brokers {
		failed, silent := c.silent.Load(*broker)
		silent = silent && time.Since(failed.(time.Time)) < silenceMemory
		if !silent {
			awaited++
		}
		go func() {
			brief, cancel := context.WithTimeout(ctx, answerTimeout)
			defer cancel()
			answer, err := ask(brief, broker)
			if err == nil {
				c.silent.Delete(*broker)
			} else if ctx.Err() == nil {
				c.silent.Store(*broker, time.Now())
			}
			heard <- opinion{answer, err, !silent}
		}()
	}
	for left := len(brokers); left > 0 && (awaited > 0 || len(answers) <= len(brokers)/2); left-- {
		next := <-heard
		if next.err == nil {
			answers = append(answers, next.answer)
		}
		if next.awaited {
			awaited--
		}
	}
	return answers, context.Cause(ctx)
}

// confirmCoordinator returns a retriable error if any broker names a node other than node as the coordinator of the
// application's group.
func (c *Cluster) confirmCoordinator(ctx context.Context, node int32) error {
	answers, err := askEveryBroker(ctx, c, func(ctx context.Context, broker kmsg.Requestor) (*kmsg.FindCoordinatorResponse, error) {
		request := kmsg.NewPtrFindCoordinatorRequest()
		request.CoordinatorKey, request.CoordinatorKeys = c.settings.ApplicationID, []string{c.settings.ApplicationID}
		return request.RequestWith(ctx, broker)
	})
	for _, answer := range answers {
		named, code := answer.NodeID, answer.ErrorCode
		if len(answer.Coordinators) == 1 {
			named, code = answer.Coordinators[0].NodeID, answer.Coordinators[0].ErrorCode
		}
		if code == 0 && named != node {
			// A refresh makes the client forget a coordinator that the other brokers no longer list.
			c.admin.ForceMetadataRefresh()
			return fmt.Errorf("brokers %d and %d are both named as the coordinator: %w", node, named, kerr.NotCoordinator)
		}
	}
	return err
}
