//go:build ci && linux

package chaos

import (
	"context"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// logOpenTransactions tells a stall of ours from one of the broker's: a
// transaction that a partition holds open and its coordinator has finished
// blocks read_committed consumers for ever, and no client can end it.
func (a *application) logOpenTransactions() {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	metadata, err := a.env.Admin.Metadata(ctx)
	if err != nil {
		a.notef("listing topics: %v", err)
	}
	producers, err := a.env.Admin.DescribeProducers(ctx, metadata.Topics.TopicsSet())
	if err != nil {
		a.notef("describing producers: %v", err)
	}
	transactions, err := a.env.Admin.ListTransactions(ctx, nil, nil)
	if err != nil {
		a.notef("listing transactions: %v", err)
	}
	states := map[int64]string{}
	for _, transaction := range transactions {
		states[transaction.ProducerID] = transaction.State
	}
	producers.EachProducer(func(p kadm.DescribedProducer) {
		if state := states[p.ProducerID]; p.CurrentTxnStartOffset >= 0 && state != "Ongoing" && !strings.HasPrefix(state, "Prepare") {
			a.notef("%s[%d] has a transaction open at offset %d; its coordinator says %q", p.Topic, p.Partition, p.CurrentTxnStartOffset, state)
		}
	})
}
