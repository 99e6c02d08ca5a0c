//go:build !unix

package runtime

// An addressSpace lives on Go's heap, and moves as it grows.
type addressSpace struct {
	bytes []byte
	limit int
}

func reserve(limit int) (addressSpace, error) { return addressSpace{limit: limit}, nil }

func (s *addressSpace) grow(size int) ([]byte, error) {
	if size > len(s.bytes) {
		larger := make([]byte, min(max(size, 2*len(s.bytes)), s.limit))
		copy(larger, s.bytes)
		s.bytes = larger
	}
	return s.bytes[:size:size], nil
}

func (s *addressSpace) release() error {
	s.bytes = nil
	return nil
}
