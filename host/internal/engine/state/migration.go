package state

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/wasmstreams/wasmstreams/abi"
)

// Each value, timer and note carries the version of the store that wrote it. A read converts an old value, but does
// not store the result. Only a write changes the version, and it changes the value with it, so no crash or replay
// can migrate a value twice.

// Migration gives a store's version, and says what to do with values that older versions wrote.
type Migration struct {
	Version int64
	// Keep takes old values as they are. Empty hides them, and old timers and history too.
	Keep, Empty bool
	// Convert replaces the kind and value of each entry, or fails. It runs on the goroutine that
	// reads, and must not use the store. Without it, reading an old value is an error.
	Convert func([]Entry) error
}

// Entry is a value to migrate. A result of KindNull deletes it.
type Entry struct {
	Key, Value []byte
	Kind       abi.Kind
	// Version is the version of the store that wrote the value.
	Version int64
}

// ErrOtherVersion means that a read met a value which it cannot bring to the store's version.
var ErrOtherVersion = errors.New("the store is being migrated")

// SetMigration sets the version that the store writes, and that reads convert to. A store opens with version 1.
func (s *Store) SetMigration(m Migration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m.Version = max(1, m.Version)
	s.migration = m
}

// entry returns the plugin's value in f, if f holds one. A timer or a private entry holds none, and a change in
// the history may hold one.
func (f *form) entry(in space, key []byte) (e Entry, holds bool) {
	if in == spaceData {
		return Entry{Key: key, Value: f.value, Kind: f.kind, Version: f.version}, !bytes.HasPrefix(key, privateFrom)
	}
	key, isChange := changedKey(key)
	if !isChange || len(f.value) == 0 || f.value[0] == forgotten || f.value[0] == byte(abi.KindNull) {
		return e, false
	}
	return Entry{Key: key, Value: f.value[1:], Kind: abi.Kind(f.value[0]), Version: f.version}, true
}

// setEntry is the reverse of entry.
func (f *form) setEntry(in space, e Entry) {
	if in == spaceData {
		f.kind, f.value = e.Kind, e.Value
	} else {
		f.value = append([]byte{byte(e.Kind)}, e.Value...)
	}
}

func (s *Store) otherVersion(f *form) error {
	return fmt.Errorf("%w: %s has an entry of version %d, and version %d is wanted", ErrOtherVersion, s.ID, f.version, s.migration.Version)
}

// migrate changes f, which another version of the store wrote, to what a reader must see.
func (s *Store) migrate(f *form, in space, key []byte, mayConvert bool) error {
	m := &s.migration
	switch e, holds := f.entry(in, key); {
	case f.version > m.Version:
		return s.otherVersion(f)
	case m.Empty:
		*f = form{}
	case m.Keep || !holds:
	case m.Convert == nil || !mayConvert:
		return s.otherVersion(f)
	default:
		entries := []Entry{e}
		if err := m.Convert(entries); err != nil {
			return err
		}
		f.setEntry(in, entries[0])
	}
	return nil
}

// Unconverted reads a store from a goroutine other than the store's own, which may not call Migration.Convert. A read
// that needs a conversion fails with ErrOtherVersion.
type Unconverted struct{ Store *Store }

// Get is Store.Get.
func (u Unconverted) Get(key []byte, now Now, dst []byte) (int, error) {
	return u.Store.get(key, now, dst, false)
}

// Scan is Store.Scan.
func (u Unconverted) Scan(r Range, now Now, visit func(key []byte, kind abi.Kind, value []byte) bool) error {
	return u.Store.scanData(r, now, visit, false)
}

// LoggedEntry returns the value in a changelog record that a migration would convert, if there is one.
func LoggedEntry(key, value []byte) (e Entry, holds bool, err error) {
	stored, err := ParseChangelogRecord(key, value)
	if stored == nil {
		return e, false, err
	}
	var f form
	f.parse(stored)
	e, holds = f.entry(key[0], key[1:])
	return e, holds, nil
}

