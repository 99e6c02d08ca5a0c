package state

import (
	"errors"

	"github.com/dgraph-io/badger/v4"
)

// A value of valueThreshold or more goes to Badger's value log. When Badger
// collects that log, it writes back old versions of deleted keys too, and a
// later compaction can drop their tombstones. So such a value lies under a key
// of its own, which counts only while its owner is marked. What comes back there is only garbage.
const userMetaLarge = 1

func largeKey(owner []byte) []byte { return append([]byte{prefixLarge}, owner...) }

// putIndirectly puts a large value before its owner's mark, and any other as it is.
func (d *disk) putIndirectly(c change, put func(change) error) error {
	if len(c.value) < valueThreshold {
		if d.dir == "" {
			d.largeInMemory.Delete(string(c.key))
		}
		return put(c)
	}
	if d.dir == "" {
		d.largeInMemory.Store(string(c.key), c.value)
	} else if err := put(change{key: largeKey(c.key), value: c.value}); err != nil {
		return err
	}
	return put(change{key: c.key, value: []byte{1}, userMeta: userMetaLarge})
}

var errValueMissing = errors.New("a value is missing")

// value copies the value of item, wherever it lies, to dst.
func (d *disk) value(item *badger.Item, dst []byte) (value []byte, err error) {
	if item.UserMeta() == userMetaLarge {
		if held, ok := d.largeInMemory.Load(string(item.Key())); ok {
			return append(dst[:0], held.([]byte)...), nil
		}
		item, err = d.latest.Get(largeKey(item.Key()))
		if errors.Is(err, badger.ErrKeyNotFound) {
			return nil, errValueMissing
		} else if err != nil {
			return nil, err
		}
	}
	if value, err = item.ValueCopy(dst[:0]); err == nil && len(value) == 0 {
		// Badger only logs a value log that it cannot read.
		err = errValueMissing
	}
	return value, err
}

// deleteOrphans deletes those of the large values whose owners are not marked.
// The writer checks them, so that no write comes between the check and the delete.
func (d *disk) deleteOrphans(large []change) error {
	if err := d.checkSpace(large); err != nil {
		return err
	}
	return d.enqueue(func() error {
		var orphans []change
		for _, c := range large {
			owner, err := d.latest.Get(c.key[1:])
			if errors.Is(err, badger.ErrKeyNotFound) || err == nil && owner.UserMeta() != userMetaLarge {
				orphans = append(orphans, c)
			} else if err != nil {
				return d.failed("read", err)
			}
		}
		if len(orphans) == 0 {
			return nil
		}
		return d.load(orphans)
	}).wait()
}
