package state

import (
	"io/fs"

	"golang.org/x/sys/windows"
)

func allocatedBytes(file fs.FileInfo) int64 { return file.Size() }

func freeBytes(dir string) (uint64, error) {
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(path, &free, nil, nil)
	return free, err
}