// Logged returns the changelog record that puts e among a store's data.
func (e Entry) Logged() (key, value []byte) {
	f := form{kind: e.Kind, version: e.Version, value: e.Value}
	return append([]byte{spaceData}, e.Key...), appendLogged(nil, f.appendTo(nil))
}

// HasOtherVersions reports whether anything in the store was written by another version.
func (s *Store) HasOtherVersions() (found bool, err error) {
	for in := space(0); in < spaceCount && !found && err == nil; in++ {
		err = s.scan(in, Range{}, func(_, stored []byte) bool {
			var f form
			f.parse(stored)
			found = f.version != s.migration.Version
			return !found
		})
	}
	return found, err
}

// One step of a Rewriter looks at no more than rewriteVisits keys, and stops once it has collected rewriteBytes.
const (
	rewriteVisits = 2048
	rewriteBytes  = 256 << 10
)

// Rewriter rewrites all the old entries of a store in the store's version, in steps. After a Rollback, use a new one.
type Rewriter struct {
	store *Store
	// spaces lists the spaces that are left to do, and from is the next key in the first of them.
	spaces []space
	from   []byte
	// Rewritten counts the values and timers so far.
	Rewritten int64
}

// NewRewriter returns a Rewriter for store. It starts with the timers, because until those that a migration hides are
// deleted, every scan for due timers has to pass them.
func NewRewriter(store *Store) *Rewriter {
	return &Rewriter{store: store, spaces: []space{spaceTimers, spaceData}}
}

// Done reports whether nothing old is left.
func (r *Rewriter) Done() bool { return len(r.spaces) == 0 }

// oldForm is a copy of a key and its value, which a Rewriter or Expire is about to rewrite.
type oldForm struct {
	key []byte
	form
}

// Step rewrites up to limit values or timers. If one cannot be converted, it changes none.
func (r *Rewriter) Step(now Now, limit int) error {
	s, in := r.store, r.spaces[0]
	page, next, err := r.nextPage(limit)
	if err == nil {
		err = s.migratePage(in, page, now)
	}
	if err != nil {
		return err
	}
	defer s.Keep()
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range page {
		if err := s.writeForm(in, page[i].key, &page[i].form); err != nil {
			return err
		}
	}
	r.from, r.Rewritten = next, r.Rewritten+int64(len(page))
	if next == nil {
		r.spaces = r.spaces[1:]
	}
	return nil
}

// nextPage returns up to limit entries of other versions, and the key to continue from, or nil at the end of the space.
func (r *Rewriter) nextPage(limit int) (page []oldForm, next []byte, err error) {
	visits, size := 0, 0
	err = r.store.scan(r.spaces[0], Range{From: r.from}, func(key, stored []byte) bool {
		if len(page) >= limit || visits >= rewriteVisits || size >= rewriteBytes {
			next = append([]byte{}, key...)
			return false
		}
		visits++
		var f form
		f.parse(stored)
		if f.version != r.store.migration.Version {
			f.value = bytes.Clone(f.value)
			page, size = append(page, oldForm{append([]byte{}, key...), f}), size+len(key)+len(stored)
		}
		return true
	})
	return page, next, err
}

// migratePage is migrate for a whole page, with one call to Convert.
func (s *Store) migratePage(in space, page []oldForm, now Now) error {
	m := &s.migration
	var entries []Entry
	var owners []*form
	for i := range page {
		f := &page[i].form
		switch e, holds := f.entry(in, page[i].key); {
		case f.version > m.Version:
			return s.otherVersion(f)
		case m.Empty || s.expired(f, now):
			f.kind = abi.KindNull
		case m.Keep || !holds:
		case m.Convert == nil:
			return s.otherVersion(f)
		default:
			entries, owners = append(entries, e), append(owners, f)
		}
		f.version = m.Version
	}
	if entries == nil {
		return nil
	}
	if err := m.Convert(entries); err != nil {
		return err
	}
	for i, f := range owners {
		f.setEntry(in, entries[i])
	}
	return nil
}
