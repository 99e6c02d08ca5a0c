package state

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
)

// A store's history lies among its timers, whose keys never begin with a zero byte. A change's key
// is that byte, the length of the entry's key (2 bytes), that key, and the change's time (8 bytes),
// all big-endian. Its note is the kind and the value that the change replaced.
const (
	historyPrefix = 0
	// forgotten takes the place of the kind in the last of a key's changes that were swept.
	forgotten = 0xFF
	// historySweepInterval is in milliseconds of wall time.
	historySweepInterval = 60_000
)

// History keeps the values that a store's changes have replaced. Its writes are the store's own.
type History struct {
	store *Store
	// latest is no earlier than the time of any change.
	latest int64
	key    []byte

	// sweptAt is the wall time when the last sweep began, and sweptTo its horizon. sweepFrom is nil between sweeps.
	sweptAt, sweptTo int64
	sweepFrom        []byte
}

// NewHistory returns the History of store.
func NewHistory(store *Store) *History { return &History{store: store, latest: -1} }

// Resume says that the store may hold changes up to that time.
func (h *History) Resume(latest int64) { h.latest = max(h.latest, latest) }

// Latest is no earlier than the time of any change.
func (h *History) Latest() int64 { return h.latest }

func (h *History) keyOf(key []byte, time int64) []byte {
	h.key = append(binary.BigEndian.AppendUint16(append(h.key[:0], historyPrefix), uint16(len(key))), key...)
	return binary.BigEndian.AppendUint64(h.key, uint64(max(0, time)))
}

func cutTime(change []byte) (key []byte, time int64) {
	end := len(change) - 8
	return change[:end], int64(binary.BigEndian.Uint64(change[end:]))
}

// changedKey returns the entry's key in that of a change, unless that is a timer's.
func changedKey(change []byte) (key []byte, isChange bool) {
	if len(change) < 3+8 || change[0] != historyPrefix {
		return nil, false
	}
	key, _ = cutTime(change)
	return key[3:], true
}

// Replace keeps the value of key, which is about to be changed at that time.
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

// replaceOutOfOrder has a change count as a part of the key's last. But a delete goes by Kafka's timestamp,
// which may be of another age than the rows' times. It was no later than the row that follows it.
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
	// Stored is as from Store.Load.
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

// Sweep forgets the values that were replaced up to horizon, looking at about limit changes.
// An entry that still exists keeps a mark of the last, so that no reader takes it for unchanged.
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
	// The last of a full page only shows what follows the one before.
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
