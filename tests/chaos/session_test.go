//go:build ci && linux

package chaos

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// patience bounds every wait. A slow recovery takes a session timeout or two.
const patience = 4 * time.Minute

// session is a test that any of its goroutines can fail, which ends them all.
// Its files lie in one folder, which is kept after a failure.
type session struct {
	testing.TB
	dir     string
	ctx     context.Context
	cancel  func()
	journal *log.Logger
	// lastWords takes what the harness shows of each process after a failure.
	lastWords *log.Logger
}

// inSession runs work on a goroutine of its own, which a failure may end.
func inSession(t *testing.T, work func(*session)) {
	dir, err := os.MkdirTemp("", "wasmstreams-chaos-")
	harness.Check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the logs and the brokers' data are in %s", dir)
		} else {
			harness.Check(t, os.RemoveAll(dir))
		}
	})
	s := &session{TB: t, dir: dir}
	s.ctx, s.cancel = context.WithCancel(t.Context())
	s.journal = log.New(s.appendTo("faults.log"), "", log.Ltime|log.Lmicroseconds)
	s.lastWords = log.New(s.appendTo("processes.log"), "", 0)
	var main sync.WaitGroup
	main.Go(func() { work(s) })
	main.Wait()
}

func (s *session) appendTo(name string) *os.File {
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	harness.Check(s, err)
	s.Cleanup(func() { file.Close() })
	return file
}

func (s *session) TempDir() string {
	dir, err := os.MkdirTemp(s.dir, "")
	harness.Check(s, err)
	return dir
}

func (s *session) Logf(format string, args ...any) { s.lastWords.Printf(format, args...) }

func (s *session) notef(format string, args ...any) {
	s.journal.Printf(format, args...)
	s.TB.Logf("%s %s", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

func (s *session) Fatal(args ...any) { s.Fatalf("%s", fmt.Sprint(args...)) }

// Fatalf reports only the first failure, since the others follow from it.
func (s *session) Fatalf(format string, args ...any) {
	if s.ctx.Err() == nil {
		s.cancel()
		s.journal.Printf("FAILED: "+format, args...)
		s.Errorf(format, args...)
	}
	runtime.Goexit()
}

// sleep ends its goroutine if the session has failed.
func (s *session) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-s.ctx.Done():
		runtime.Goexit()
	}
}

// within reports whether done became true in that time.
func (s *session) within(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); s.sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// await fails the session unless condition returns nil in time.
func (s *session) await(condition func() error) {
	var err error
	if !s.within(patience, func() bool { err = condition(); return err == nil }) {
		s.Fatalf("still after %v: %v", patience, err)
	}
}
