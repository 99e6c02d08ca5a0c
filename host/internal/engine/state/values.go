package state

import (
	"bytes"
	"encoding/binary"

	"github.com/wasmstreams/wasmstreams/abi"
)

// The stored form of a value is one byte that holds its kind and flagStamped,
// the time of its last write if stamped (8 bytes, big-endian), then the value.
const (
	flagStamped = 0x80
	stampSize   = 8
)

// Now holds the readings of both clocks, in epoch milliseconds.
type Now struct{ Stream, Wall int64 }

func (s *Store) clock(now Now) int64 {
	if s.opts.WallClock {
		return now.Wall
	}
	return now.Stream
}

// decode returns KindNull for a value that is absent or has expired.
func (s *Store) decode(stored []byte, now Now) (abi.Kind, []byte) {
	if len(stored) == 0 {
		return abi.KindNull, nil
	}
	if stored[0]&flagStamped == 0 {
		return abi.Kind(stored[0]), stored[1:]
	}
	written := int64(binary.BigEndian.Uint64(stored[1:]))
	if s.opts.TTL > 0 && s.clock(now)-written >= s.opts.TTL.Milliseconds() {
		return abi.KindNull, nil
	}
	return abi.Kind(stored[0] &^ flagStamped), stored[1+stampSize:]
}

// Get copies the kind of key's value and then the value into dst, if they fit.
// It returns their size, or abi.NotFound.
func (s *Store) Get(key []byte, now Now, dst []byte) (int, error) {
	if len(key) > abi.MaxStoreKeySize {
		return abi.NotFound, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, err := s.read(s.fullKey(spaceData, key))
	kind, value := s.decode(stored, now)
	if kind == abi.KindNull {
		return abi.NotFound, err
	}
	if len(value) < len(dst) {
		dst[0] = byte(kind)
		copy(dst[1:], value)
	}
	return 1 + len(value), nil
}

// Load returns a copy of what Get would write, or nil.
func (s *Store) Load(key []byte, now Now) ([]byte, error) {
	size, err := s.Get(key, now, nil)
	if err != nil || size == abi.NotFound {
		return nil, err
	}
	stored := make([]byte, size)
	_, err = s.Get(key, now, stored)
	return stored, err
}

// Put sets the value of key, which is at most abi.MaxStoreKeySize long. KindNull deletes.
func (s *Store) Put(key []byte, kind abi.Kind, value []byte, now Now) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.value = s.value[:0]
	switch {
	case kind == abi.KindNull:
	case s.opts.TTL > 0:
		s.value = binary.BigEndian.AppendUint64(append(s.value, byte(kind)|flagStamped), uint64(s.clock(now)))
		s.value = append(s.value, value...)
	default:
		s.value = append(append(s.value, byte(kind)), value...)
	}
	return s.write(s.fullKey(spaceData, key), s.value)
}

// Scan visits the values in r while visit returns true. Visit must not use the
// store, nor keep what it is given.
func (s *Store) Scan(r Range, now Now, visit func(key []byte, kind abi.Kind, value []byte) bool) error {
	return s.scan(spaceData, r, func(key, stored []byte) bool {
		kind, value := s.decode(stored, now)
		return kind == abi.KindNull || visit(key, kind, value)
	})
}

// sweep is how far Expire has come.
type sweep struct {
	running bool
	from    []byte
	started int64
}

// Expire deletes expired values, looking at no more than limit of them. Reads
// hide them anyway, so a pass starts only every half TTL: that costs a few
// visits for each write, and needs no index.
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

	type rewrite struct {
		key, value []byte
		kind       abi.Kind
	}
	var rewrites []rewrite
	var next []byte
	err := s.scan(spaceData, Range{From: s.sweep.from}, func(key, stored []byte) bool {
		limit--
		if limit < 0 {
			next = append([]byte{}, key...)
			return false
		}
		// A value from before the store had a TTL starts to age now.
		if kind, value := s.decode(stored, now); kind == abi.KindNull || stored[0]&flagStamped == 0 {
			rewrites = append(rewrites, rewrite{append([]byte{}, key...), append([]byte{}, value...), kind})
		}
		return true
	})
	s.sweep.from, s.sweep.running = next, next != nil
	for i := 0; err == nil && i < len(rewrites); i++ {
		err = s.Put(rewrites[i].key, rewrites[i].kind, rewrites[i].value, now)
	}
	s.Keep()
	return err
}

// SetTimer adds or removes a key among the store's timers, which plugins and
// queries do not see as data. A timer keeps note for the host.
func (s *Store) SetTimer(key, note []byte, set bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key = s.fullKey(spaceTimers, key)
	if !set {
		return s.write(key, nil)
	}
	s.value = append(append(s.value[:0], byte(abi.KindBytes)), note...)
	if e, _ := s.table.find(hashKey(key), key); e != nil && bytes.Equal(e.value(), s.value) {
		return nil
	}
	return s.write(key, s.value)
}

// ScanTimers is Scan for the keys of SetTimer.
func (s *Store) ScanTimers(r Range, visit func(key, note []byte) bool) error {
	return s.scan(spaceTimers, r, func(key, stored []byte) bool { return visit(key, stored[1:]) })
}

// SetNote keeps something for the host among the timers, under a key that none has. Nil removes it.
func (s *Store) SetNote(key, note []byte) error { return s.SetTimer(key, note, note != nil) }

// Note returns what SetNote was last given, or nil.
func (s *Store) Note(key []byte) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, err := s.read(s.fullKey(spaceTimers, key))
	if len(stored) == 0 {
		return nil, err
	}
	return bytes.Clone(stored[1:]), err
}
