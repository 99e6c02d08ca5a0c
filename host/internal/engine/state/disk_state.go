package state

import "math/bits"

// diskState is what a pending entry knows of the value that it replaces on disk. Most windows and
// timers come and go between two checkpoints, and this spares their deletes both the cache and the disk.
type diskState byte

const (
	diskUnknown diskState = iota
	diskLacks
	// diskHas is followed by one state for each doubling of the value's size.
	diskHas
)

// valueSize is right to within a half, for diskHas and above.
func (d diskState) valueSize() int { return 3 << (d - diskHas) / 4 }

// diskStateOf is that of a change made now to key, whose entry e may be nil.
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
		// The disk may have a value until that delete is written.
		return diskUnknown
	default:
		return diskLacks
	}
}
