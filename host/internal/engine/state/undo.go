package state

import "slices"

// undoLog holds the entries that a series of writes replaced, so that the writes can be taken back.
type undoLog struct {
	steps []undoStep
	bytes []byte
	// cost is the sum of the writeCosts of those writes. Only a global store counts it.
	cost       int
	sparseUses int
}

type undoStep struct {
	keyLen, valueLen int32
	status           status
	cached           bool
}

func (u *undoLog) remember(key []byte, old entry) {
	step := undoStep{keyLen: int32(len(key))}
	u.bytes = append(u.bytes, key...)
	if old != nil {
		step.valueLen, step.status, step.cached = int32(len(old.value())), old.status(), true
		u.bytes = append(u.bytes, old.value()...)
	}
	u.steps = append(u.steps, step)
}

// Keep accepts the writes so far, so that Undo no longer takes them back.
func (s *Store) Keep() {
	u := &s.undo
	if len(u.steps) > 0 {
		s.mu.Lock()
		s.charge()
		s.mu.Unlock()
	}
	u.reset()
}

// maxSparseUses is how many times in a row an undoLog may be mostly empty at a reset before it frees its memory.
const maxSparseUses = 16

func (u *undoLog) reset() {
	u.sparseUses++
	if cap(u.bytes) <= 4*max(chunkSize, len(u.bytes)) {
		u.sparseUses = 0
	} else if u.sparseUses > maxSparseUses {
		*u = undoLog{}
	}
	u.steps, u.bytes, u.cost = u.steps[:0], u.bytes[:0], 0
}

// Undo takes back every write since the last Keep.
func (s *Store) Undo() {
	defer s.Keep()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.takeBack(&s.undo)
}

// rememberCommitted notes, for Rollback, the entry that a key's first write since the last commit replaces. Only a
// pending entry is copied, since the disk has any other.
func (s *Store) rememberCommitted(key []byte, old entry) {
	switch {
	case !s.table.isPending(old):
		s.rollback.remember(key, nil)
	case old[0]&flagUncommitted == 0:
		s.rollback.remember(key, old)
	}
}

// Committed says that Kafka has the writes so far, so that Rollback no longer takes them back.
func (s *Store) Committed() { s.rollback.reset() }

// Rollback takes the store back to its last commit. Going back to the checkpoint instead would need the changelog, and
// a lost changelog may be the reason that the commit failed.
func (s *Store) Rollback() {
	s.Undo()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.takeBack(&s.rollback)
	s.relyOnDisk()
	s.rollback, s.uncommitted, s.sweep = undoLog{}, nil, sweep{}
	s.charge()
}

func (s *Store) takeBack(log *undoLog) {
	rest := log.bytes
	for _, step := range slices.Backward(log.steps) {
		start := len(rest) - int(step.keyLen+step.valueLen)
		key, value := rest[start:][:step.keyLen], rest[start:][step.keyLen:]
		rest = rest[:start]

		hash := hashKey(key)
		e, index := s.table.find(hash, key)
		switch {
		case step.cached:
			s.set(hash, e, index, key, value, step.status)
		// During a Rollback, Undo may already have removed the entry, or made it clean again.
		case s.table.isPending(e):
			s.forget(e, index)
		}
	}
}
