package change

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// findings is how a store's partitions differ from what the change would have.
type findings struct {
	// conflicts would spoil entries, if there are any. Stranded names nodes whose timers or watermark nothing would read.
	conflicts, stranded []string
	// mayStrand says that such a node has none yet.
	mayStrand bool
	// migrating says that a plugin is still bringing entries to the version.
	migrating bool
	// lowest and highest are the versions that partitions are at, and unfinished one that is still being reached.
	lowest, highest, unfinished int64
}

func (c *Change) examine(sub *plan.Subtopology, store *plan.Store, last []commit, filled bool) findings {
	version, next := store.Options.Version, c.Outline.Fingerprints[store.Changelog]
	f, held := findings{lowest: version}, holding(last, store.Changelog)
	if c.Running != nil && len(held) == 0 {
		f.conflicts = c.Running.Fingerprints[store.Changelog].Conflicts(next)
	}
	for _, commit := range held {
		at := commit.metadata.VersionOf(store.Changelog)
		f.lowest, f.highest = min(f.lowest, at), max(f.highest, at)
		if at < version && commit.metadata.Versions[store.Changelog].Migrating {
			f.unfinished = at
		}
		if at != version {
			continue
		}
		if v := commit.metadata.Versions[store.Changelog]; v.Migrating && !v.Emptying && store.Migration != nil {
			f.migrating = true
		}
		if before, known := commit.metadata.Fingerprints[store.Changelog]; known {
			f.conflicts = append(f.conflicts, before.Conflicts(next)...)
		} else {
			f.conflicts = append(f.conflicts, c.guessConflicts(store, last)...)
		}
		for name, clocks := range commit.metadata.NodeClocks() {
			if (clocks.Changelog == store.Changelog || clocks.Changelog == "") && !c.hasTimersOf(name, clocks.Changelog) {
				f.mayStrand = true
				if clocks.InUse {
					f.stranded = append(f.stranded, name)
				}
			}
		}
	}
	if names := watermarksLeftBehind(sub, store, held, last); names != nil && f.lowest == version {
		f.conflicts = append(f.conflicts, fmt.Sprintf("its tasks would read none of the topics that they have read, and so lose the watermark of %q; after a rename, use was:", names[0]))
	}
	if filled && c.isOrphan(sub, store, last) {
		f.conflicts = append(f.conflicts, "its changelog "+store.Changelog+" holds state from an earlier pipeline, which has missed the records since")
		if migration := store.Options.Migration.Name; migration != config.MigrateKeep && migration != config.MigrateEmpty {
			f.lowest = version
		}
	}
	f.conflicts, f.stranded = slices.Compact(slices.Sorted(slices.Values(f.conflicts))), slices.Compact(slices.Sorted(slices.Values(f.stranded)))
	return f
}

