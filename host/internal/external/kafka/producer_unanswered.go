package kafka

import (
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// unansweredCommits counts the requests of commits that were sent and not answered.
// The client sends them again without a word, and then two copies are abroad.
type unansweredCommits struct{ count atomic.Int64 }

func (s *unansweredCommits) any() bool { return s.count.Load() > 0 }

func (s *unansweredCommits) add(key int16, n int64) {
	if key := kmsg.Key(key); key == kmsg.TxnOffsetCommit || key == kmsg.EndTxn {
		s.count.Add(n)
	}
}

// OnBrokerWrite implements kgo.HookBrokerWrite.
func (s *unansweredCommits) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, written int, _, _ time.Duration, err error) {
	if err == nil || written > 0 {
		s.add(key, 1)
	}
}

// OnBrokerRead implements kgo.HookBrokerRead.
func (s *unansweredCommits) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if err == nil {
		s.add(key, -1)
	}
}
