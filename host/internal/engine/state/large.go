package state

import (
	"errors"

	"github.com/dgraph-io/badger/v4"
)

// Format 1 of the state directory put values of valueThreshold or more in Badger's own value log, where they stay
// until they are overwritten. Badger's garbage collection of that log can bring deleted keys back. So such a value
// lies under a second key, largeKey(owner), and counts only while the owner has userMetaLarge. A second key that comes
// back is then only garbage.
const userMetaLarge = 1

func largeKey(owner []byte) []byte { return append([]byte{prefixLarge}, owner...) }

var errValueMissing = errors.New("a value is missing")

// refOf returns the reference into the value log that item holds. The item must have userMetaInValueLog.
func refOf(item *badger.Item) (ref valueRef, err error) {
	err = item.Value(func(value []byte) (err error) {
		ref, err = parseValueRef(value)
		return err
	})
	return ref, err
}

// value copies the value of item, wherever it lies, to dst.
func (d *disk) value(item *badger.Item, dst []byte) (value []byte, err error) {
	switch item.UserMeta() {
	case userMetaInValueLog:
		ref, err := refOf(item)
		if err != nil {
			return nil, err
		}
		return d.values.read(ref, dst)
	case userMetaLarge:
		item, err = d.latest.Get(largeKey(item.Key()))
		if errors.Is(err, badger.ErrKeyNotFound) {
			return nil, errValueMissing
		} else if err != nil {
			return nil, err
		}
	}
	if value, err = item.ValueCopy(dst[:0]); err == nil && len(value) == 0 {
		// When Badger cannot read its value log, it logs the error and returns an empty value.
		err = errValueMissing
	}
	return value, err
}

// deleteOrphans deletes those of the large values whose owners are gone or no longer have userMetaLarge. The check runs
// in the writer, so that no write comes between the check and the delete.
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
