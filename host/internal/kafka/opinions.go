package kafka

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// opinionTimeout keeps a silent broker from holding up a task's start for long.
const opinionTimeout = 2 * time.Second

// opinions asks every broker, and returns the answers that come in time. A lone
// broker is not asked.
//
// One broker's word is not enough. They learn of a new topic at different times,
// and one that is cut off from the controller goes on answering for the
// partitions and groups that it has lost, with old offsets and no error.
func opinions[Response any](ctx context.Context, client *kgo.Client, ask func(context.Context, kmsg.Requestor) (*Response, error)) ([]*Response, error) {
	brokers := client.DiscoveredBrokers()
	if len(brokers) < 2 {
		return nil, nil
	}
	brief, cancel := context.WithTimeout(ctx, opinionTimeout)
	defer cancel()
	answers := make([]*Response, len(brokers))
	var asking sync.WaitGroup
	for i, broker := range brokers {
		asking.Go(func() {
			if answer, err := ask(brief, broker); err == nil {
				answers[i] = answer
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(answers, func(answer *Response) bool { return answer == nil }), context.Cause(ctx)
}

// confirmCoordinator fails, in a way worth retrying, if any broker names another
// coordinator of the application's group.
func (c *Cluster) confirmCoordinator(ctx context.Context, node int32) error {
	answers, err := opinions(ctx, c.admin, func(ctx context.Context, broker kmsg.Requestor) (*kmsg.FindCoordinatorResponse, error) {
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
			// The client forgets a broker that the others no longer list.
			c.admin.ForceMetadataRefresh()
			return fmt.Errorf("brokers %d and %d are both named as the coordinator: %w", node, named, kerr.NotCoordinator)
		}
	}
	return err
}
