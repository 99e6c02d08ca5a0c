package task

import (
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// A swap, a rollback or a restart may bring a version of a module that does not declare lazy_timers. Such a version may
// cancel its timers, and relies on their exact order. So before the task does anything else, it stores each member of a
// bundle as a separate timer. A note in the store says whether there may be any bundles.

// bundlesPerStep bounds the work of one call of unbundle.
const bundlesPerStep = 8

func (l *timerLane) bundledKey() []byte { return slices.Concat([]byte{noteBundled}, l.prefix) }

// noteBundles records in the store that the lane has bundles. Call it before storing one, with no attempt in progress.
func (l *timerLane) noteBundles() error {
	if l.mayHaveBundles() {
		return nil
	}
	return l.store.SetNote(l.bundledKey(), bundleMark)
}

func (l *timerLane) mayHaveBundles() bool { return l.unbundleFrom != nil }

// findBundles finds the nodes for which an earlier owner of the task may have left bundles.
func (t *StreamTask) findBundles() error {
	for _, n := range t.nodes {
		if n.clocks == nil || len(n.Stores) == 0 {
			continue
		}
		lane := &n.clocks.timers[abi.ClockWatermark]
		note, err := lane.store.Note(lane.bundledKey())
		if err != nil {
			return err
		}
		if note != nil {
			lane.unbundleFrom = lane.prefix
		}
	}
	return nil
}

// unbundle splits a few bundles of a node whose module no longer has lazy_timers. It reports
// whether there is such a node.
func (t *StreamTask) unbundle() (bool, error) {
	for _, n := range t.nodes {
		if c := n.clocks; c != nil && c.timers[abi.ClockWatermark].mayHaveBundles() && !c.hasLazyTimers() {
			return true, c.unbundleSome()
		}
	}
	return false, nil
}

func (c *nodeClocks) unbundleSome() error {
	lane := &c.timers[abi.ClockWatermark]
	bundles, next, err := lane.nextBundles()
	if err != nil {
		return err
	}
	for _, bundle := range bundles {
		due, _ := lane.parse(bundle.key)
		for members := bundle.members(); len(members.rest) > 0; {
			earlier, key := members.member()
			if members.damaged {
				return damagedBundle(c.node)
			}
			if err := lane.write(lane.appendKey(nil, later(due, -earlier), key), nil, true); err != nil {
				return err
			}
		}
		if err := lane.remove(bundle); err != nil {
			return err
		}
	}
	if next == nil {
		err = lane.store.SetNote(lane.bundledKey(), nil)
	}
	lane.unbundleFrom = next
	lane.store.Keep()
	lane.endAttempt(true)
	return err
}

// nextBundles returns the bundles for one step, and the key at which the next step begins, or nil after the last.
func (l *timerLane) nextBundles() (bundles []storedTimer, next []byte, err error) {
	seen := 0
	err = l.store.ScanTimers(state.Range{From: l.unbundleFrom, To: l.end}, func(key, note []byte) bool {
		if len(bundles) == bundlesPerStep || seen == bundlesPerStep*maxBatchRecords {
			next = slices.Clone(key)
			return false
		}
		if (storedTimer{key, note}).isBundle() {
			bundles = append(bundles, storedTimer{slices.Clone(key), slices.Clone(note)})
		}
		seen++
		return true
	})
	return bundles, next, err
}
