package swap

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

const (
	// reportPatience is how long a caller waits, after probation, for instances that have not reported.
	reportPatience = 2 * time.Minute
	// rosterInterval is how often a waiting caller checks whether those instances have left the group.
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
	fleet, err := m.syncForHistory(ctx)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	entries := []Entry{}
	for _, name := range names {
		b := m.ledger.of(name)
		file := Entry{Plugin: name, Origin: FromFile, Cutovers: []Offset{}, Instances: []InstanceReport{}}
		if b.current == nil {
			file.Digest, file.Outcome, file.Current = m.plugins[name].live.Digest, Live, true
			entries = append(entries, file)
		} else if first := b.version(1); first != nil && len(first.Earlier) > 0 && !b.expired(1) {
			file.Digest, file.Outcome = first.Earlier[0].Digest, Replaced
			entries = append(entries, file)
		}
		entries = append(entries, m.ledger.history(name, fleet)...)
		if t := m.plugins[name]; b.current != nil && m.ledger.voids(name, b.current) {
			// A deployment has replaced the last swap, and the plugin's history has no entry for that deployment.
			file.Sequence, file.Digest, file.Outcome, file.Current = t.running.Sequence, t.live.Digest, Live, true
			entries = append(entries, file)
		}
	}
	return entries, nil
}

func (f *Fleet) syncForHistory(ctx context.Context) (roster, error) {
	f.mu.Lock()
	started := f.started
	f.mu.Unlock()
	if !started {
		return roster{}, refuse(NotReady, "the instance is starting or stopping")
	}
	err := f.versionLog.sync(ctx, false)
	return f.roster(), err
}

func (l *ledger) history(name string, members roster) (entries []Entry) {
	b := l.of(name)
	for _, sequence := range slices.Sorted(maps.Keys(b.entries)) {
		if v := b.version(sequence); v != nil && !b.expired(sequence) {
			entries = append(entries, l.entry(name, v, members))
		}
	}
	return entries
}

// roster is the set of instances that must report on a version. If there is no consumer group, any instance that
// reports counts as a member.
type roster struct {
	// endpoints holds each instance's API address, by process id.
	endpoints map[string]string
	grouped   bool
}

// roster lists this instance and, if versions are shared, the other members of its group.
func (f *Fleet) roster() roster {
	f.mu.Lock()
	member := f.member
	f.mu.Unlock()
	r := roster{endpoints: map[string]string{f.cfg.Dir.ProcessID: f.endpoint()}}
	if member != nil && f.shared() {
		for _, instance := range member.Instances() {
			r.endpoints[instance.ProcessID], r.grouped = instance.Endpoint, true
		}
	}
	return r
}

