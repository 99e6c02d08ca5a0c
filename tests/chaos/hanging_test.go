//go:build ci

package chaos

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// logOpenTransactions tells a stall of ours from one of the broker's: a
// transaction that a partition holds open and its coordinator has finished
// blocks read_committed consumers for ever, and no client can end it.
func (f *fleet) logOpenTransactions() {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	topics := kadm.TopicsSet{"__consumer_offsets": nil}
	for _, name := range []string{"copy", "out", "ledger-repartition", "ledger-changelog"} {
		topics[f.env.Topic(name)] = nil
	}
	producers, err := f.env.Admin.DescribeProducers(ctx, topics)
	if err != nil {
		f.t.Logf("describing producers: %v", err)
	}
	transactions, err := f.env.Admin.ListTransactions(ctx, nil, nil)
	if err != nil {
		f.t.Logf("listing transactions: %v", err)
	}
	states := map[int64]string{}
	for _, transaction := range transactions {
		states[transaction.ProducerID] = transaction.State
	}
	producers.EachProducer(func(p kadm.DescribedProducer) {
		if p.CurrentTxnStartOffset >= 0 {
			f.t.Logf("%s[%d] has a transaction open at offset %d, last written %v ago; its coordinator says %q",
				p.Topic, p.Partition, p.CurrentTxnStartOffset, time.Since(time.UnixMilli(p.LastTimestamp)).Round(time.Second), states[p.ProducerID])
		}
	})
}
