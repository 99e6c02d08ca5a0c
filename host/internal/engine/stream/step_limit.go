package stream

import "time"

// stepLimit keeps transactions small after one has timed out, since doing the same work in transactions of the same
// size could time out for ever. Most timeouts come from a frozen process or an outage, and not from slow work, so the
// limit rises quickly.
type stepLimit struct {
	// most is how many steps of work a transaction may hold, or zero for no limit. taken counts the steps so far.
	most, taken int
}

func (l *stepLimit) timedOut() { *l = stepLimit{most: 1} }

func (l *stepLimit) reached() bool { return l.most > 0 && l.taken >= l.most }

// committed doubles the limit if the transaction reached it, and a commit that took twice as long would not time out.
func (l *stepLimit) committed(took, timeout time.Duration) {
	if l.reached() && 2*took < timeout {
		l.most *= 2
	}
	l.taken = 0
}
