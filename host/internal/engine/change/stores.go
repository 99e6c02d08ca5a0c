package change

import (
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// findings lists how the committed partitions of a store differ from what the new pipeline expects.
type findings struct {
	// conflicts lists the differences that would make existing entries wrong. earlier lists the same for partitions at
	// another version of the store.
	conflicts, earlier []string
	// movesKeys, remakesRows and strandsRows each mark a kind of conflict that no migration can fix.
	movesKeys, remakesRows, strandsRows bool
	// givesUpNotes is as in Fingerprint.GivesUpNotes.
	givesUpNotes bool
	// stranded names the nodes whose timers or watermark no node of the new plan would read. mayStrand says that there
	// is such a node, even if it has no timers or watermark yet.
	stranded  []string
	mayStrand bool
	// lowest and highest are the range of the partitions' versions. unfinished, unless 0, is an older version to which
	// a partition is still being migrated.
	lowest, highest, unfinished int64
	// begun names the migration that is bringing partitions to the store's version, if it has not finished.
	begun string
}

func (c *Change) examine(sub *plan.Subtopology, store *plan.Store, last []commit) findings {
	version, next := store.Options.Version, c.Outline.Fingerprints[store.Changelog]
	f, held := findings{lowest: version}, holding(last, store.Changelog)
	if c.Running != nil && len(held) == 0 {
		running := c.Running.Fingerprints[store.Changelog]
		f.conflicts, f.givesUpNotes = append(running.Conflicts(next), running.StrandsRows(next)...), running.GivesUpNotes(next)
	}
	var way string
	var migrating bool
	for _, commit := range held {
		at, before := commit.metadata.VersionOf(store.Changelog), commit.metadata.Fingerprints[store.Changelog]
		conflicts, moves := before.Conflicts(next), before.MovesKeys(next)
		if before == nil {
			conflicts = c.guessConflicts(store, last)
			moves = conflicts != nil
		}
		f.lowest, f.highest, f.movesKeys = min(f.lowest, at), max(f.highest, at), f.movesKeys || moves
		f.remakesRows, f.givesUpNotes = f.remakesRows || before.RemakesRows(next), f.givesUpNotes || before.GivesUpNotes(next)
		// A plugin's automatic rollback gets no review, and the pipeline must still start again after it.
		if stranded := before.StrandsRows(next); stranded != nil && !c.Admitted {
			conflicts, f.strandsRows = append(conflicts, stranded...), true
		}
		if at == version {
			f.conflicts, way = append(f.conflicts, conflicts...), before.Migration()
			migrating = migrating || commit.metadata.Versions[store.Changelog].Migrating
		} else {
			f.earlier = append(f.earlier, conflicts...)
		}
		if at < version && commit.metadata.Versions[store.Changelog].Migrating {
			f.unfinished = at
		}
		c.findStranded(&f, store, commit)
	}
	if migrating || f.lowest < f.highest {
		f.begun = way
	}
	if names := watermarksLeftBehind(sub, store, held, last); names != nil && f.lowest == version {
		f.conflicts = append(f.conflicts, fmt.Sprintf("its tasks would read none of the topics that they have read, and so lose the watermark of %q; after a rename, use was:", names[0]))
	}
	for _, list := range []*[]string{&f.conflicts, &f.earlier, &f.stranded} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	return f
}

func (c *Change) findStranded(f *findings, store *plan.Store, last commit) {
	for name, clocks := range last.metadata.NodeClocks() {
		if (clocks.Changelog == store.Changelog || clocks.Changelog == "") && !c.hasTimersOf(name, clocks.Changelog) {
			f.mayStrand = true
			if clocks.InUse {
				f.stranded = append(f.stranded, name)
			}
		}
	}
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

// guessConflicts finds conflicts for a store whose commits have no fingerprint. The commits still show whether the
// store's tasks read a repartition.
func (c *Change) guessConflicts(store *plan.Store, last []commit) []string {
	var direct, repartitioned bool
	for _, commit := range last {
		if commit.Stores()[store.Changelog] != "" {
			is := c.isRepartition(commit.input.Topic)
			direct, repartitioned = direct || !is, repartitioned || is
		}
	}
	switch wantsDirect, wantsRepartitioned := c.Outline.Fingerprints[store.Changelog].Partitioning(); {
	case c.Outline.Fingerprints[store.Changelog].HoldsRows():
		return []string{"it has taken each record for an event, and would now follow the rows of a table"}
	case !repartitioned && wantsRepartitioned && !wantsDirect:
		return []string{"it was filled with no repartition, and would be behind one"}
	case !direct && wantsDirect && !wantsRepartitioned:
		return []string{"it was filled behind a repartition, and would have none"}
	}
	return nil
}

// hasTimersOf reports whether a node of the plan keeps its timers under that name in that changelog. An empty changelog
// matches any.
func (c *Change) hasTimersOf(name, changelog string) bool {
	return slices.ContainsFunc(c.Plan.Subtopologies, func(sub *plan.Subtopology) bool {
		return slices.ContainsFunc(sub.Nodes, func(n *plan.Node) bool {
			return n.Kind == plan.Processor && n.StoredName == name && (changelog == "" || len(n.Stores) > 0 && sub.Stores[n.Stores[0]].Changelog == changelog)
		})
	})
}

func (c *Change) reviewStore(r *Review, sub *plan.Subtopology, store *plan.Store, last []commit, filled bool) Verdict {
	f, version, way := c.examine(sub, store, last), store.Options.Version, c.Outline.Fingerprints[store.Changelog].Migration()
	v := Verdict{Kind: "store", Name: store.Name, Fate: Refused}
	if f.givesUpNotes {
		r.Irreversible = fmt.Sprintf("store %q would no longer keep the keys of the rows that it has sent to a shared topic or table", store.Name)
	}
	switch raised := f.lowest < version; {
	case f.highest > version:
		v.Reasons = []string{fmt.Sprintf("its entries are at version %d, and the file has version %d", f.highest, version)}
		v.Ways = []string{fmt.Sprintf("a version never falls: put %s to go back to an older form", entryOf(store, f.highest+1, "PLUGIN"))}
	case f.unfinished > 0:
		v.Reasons = []string{fmt.Sprintf("its migration to version %d has not ended", f.unfinished)}
		v.Ways = []string{"raise the version again once it has"}
	case f.begun != "" && f.begun != way:
		v.Reasons = []string{fmt.Sprintf("its migration has begun with %s, and would go on with %s, which leaves a mix", f.begun, way)}
		v.Ways = []string{"let it end as it has begun, and then raise the version again"}
	case !filled && f.highest == 0:
		v.Fate, r.needsStop = New, r.needsStop || f.conflicts != nil
	case !filled:
		v.Fate, r.needsStop = Kept, r.needsStop || raised || f.conflicts != nil || f.mayStrand
		if raised || f.conflicts != nil {
			r.Irreversible = fmt.Sprintf("it changes what the entries of store %q mean", store.Name)
		}
	case f.highest < version && raised && (store.Migration == nil || !f.movesKeys && !f.remakesRows && !f.strandsRows && f.stranded == nil):
		reviewMigration(r, store, &v, f)
	case f.highest < version && raised:
		f.conflicts = f.earlier
		f.refuse(&v, store, version)
	case f.conflicts != nil || f.stranded != nil && !raised:
		f.refuse(&v, store, version+1)
	default:
		v.Fate, r.needsStop = Kept, r.needsStop || f.mayStrand
		if f.begun != "" && store.Migration != nil && !c.Admitted {
			r.migrations = append(r.migrations, store)
		}
	}
	return v
}

func reviewMigration(r *Review, store *plan.Store, v *Verdict, f findings) {
	v.Fate, v.Reasons = Migrated, []string{fmt.Sprintf("from version %d to %d", f.lowest, store.Options.Version)}
	r.Irreversible = fmt.Sprintf("it raises the version of store %q", store.Name)
	switch store.Options.Migration.Name {
	case config.MigrateEmpty:
		v.Fate = Emptied
	case config.MigrateKeep:
		v.Fate, v.Reasons = Kept, slices.Concat(v.Reasons, f.earlier, f.strandings())
	default:
		// An entry that is written after the trial could fail to migrate, so the tasks must stop for a last trial.
		r.migrations, r.needsStop = append(r.migrations, store), true
	}
}

func (f findings) strandings() (reasons []string) {
	for _, name := range f.stranded {
		reasons = append(reasons, fmt.Sprintf("the processor %q has timers or open windows in it, and no processor would take them up", name))
	}
	return reasons
}

// refuse fills in the reasons for a refusal, and the remedies that would work. The remedies give the store that
// version.
func (f findings) refuse(v *Verdict, store *plan.Store, version int64) {
	v.Reasons = slices.Concat(f.conflicts, f.strandings())
	for _, name := range f.stranded {
		v.Ways = append(v.Ways, "after a rename, give the processor was: "+name)
	}
	keeping := "as they are"
	switch {
	case f.movesKeys:
		keeping = "under their old keys and in their old partitions, which no migration can change"
	case f.stranded != nil:
		keeping = "and abandon those timers"
	case f.remakesRows:
		v.Ways = waysForRemadeRows(store, version)
		return
	case f.strandsRows:
		v.Ways = waysForStrandedRows(store, version)
		return
	default:
		v.Ways = append(v.Ways, "to migrate its entries with a plugin, put "+entryOf(store, version, "PLUGIN"))
	}
	v.Ways = append(v.Ways, emptyOrKeep(store, version, keeping)...)
}

func entryOf(store *plan.Store, version int64, migration string) string {
	return fmt.Sprintf("`%s: {version: %d, migration: %s}` under stores", config.OwnerOfStore(store.Name), version, migration)
}

func emptyOrKeep(store *plan.Store, version int64, keeping string) []string {
	return []string{
		"to start it empty, put " + entryOf(store, version, config.MigrateEmpty),
		"to keep the entries " + keeping + ", put " + entryOf(store, version, config.MigrateKeep),
	}
}
