package state

import (
	"bytes"
	"errors"

	"github.com/dgraph-io/badger/v4"
)

// rangeCursor walks the keys on disk from low up to high, or in reverse. It stops at deleted keys too.
//
// By default, Badger's iterator skips deleted keys until it has found two live ones, however far beyond the range they
// are. After many deletes in any store, that would make every short scan a long one.
type rangeCursor struct {
	disk      *disk
	it        *badger.Iterator
	low, high []byte
	reverse   bool

	// valid says that the cursor is at key.
	valid, deleted bool
	key, scratch   []byte
}

func (d *disk) openRange(low, high []byte, reverse bool) *rangeCursor {
	opts, start := badger.IteratorOptions{Reverse: reverse, AllVersions: true}, high
	if !reverse {
		// The narrower the prefix, the fewer tables Badger opens.
		shared := 0
		for shared < min(len(low), len(high)) && low[shared] == high[shared] {
			shared++
		}
		opts.Prefix, start = low[:shared], low
	}
	c := &rangeCursor{disk: d, it: d.latest.NewIterator(opts), low: low, high: high, reverse: reverse}
	c.it.Seek(start)
	if reverse {
		c.key = append(c.key, high...)
	}
	c.next()
	return c
}

// next moves to the following key. Badger gives the versions of a key newest first, or in reverse oldest first.
func (c *rangeCursor) next() {
	for c.isAtKey() {
		c.it.Next()
	}
	c.valid = c.it.Valid() && bytes.Compare(c.it.Item().Key(), c.low) >= 0 && bytes.Compare(c.it.Item().Key(), c.high) < 0
	if !c.valid {
		return
	}
	c.key, c.deleted = c.it.Item().KeyCopy(c.key), c.it.Item().IsDeletedOrExpired()
	for c.reverse && c.isAtKey() {
		c.deleted = c.it.Item().IsDeletedOrExpired()
		c.it.Next()
	}
}

// jumpTo moves the cursor so that next continues after key.
func (c *rangeCursor) jumpTo(key []byte) {
	c.it.Seek(key)
	c.key = key
}

func (c *rangeCursor) isAtKey() bool { return c.it.Valid() && bytes.Equal(c.it.Item().Key(), c.key) }

func (c *rangeCursor) value() (value []byte, err error) {
	if c.reverse {
		// In reverse, next has already moved the iterator past the key, to find its newest version.
		return c.disk.get(c.key)
	}
	c.scratch, err = c.disk.value(c.it.Item(), c.scratch)
	if errors.Is(err, errValueMissing) {
		// The janitor has moved the value since the iterator came to it.
		return c.disk.get(c.key)
	}
	return c.scratch, c.disk.failed("read", err)
}

func (c *rangeCursor) close() { c.it.Close() }
