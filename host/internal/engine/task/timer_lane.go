package task

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// A lane keeps its earliest timers in memory, up to these limits.
const maxHeadTimers, maxHeadBytes = maxBatchRecords, 32 << 10

// timerLane is the stored timers of one node on one clock. The key of each is the node's name, a zero byte, the clock,
// the due time (8 bytes, ordered bytewise) and the timer's own key. The stored value, or note, is the spelling of the
// key of the record that set the timer.
//
// A scan of the store costs as much as several records, and timers often fall due one by one.
// So the lane reads ahead, and every change to its timers must go through it.
type timerLane struct {
	store *state.Store
	// Every key lies from prefix up to end.
	prefix, end []byte
	// head is sorted, and has exactly the timers with keys below unread, as of the last attempt that was kept.
	head      []storedTimer
	headBytes int
	unread    []byte
	// changes is what the attempt in progress has done to keys below unread. It is applied to
	// head if the attempt is kept.
	changes []timerChange
	// No timer is due before due. While head is empty, due may be too low, which only costs a needless scan.
	due int64
	// shift is how much later each timer is due than its key says. See nodeGrace.
	shift int64
	// unstored is the lazy timers that are only in memory. They count for due, but are not in head.
	unstored unstoredTimers
	// unbundleFrom is a key that no bundle comes before, or nil if there is no bundle.
	unbundleFrom []byte
}

// storedTimer is a timer's entry in the store. Its bytes are never modified, so they can be kept without a copy.
type storedTimer struct{ key, note []byte }

func (t storedTimer) size() int { return len(t.key) + len(t.note) }

type timerChange struct {
	storedTimer
	set bool
}

func newTimerLane(store *state.Store, node string, clock abi.Clock) timerLane {
	prefix := append([]byte(node), 0, byte(clock))
	end := append([]byte(node), 0, byte(clock)+1)
	return timerLane{store: store, prefix: prefix, end: end, unread: prefix, due: math.MinInt64, unstored: unstoredTimers{due: never}}
}

func (l *timerLane) appendKey(dst []byte, due int64, key []byte) []byte {
	return append(binary.BigEndian.AppendUint64(append(dst, l.prefix...), uint64(later(due, -l.shift))^1<<63), key...)
}

func (l *timerLane) parse(stored []byte) (due int64, key []byte) {
	rest := stored[len(l.prefix):]
	return later(int64(binary.BigEndian.Uint64(rest)^1<<63), l.shift), rest[8:]
}

func (l *timerLane) dueAt(now int64) bool { return l.due <= now && l.due != never }

// start returns a key that no timer comes before.
func (l *timerLane) start() []byte {
	if len(l.head) > 0 {
		return l.head[0].key
	}
	return l.unread
}

// first returns when the first timer is due, or never. If the disk fails, it returns an earlier time.
func (l *timerLane) first() int64 {
	// The error can be ignored here, since the next call of page meets it again.
	_ = l.fillHead()
	return l.due
}

// page appends to dst up to limit timers that are due at now, and at least one if any is.
func (l *timerLane) page(dst []storedTimer, now int64, limit int) ([]storedTimer, error) {
	if err := l.fillHead(); err != nil {
		return nil, err
	}
	count := 0
	for ; count < min(limit, len(l.head)); count++ {
		if due, _ := l.parse(l.head[count].key); due > now {
			break
		}
	}
	return append(dst, l.head[:count]...), nil
}

// fillHead reads ahead if the head is empty. No attempt may be in progress.
func (l *timerLane) fillHead() error {
	if len(l.head) > 0 || bytes.Equal(l.unread, l.end) {
		return nil
	}
	var head []storedTimer
	size, unread := 0, l.end
	err := l.store.ScanTimers(state.Range{From: l.unread, To: l.end}, func(key, note []byte) bool {
		if len(head) == maxHeadTimers || size >= maxHeadBytes {
			unread = slices.Clone(key)
			return false
		}
		head, size = append(head, storedTimer{slices.Clone(key), slices.Clone(note)}), size+len(key)+len(note)
		return true
	})
	if err == nil {
		l.head, l.headBytes, l.unread = head, size, unread
		l.findDue()
	}
	return err
}

func (l *timerLane) findDue() {
	if start := l.start(); bytes.Equal(start, l.end) {
		l.due = never
	} else {
		l.due, _ = l.parse(start)
	}
	l.due = min(l.due, l.unstoredDue())
}

// write sets or removes a timer, as part of the attempt in progress.
func (l *timerLane) write(key, note []byte, set bool) error {
	if bytes.Compare(key, l.unread) < 0 {
		l.changes = append(l.changes, timerChange{storedTimer{slices.Clone(key), slices.Clone(note)}, set})
		if due, _ := l.parse(key); set {
			l.due = min(l.due, due)
		}
	}
	return l.store.SetTimer(key, note, set)
}

// remove is like write for deleting a timer that page has returned, whose bytes need no copy.
func (l *timerLane) remove(timer storedTimer) error {
	l.changes = append(l.changes, timerChange{timer, false})
	return l.store.SetTimer(timer.key, nil, false)
}

func (l *timerLane) endAttempt(keep bool) {
	if len(l.unstored.timers) > l.unstored.kept {
		l.unstored.endAttempt(keep)
		l.due = min(l.due, l.unstoredDue())
	}
	if len(l.changes) == 0 {
		return
	}
	for i := 0; keep && i < len(l.changes); i++ {
		l.apply(l.changes[i])
	}
	clear(l.changes)
	l.changes = l.changes[:0]
	if cap(l.changes) > 4*maxHeadTimers {
		l.changes = nil
	}
	l.findDue()
}

func (l *timerLane) apply(change timerChange) {
	if bytes.Compare(change.key, l.unread) >= 0 {
		// An earlier change has overfilled the head, and so moved unread down to or below this key.
		return
	}
	at, found := l.find(change.key)
	if found {
		l.removeFromHead(at)
	}
	if change.set {
		l.head, l.headBytes = slices.Insert(l.head, at, change.storedTimer), l.headBytes+change.size()
	}
	for last := len(l.head) - 1; last >= maxHeadTimers || last > 0 && l.headBytes-l.head[last].size() >= maxHeadBytes; last-- {
		l.unread = l.head[last].key
		l.removeFromHead(last)
	}
}

func (l *timerLane) find(key []byte) (at int, found bool) {
	// Most changes remove the first timer, because it has fired.
	if len(l.head) > 0 && bytes.Equal(l.head[0].key, key) {
		return 0, true
	}
	return slices.BinarySearchFunc(l.head, key, func(t storedTimer, key []byte) int { return bytes.Compare(t.key, key) })
}

func (l *timerLane) removeFromHead(at int) {
	l.headBytes -= l.head[at].size()
	if at == 0 {
		// Firing takes the first, and need not move the others.
		l.head[0], l.head = storedTimer{}, l.head[1:]
	} else {
		l.head = slices.Delete(l.head, at, at+1)
	}
}
