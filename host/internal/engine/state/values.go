package state

import (
	"bytes"
	"cmp"
	"sync"

	"github.com/wasmstreams/wasmstreams/abi"
)

// Now holds the readings of both clocks, in epoch milliseconds.
type Now struct{ Stream, Wall int64 }

func (s *Store) clock(now Now) int64 {
	if s.opts.WallClock {
		return now.Wall
	}
	return now.Stream
}

func (s *Store) expired(f *form, now Now) bool {
	return f.stamped && s.opts.TTL > 0 && s.clock(now)-f.stamp >= s.opts.TTL.Milliseconds()
}

// decode sets f to what a reader sees of stored. f gets KindNull if the value is absent or has expired.
func (s *Store) decode(f *form, in space, key, stored []byte, now Now, mayConvert bool) error {
	if len(stored) == 0 {
		*f = form{}
		return nil
	}
	f.parse(stored)
	if s.expired(f, now) {
		*f = form{}
	} else if f.version != s.migration.Version {
		return s.migrate(f, in, key, mayConvert)
	}
	return nil
}

// find sets f to the value of key. The caller must unlock held, also after an error, and f is valid until then. Every
// thread reads a global, so a global store takes only the read lock if it can.
func (s *Store) find(f *form, in space, key []byte, now Now, mayConvert bool) (held sync.Locker, err error) {
	if s.ID.Partition == GlobalPartition {
		s.mu.RLock()
		if stored, done := s.readShared(in, key); done {
			return s.mu.RLocker(), s.decode(f, in, key, stored, now, mayConvert)
		}
		s.mu.RUnlock()
	}
	s.mu.Lock()
	if in == spaceData && len(key) > abi.MaxStoreKeySize {
		return &s.mu, nil
	}
	stored, err := s.read(s.fullKey(in, key))
	if err != nil {
		return &s.mu, err
	}
	return &s.mu, s.decode(f, in, key, stored, now, mayConvert)
}

// Get copies the kind of key's value and then the value into dst, if they fit.
// It returns their size, or abi.NotFound.
func (s *Store) Get(key []byte, now Now, dst []byte) (int, error) { return s.get(key, now, dst, true) }

func (s *Store) get(key []byte, now Now, dst []byte, mayConvert bool) (int, error) {
	var f form
	held, err := s.find(&f, spaceData, key, now, mayConvert)
	defer held.Unlock()
	if err != nil || f.kind == abi.KindNull {
		return abi.NotFound, err
	}
	if len(f.value) < len(dst) {
		dst[0] = byte(f.kind)
		copy(dst[1:], f.value)
	}
	return 1 + len(f.value), nil
}

// Load returns a copy of what Get would write, or nil.
func (s *Store) Load(key []byte, now Now) ([]byte, error) {
	var f form
	held, err := s.find(&f, spaceData, key, now, true)
	defer held.Unlock()
	if err != nil || f.kind == abi.KindNull {
		return nil, err
	}
	return append(append(make([]byte, 0, 1+len(f.value)), byte(f.kind)), f.value...), nil
}

// Put sets the value of key, which is at most abi.MaxStoreKeySize long. KindNull deletes.
func (s *Store) Put(key []byte, kind abi.Kind, value []byte, now Now) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writeForm(spaceData, key, &form{kind: kind, stamped: s.opts.TTL > 0, stamp: s.clock(now), version: s.migration.Version, value: value})
}

func (s *Store) writeForm(in space, key []byte, f *form) error {
	s.value = f.appendTo(s.value[:0])
	return s.write(s.fullKey(in, key), s.value)
}

// Scan visits the values in r while visit returns true. Visit must not use the
// store, nor keep what it is given.
func (s *Store) Scan(r Range, now Now, visit func(key []byte, kind abi.Kind, value []byte) bool) error {
	return s.scanData(r, now, visit, true)
}

func (s *Store) scanData(r Range, now Now, visit func(key []byte, kind abi.Kind, value []byte) bool, mayConvert bool) error {
	var failed error
	err := s.scan(spaceData, r, func(key, stored []byte) bool {
		var f form
		failed = s.decode(&f, spaceData, key, stored, now, mayConvert)
		return failed == nil && (f.kind == abi.KindNull || visit(key, f.kind, f.value))
	})
	return cmp.Or(err, failed)
}

// sweep is how far Expire has come.
type sweep struct {
	running bool
	from    []byte
	started int64
}

// Expire deletes expired values, looking at no more than limit values in one call. Reads hide expired values anyway, so
// a pass over the store starts only every half TTL. That costs a few visits for each write, and needs no index.
func (s *Store) Expire(now Now, limit int) error {
	clock := s.clock(now)
	if s.opts.TTL == 0 || clock < 0 {
		return nil
	}
	if !s.sweep.running {
		if s.sweep.started != 0 && clock-s.sweep.started < max(1, s.opts.TTL.Milliseconds()/2) {
			return nil
		}
		s.sweep = sweep{running: true, started: clock}
	}

	var rewrites []oldForm
	var next []byte
	err := s.scan(spaceData, Range{From: s.sweep.from}, func(key, stored []byte) bool {
		limit--
		if limit < 0 {
			next = append([]byte{}, key...)
			return false
		}
		var f form
		f.parse(stored)
		if s.expired(&f, now) {
			rewrites = append(rewrites, oldForm{key: bytes.Clone(key)})
		} else if !f.stamped {
			// A value from before the store had a TTL starts to age now. It keeps its version.
			f.stamped, f.stamp, f.value = true, clock, bytes.Clone(f.value)
			rewrites = append(rewrites, oldForm{bytes.Clone(key), f})
		}
		return true
	})
	s.sweep.from, s.sweep.running = next, next != nil
	defer s.Keep()
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; err == nil && i < len(rewrites); i++ {
		err = s.writeForm(spaceData, rewrites[i].key, &rewrites[i].form)
	}
	return err
}

// SetTimer adds key to the store's timers, or removes it if set is false. Plugins and queries do not see timers as
// data. note is stored with the timer, for the host's own use.
func (s *Store) SetTimer(key, note []byte, set bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key = s.fullKey(spaceTimers, key)
	if !set {
		return s.write(key, nil)
	}
	f := form{kind: abi.KindBytes, version: s.migration.Version, value: note}
	s.value = f.appendTo(s.value[:0])
	if e, _ := s.table.find(hashKey(key), key); e != nil && bytes.Equal(e.value(), s.value) {
		return nil
	}
	return s.write(key, s.value)
}

// ScanTimers is Scan for the keys of SetTimer.
func (s *Store) ScanTimers(r Range, visit func(key, note []byte) bool) error {
	var failed error
	err := s.scan(spaceTimers, r, func(key, stored []byte) bool {
		var f form
		failed = s.decode(&f, spaceTimers, key, stored, Now{}, true)
		return failed == nil && (f.kind == abi.KindNull || visit(key, f.value))
	})
	return cmp.Or(err, failed)
}

// SetNote stores a note: data for the host's own use, kept among the timers under a key that no timer
// has. A nil note removes it.
func (s *Store) SetNote(key, note []byte) error { return s.SetTimer(key, note, note != nil) }

// Note returns what SetNote was last given, or nil.
func (s *Store) Note(key []byte) ([]byte, error) {
	var f form
	held, err := s.find(&f, spaceTimers, key, Now{}, true)
	defer held.Unlock()
	if err != nil || f.kind == abi.KindNull {
		return nil, err
	}
	return bytes.Clone(f.value), nil
}
