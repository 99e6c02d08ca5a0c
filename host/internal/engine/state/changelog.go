package state

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/wasmstreams/wasmstreams/abi"
)

// A changelog record's key is the key's space and then the key. Its value is
// changelogMagic, the format version and the stored form, or null for a delete.
// No UTF-8 text begins with the magic.
var changelogMagic = []byte{0xF7, 'W'}

const (
	// changelogVersion is the newest format. Only a value that carries its store's version is written in it.
	// All others are written in format 1.
	changelogVersion    = 2
	changelogHeaderSize = 3
	// LoggedOverhead is the most that a changelog record adds to a key and its value.
	LoggedOverhead = 1024
	// maxKeySize leaves room for what a timer adds to its key.
	maxKeySize = abi.MaxStoreKeySize + 1024
)

func formatOf(stored []byte) byte {
	if stored[0]&flagVersioned != 0 {
		return changelogVersion
	}
	return 1
}

// appendLogged appends the value of the changelog record for a stored form.
func appendLogged(dst, stored []byte) []byte {
	return append(append(append(dst, changelogMagic...), formatOf(stored)), stored...)
}

// HasUncommitted reports whether the next commit may have changes to log.
func (s *Store) HasUncommitted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.uncommitted) > 0
}

// Uncommitted reports whether key has a change that Kafka does not have yet.
func (s *Store) Uncommitted(key []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key = s.fullKey(spaceData, key)
	e, _ := s.table.find(hashKey(key), key)
	return e != nil && e[0]&flagUncommitted != 0
}

// Changes holds the last value of each key that changed since the last commit. It is valid until the store
// is next written or trimmed.
type Changes struct {
	entries []entry
	// transient holds the deletes of keys that had no value at the last commit either.
	transient []entry
}

// WithoutTransient leaves out the deletes of keys that were both created and deleted since the last commit. Use it only
// with transactions: without them, a former owner of the task may have left such a key in the changelog.
func (c Changes) WithoutTransient() Changes { return Changes{entries: c.entries} }

// TakeChanges starts a commit. The store counts the changes as committed from
// here on, so a commit that fails must be followed by Rollback.
func (s *Store) TakeChanges() Changes {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := s.table.take(make([]entry, 0, len(s.uncommitted)), s.uncommitted, flagUncommitted)
	s.uncommitted = s.uncommitted[:0]
	changes := Changes{entries: entries[:0]}
	for _, e := range entries {
		isGone := len(e.value()) == 0 && e.diskState() == diskLacks
		if isGone && e[0]&flagUnlogged != 0 {
			changes.transient = append(changes.transient, e)
		} else {
			changes.entries = append(changes.entries, e)
		}
		if isGone {
			// The disk lacks the key, so no checkpoint needs this delete. The entry's bytes stay valid until the next trim.
			s.forget(s.table.find(hashKey(e.key()), e.key()))
		}
	}
	return changes
}

// Puts yields the changelog records that have values, timers first. Deletes yields its records with timers last. So
// wherever a crash interrupts the two, the changelog has no data without its timer.
func (c Changes) Puts(yield func(key, value []byte) bool) {
	var value []byte
	for _, in := range [...]space{spaceTimers, spaceData} {
		for _, e := range c.entries {
			if len(e.value()) > 0 && e.key()[0] == in {
				value = appendLogged(value[:0], e.value())
				if !yield(e.key(), value) {
					return
				}
			}
		}
	}
}

// Deletes yields changelog records with null values.
func (c Changes) Deletes(yield func(key, value []byte) bool) {
	for _, in := range [...]space{spaceData, spaceTimers} {
		for _, entries := range [...][]entry{c.entries, c.transient} {
			for _, e := range entries {
				if len(e.value()) == 0 && e.key()[0] == in && !yield(e.key(), nil) {
					return
				}
			}
		}
	}
}

// ScanLogged yields the whole store as changelog records, which are valid during the call.
func (s *Store) ScanLogged(yield func(key, value []byte) bool) (err error) {
	var key, value []byte
	more := true
	for in := space(0); in < spaceCount && more && err == nil; in++ {
		err = s.scan(in, Range{}, func(rest, stored []byte) bool {
			key, value = append(append(key[:0], in), rest...), appendLogged(value[:0], stored)
			more = yield(key, value)
			return more
		})
	}
	return err
}

// HoldsLogged reports whether the store has a value for the key of a changelog record.
func (s *Store) HoldsLogged(key []byte) (bool, error) {
	if len(key) == 0 || len(key) > maxKeySize {
		return false, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, err := s.read(key)
	return len(stored) > 0, err
}

var errForeignChangelog = errors.New("the record was not written by wasmstreams; if Kafka Streams or another program uses this topic, choose another application.id")

// ParseChangelogRecord returns the stored form in a changelog record, which is nil for a delete.
func ParseChangelogRecord(key, value []byte) ([]byte, error) {
	// A newer format may have other keys, so its version is looked at first.
	if rest, ours := bytes.CutPrefix(value, changelogMagic); ours && len(rest) > 0 && rest[0] > changelogVersion {
		return nil, fmt.Errorf("the record has changelog format %d, and this release reads format %d; run a newer wasmstreams", rest[0], changelogVersion)
	}
	if len(key) == 0 || key[0] >= spaceCount || len(key) > maxKeySize {
		return nil, errForeignChangelog
	}
	if value == nil {
		return nil, nil
	}
	if len(value) <= changelogHeaderSize || !bytes.HasPrefix(value, changelogMagic) {
		return nil, errForeignChangelog
	}
	format, value := value[changelogHeaderSize-1], value[changelogHeaderSize:]
	kind := abi.Kind(value[0] &^ (flagStamped | flagVersioned))
	if kind != abi.KindBytes && kind != abi.KindDocument || len(value) < headerSize(value[0]) || format != formatOf(value) {
		return nil, errForeignChangelog
	}
	return value, nil
}

// LoggedKey returns the key of the entry that a changelog record changes. isData is false for a timer or a note.
func LoggedKey(key []byte) (entry []byte, isData bool) {
	return bytes.CutPrefix(key, []byte{spaceData})
}

// Apply writes a committed changelog record to the store, as when the store is restored.
func (s *Store) Apply(key, value []byte) error {
	value, err := ParseChangelogRecord(key, value)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	hash := hashKey(key)
	e, index := s.table.find(hash, key)
	if disk := s.diskStateOf(key, e); value != nil || disk != diskLacks {
		s.set(hash, e, index, key, value, status{round: s.table.round(), disk: disk})
	} else if e != nil {
		s.forget(e, index)
	}
	return nil
}
