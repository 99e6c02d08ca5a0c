package state

import "math/bits"

// diskState is what a pending entry knows about its key's value on disk. Most windows and timers are created and
// deleted between two checkpoints. If the disk is known to lack the key, the delete need not be cached or written.
type diskState byte

const (
	diskUnknown diskState = iota
	diskLacks
	// diskHas and above say that the disk has a value. The state minus diskHas is the bit length of the value's size.
	diskHas
)

// valueSize estimates the size of the value on disk, to within 50%. d must be diskHas or above.
func (d diskState) valueSize() int { return 3 << (d - diskHas) / 4 }

// diskStateOf returns the diskState for a change made now to key. e is the key's entry, or nil.
func (s *Store) diskStateOf(key []byte, e entry) diskState {
	switch {
	case e == nil && (!s.onlyOnDisk || s.filter.lacks(key)):
		return diskLacks
	case e == nil:
		return diskUnknown
	case e.round() == s.table.round():
		return e.diskState()
	case len(e.value()) > 0:
		return diskHas + diskState(bits.Len(uint(len(e.value()))))
	case s.table.isFrozen(e):
		// e is a delete that a checkpoint is still writing, so the disk may still have a value.
		return diskUnknown
	default:
		return diskLacks
	}
}
