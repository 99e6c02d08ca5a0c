package stream

import "time"

// stepLimit keeps transactions small after one has timed out, since doing the same work
// in transactions of the same size could time out for ever. Most timeouts come from a
// freeze or an outage, and say nothing about the work, so the limit rises quickly.
type stepLimit struct {
	// most is the steps of work that a transaction may hold. Zero is any number.
	most, taken int
}

func (l *stepLimit) timedOut() { *l = stepLimit{most: 1} }

func (l *stepLimit) reached() bool { return l.most > 0 && l.taken >= l.most }

// committed doubles a limit that has cut the transaction short, if a commit of twice the size would be in time.
func (l *stepLimit) committed(took, timeout time.Duration) {
	if l.reached() && 2*took < timeout {
		l.most *= 2
	}
	l.taken = 0
}
