package schema

import (
	"errors"
	"maps"
	"sync"
	"time"
)

const (
	// denialTime is how long the registry must deny a schema before that is
	// believed: one of its nodes may not yet know what another has just accepted.
	denialTime = time.Second
	// refusalTime is how long a denial is repeated before the registry is asked again.
	refusalTime = time.Second
	// idleTime is how long an open question is kept when nobody asks it.
	idleTime = 10 * time.Second

	firstPause, longestPause = 125 * time.Millisecond, 4 * time.Second
	sweepInterval            = 100 * time.Millisecond

	maxFound, maxOpen, maxFetching = 4096, 1024, 16
)

// cache holds the registry's answers. Callers poll it, and their polls drive
// the attempts, so a question that nobody asks any more costs nothing.
type cache struct {
	mu    sync.Mutex
	found map[key][]byte
	// open holds what is unanswered or denied, apart from found so that a flood
	// of bogus ids evicts no schema.
	open     map[key]*inquiry
	fetching int
	swept    time.Time
}

type inquiry struct {
	fetching bool
	asked    time.Time
	// due is when the registry may be asked again.
	due   time.Time
	pause time.Duration
	// denied is when the registry first denied the schema.
	denied  time.Time
	refusal []byte
	// told is whether a caller has had the refusal. It cannot expire before, or
	// a slow caller would never get one.
	told bool
}

func newCache() *cache { return &cache{found: map[key][]byte{}, open: map[key]*inquiry{}} }

// get returns the answer if it is there, and else sees that fetch runs in the
// background. An error of fetch is an answer only when it is a denial.
func (c *cache) get(k key, fetch func() ([]byte, error)) (encoded []byte, ready bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found, ok := c.found[k]; ok {
		return found, true
	}
	now := time.Now()
	c.sweep(now)
	q := c.open[k]
	if q == nil {
		if len(c.open) == maxOpen {
			return nil, false
		}
		q = &inquiry{}
		c.open[k] = q
	}
	q.asked = now
	if q.refusal != nil && !q.told {
		q.told, q.due = true, now.Add(refusalTime)
	}
	if now.Before(q.due) {
		return q.refusal, q.refusal != nil
	}
	if !q.fetching && c.fetching < maxFetching {
		q.fetching, q.refusal, q.told = true, nil, false
		c.fetching++
		go func() {
			found, err := fetch()
			c.noteAnswer(k, q, now, found, err)
		}()
	}
	return nil, false
}

func (c *cache) noteAnswer(k key, q *inquiry, started time.Time, found []byte, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	q.fetching = false
	c.fetching--
	now := time.Now()
	switch {
	case err == nil:
		delete(c.open, k)
		c.keep(k, found)
	case !errors.As(err, new(denial)):
		q.pause = min(max(2*q.pause, firstPause), longestPause)
		q.due = now.Add(q.pause)
	case q.denied.IsZero():
		q.denied, q.due = now, now.Add(denialTime/4)
	case started.Sub(q.denied) < denialTime:
		q.due = q.denied.Add(denialTime)
	default:
		q.refusal, q.asked = refuse(err), now
	}
}

func (c *cache) keep(k key, found []byte) {
	if len(c.found) == maxFound {
		for victim := range c.found {
			delete(c.found, victim)
			break
		}
	}
	c.found[k] = found
}

func (c *cache) sweep(now time.Time) {
	if now.Sub(c.swept) < sweepInterval {
		return
	}
	c.swept = now
	full := len(c.open) == maxOpen
	maps.DeleteFunc(c.open, func(_ key, q *inquiry) bool {
		return !q.fetching && (now.Sub(q.asked) > idleTime || full && q.told && now.After(q.due))
	})
}
