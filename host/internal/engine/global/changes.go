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
	// lookInterval is how often the globals' topics are checked for changes. See FollowChanges.
	lookInterval = 5 * time.Second
	lookTimeout  = 2 * time.Second
)

// FollowChanges checks each global's topic. It takes up new partitions, and reloads a global whose topic was recreated
// or has lost records that the global holds. It returns the offsets to read next in the topics that changed.
func (u *UpdateTask) FollowChanges(ctx context.Context) (Offsets, error) {
	offsets := Offsets{}
	for _, g := range u.tables {
		if u.interruption() != nil {
			break
		}
		looking, cancel := context.WithTimeout(ctx, lookTimeout)
		feed, err := u.feedOf(looking, g)
		cancel()
		// An error is ignored: the consumer reports a topic that is gone, and a broker may be back by the next check.
		if err != nil || feed.Origin == g.store.Origin() && len(feed.Partitions) <= len(g.ends) && g.store.HeadLost(feed) == "" {
			continue
		}
		if err := u.resumeIn(feed, g, offsets); err != nil {
			return nil, err
		}
	}
	return offsets, nil
}

// checkExpiry returns an error if retention has deleted records from g's topic, unless accept.data.loss names the
// topic. There is no way to tell whether some key's latest value was among those records.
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

// emptyIfOutdated empties g's store, unless continuing to read feed would give the same contents as a new instance
// would load.
func (u *UpdateTask) emptyIfOutdated(g *table, feed state.Feed) error {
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
