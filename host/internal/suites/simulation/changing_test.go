package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
)

// maxProposals bounds those of one seed.
const maxProposals = 10

// outcomes must each come about in some seed.
var outcomes = []string{"went live", "drained", "called off", "rolled back", "renamed", "dropped a store", "migrated", "emptied", "refused an edit", "refused a migration"}

// changing is the scenario for deployments: an operator edits, migrates and rolls back a pipeline while it runs.
type changing struct {
	*world
	rig   *rig
	model *changingModel
	// highest holds the highest stamps and versions that have been proposed, so that each edit is new.
	highest   design
	proposals int
	// poisonFrom is when the key that cannot be migrated begins to come.
	poisonFrom time.Time
}

func runChanging(r *rig, seed uint64, trace tracer) *world {
	w := &changing{rig: r, world: newWorld(r.variant(fullDesign).Pipeline, r.disks, seed, trace, "exactly_once_v2", "exactly_once_v2", "exactly_once_alpha", "at_least_once")}
	defer w.killAll()
	// A deployment takes many requests, and too few would get through.
	w.faultsPerCall /= 3
	w.highest = design{timed: w.chance(0.5), version: 1, branch: w.random.IntN(2), beside: w.random.IntN(2)}
	w.tracef("begins with %+v", w.highest)
	w.model = newChangingModel(w.highest, w.transactional(), w.failf)
	w.ledger = newLedger(r.variant(w.highest), w.wentLive)
	w.onOutput, w.onSwap = w.model.output, w.operate
	w.every(time.Second, w.callOffOrphan)

	spell := 20*time.Second + w.upTo(w.settings.SessionTimeout)
	w.poisonFrom = w.now.Add(pick(w.scheduler, forever, forever, w.upTo(spell)))
	for range 20 {
		w.after(w.upTo(spell), w.writeBurst)
	}
	for range 5 {
		w.after(w.upTo(spell), w.operate)
	}
	w.suffer(spell)
	w.awaitResults("with the local state")
	w.deployCalmly()
	w.stopAll()
	w.startAll(true)
	w.awaitResults("from the changelogs alone")
	w.model.checkGaps()
	return w.world
}

// operate has some process propose some edit.
func (w *changing) operate() {
	p := pick(w.scheduler, w.machines...).running
	if p == nil || p.env == nil || !w.faulty || w.ledger.pending != nil || w.proposals == maxProposals {
		return
	}
	w.proposals++
	over := w.ledger.latest().live
	w.propose(p, w.edit(over), over, func(error) {
		// The tasks may not have taken up one deployment when the next comes.
		if w.chance(0.6) {
			w.after(w.upTo(pick(w.scheduler, latency, 200*time.Millisecond, 2*time.Second)), w.operate)
		}
	})
}

func (w *changing) edit(over *deployment) design {
	d, h := over.design, &w.highest
	next := func(highest *int) int {
		*highest++
		return *highest
	}
	toggle := func(version int, highest *int) int {
		if version > 0 {
			return 0
		}
		return next(highest)
	}
	for range pick(w.scheduler, 1, 1, 2) {
		switch pick(w.scheduler, "both", "both", "above", "below", "branch", "beside", "rename", "migrate", "migrate", "empty", "spoil", "roll back", "roll back") {
		case "both":
			d.above, d.below = next(&h.above), next(&h.below)
		case "above":
			d.above = next(&h.above)
		case "below":
			d.below = next(&h.below)
		case "branch":
			d.branch = toggle(over.design.branch, &h.branch)
		case "beside":
			d.beside = toggle(over.design.beside, &h.beside)
		case "rename":
			d.renamed = !d.renamed
		case "migrate":
			d.version, d.empties = over.design.version+1, false
		case "empty":
			d.version, d.empties = over.design.version+1, true
		case "spoil":
			// A store with no entries may change its meaning.
			d = over.design
			d.spoils = w.model.hasTotals
			return d
		case "roll back":
			if over.over != nil {
				return over.over.design
			}
		}
	}
	return d
}

