package change

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// reviewDroppedStores gives a verdict on each store that the last commits have and the new plan lacks. Without the
// operator's consent, dropping the store is refused.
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
		if !c.mayDrop(name) && !c.mayDrop(config.OwnerOfStore(name)) {
			v.Fate, v.Reasons = Refused, []string{"it is no longer in the pipeline, and its state in " + changelog + " would be left behind"}
			v.Ways = []string{
				fmt.Sprintf("after a rename, give the new store `changelog: %s` under stores", changelog),
				fmt.Sprintf("if this is meant, put `%s: {drop: true}` under stores, or pass --allow-dropped-store %[1]s", config.OwnerOfStore(name)),
			}
		}
		r.Verdicts, r.DroppedStores = append(r.Verdicts, v), append(r.DroppedStores, name)
		r.Irreversible = fmt.Sprintf("it drops store %q", name)
	}
	return err
}

func (c *Change) mayDrop(store string) bool {
	return c.Consent.AllStores || slices.Contains(c.Consent.DroppedStores, store) ||
		slices.ContainsFunc(c.Config.DroppedStores, func(s config.Store) bool { return s.Name == store })
}

// isOrphan reports whether the store's state is stale: since it was written, a plan without the store has run and read
// the store's input.
func (c *Change) isOrphan(sub *plan.Subtopology, store *plan.Store, last []commit) bool {
	held := holding(last, store.Changelog)
	isKnown := func(l commit) bool { return l.current && l.metadata.Plan == c.Plan.Hash }
	if c.Running != nil && c.Running.Fingerprints[store.Changelog] != nil || slices.ContainsFunc(last, isKnown) ||
		slices.ContainsFunc(held, func(l commit) bool { return l.current }) {
		return false
	}
	return slices.ContainsFunc(last, func(l commit) bool {
		readOn := len(held) > 0 && sub.IsFedBy(l.input.Topic) && l.metadata.Plan != held[0].metadata.Plan
		return l.metadata.Plan != "" && (len(held) == 0 || readOn)
	})
}

// reviewOrphan judges a store that was removed and is now added again. It reads the store's version from the changelog,
// because the commits may no longer have it.
func (c *Change) reviewOrphan(ctx context.Context, r *Review, store *plan.Store, extent topiclog.Extent) (Verdict, error) {
	bounds, version := map[topiclog.Partition]topiclog.Bounds{}, int64(1)
	for number, b := range extent.Partitions {
		bounds[topiclog.Partition{Topic: store.Changelog, Number: number}] = b
	}
	err := topiclog.Read(ctx, c.Cluster, bounds, func(record *kgo.Record) error {
		entry, _, err := state.LoggedEntry(record.Key, record.Value)
		if version = max(version, entry.Version); err != nil {
			return fmt.Errorf("cannot restore store %s from %s[%d] offset %d: %w", store.Name, record.Topic, record.Partition, record.Offset, err)
		}
		return nil
	})
	v := Verdict{Kind: "store", Name: store.Name, Fate: Refused}
	if store.Options.Version > version && store.Migration == nil {
		reviewMigration(r, store, &v, findings{lowest: version})
	} else {
		v.Reasons = []string{"its changelog " + store.Changelog + " holds state from an earlier pipeline, which has missed the records since"}
		v.Ways = emptyOrKeep(store, version+1, "as they are")
	}
	return v, err
}
