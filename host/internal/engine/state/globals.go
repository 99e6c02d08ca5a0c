package state

import (
	"strconv"
	"strings"
)

// OpenGlobal opens a global store of that name. Several may be open at once, as while one replaces another, so each has
// a number in its ID. OpenGlobal picks the closed store that has read furthest, or else creates one.
func (c *Cache) OpenGlobal(name string) *Store {
	db := c.db
	db.mu.Lock()
	defer db.mu.Unlock()
	var record *saved
	for id, s := range db.stores {
		fits := id.Partition == GlobalPartition && s.open == nil && strings.HasPrefix(id.Name, name+"#")
		if fits && (record == nil || s.Checkpoint.sum() > record.Checkpoint.sum()) {
			record = s
		}
	}
	if record == nil {
		db.lastKeyspace++
		record = &saved{ID: globalID(name, db.lastKeyspace), Keyspace: db.lastKeyspace}
		db.stores[record.ID] = record
	}
	return c.open(record, Options{})
}

// globalID numbers a global store by the keyspace that it has when it is named. The ID is unique, since a store's
// keyspace only ever rises, and no later store gets a lower one.
func globalID(name string, keyspace uint32) ID {
	return ID{Name: name + "#" + strconv.FormatUint(uint64(keyspace), 10), Partition: GlobalPartition}
}

// UnnumberedGlobal returns the origin of a global store from a release that did not number them.
func (c *Cache) UnnumberedGlobal(name string) (origin string, found bool) {
	c.db.mu.Lock()
	defer c.db.mu.Unlock()
	record := c.db.stores[ID{Name: name, Partition: GlobalPartition}]
	if record == nil {
		return "", false
	}
	return record.Checkpoint.Origin, true
}

// RenameGlobal gives the store that UnnumberedGlobal found under from a new name and origin, so that
// OpenGlobal(to) can open it.
func (c *Cache) RenameGlobal(from, to, origin string) error {
	db := c.db
	db.mu.Lock()
	defer db.mu.Unlock()
	old := db.stores[ID{Name: from, Partition: GlobalPartition}]
	if old == nil {
		return nil
	}
	record := &saved{ID: globalID(to, old.Keyspace), Keyspace: old.Keyspace, Checkpoint: old.Checkpoint.clone(), lastUsed: old.lastUsed}
	record.Checkpoint.Origin = origin
	renamed, err := record.change()
	if err != nil {
		return err
	}
	if err := db.disk.writeAtomically([]change{{key: old.key()}, renamed}); err != nil {
		return err
	}
	delete(db.stores, old.ID)
	db.stores[record.ID] = record
	return nil
}

// Take moves an open store from its cache to c. The goroutines of both caches must not use them meanwhile.
func (c *Cache) Take(s *Store) {
	s.cache.remove(s)
	s.cache = c
	c.add(s)
}

// Remove closes the store and deletes it.
func (s *Store) Remove() error {
	s.Discard()
	s.cache.remove(s)
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	delete(s.db.stores, s.ID)
	return s.db.retire(s.saved.Keyspace, change{key: s.saved.key()})
}

// RemoveClosedGlobals deletes every global store that is not open.
func (db *DB) RemoveClosedGlobals() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	for id, s := range db.stores {
		if id.Partition != GlobalPartition || s.open != nil {
			continue
		}
		if err := db.retire(s.Keyspace, change{key: s.key()}); err != nil {
			return err
		}
		delete(db.stores, id)
	}
	return nil
}
