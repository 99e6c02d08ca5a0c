package task

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// A module that expires its entries sets a timer for each, which would double the writes to its store and
// changelog. If it declares lazy_timers, the lane collects them in memory and stores them in bundles.
//
// A bundle is one stored timer that stands for several, its members. It is due when its last member is. Its key is a
// digest of its note. The note is bundleMark and then, for each member, a varint of how much earlier than the bundle
// the member is due, and the member's key as written by appendParts.
//
// A version of the module without lazy_timers must not meet a bundle. See unbundle.go.

const (
	// maxBundleSpan is how many milliseconds the due times of one bundle may lie apart.
	maxBundleSpan  = 1000
	maxBundleBytes = 16 << 10
	// maxUnstoredBytes bounds what a lane collects between two commits.
	maxUnstoredBytes = 128 << 10
	// memberOverhead is the most that a bundle adds to a member's key.
	memberOverhead = 8
)

// bundleMark is a varint with a needless second byte. A plain timer's note is a spelling, which never begins so.
var bundleMark = []byte{0x80, 0}

type lazyTimer struct {
	due int64
	key []byte
}

// unstoredTimers is the lazy timers that a lane's store does not have yet. Their due times are without the lane's shift.
type unstoredTimers struct {
	timers []lazyTimer
	keys   arena
	// kept counts the timers from before the attempt in progress, and due is their earliest due time, or never.
	kept int
	due  int64
}

func (u *unstoredTimers) isFull() bool {
	return len(u.keys)+len(u.timers)*memberOverhead >= maxUnstoredBytes
}

func (u *unstoredTimers) endAttempt(keep bool) {
	if !keep {
		u.timers = u.timers[:u.kept]
	}
	for ; u.kept < len(u.timers); u.kept++ {
		u.due = min(u.due, u.timers[u.kept].due)
	}
}

// setLazily sets a timer as part of the attempt in progress.
func (l *timerLane) setLazily(due int64, key []byte) {
	l.unstored.timers = append(l.unstored.timers, lazyTimer{later(due, -l.shift), l.unstored.keys.copy(key)})
}

func (l *timerLane) unstoredDue() int64 { return later(l.unstored.due, l.shift) }

// storeBundles writes the lazy timers to the store, in entries of at most maxEntryBytes. It must run before each
// commit, and before any of those timers is to fire. No attempt may be in progress.
func (l *timerLane) storeBundles(maxEntryBytes int) (err error) {
	timers := l.unstored.timers
	if len(timers) == 0 {
		l.unstored.keys.reset()
		return nil
	}
	slices.SortStableFunc(timers, func(a, b lazyTimer) int { return cmp.Compare(a.due, b.due) })
	room := min(maxBundleBytes, maxEntryBytes) - len(l.appendKey(nil, 0, nil)) - rowIDSize - len(bundleMark)
	var note []byte
	for len(timers) > 0 && err == nil {
		count := bundleLength(timers, room)
		last := timers[count-1]
		if due := later(last.due, l.shift); count == 1 {
			err = l.write(l.appendKey(nil, due, last.key), nil, true)
		} else if err = l.noteBundles(); err == nil {
			note = appendBundle(note[:0], timers[:count])
			err = l.writeBundle(due, note)
		}
		timers = timers[count:]
	}
	l.unstored.keys.reset()
	l.unstored = unstoredTimers{timers: l.unstored.timers[:0], keys: l.unstored.keys, due: never}
	l.store.Keep()
	l.endAttempt(true)
	if l.due != math.MinInt64 {
		l.findDue()
	}
	return err
}

// writeBundle stores a bundle, as part of the attempt in progress.
func (l *timerLane) writeBundle(due int64, note []byte) error {
	l.unbundleFrom = l.prefix
	return l.write(l.appendKey(nil, due, appendDigest(nil, note)), note, true)
}

// bundleLength says how many of timers, which are in order, go into the next bundle.
func bundleLength(timers []lazyTimer, room int) int {
	for i, timer := range timers {
		room -= len(timer.key) + memberOverhead
		if room < 0 || i == maxBatchRecords || timer.due > later(timers[0].due, maxBundleSpan) {
			return max(1, i)
		}
	}
	return len(timers)
}

func appendBundle(note []byte, members []lazyTimer) []byte {
	note = append(note, bundleMark...)
	for _, member := range members {
		note = appendParts(binary.AppendUvarint(note, uint64(members[len(members)-1].due-member.due)), member.key)
	}
	return note
}

func (t storedTimer) isBundle() bool { return bytes.HasPrefix(t.note, bundleMark) }

