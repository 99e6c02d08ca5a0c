package state

import "os"

// DiskBytes is the space that the database's files take. Any goroutine may ask.
func (db *DB) DiskBytes() (total int64) {
	// The error is ignored, since a database in memory has no folder. A compaction may delete files during the loop.
	entries, _ := os.ReadDir(db.disk.dir)
	for _, entry := range entries {
		if file, err := entry.Info(); err == nil {
			total += allocatedBytes(file)
		}
	}
	return total
}