// watermarksLeftBehind names the nodes whose clocks are only in the commits of topics that sub does not read.
func watermarksLeftBehind(sub *plan.Subtopology, store *plan.Store, held, last []commit) (names []string) {
	if slices.ContainsFunc(last, func(l commit) bool { return sub.Reads(l.input.Topic) && l.Stores()[store.Changelog] != "" }) {
		return nil
	}
	for _, commit := range held {
		for name := range commit.metadata.Watermarks {
			if commit.metadata.Clocks[name].Changelog == store.Changelog {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// isOrphan reports whether the plan that ran last lacked the store, and read on in its input.
func (c *Change) isOrphan(sub *plan.Subtopology, store *plan.Store, last []commit) bool {
	inputs, readOn := sub.DirectInputs(), false
	for _, commit := range last {
		if commit.current && (commit.metadata.Plan == c.Plan.Hash || commit.Stores()[store.Changelog] != "") {
			return false
		}
		readOn = readOn || commit.current && commit.metadata.Plan != "" && slices.Contains(inputs, commit.input.Topic)
	}
	return readOn && (c.Running == nil || c.Running.Fingerprints[store.Changelog] == nil)
}

// guessConflicts is for state that has no fingerprint. Its commits still show whether its tasks read a repartition.
func (c *Change) guessConflicts(store *plan.Store, last []commit) []string {
	var direct, repartitioned bool
	for _, commit := range last {
		if commit.Stores()[store.Changelog] != "" {
			is := c.isRepartition(commit.input.Topic)
			direct, repartitioned = direct || !is, repartitioned || is
		}
	}
	switch wantsDirect, wantsRepartitioned := c.Outline.Fingerprints[store.Changelog].Partitioning(); {
	case !repartitioned && wantsRepartitioned && !wantsDirect:
		return []string{"it was filled with no repartition, and would be behind one"}
	case !direct && wantsDirect && !wantsRepartitioned:
		return []string{"it was filled behind a repartition, and would have none"}
	}
	return nil
}

// hasTimersOf reports whether a node of the plan keeps its timers under that name in that changelog, or in any for none.
func (c *Change) hasTimersOf(name, changelog string) bool {
	return slices.ContainsFunc(c.Plan.Subtopologies, func(sub *plan.Subtopology) bool {
		return slices.ContainsFunc(sub.Nodes, func(n *plan.Node) bool {
			return n.Kind == plan.Processor && n.StoredName == name && (changelog == "" || len(n.Stores) > 0 && sub.Stores[n.Stores[0]].Changelog == changelog)
		})
	})
}

func (c *Change) reviewStore(r *Review, sub *plan.Subtopology, store *plan.Store, last []commit, filled bool) Verdict {
	f, options := c.examine(sub, store, last, filled), store.Options
	v := Verdict{Kind: "store", Name: store.Name, Fate: Refused}
	switch raised := f.lowest < options.Version; {
	case f.highest > options.Version:
		v.Reasons = []string{fmt.Sprintf("its entries are at version %d, and the file has version %d", f.highest, options.Version)}
		v.Ways = []string{fmt.Sprintf("a version never falls: give it %s to go back to an older form", entryOf(store, f.highest+1, ", migration: PLUGIN"))}
	case f.unfinished > 0:
		v.Reasons = []string{fmt.Sprintf("its migration to version %d has not ended", f.unfinished)}
		v.Ways = []string{"raise the version again once it has"}
	case !filled && f.highest <= 1 && len(holding(last, store.Changelog)) == 0:
		v.Fate, r.needsStop = New, r.needsStop || f.conflicts != nil
	case !filled:
		v.Fate = Kept
		if raised || f.conflicts != nil || f.mayStrand {
			r.needsStop = true
		}
		if raised || f.conflicts != nil {
			r.Irreversible = fmt.Sprintf("it changes what the entries of store %q mean", store.Name)
		}
	case raised && f.highest < options.Version:
		c.reviewMigration(r, store, &v, f.lowest)
	case f.conflicts != nil || f.stranded != nil:
		v.Reasons, v.Ways = f.conflicts, waysOn(store)
		for _, name := range f.stranded {
			v.Reasons = append(v.Reasons, fmt.Sprintf("the processor %q has timers or open windows in it, and no processor would take them up", name))
			v.Ways = slices.Insert(v.Ways, 0, fmt.Sprintf("after a rename, give the processor was: %s", name))
		}
	default:
		v.Fate, r.needsStop = Kept, r.needsStop || f.mayStrand
		if f.migrating && !c.Admitted {
			r.migrations = append(r.migrations, store)
		}
	}
	return v
}

func (c *Change) reviewMigration(r *Review, store *plan.Store, v *Verdict, from int64) {
	v.Fate, v.Reasons = Migrated, []string{fmt.Sprintf("from version %d to %d", from, store.Options.Version)}
	r.Irreversible = fmt.Sprintf("it raises the version of store %q", store.Name)
	switch store.Options.Migration.Name {
	case config.MigrateEmpty:
		v.Fate = Emptied
	case config.MigrateKeep:
		v.Fate = Kept
	default:
		// An entry that is written after the trial could fail.
		r.migrations, r.needsStop = append(r.migrations, store), true
	}
}

func entryOf(store *plan.Store, version int64, more string) string {
	return fmt.Sprintf("`%s: {version: %d%s}` under stores", store.Name, version, more)
}

func waysOn(store *plan.Store) []string {
	next := store.Options.Version + 1
	return []string{
		"to migrate its entries with a plugin, put " + entryOf(store, next, ", migration: PLUGIN"),
		"to start it empty, put " + entryOf(store, next, ", migration: "+config.MigrateEmpty),
		"to keep the entries as they are, put " + entryOf(store, next, ", migration: "+config.MigrateKeep),
	}
}

// reviewDroppedStores refuses to leave behind the state of a store that the last commits knew.
func (c *Change) reviewDroppedStores(ctx context.Context, r *Review, last []commit) error {
	dropped := map[string]string{}
	for _, commit := range last {
		for changelog, store := range commit.Stores() {
			if commit.current && c.Outline.Fingerprints[changelog] == nil {
				dropped[changelog] = store
			}
		}
	}
	extents, err := c.extents(ctx, slices.Sorted(maps.Keys(dropped))...)
	for _, changelog := range slices.Sorted(maps.Keys(extents)) {
		name := dropped[changelog]
		v := Verdict{Kind: "store", Name: name, Fate: Dropped, Reasons: []string{"its changelog " + changelog + " stays until you delete it"}}
		if !c.Consent.AllStores && !slices.Contains(c.Consent.DroppedStores, name) && !slices.ContainsFunc(c.Config.DroppedStores, func(s config.Store) bool { return s.Name == name }) {
			v.Fate, v.Reasons = Refused, []string{"it is no longer in the pipeline, and its state in " + changelog + " would be left behind"}
			v.Ways = []string{
				fmt.Sprintf("after a rename, give the new store `changelog: %s` under stores", changelog),
				fmt.Sprintf("if this is meant, put `%s: {drop: true}` under stores, or pass --allow-dropped-store %[1]s", name),
			}
		}
		r.Verdicts, r.DroppedStores = append(r.Verdicts, v), append(r.DroppedStores, name)
		r.Irreversible = fmt.Sprintf("it drops store %q", name)
	}
	return err
}
