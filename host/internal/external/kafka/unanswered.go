package kafka

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Unanswered is a client hook that counts the requests of some kinds that were sent and not answered. The client
// silently sends such a request again, so the broker may receive both copies.
type Unanswered struct {
	Kinds []kmsg.Key
	count atomic.Int64
}

// Count returns the number of unanswered requests.
func (s *Unanswered) Count() int { return int(s.count.Load()) }

func (s *Unanswered) add(key int16, n int64) {
	if slices.Contains(s.Kinds, kmsg.Key(key)) {
		s.count.Add(n)
	}
}

// OnBrokerWrite implements kgo.HookBrokerWrite.
func (s *Unanswered) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, written int, _, _ time.Duration, err error) {
	if err == nil || written > 0 {
		s.add(key, 1)
	}
}

// OnBrokerRead implements kgo.HookBrokerRead.
func (s *Unanswered) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if err == nil {
		s.add(key, -1)
	}
}