// propose writes input around the deployment, so that records are under way at each of its steps.
func (w *changing) propose(p *process, d design, over *deployment, then func(error)) {
	w.tracef("%s proposes %+v", p.id, d)
	w.writeBurst()
	for range 4 {
		w.after(w.upTo(pick(w.scheduler, 300*time.Millisecond, 2*time.Second)), w.writeBurst)
	}
	p.Go(func() {
		err := p.deploy(w.rig.variant(d), over)
		w.tracef("%s has ended its proposal: %v", p.id, err)
		switch _, refused := errors.AsType[*change.Refusal](err); {
		case refused && d.spoils:
			w.happened["refused an edit"]++
		case refused && strings.Contains(err.Error(), "poisoned"):
			w.happened["refused a migration"]++
		}
		then(err)
	})
}

func (w *changing) wentLive(d *deployment) {
	before, now := d.over.design, d.design
	w.model.deploy(now)
	for outcome, came := range map[string]bool{
		"went live":       true,
		"drained":         slices.ContainsFunc(d.steps, func(s *step) bool { return len(s.hold.Repartitions) > 0 }),
		"rolled back":     d.over.over != nil && now == d.over.over.design && now != before,
		"renamed":         now.renamed != before.renamed,
		"dropped a store": len(d.dropped) > 0,
		"migrated":        now.version > before.version && !now.empties,
		"emptied":         now.version > before.version && now.empties,
	} {
		if came {
			w.happened[outcome]++
		}
	}
}

// deployCalmly requires that a fleet which has recovered takes a change of both sides at the first try.
func (w *changing) deployCalmly() {
	recovered := func() bool {
		return w.ledger.pending == nil && len(w.coordinator.members) == len(w.machines) && !slices.ContainsFunc(w.machines, func(m *machine) bool {
			return m.running == nil || m.running.env == nil || m.running.stopping || m.running.frozenUntil.After(w.now)
		})
	}
	if !w.runFor(patience, recovered) {
		w.failf("the fleet does not recover")
	}
	// Late requests and markers arrive meanwhile.
	if w.runFor(longDelay, never); w.failure != nil {
		return
	}
	over, ended := w.ledger.latest().live, false
	d := over.design
	d.above, d.below = w.highest.above+1, w.highest.below+1
	w.propose(pick(w.scheduler, w.machines...).running, d, over, func(err error) {
		if ended = true; err != nil {
			w.failf("with no faults, a deployment failed: %v", err)
		}
	})
	if !w.runFor(patience, func() bool { return ended }) {
		w.failf("with no faults, a deployment does not end")
	}
}

// awaitResults shows all the state: a record for each key gives its totals, and closes its windows.
func (w *changing) awaitResults(how string) {
	// A proposal that is under way may still write input.
	w.runFor(2*windowMillis*time.Millisecond, never)
	for partition := range int32(partitions) {
		for user := range users {
			w.write(partition, user)
		}
	}
	w.model.closedBy = w.now.UnixMilli() - 2*stamps
	if !w.runFor(patience, func() bool { return w.model.missing() == "" }) {
		w.failf("%s, %s", how, w.model.missing())
	}
}

func (w *changing) writeBurst() {
	for range 1 + w.random.IntN(5) {
		w.write(w.random.Int32N(partitions), w.random.IntN(users))
	}
}

func (w *changing) write(partition int32, user int) {
	e := input{partition: partition, key: fmt.Sprint("k", partition), user: fmt.Sprint("u", user), group: fmt.Sprint("g", user%3), time: w.now.UnixMilli()/stamps*stamps - stamps}
	if user == 0 && w.now.After(w.poisonFrom) && w.faulty {
		e.user = "poison"
	}
	w.broker.Write(&kgo.Record{Topic: "in", Partition: partition, Key: []byte(e.key), Value: w.model.input(e), Timestamp: time.UnixMilli(e.time)})
}