// entry describes v for the history. Of the versions that were published with its sequence number, v must be the first.
func (l *ledger) entry(name string, v *version, f roster) Entry {
	b := l.of(name)
	e := Entry{
		Plugin: name, Sequence: v.Sequence, Digest: v.Code.Digest, Time: v.Time, Origin: v.Origin,
		Rebuild: v.Code.LastRebuild == v.Sequence, Outcome: Replaced, Cutovers: []Offset{}, Instances: []InstanceReport{},
	}
	if name == task.PipelineName {
		e.Plugin = ""
	}
	current, silent := b.live() != nil && b.live().ID == v.ID, maps.Clone(f.endpoints)
	if current && l.voids(name, v) {
		current, e.Reason = false, "a deployment has replaced it"
	}
	e.Current = current
	if current && len(v.Earlier) > 0 && v.Irreversible == "" {
		e.RollbackTo = b.origin(v.Earlier[0], v.Sequence)
	}
	if v.Origin == FromRollback {
		e.Restores = b.origin(v.Code, v.Sequence)
	}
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
			// Leave out an instance that left the group during the rollout, since it will never finish.
			if member || !current || !f.grouped || r.Report.State == Live {
				e.Instances = append(e.Instances, *r.Report)
			}
		}
	}
	switch outcome := b.outcome(v); {
	case outcome != Live:
		e.Outcome, e.Reason = outcome, b.entries[v.Sequence].lastStep().Reason
	case current && name == task.PipelineName && !v.Proposed:
		e.Outcome = Live
	case current:
		for process, endpoint := range silent {
			e.Instances = append(e.Instances, InstanceReport{Process: process, Endpoint: endpoint, State: Pending})
		}
		e.Outcome, e.Reason = worst(e.Instances)
	default:
		if next := b.replacement(v); next != nil && next.Origin == FromRollback {
			e.Outcome, e.Reason = RolledBack, next.Reason
		}
	}
	e.Reason = l.inFull(e.Reason)
	for i, report := range e.Instances {
		e.Instances[i].Error = l.inFull(report.Error)
		if !current && e.Outcome != Pending && report.State != Failed {
			e.Instances[i].State = e.Outcome
		}
	}
	slices.SortFunc(e.Cutovers, compareOffsets)
	slices.SortFunc(e.Instances, func(a, b InstanceReport) int {
		return cmp.Or(cmp.Compare(a.Endpoint, b.Endpoint), cmp.Compare(a.Process, b.Process))
	})
	return e
}

// origin finds the version that introduced c: the last one below the sequence number before that has c and is not a
// rollback.
func (b *pluginLedger) origin(c code, before int64) *EarlierCode {
	wanted := c.fingerprint()
	for sequence := before - 1; sequence > 0 && !b.expired(sequence); sequence-- {
		if v := b.version(sequence); v != nil && v.Origin != FromRollback && b.outcome(v) == Live && v.Code.fingerprint() == wanted {
			return &EarlierCode{Sequence: &sequence, Digest: c.Digest}
		}
	}
	if first := b.version(1); first != nil && len(first.Earlier) > 0 && first.Earlier[0].fingerprint() == wanted {
		return &EarlierCode{Sequence: new(int64), Digest: c.Digest}
	}
	return &EarlierCode{Digest: c.Digest}
}

// Requested describes the version that the request with this id has published, on any instance. It is nil if there is none.
func (f *Fleet) Requested(ctx context.Context, id string) (*Entry, error) {
	members, err := f.syncForHistory(ctx)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, b := range f.ledger.plugins {
		for _, p := range b.entries {
			if p.version != nil && p.version.Request == id {
				return new(f.ledger.entry(name, p.version, members)), nil
			}
		}
	}
	return nil, nil
}

func worst(reports []InstanceReport) (State, string) {
	for _, state := range []State{Failed, Rebuilding, Preparing, Pending, Ready, Probation, Waiting} {
		if i := slices.IndexFunc(reports, func(r InstanceReport) bool { return r.State == state }); i >= 0 {
			return state, reports[i].Error
		}
	}
	return Live, ""
}

// result describes v. With wait, it first waits until the outcome of v is known, or until reportPatience has run out.
func (f *Fleet) result(ctx context.Context, name string, v *version, wait bool, warnings ...string) Result {
	for deadline := time.Now().Add(v.probation() + reportPatience); ; {
		fleet := f.roster()
		f.mu.Lock()
		b, changed := f.ledger.of(name), f.changed
		entry := f.ledger.entry(name, v, fleet)
		outcome := entry.Outcome
		if outcome == RolledBack {
			// The caller is told once the old version is back everywhere.
			outcome = f.ledger.entry(name, b.replacement(v), fleet).Outcome
		} else if outcome == Failed && v.reversible() && v.Irreversible == "" {
			outcome = Pending
		}
		f.mu.Unlock()

		if outcome == Rebuilding {
			deadline = time.Now().Add(v.probation() + reportPatience)
		}
		open := slices.Contains([]State{Pending, Preparing, Ready, Rebuilding, Probation}, outcome)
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
