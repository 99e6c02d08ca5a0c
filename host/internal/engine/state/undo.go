package state

import "slices"

// undoLog holds what some writes replaced.
type undoLog struct {
	steps []undoStep
	bytes []byte
	// cost is what those writes add to a transaction.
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

// Keep ends the writes that Undo can take back.
func (s *Store) Keep() {
	u := &s.undo
	if len(u.steps) > 0 {
		s.mu.Lock()
		s.charge()
		s.mu.Unlock()
	}
	u.reset()
}

// maxSparseUses is how often in a row a log may be mostly empty before it gives back its memory.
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

// rememberCommitted notes what a key's first write since the last commit replaces.
// Unless that is pending, the disk has it.
func (s *Store) rememberCommitted(key []byte, old entry) {
	switch {
	case !s.table.isPending(old):
		s.rollback.remember(key, nil)
	case old[0]&flagUncommitted == 0:
		s.rollback.remember(key, old)
	}
}

// Committed ends the writes that Rollback can take back, once Kafka has them.
func (s *Store) Committed() { s.rollback.reset() }

// Rollback takes the store back to its last commit. Going back to the checkpoint
// instead would need the changelog, whose loss may be the very cause.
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
		// Undo may have been here before a rollback.
		case s.table.isPending(e):
			s.forget(e, index)
		}
	}
}
