package runtime

import "fmt"

// linearMemory is a guest's memory. It implements wazero's LinearMemory.
type linearMemory struct {
	bytes   []byte
	limit   uint64
	space   addressSpace
	refused bool // the running call asked for more than it could have
}

// open reserves the address space and allocates the initial memory in advance, since wazero panics if that allocation
// fails.
func (m *linearMemory) open(initial, limit int64) (err error) {
	m.limit = uint64(limit)
	if m.space, err = reserve(int(limit)); err == nil {
		m.bytes, err = m.space.grow(int(initial))
	}
	if err != nil {
		return fmt.Errorf("reserving %s for its memory: %w; lower the memory limit", byteSize(limit), err)
	}
	return nil
}

// Reallocate returns nil when memory cannot grow, and memory.grow then fails.
func (m *linearMemory) Reallocate(size uint64) []byte {
	if size <= m.limit {
		if bytes, err := m.space.grow(int(size)); err == nil {
			m.bytes = bytes
			return bytes
		}
	}
	m.refused = true
	return nil
}

// Free does nothing. The memory is freed by close, which runs even if wazero failed before it could call Free.
func (*linearMemory) Free() {}

func (m *linearMemory) close() error {
	m.bytes = nil
	return m.space.release()
}
