//go:build ci && linux

package chaos

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/failover/proxy"
)

// tamper shows each request on the victim's link to harm while meanwhile runs, and reports whether any was harmed.
// Harm runs on the connection's goroutine, so it cannot use the strike's random numbers.
func (s *strike) tamper(meanwhile func(), harm func(*proxy.Exchange) bool) bool {
	var harmed atomic.Bool
	s.victim.link.Intercept(func(e *proxy.Exchange) {
		if harm(e) {
			harmed.Store(true)
		}
	})
	defer s.victim.link.Intercept(nil)
	meanwhile()
	// The victim may have been dead or frozen all that time.
	return s.within(2*time.Second, harmed.Load)
}

func hangUp(e *proxy.Exchange) bool {
	e.HangUp()
	return true
}

func (s *strike) cutLink() bool { return s.tamper(s.waitBriefly, hangUp) }

func (s *strike) cutOneBroker() bool {
	broker := s.cluster.addresses[s.random.IntN(replicas)]
	return s.tamper(s.waitBriefly, func(e *proxy.Exchange) bool { return e.Broker == broker && hangUp(e) })
}

// cutUntilEvicted drops every packet, with no reset. What was under way arrives once others have the victim's tasks.
func (s *strike) cutUntilEvicted() bool {
	logged, mended := s.victim.logsFromNow(), make(chan struct{})
	s.tamper(func() {
		defer close(mended)
		s.awaitTakeover()
	}, func(*proxy.Exchange) bool {
		<-mended
		return true
	})
	return s.noticesEviction(logged)
}

func (s *strike) slowLink() bool {
	most := 20*time.Millisecond + s.upTo(400*time.Millisecond)
	return s.tamper(s.waitBriefly, func(e *proxy.Exchange) bool {
		time.Sleep(rand.N(most))
		e.Forward()
		time.Sleep(rand.N(most))
		return true
	})
}

// someWrites picks a third of the requests that change anything.
func someWrites(e *proxy.Exchange) bool {
	switch e.Key {
	case kmsg.Produce, kmsg.InitProducerID, kmsg.AddPartitionsToTxn, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.EndTxn,
		kmsg.OffsetCommit, kmsg.JoinGroup, kmsg.SyncGroup:
		return rand.IntN(3) == 0
	default:
		return false
	}
}

func (s *strike) loseReplies() bool {
	return s.tamper(s.waitBriefly, func(e *proxy.Exchange) bool { return someWrites(e) && e.Forward() && hangUp(e) })
}

// deliverLate hangs up on a request, and passes it on when its sender has long tried again.
func (s *strike) deliverLate() bool {
	return s.tamper(s.waitBriefly, func(e *proxy.Exchange) bool {
		if !someWrites(e) {
			return false
		}
		e.HangUp()
		time.Sleep(rand.N(2 * time.Second))
		return e.Forward()
	})
}
