package global

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

const (
	// lookInterval is how soon a global notices that its topic has changed.
	lookInterval = 5 * time.Second
	lookTimeout  = 2 * time.Second
)

// FollowChanges takes up partitions that the topics have gained, and rebuilds a global
// that holds records which its topic no longer has. It returns where to read on in those.
func (u *UpdateTask) FollowChanges(ctx context.Context) (Offsets, error) {
	offsets := Offsets{}
	for _, g := range u.tables {
		if u.interruption() != nil {
			break
		}
		looking, cancel := context.WithTimeout(ctx, lookTimeout)
		feed, err := u.feedOf(looking, g)
		cancel()
		// The consumer reports a topic that is gone, and the broker may be back next time.
		if err != nil || feed.Origin == g.store.Origin() && len(feed.Partitions) <= len(g.ends) && g.store.HeadLost(feed) == "" {
			continue
		}
		if err := u.resumeIn(feed, g, offsets); err != nil {
			return nil, err
		}
	}
	return offsets, nil
}

// checkExpiry stops for a topic whose retention has taken records. Whether a key's
// latest value was among them, nobody can say any more.
func (u *UpdateTask) checkExpiry(g *table, feed state.Feed) error {
	var lost int64
	for _, bounds := range feed.Partitions {
		lost += bounds.Start
	}
	if !feed.Expires || lost == 0 || slices.Contains(u.AcceptDataLoss, g.topic) {
		return nil
	}
	return fmt.Errorf("global %q: its topic %s is not compacted, and has lost %d offsets, as by its retention, so keys may be missing from it; any local copy is kept\n"+
		"  write the missing keys again, and set the topic's cleanup.policy to compact\n"+
		"  or, to go on with what the topic holds, set accept.data.loss: %[2]s", g.sub.Stores[0].Name, g.topic, lost)
}

// fit empties g's store unless reading on in feed gives what a new instance would load.
func (u *UpdateTask) fit(g *table, feed state.Feed) error {
	if err := u.checkExpiry(g, feed); err != nil {
		return err
	}
	if cause := g.store.Mismatch(feed, u.Now()); cause != "" {
		return u.wipe(g, errors.New(cause))
	}
	if cause := g.store.HeadLost(feed); cause != "" {
		return u.wipe(g, errors.New(cause))
	}
	return nil
}

// gained reports whether feed has partitions that g's store has not read from yet.
func (g *table) gained(feed state.Feed) bool {
	return g.store.Origin() != "" && slices.ContainsFunc(slices.Collect(maps.Keys(feed.Partitions)), func(number int32) bool { return !g.store.Reads(number) })
}
