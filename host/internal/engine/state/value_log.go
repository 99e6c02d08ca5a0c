package state

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
)

const (
	// minValueLogSize is the size of the smallest value that goes to the value log.
	minValueLogSize = 256
	// valueFileSize is the size at which a file is sealed, unless a collection seals it sooner.
	valueFileSize   = 64 << 20
	valueFileSuffix = ".values"
	// userMetaInValueLog marks an entry in Badger whose value is a valueRef.
	userMetaInValueLog = 2
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// valueRef says where the value log has a value.
type valueRef struct{ file, offset, size, checksum uint32 }

func (r valueRef) bytes() []byte {
	b := make([]byte, 0, 16)
	for _, field := range [...]uint32{r.file, r.offset, r.size, r.checksum} {
		b = binary.BigEndian.AppendUint32(b, field)
	}
	return b
}

func parseValueRef(b []byte) (valueRef, error) {
	if len(b) != 16 {
		return valueRef{}, errValueMissing
	}
	field := binary.BigEndian.Uint32
	return valueRef{field(b), field(b[4:]), field(b[8:]), field(b[12:])}, nil
}

// valueFile is an os.File or a memoryFile.
type valueFile interface {
	io.ReaderAt
	io.WriteCloser
	Sync() error
}

// valueLog keeps large values in files beside Badger, so that its compactions copy only references to them.
//
// The files hold nothing but values. Badger has a record of each file under fileKey: a valueRef that covers all of
// the file that is durable. A file is synced before its record is written, and the record is written before any
// other reference into the file.
type valueLog struct {
	// dir is empty for a log in memory.
	dir string

	mu    sync.RWMutex
	files map[uint32]valueFile

	// Only the writer uses these. active is the file that it appends to, or nil. extent covers all of the latest file.
	active valueFile
	extent valueRef
	buffer *bufio.Writer

	// churn counts the bytes appended or deleted since the last collection. kept is the size of the files that it kept.
	churn, kept atomic.Int64
	// filled tells the janitor that a file is full.
	filled chan struct{}
}

func newValueLog(dir string) *valueLog {
	return &valueLog{dir: dir, files: map[uint32]valueFile{}, filled: make(chan struct{}, 1)}
}

func fileKey(number uint32) []byte { return keyspaceKey(prefixValueFile, number) }

func (l *valueLog) path(number uint32) string {
	return filepath.Join(l.dir, fmt.Sprintf("%06d%s", number, valueFileSuffix))
}

// separate makes the large values of changes durable in the log, and replaces them in changes with references. It
// returns the records of the files, which must be written to Badger before changes.
func (l *valueLog) separate(changes []change) (records []change, err error) {
	unsynced := false
	for i, c := range changes {
		if len(c.value) < minValueLogSize || c.key[0] != prefixData {
			continue
		}
		ref, err := l.append(c.value)
		if err != nil {
			return nil, err
		}
		changes[i], unsynced = change{key: c.key, value: ref.bytes(), userMeta: userMetaInValueLog}, true
		if l.extent.size < valueFileSize {
			continue
		}
		if records, err = l.sync(records); err != nil {
			return nil, err
		}
		l.seal()
		unsynced = false
		select {
		case l.filled <- struct{}{}:
		default:
		}
	}
	if unsynced {
		return l.sync(records)
	}
	return records, nil
}

func (l *valueLog) append(value []byte) (valueRef, error) {
	if l.active == nil {
		if err := l.beginFile(); err != nil {
			return valueRef{}, err
		}
	}
	ref := valueRef{l.extent.file, l.extent.size, uint32(len(value)), crc32.Checksum(value, castagnoli)}
	l.extent.size, l.extent.checksum = l.extent.size+ref.size, crc32.Update(l.extent.checksum, castagnoli, value)
	l.churn.Add(int64(len(value)))
	_, err := l.buffer.Write(value)
	return ref, err
}

func (l *valueLog) sync(records []change) ([]change, error) {
	return append(records, change{key: fileKey(l.extent.file), value: l.extent.bytes()}), errors.Join(l.buffer.Flush(), l.active.Sync())
}

// seal ends the active file, so that the next value begins a new one.
func (l *valueLog) seal() { l.active, l.buffer = nil, nil }

func (l *valueLog) beginFile() error {
	number := l.extent.file + 1
	file, err := l.create(number)
	if err != nil {
		return err
	}
	l.add(number, file)
	l.active, l.extent, l.buffer = file, valueRef{file: number}, bufio.NewWriterSize(file, 256<<10)
	return nil
}

func (l *valueLog) create(number uint32) (valueFile, error) {
	if l.dir == "" {
		return &memoryFile{}, nil
	}
	file, err := os.OpenFile(l.path(number), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return nil, err
	}
	// If a power cut still loses the file, the next start notices that, and rebuilds the database.
	syncFolder(l.dir)
	return file, nil
}

func (l *valueLog) add(number uint32, file valueFile) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files[number] = file
}

// read copies a value to dst. It gives errValueMissing if a collection has removed the file.
func (l *valueLog) read(ref valueRef, dst []byte) ([]byte, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	file := l.files[ref.file]
	if file == nil {
		return nil, errValueMissing
	}
	if cap(dst) < int(ref.size) {
		dst = make([]byte, ref.size)
	}
	dst = dst[:ref.size]
	if _, err := file.ReadAt(dst, int64(ref.offset)); err != nil {
		return nil, fmt.Errorf("%s: %w", l.path(ref.file), err)
	}
	if crc32.Checksum(dst, castagnoli) != ref.checksum {
		return nil, fmt.Errorf("%s has a damaged value at byte %d", l.path(ref.file), ref.offset)
	}
	return dst, nil
}

func (l *valueLog) isEmpty() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return len(l.files) == 0
}

func (l *valueLog) remove(number uint32) error {
	l.mu.Lock()
	file := l.files[number]
	delete(l.files, number)
	l.mu.Unlock()
	if err := file.Close(); err != nil || l.dir == "" {
		return err
	}
	return os.Remove(l.path(number))
}

func (l *valueLog) close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, file := range l.files {
		err = errors.Join(err, file.Close())
	}
	clear(l.files)
	return err
}

// memoryFile is the valueFile of a database in memory.
type memoryFile struct {
	mu   sync.RWMutex
	data []byte
}

func (f *memoryFile) Write(b []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.data = append(f.data, b...)
	return len(b), nil
}

func (f *memoryFile) ReadAt(dst []byte, offset int64) (int, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return copy(dst, f.data[offset:]), nil
}

func (*memoryFile) Sync() error  { return nil }
func (*memoryFile) Close() error { return nil }
