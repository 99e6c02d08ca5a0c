package task

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/migration"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// A step of a migration starts small, and grows while its plugin takes less than migrationStepTime.
const (
	firstMigrationStep = 8
	migrationStepTime  = 2 * time.Millisecond
)

// StoreVersion is the version of one partition of a store. A store with no StoreVersion is at version 1.
type StoreVersion struct {
	Version int64 `json:"version"`
	// Migrating says that the store may still have entries of an older version.
	Migrating bool `json:"migrating,omitempty"`
	// Emptying says that the older entries are being deleted. This continues even if the pipeline file stops asking for
	// it, since the remaining ones would otherwise reappear.
	Emptying bool `json:"emptying,omitempty"`
}

// Further returns whichever of v and other has come further.
func (v StoreVersion) Further(other StoreVersion) StoreVersion {
	if other.Version > v.Version || other.Version == v.Version && !other.Migrating {
		return other
	}
	return v
}

// Admits returns an error unless a partition that is at v may run with the version that store has in the plan.
func (v StoreVersion) Admits(store *plan.Store) error {
	switch wanted := max(1, store.Options.Version); {
	case v.Version > wanted:
		return fmt.Errorf("store %q is at version %d, and the file has version %d\n"+
			"  a version never goes back: run the newer file, or raise the version to %d with a migration that undoes the last", store.Name, v.Version, wanted, v.Version+1)
	case v.Version < wanted && v.Migrating:
		return fmt.Errorf("store %q is still being migrated to version %d, and the file has version %d\n"+
			"  run version %[2]d until its migration has ended", store.Name, v.Version, wanted)
	}
	return nil
}

// migrations is the versions of a task's stores, and the work of raising them.
type migrations struct {
	// versions is by changelog, and lacks the stores of version 1.
	versions map[string]StoreVersion
	running  []*storeMigration
	// raised says that start has changed versions from what was committed. See RaisesVersions.
	raised bool
	// inputsTurn alternates, so that neither input nor a migration starves the other.
	inputsTurn bool
}

type storeMigration struct {
	*state.Rewriter
	store *plan.Store
	began int64
	step  int
}

// resume merges in the versions that were committed with one input. With at-least-once processing, a crash can leave
// the inputs with commits of different ages, so the furthest version wins.
func (m *migrations) resume(committed map[string]StoreVersion) {
	if m.versions == nil {
		m.versions = map[string]StoreVersion{}
	}
	for changelog, v := range committed {
		m.versions[changelog] = m.versions[changelog].Further(v)
	}
}

// start gives each store the version of the plan, before anything reads it.
func (m *migrations) start(t *StreamTask) error {
	committed := m.versions
	m.versions = map[string]StoreVersion{}
	for index, store := range t.ctx.Plan.Subtopologies[t.ID.Subtopology].Stores {
		last := committed[store.Changelog]
		if err := last.Admits(store); err != nil {
			return err
		}
		if store.Options.Version <= 1 {
			t.stores[index].SetMigration(migration.Of(store))
			continue
		}
		next, err := m.startStore(t, t.stores[index], store, last)
		if err != nil {
			return err
		}
		m.versions[store.Changelog], m.raised = next, m.raised || next != last
	}
	t.changed = t.changed || m.raised
	return nil
}

func (m *migrations) startStore(t *StreamTask, local *state.Store, store *plan.Store, last StoreVersion) (next StoreVersion, err error) {
	limits, err := t.collector.lookUp(store.Changelog)
	if err != nil {
		return next, err
	}
	// Look the plugin instance up at each use, since a swap replaces it.
	function := func() migration.Function {
		return migration.Function{
			Store: store, Partition: t.ID.Partition, Instance: t.ctx.Plugins[store.Migration.ID],
			MaxEntryBytes: min(t.ctx.MaxRecordBytes, limits.MaxBytes) - state.LoggedOverhead,
		}
	}
	how := migration.Of(store)
	how.Empty = how.Empty || last.Emptying
	if store.Migration != nil {
		how.Convert = func(entries []state.Entry) error { return t.convert(function(), entries) }
	}
	local.SetMigration(how)

	next = StoreVersion{Version: how.Version, Migrating: last.Migrating}
	if last.Version < next.Version {
		next.Migrating, err = local.HasOtherVersions()
	}
	if err == nil && next.Migrating && store.Migration != nil && !how.Empty {
		err = function().Check()
	}
	if err != nil || !next.Migrating {
		return next, err
	}
	next.Emptying = how.Empty
	m.running = append(m.running, &storeMigration{Rewriter: state.NewRewriter(local), store: store, began: t.wallTime, step: firstMigrationStep})
	t.ctx.Log.Info("Migrating a store", "store", store.Name, "partition", t.ID.Partition, "version", next.Version)
	return next, nil
}

// convert migrates entries, and adds the time taken to every node's migrating, since any node may have read them.
func (r *runner) convert(f migration.Function, entries []state.Entry) error {
	before := f.Instance.Busy()
	err := f.Convert(entries)
	for _, n := range r.nodes {
		n.migrating += f.Instance.Busy() - before
	}
	return err
}

// excuseMigrating keeps handlers from skipping a record whose call timed out after migrating the entries that it read.
func (r *runner) excuseMigrating(n *node, err error) error {
	limit := r.ctx.Plugins[n.Processor.ID].Version.Plugin.Limits.Time
	if f, failed := errors.AsType[*Failure](err); failed && f.Kind == plugin.KindTimeout && n.migrating > limit/10 {
		f.advice = fmt.Sprintf("%v of that went on migrating the entries that it read; raise its limits.time until the migration has ended", n.migrating.Round(time.Millisecond))
	}
	return err
}

// takeTurns alternates between work and a step of a running migration. It reports whether it did anything.
func (m *migrations) takeTurns(t *StreamTask, work func() (bool, error)) (bool, error) {
	if len(m.running) == 0 {
		return work()
	}
	m.inputsTurn = !m.inputsTurn
	if m.inputsTurn {
		if worked, err := work(); worked || err != nil {
			return worked, err
		}
		m.inputsTurn = false
	}
	s := m.running[0]
	if err := s.advance(t); err != nil || !s.Done() {
		return true, err
	}
	// A commit writes the changelog before the metadata, so no commit says too early that the migration is done.
	m.versions[s.store.Changelog], t.changed = StoreVersion{Version: s.store.Options.Version}, true
	m.running = slices.Delete(m.running, 0, 1)
	t.ctx.Log.Info("Migrated a store", "store", s.store.Name, "partition", t.ID.Partition, "version", s.store.Options.Version,
		"entries", s.Rewritten, "took", time.Duration(t.wallTime-s.began)*time.Millisecond)
	return true, nil
}

func (s *storeMigration) advance(t *StreamTask) error {
	busy := func() time.Duration {
		if s.store.Migration == nil || t.ctx.FixedBatchSizes {
			return 0
		}
		return t.ctx.Plugins[s.store.Migration.ID].Busy()
	}
	before := busy()
	err := s.Step(t.Now(), s.step)
	if busy()-before < migrationStepTime {
		s.step = min(2*s.step, migration.MaxBatch)
	} else {
		s.step = max(1, s.step/2)
	}
	return err
}
