package state

import (
	"bytes"
	"context"
	"time"
)

// largeSweepInterval is how often the janitor deletes the large values of format 1 that are no longer used. See large.go.
const largeSweepInterval = 5 * time.Minute

// retire marks a keyspace as garbage, for the janitor to delete. It writes replacement in the same transaction.
func (db *DB) retire(keyspace uint32, replacement change) error {
	mark := change{key: keyspaceKey(prefixGarbage, keyspace), value: []byte{1}}
	if err := db.disk.writeAtomically([]change{mark, replacement}); err != nil {
		return err
	}
	select {
	case db.garbage <- struct{}{}:
	default:
	}
	return nil
}

// runJanitor is the janitor: the goroutine that frees the disk space that no store needs, and builds the stores' filters.
func (db *DB) runJanitor(ctx context.Context) {
	sweep, reclaim := time.NewTicker(largeSweepInterval), time.NewTicker(reclaimInterval)
	defer sweep.Stop()
	defer reclaim.Stop()
	for err := db.deleteRetired(ctx); ctx.Err() == nil; {
		if err != nil {
			db.log.Warn("Deleting old local state failed", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-db.garbage:
		case filter := <-db.filterBuilds:
			db.buildFilter(ctx, filter)
		case <-db.disk.values.filled:
			if err = db.disk.collectValuesIfDue(ctx, 1); err != nil {
				continue
			}
		case <-reclaim.C:
			if err = db.reclaimIfDue(ctx); err != nil {
				continue
			}
		case <-sweep.C:
			if err = db.sweepLargeValues(ctx); err != nil {
				continue
			}
		}
		err = db.deleteRetired(ctx)
	}
}

// deleteRetired deletes keyspaces key by key, since Badger's DropPrefix stops
// all writes while it runs.
func (db *DB) deleteRetired(ctx context.Context) error {
	return db.disk.eachBatch(ctx, []byte{prefixGarbage}, func(marks []change) error {
		for _, mark := range marks {
			if err := db.disk.eachBatch(ctx, append([]byte{prefixData}, mark.key[1:]...), db.disk.write); err != nil {
				return err
			}
		}
		return db.disk.write(marks)
	})
}

func (db *DB) sweepLargeValues(ctx context.Context) error {
	err := db.disk.eachBatch(ctx, []byte{prefixLarge}, db.disk.deleteOrphans)
	// Badger's garbage collection is repeated until it returns an error, which it also does when nothing is left to do.
	for err == nil && ctx.Err() == nil && db.disk.checkSpace(nil) == nil && db.disk.db.RunValueLogGC(0.5) == nil {
	}
	return err
}

// eachBatch calls visit with a delete for each key under prefix, a batch at a time. It deletes nothing itself.
func (d *disk) eachBatch(ctx context.Context, prefix []byte, visit func(deletes []change) error) error {
	for from := prefix; ctx.Err() == nil; {
		var deletes []change
		cursor := d.open(prefix, from)
		for cost := 0; cursor.valid() && cost < flushCost; cursor.next() {
			deletes = append(deletes, change{key: bytes.Clone(cursor.key()), frees: deadSize(cursor.it.Item())})
			cost += writeCost(len(cursor.key()), 0)
		}
		cursor.close()
		if len(deletes) == 0 {
			return nil
		}
		from = append(bytes.Clone(deletes[len(deletes)-1].key), 0)
		if err := visit(deletes); err != nil {
			return err
		}
	}
	return ctx.Err()
}
