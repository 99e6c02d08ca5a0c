package state

// undoLog holds what the writes since the last Keep replaced.
type undoLog struct {
	steps []undoStep
	bytes []byte
	// cost is what those writes add to a transaction.
	cost int
}

type undoStep struct {
	keyLen, valueLen int32
	flags            byte
	cached           bool
}

func (u *undoLog) remember(key []byte, old entry) {
	step := undoStep{keyLen: int32(len(key))}
	u.bytes = append(u.bytes, key...)
	if old != nil {
		step.valueLen, step.flags, step.cached = int32(len(old.value())), old[0], true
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
	if cap(u.bytes) > 4*chunkSize {
		*u = undoLog{}
	}
	u.steps, u.bytes, u.cost = u.steps[:0], u.bytes[:0], 0
}

// Undo takes back every write since the last Keep.
func (s *Store) Undo() {
	defer s.Keep()
	s.mu.Lock()
	defer s.mu.Unlock()
	rest := s.undo.bytes
	for i := len(s.undo.steps) - 1; i >= 0; i-- {
		step := s.undo.steps[i]
		start := len(rest) - int(step.keyLen+step.valueLen)
		key, value := rest[start:][:step.keyLen], rest[start:][step.keyLen:]
		rest = rest[:start]

		hash := hashKey(key)
		e, index := s.table.find(hash, key)
		if step.flags&flagPending == 0 {
			s.reorder(key, false)
		}
		if step.cached {
			s.set(hash, e, index, key, value, step.flags)
		} else {
			s.countPending(-1, key, e.value())
			s.table.remove(e, index)
		}
	}
}
