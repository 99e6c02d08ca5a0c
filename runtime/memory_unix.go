//go:build unix

package runtime

import "golang.org/x/sys/unix"

// An addressSpace is reserved once, outside Go's heap. Growing copies nothing,
// only touched pages take RAM, and release returns them at once.
type addressSpace struct {
	reserved []byte
	usable   int
}

func reserve(limit int) (addressSpace, error) {
	reserved, err := unix.Mmap(-1, 0, limit, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return addressSpace{reserved: reserved}, err
}

func (s *addressSpace) grow(size int) ([]byte, error) {
	if size > s.usable {
		if err := unix.Mprotect(s.reserved[s.usable:size], unix.PROT_READ|unix.PROT_WRITE); err != nil {
			return nil, err
		}
		s.usable = size
	}
	return s.reserved[:size:size], nil
}

func (s *addressSpace) release() error {
	reserved := s.reserved
	*s = (addressSpace{})
	if reserved == nil {
		return nil
	}
	return unix.Munmap(reserved)
}
