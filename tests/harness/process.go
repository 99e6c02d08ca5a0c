package harness

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const shownLogBytes = 16 << 10

// Process is a child that is killed when its test ends. If the test has failed,
// its log is shown.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	exited         chan struct{}
}

// Command returns wasmstreams with args, to run in dir. Change it as needed, and
// hand it to StartCommand.
func Command(t testing.TB, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOMAXPROCS=2", "GORACE=atexit_sleep_ms=0")
	return cmd
}

// Start starts wasmstreams with args in dir.
func Start(t testing.TB, dir string, args ...string) *Process {
	t.Helper()
	return StartCommand(t, Command(t, dir, args...))
}

// StartWithInput is Start with text for the standard input.
func StartWithInput(t testing.TB, dir, input string, args ...string) *Process {
	t.Helper()
	cmd := Command(t, dir, args...)
	cmd.Stdin = strings.NewReader(input)
	return StartCommand(t, cmd)
}

// Run is Start, and waits for the end.
func Run(t testing.TB, dir string, args ...string) *Process {
	t.Helper()
	p := Start(t, dir, args...)
	p.Wait()
	return p
}

// StartCommand starts any program. If cmd has a Stderr, that gets a copy of the log.
func StartCommand(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, io.MultiWriter(&p.stderr, cmp.Or(cmd.Stderr, io.Discard))
	// A grandchild may hold the pipes open.
	cmd.WaitDelay = 5 * time.Second
	dieWithParent(cmd)
	Check(t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(p.finish)
	return p
}

func (p *Process) finish() {
	p.Kill()
	log := p.Log()
	if at := strings.Index(log, "WARNING: DATA RACE"); at >= 0 {
		p.t.Errorf("%s:\n%s", p, log[at:min(len(log), at+shownLogBytes)])
	} else if p.t.Failed() {
		p.t.Logf("log of %s (%v):\n%s", p, p.cmd.ProcessState, log[max(0, len(log)-shownLogBytes):])
	}
}

func (p *Process) String() string { return fmt.Sprintf("process %d %q", p.PID(), p.cmd.Args[1:]) }

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Log returns the standard error so far.
func (p *Process) Log() string { return p.stderr.String() }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends a signal to a process that must still be running.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("sending %v to %s: %v", signal, p, err)
	}
}

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Stop sends SIGTERM and requires the exit code 0.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.ExpectExit(0)
}

// Wait returns the exit code, which is -1 after a signal that was not handled.
// A process that hangs is made to print its goroutines.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		_ = p.cmd.Process.Signal(syscall.SIGQUIT)
		time.Sleep(time.Second)
		p.t.Fatalf("%s has not ended after %v:\n%s", p, Patience, p.Log())
	}
	return p.cmd.ProcessState.ExitCode()
}

// ExpectExit waits for the end, and requires that exit code and each text in the log.
func (p *Process) ExpectExit(code int, logged ...string) *Process {
	p.t.Helper()
	if got := p.Wait(); got != code {
		p.t.Fatalf("%s exited with %d, want %d", p, got, code)
	}
	for _, text := range logged {
		p.WaitForLog(text)
	}
	return p
}

// WaitForLog returns the log once it holds text.
func (p *Process) WaitForLog(text string) string {
	p.t.Helper()
	return p.waitFor(&p.stderr, text)
}

// WaitForStdout returns the standard output once it holds text.
func (p *Process) WaitForStdout(text string) string {
	p.t.Helper()
	return p.waitFor(&p.stdout, text)
}

func (p *Process) waitFor(stream *lockedBuffer, text string) (content string) {
	p.t.Helper()
	Eventually(p.t, func() error {
		exited := p.Exited()
		if content = stream.String(); strings.Contains(content, text) {
			return nil
		}
		if exited {
			p.t.Fatalf("%s ended without printing %q", p, text)
		}
		return fmt.Errorf("%s has not printed %q", p, text)
	})
	return content
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
