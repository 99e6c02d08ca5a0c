package change

import (
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// reviewFollowers checks each store that holds the rows of a table, and refuses changes that would make the two
// disagree.
func (c *Change) reviewFollowers(r *Review, extents map[string]topiclog.Extent) {
	of := func(store *plan.Store) reviewed {
		at := slices.IndexFunc(r.Verdicts, func(v Verdict) bool { return v.Kind == "store" && v.Name == store.Name })
		return reviewed{store, &r.Verdicts[at], extents[store.Changelog]}
	}
	var migrated []*plan.Store
	for _, sub := range c.Plan.Subtopologies {
		for _, store := range sub.Stores {
			for _, follower := range store.Followers {
				refuseLateFollower(of(store), of(follower))
				refuseStrandedRows(of(store), of(follower))
			}
			for _, mirror := range store.Mirrors {
				refuseStrandedRows(of(store), of(mirror))
			}
			if of(store).verdict.Fate == Migrated {
				migrated = append(migrated, store)
			}
		}
	}
	for _, table := range migrated {
		for _, derived := range c.Plan.Derived(table) {
			refuseUnmigratedRows(of(table), of(derived))
		}
	}
}

// reviewed is a store with its verdict so far.
type reviewed struct {
	*plan.Store
	verdict *Verdict
	extent  topiclog.Extent
}

func (r reviewed) isUnraised() bool { return r.verdict.Fate == Kept && r.verdict.Reasons == nil }

// refuseLateFollower refuses a new store below a table that already has rows. A table sends only its changes, so the
// store would miss those rows.
func refuseLateFollower(table, follower reviewed) {
	v := follower.verdict
	// All changelogs are created before any is written, so only an edit can leave one missing.
	isAdded := v.Fate == New && len(follower.extent.Partitions) == 0
	if isAdded && follower.Options.Version == 1 && table.verdict.Fate != Emptied && isFilled(table.extent) {
		v.Fate, v.Reasons = Refused, []string{fmt.Sprintf("it is new, and would lack the rows that store %q has already", table.Name)}
		v.Ways = waysForMissedRows(follower.Store, 2)
	}
}

// refuseStrandedRows refuses to empty a table while a store below it keeps the table's rows, since nothing would ever
// delete them.
func refuseStrandedRows(table, follower reviewed) {
	v := follower.verdict
	if table.verdict.Fate == Emptied && follower.isUnraised() && isFilled(follower.extent) {
		v.Fate, v.Ways = Refused, emptyOrKeep(follower.Store, follower.Options.Version+1, "and those rows with them")
		v.Reasons = []string{fmt.Sprintf("it holds the rows of store %q, or rows that are noted there, and nothing could delete them once that is emptied", table.Name)}
	}
}

// refuseUnmigratedRows refuses to migrate a table while a store below it holds the table's rows in their old form.
// Migrating that store too does not help: a migration does not convert the copies of the rows that the store keeps in
// order to retract them later.
func refuseUnmigratedRows(table, derived reviewed) {
	v, version := derived.verdict, derived.Options.Version
	if v.Fate != Migrated {
		version++
	}
	if v.Fate == Migrated || derived.isUnraised() && isFilled(derived.extent) {
		v.Fate, v.Ways = Refused, waysForRemadeRows(derived.Store, version)
		v.Reasons = []string{fmt.Sprintf("it holds the rows of store %q, whose migration sends none of them again, so the results would mix both versions", table.Name)}
	}
}

const wayOfReset = "to build everything anew from the input, run `wasmstreams reset`"

func waysForStrandedRows(store *plan.Store, version int64) []string {
	return []string{
		"to keep new rows apart, send them to a topic or a table of their own",
		wayOfReset + ", and empty that topic if a sink writes it",
		"to leave those rows there until they are next sent, put " + entryOf(store, version, config.MigrateKeep),
	}
}

func waysForMissedRows(store *plan.Store, version int64) []string {
	return []string{
		wayOfReset,
		"to give it only the rows that change from now on, put " + entryOf(store, version, config.MigrateEmpty),
	}
}

func waysForRemadeRows(store *plan.Store, version int64) []string {
	return append(waysForMissedRows(store, version), "to keep each row as it is until it next changes, put "+entryOf(store, version, config.MigrateKeep))
}