func (t storedTimer) members() noteReader { return noteReader{rest: t.note[len(bundleMark):]} }

// member reads a bundle's next member: how much earlier than the bundle it is due, and its key.
func (r *noteReader) member() (earlier int64, key []byte) { return int64(r.number()), r.part() }

// removeMembers removes the first count members from a bundle, as part of the attempt in progress.
//
// The remaining members get a new key. With no transaction, a commit's puts reach Kafka before its deletes. If the
// bundle shrank in place, a crash could lose the fired members and yet keep the entries that they had deleted.
func (l *timerLane) removeMembers(bundle storedTimer, count int) error {
	members := bundle.members()
	for range count {
		members.member()
	}
	if err := l.remove(bundle); err != nil || len(members.rest) == 0 {
		return err
	}
	due, _ := l.parse(bundle.key)
	return l.writeBundle(due, slices.Concat(bundleMark, members.rest))
}

func (c *nodeClocks) hasLazyTimers() bool {
	return c.runner.ctx.Plugins[c.node.Processor.ID].Manifest.LazyTimers
}

// bundleSpan is how much later than its due time a watermark timer of the node may lie in the store.
func (c *nodeClocks) bundleSpan() int64 {
	if c.hasLazyTimers() {
		return maxBundleSpan
	}
	return 0
}

// checkLazyOutputs refuses the outputs of lazy timers, whose order would depend on when commits fall.
func checkLazyOutputs(n *node, first *plugin.Record, outputs []plugin.Record) error {
	if len(outputs) == 0 || first.Event != abi.EventTimer || abi.Clock(first.Parent) != abi.ClockWatermark || !n.clocks.hasLazyTimers() {
		return nil
	}
	f := refuse(&outputs[0], StageProcess, n.Node, n.Processor, "it emitted a record from a lazy timer")
	f.advice = "remove lazy_timers from its manifest"
	return f
}

// lastDueBy returns the latest due time up to limit among the timers that t stands for, or math.MinInt64.
func (l *timerLane) lastDueBy(t storedTimer, limit int64) int64 {
	last := int64(math.MinInt64)
	due, _ := l.parse(t.key)
	if due <= limit {
		return due
	} else if !t.isBundle() {
		return last
	}
	for members := t.members(); len(members.rest) > 0; {
		earlier, _ := members.member()
		if later(due, -earlier) > limit {
			break
		}
		last = later(due, -earlier)
	}
	return last
}

// fireDueMembers fires timers that are due although their bundle is not yet. It runs when the task has no input to
// take. It looks only at the lane's head, so it may miss some that fell due within the last maxBundleSpan.
func (t *StreamTask) fireDueMembers() (bool, error) {
	for _, n := range t.nodes {
		if n.clocks == nil || len(n.Stores) == 0 || !n.clocks.hasLazyTimers() {
			continue
		}
		lane, now := &n.clocks.timers[abi.ClockWatermark], n.clocks.reading(abi.ClockWatermark)
		timers, err := lane.page(t.ctx.firing.timers[:0], later(now, maxBundleSpan), maxHeadTimers)
		if err != nil {
			return false, err
		}
		t.ctx.firing.timers = timers
		for _, timer := range timers {
			if timer.isBundle() && lane.lastDueBy(timer, now) != math.MinInt64 {
				return true, t.fireBundle(n, timer)
			}
		}
	}
	return false, nil
}

// fireBundle makes one attempt at the first members of bundle, of which at least one must be due.
func (t *StreamTask) fireBundle(n *node, bundle storedTimer) error {
	lane, now := &n.clocks.timers[abi.ClockWatermark], n.clocks.reading(abi.ClockWatermark)
	due, _ := lane.parse(bundle.key)
	inputs, members := t.ctx.firing.inputs[:0], bundle.members()
	for len(members.rest) > 0 && len(inputs) < t.firing.limit() {
		earlier, key := members.member()
		if later(due, -earlier) > now {
			break
		}
		inputs = t.appendTimerEvent(inputs, abi.ClockWatermark, later(due, -earlier), key)
	}
	if members.damaged || len(inputs) == 0 {
		return damagedBundle(n)
	}
	t.ctx.firing.inputs = inputs
	remove := func(count int) error { return lane.removeMembers(bundle, count) }
	return t.runTimers(abi.ClockWatermark, batch{start: n, inputs: inputs, consume: remove})
}

func damagedBundle(n *node) error {
	return fmt.Errorf("%s: its store has a damaged bundle of timers", n.Label)
}

func (c *nodeClocks) storeLazyTimers() error {
	return c.timers[abi.ClockWatermark].storeBundles(c.node.scope.MaxEntryBytes)
}
