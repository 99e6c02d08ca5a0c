package state

import "os"

// DiskBytes is the space that the database's files take. Any goroutine may ask.
func (db *DB) DiskBytes() (total int64) {
	// A database in memory has no folder, and compaction deletes files as they are listed.
	entries, _ := os.ReadDir(db.disk.dir)
	for _, entry := range entries {
		if file, err := entry.Info(); err == nil {
			total += allocatedBytes(file)
		}
	}
	return total
}
