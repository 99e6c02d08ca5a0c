//go:build unix

package state

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// allocatedBytes leaves out the holes of a sparse file.
func allocatedBytes(file fs.FileInfo) int64 { return file.Sys().(*syscall.Stat_t).Blocks * 512 }

func freeBytes(dir string) (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}
