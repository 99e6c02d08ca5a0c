package state

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
)

// A store's history is kept as notes among its timers, whose own keys never begin with a zero byte. Each change has one
// note. The note's key is a zero byte, the length of the entry's key (2 bytes), that key, and the time of the change (8
// bytes), all big-endian. The note holds the kind and the value that the change replaced.
const (
	historyPrefix = 0
	// forgotten replaces the note of the last swept change of a key, to show that the earlier values are gone.
	forgotten = 0xFF
	// historySweepInterval is in milliseconds of wall time.
	historySweepInterval = 60_000
)

// History keeps the values that a store's changes have replaced, so that a key can be looked up as of a time. It writes
// to the store itself, so it is undone, committed and restored with the store.
type History struct {
	store *Store
	// latest is no earlier than the time of any change.
	latest int64
	key    []byte

	// sweptAt is the wall time when the last sweep began, and sweptTo is that sweep's horizon. sweepFrom is the key
	// where the sweep continues, or nil between sweeps.
	sweptAt, sweptTo int64
	sweepFrom        []byte
}

// NewHistory returns the History of store.
func NewHistory(store *Store) *History { return &History{store: store, latest: -1} }

// Resume says that the store may hold changes up to that time.
func (h *History) Resume(latest int64) { h.latest = max(h.latest, latest) }

// Latest returns a time that is no earlier than that of any change.
func (h *History) Latest() int64 { return h.latest }

func (h *History) keyOf(key []byte, time int64) []byte {
	h.key = append(binary.BigEndian.AppendUint16(append(h.key[:0], historyPrefix), uint16(len(key))), key...)
	return binary.BigEndian.AppendUint64(h.key, uint64(max(0, time)))
}

func cutTime(change []byte) (key []byte, time int64) {
	end := len(change) - 8
	return change[:end], int64(binary.BigEndian.Uint64(change[end:]))
}

// changedKey extracts the entry's key from the key of a change. isChange is false for a timer or any other note.
func changedKey(change []byte) (key []byte, isChange bool) {
	if len(change) < 3+8 || change[0] != historyPrefix {
		return nil, false
	}
	key, _ = cutTime(change)
	return key[3:], true
}

// Replace records the present value of key, which the caller is about to change at that time.
func (h *History) Replace(key []byte, time int64, now Now) error {
	if later, changed, err := h.Find(key, time); err != nil {
		return err
	} else if changed {
		return h.replaceOutOfOrder(key, time, later, now)
	}
	change := h.keyOf(key, time)
	if time <= h.latest {
		if note, err := h.store.Note(change); err != nil || note != nil {
			return err
		}
	}
	h.latest = max(h.latest, time)
	stored, err := h.store.Load(key, now)
	if stored == nil {
		stored = []byte{byte(abi.KindNull)}
	}
	if err != nil {
		return err
	}
	return h.store.SetNote(change, stored)
}

// replaceOutOfOrder handles a change that is older than a recorded one. As a rule it records nothing, so the change
// counts as part of the key's last change. The exception is when the only later change is a delete. A delete has
// Kafka's timestamp, which may be far from the rows' own times, and it cannot have been later than the row that follows
// it. So the delete is moved back to that row's time.
func (h *History) replaceOutOfOrder(key []byte, time int64, later Earlier, now Now) error {
	if _, more, err := h.Find(key, later.Until); err != nil || more || later.Forgotten || later.Stored == nil {
		return err
	}
	if size, err := h.store.Get(key, now, nil); err != nil || size != abi.NotFound {
		return err
	}
	if err := h.store.SetNote(h.keyOf(key, later.Until), nil); err != nil {
		return err
	}
	if note, err := h.store.Note(h.keyOf(key, time)); err != nil || note != nil {
		return err
	}
	return h.store.SetNote(h.keyOf(key, time), later.Stored)
}

// Earlier is a value that has been replaced.
type Earlier struct {
	// Stored is the value in the form that Store.Load returns.
	Stored []byte
	// Until is the time of the change that replaced it.
	Until     int64
	Forgotten bool
}

// Find returns the value that key had at a time, if it has changed since.
func (h *History) Find(key []byte, time int64) (earlier Earlier, changed bool, err error) {
	if time >= h.latest || len(key) > abi.MaxStoreKeySize {
		return earlier, false, nil
	}
	from := slices.Clone(h.keyOf(key, time+1))
	err = h.store.ScanTimers(Range{From: from, To: h.keyOf(key, h.latest+1)}, func(change, note []byte) bool {
		_, earlier.Until = cutTime(change)
		earlier.Forgotten, changed = note[0] == forgotten, true
		if note[0] != byte(abi.KindNull) {
			earlier.Stored = slices.Clone(note)
		}
		return false
	})
	return earlier, changed, err
}

// Sweep forgets the values that were replaced up to horizon, looking at about limit changes. If the entry still exists,
// its last swept change stays as a forgotten mark, so that no reader concludes that the entry never changed.
func (h *History) Sweep(horizon, wall int64, limit int) error {
	if h.sweepFrom == nil {
		if h.sweptAt > 0 && wall-h.sweptAt < historySweepInterval || horizon <= h.sweptTo {
			return nil
		}
		h.sweptAt, h.sweptTo, h.sweepFrom = wall, horizon, []byte{historyPrefix}
	}

	type change struct {
		key       []byte
		forgotten bool
	}
	var page []change
	err := h.store.ScanTimers(Range{From: h.sweepFrom, To: []byte{historyPrefix + 1}}, func(key, note []byte) bool {
		page = append(page, change{slices.Clone(key), note[0] == forgotten})
		return len(page) <= limit
	})
	// The extra change at the end of a full page is only a look-ahead. The next call starts with it.
	h.sweepFrom = nil
	if len(page) > limit {
		h.sweepFrom = page[limit].key
	}
	for i := 0; err == nil && i < min(limit, len(page)); i++ {
		key, time := cutTime(page[i].key)
		if time > h.sweptTo {
			continue
		}
		hasNext, needless := false, false
		if i+1 < len(page) {
			nextKey, nextTime := cutTime(page[i+1].key)
			hasNext = bytes.Equal(key, nextKey)
			needless = hasNext && nextTime <= h.sweptTo
		}
		if !hasNext {
			var size int
			size, err = h.store.Get(key[3:], Now{Stream: h.latest, Wall: wall}, nil)
			needless = size == abi.NotFound
		}
		if err == nil && needless {
			err = h.store.SetNote(page[i].key, nil)
		} else if err == nil && !page[i].forgotten {
			err = h.store.SetNote(page[i].key, []byte{forgotten})
		}
	}
	h.store.Keep()
	return err
}
