package change

import (
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// reviewFollowers refuses to empty a table while a store below goes on holding its rows, which nothing would ever take back.
// It also refuses a new store below a table that has rows, since only changes are sent on.
func (c *Change) reviewFollowers(r *Review, extents map[string]topiclog.Extent) {
	verdictOn := func(store *plan.Store) *Verdict {
		return &r.Verdicts[slices.IndexFunc(r.Verdicts, func(v Verdict) bool { return v.Kind == "store" && v.Name == store.Name })]
	}
	for _, sub := range c.Plan.Subtopologies {
		for _, store := range sub.Stores {
			for _, follower := range store.Followers {
				v := verdictOn(follower)
				// All changelogs are created before any is written, so only an edit can leave one missing.
				isAdded := v.Fate == New && len(extents[follower.Changelog].Partitions) == 0
				if isAdded && follower.Options.Version == 1 && verdictOn(store).Fate != Emptied && isFilled(extents[store.Changelog]) {
					v.Fate, v.Reasons = Refused, []string{fmt.Sprintf("it is new, and would lack the rows that store %q has already", store.Name)}
					v.Ways = []string{
						"to build everything anew from the input, run `wasmstreams reset`",
						"to give it only the rows that change from now on, put " + entryOf(follower, 2, config.MigrateEmpty),
					}
				}
				unraised := v.Fate == Kept && v.Reasons == nil
				if verdictOn(store).Fate != Emptied || !unraised || !isFilled(extents[follower.Changelog]) {
					continue
				}
				v.Fate, v.Ways = Refused, emptyOrKeep(follower, follower.Options.Version+1, "and those rows with them")
				v.Reasons = []string{fmt.Sprintf("it holds the rows of store %q, or rows that are noted there, and nothing could delete them once that is emptied", store.Name)}
			}
		}
	}
}
