package swap

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
)

// message is a record's key and value. A nil value deletes.
type message struct {
	key   string
	value []byte
}

// versionLog is an ordered log of records that all its users see in the same order. It also stores modules.
type versionLog interface {
	// sync returns once the reader has been given every record that the log holds now. With write, it also makes the
	// log ready for the methods that write.
	sync(ctx context.Context, write bool) error
	// following reports whether new records are passed to the reader as they arrive.
	following() bool
	// append writes messages, and returns once the reader has been given them.
	append(ctx context.Context, messages []message) error
	upload(ctx context.Context, wasm []byte) (upload, error)
	download(ctx context.Context, u upload) ([]byte, error)
	discard(ctx context.Context, uploads []upload) error
	close()
}

// reader is what a log hands its records to.
type reader interface {
	fold(messages []message) error
	// forget tells the reader that the log was deleted or truncated, so the reader must drop what it has read.
	forget()
}

var errModuleGone = errors.New("its module is no longer in the topic")

// localLog serves an instance with plugins.swap: false, which still reloads its own files.
type localLog struct {
	reader  reader
	modules sync.Map
}

func (*localLog) sync(context.Context, bool) error { return nil }
func (*localLog) following() bool                  { return true }
func (*localLog) close()                           {}

func (j *localLog) append(_ context.Context, messages []message) error {
	return j.reader.fold(messages)
}

func (j *localLog) upload(_ context.Context, wasm []byte) (upload, error) {
	u := upload{ID: rand.Text()}
	j.modules.Store(u, wasm)
	return u, nil
}

func (j *localLog) download(_ context.Context, u upload) ([]byte, error) {
	if wasm, found := j.modules.Load(u); found {
		return wasm.([]byte), nil
	}
	return nil, errModuleGone
}

func (j *localLog) discard(_ context.Context, uploads []upload) error {
	for _, u := range uploads {
		j.modules.Delete(u)
	}
	return nil
}
