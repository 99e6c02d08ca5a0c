package swap

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
)

const (
	// reportPatience is how long past probation a caller waits for instances that say nothing.
	reportPatience = 2 * time.Minute
	// rosterInterval is how often a caller looks whether those have left the group.
	rosterInterval = 250 * time.Millisecond
)

// History lists the versions of a plugin, or of all with an empty name, oldest first.
func (m *Manager) History(ctx context.Context, name string) ([]Entry, error) {
	names := slices.Sorted(maps.Keys(m.plugins))
	if name != "" {
		if _, err := m.find(name); err != nil {
			return nil, err
		}
		names = []string{name}
	}
	m.mu.Lock()
	started := m.started
	m.mu.Unlock()
	if !started {
		return nil, refuse(NotReady, "the instance is starting or stopping")
	}
	if err := m.versionLog.sync(ctx, false); err != nil {
		return nil, err
	}

	fleet := m.fleet()
	m.mu.Lock()
	defer m.mu.Unlock()
	entries := []Entry{}
	for _, name := range names {
		b := m.ledger.of(name)
		file := Entry{Plugin: name, Origin: FromFile, Cutovers: []Offset{}, Instances: []InstanceReport{}}
		if b.current == nil {
			file.Digest, file.Outcome = m.plugins[name].live.Digest, Live
			entries = append(entries, file)
		} else if first := b.version(1); first != nil && len(first.Earlier) > 0 && !b.expired(1) {
			file.Digest, file.Outcome = first.Earlier[0].Digest, Replaced
			entries = append(entries, file)
		}
		for _, sequence := range slices.Sorted(maps.Keys(b.entries)) {
			if v := b.version(sequence); v != nil && !b.expired(sequence) {
				entries = append(entries, b.entry(name, v, fleet))
			}
		}
	}
	return entries, nil
}

// fleet is the instances that must report. With no group, any that does belongs.
type fleet struct {
	// endpoints is by process.
	endpoints map[string]string
	grouped   bool
}

func (m *Manager) fleet() fleet {
	m.mu.Lock()
	member := m.member
	m.mu.Unlock()
	f := fleet{endpoints: map[string]string{m.cfg.Dir.ProcessID: m.cfg.Pipeline.Settings.ApplicationServer}}
	if member != nil && m.shared() {
		for _, instance := range member.Instances() {
			f.endpoints[instance.ProcessID], f.grouped = instance.Endpoint, true
		}
	}
	return f
}

// entry describes v, which must have won its sequence number.
func (b *pluginLedger) entry(name string, v *version, f fleet) Entry {
	e := Entry{
		Plugin: name, Sequence: v.Sequence, Digest: v.Code.Digest, Time: v.Time, Origin: v.Origin,
		Rebuild: v.Code.LastRebuild == v.Sequence, Outcome: Replaced, Cutovers: []Offset{}, Instances: []InstanceReport{},
	}
	current, silent := b.sequence() == v.Sequence, maps.Clone(f.endpoints)
	var records map[string]record
	if p := b.entries[v.Sequence]; p != nil {
		records = p.records
	}
	for _, r := range records {
		if r.Cutover != nil {
			e.Cutovers = append(e.Cutovers, *r.Cutover)
		} else if r.Report != nil {
			_, member := f.endpoints[r.Report.Process]
			delete(silent, r.Report.Process)
			// One that left the group half-way will never finish.
			if member || !current || !f.grouped || r.Report.State == Live {
				e.Instances = append(e.Instances, *r.Report)
			}
		}
	}
	if current {
		for process, endpoint := range silent {
			e.Instances = append(e.Instances, InstanceReport{Process: process, Endpoint: endpoint, State: Pending})
		}
		e.Outcome, e.Reason = worst(e.Instances)
	} else if next := b.version(v.Sequence + 1); next != nil && next.Origin == FromRollback {
		e.Outcome, e.Reason = RolledBack, next.Reason
	}
	for i, report := range e.Instances {
		if !current && report.State != Failed {
			e.Instances[i].State = e.Outcome
		}
	}
	slices.SortFunc(e.Cutovers, compareOffsets)
	slices.SortFunc(e.Instances, func(a, b InstanceReport) int {
		return cmp.Or(cmp.Compare(a.Endpoint, b.Endpoint), cmp.Compare(a.Process, b.Process))
	})
	return e
}

func worst(reports []InstanceReport) (State, string) {
	for _, state := range []State{Failed, Rebuilding, Pending, Probation} {
		if i := slices.IndexFunc(reports, func(r InstanceReport) bool { return r.State == state }); i >= 0 {
			return state, reports[i].Error
		}
	}
	return Live, ""
}

// result describes v, with wait once its outcome is known or patience has run out.
func (m *Manager) result(ctx context.Context, t *localPlugin, v *version, wait bool, warnings ...string) Result {
	for deadline := time.Now().Add(v.probation() + reportPatience); ; {
		fleet := m.fleet()
		m.mu.Lock()
		b, changed := m.ledger.of(t.name), m.changed
		entry := b.entry(t.name, v, fleet)
		outcome := entry.Outcome
		if outcome == RolledBack {
			// The caller is told once the old version is back everywhere.
			outcome = b.entry(t.name, b.version(v.Sequence+1), fleet).Outcome
		} else if outcome == Failed && v.reversible() {
			outcome = Pending
		}
		m.mu.Unlock()

		if outcome == Rebuilding {
			deadline = time.Now().Add(v.probation() + reportPatience)
		}
		open := outcome == Pending || outcome == Rebuilding || outcome == Probation
		if !wait || !open || time.Now().After(deadline) || ctx.Err() != nil {
			return Result{Entry: entry, Warnings: warnings}
		}
		select {
		case <-changed:
		case <-time.After(rosterInterval):
		case <-ctx.Done():
		}
	}
}
