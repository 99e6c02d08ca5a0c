package runtime

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// layOut puts text at 64, and a list of one buffer that covers it at 0.
func layOut(in *Instance, text string) {
	binary.LittleEndian.PutUint64(in.Memory(), 64|uint64(len(text))<<32)
	copy(in.Memory()[64:], text)
}

func TestOutputComesByLine(t *testing.T) {
	var lines []string
	in := instantiate(t, compile(t, fixture("wasi"), Limits{}), InstanceConfig{Output: func(line string) { lines = append(lines, line) }})
	long := strings.Repeat("x", 3*maxLineBytes)
	for _, write := range []struct {
		fd   uint64
		text string
	}{{stdout, "one\ntw"}, {stderr, "between\n"}, {stdout, "o\n" + long}, {stdout, long + "\nunfinished"}} {
		layOut(in, write.text)
		wantResult(t, in, 0, "fd_write", write.fd, 0, 1, 8)
		if n := binary.LittleEndian.Uint32(in.Memory()[8:]); int(n) != len(write.text) {
			t.Errorf("wrote %d of %d bytes", n, len(write.text))
		}
	}
	in.Close()
	if want := []string{"one", "between", "two", long[:maxLineBytes], "unfinished"}; !slices.Equal(lines, want) {
		t.Errorf("got %.20q, want %.20q", lines, want)
	}
}

func TestFaultsQuoteStandardError(t *testing.T) {
	in := instantiate(t, compile(t, fixture("wasi"), Limits{}), InstanceConfig{})
	layOut(in, "hello\nAssertion failed: \x1b[2Jn > 0")
	_, err := call(in, "last_words", 1)
	wantFault(t, err, Trap, "unreachable, after printing: Assertion failed:  [2Jn > 0")

	_, err = call(in, "proc_exit", 0)
	if fault := wantFault(t, err, Trap, "proc_exit(0)"); strings.Contains(fault.Message, "Assertion") {
		t.Errorf("%q quotes an earlier call", fault.Message)
	}
}

func TestWASIRefuses(t *testing.T) {
	in := instantiate(t, compile(t, fixture("wasi"), Limits{}), InstanceConfig{})
	const wild = 0xfffffff0
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	layOut(in, path)
	for fd := range uint64(8) {
		wantResult(t, in, uint64(errBadFile), "path_open", fd, 64, uint64(len(path)))
	}
	wantResult(t, in, uint64(errBadFile), "fd_write", 3, 0, 1, 8)
	wantResult(t, in, uint64(errBadFile), "fd_read", 3, 0, 1, 8)
	wantResult(t, in, uint64(errBadAddress), "fd_write", stdout, wild, 4, 8)
	wantResult(t, in, uint64(errBadAddress), "fd_write", stdout, 0, 1, wild)
	wantResult(t, in, uint64(errInvalid), "fd_write", stdout, 0, 1<<29, 8)
	wantResult(t, in, uint64(errBadAddress), "random_get", 16, wild)
	wantResult(t, in, uint64(errBadAddress), "poll_oneoff", 0, wild, 1, 8)
	wantResult(t, in, uint64(errInvalid), "poll_oneoff", 0, 64, 0, 8)
	wantResult(t, in, uint64(errInvalid), "poll_oneoff", 0, 64, 1<<28, 8)
}

func TestGoGuest(t *testing.T) {
	module := compile(t, goGuest(), Limits{MemoryBytes: 32 << 20})
	fresh := func(t *testing.T) *Instance {
		return instantiate(t, module, InstanceConfig{Timeout: ample})
	}
	t.Run("computes", func(t *testing.T) {
		in := fresh(t)
		wantResult(t, in, 12950*100, "scan", 100)
		wantResult(t, in, 12950*3000, "parse", 3000) // enough for its collector to run
	})
	t.Run("reaches nothing", func(t *testing.T) { wantResult(t, fresh(t), 0, "reach") })
	t.Run("has real clocks", func(t *testing.T) {
		in := fresh(t)
		before := time.Now()
		must(call(in, "sleep", uint64(brief)))
		if got := time.Unix(0, int64(must(call(in, "wall_time")))); got.Before(before.Add(brief)) || got.After(time.Now()) {
			t.Errorf("the guest says %v, %v after %v", got, brief, before)
		}
	})
	t.Run("has a real random source", func(t *testing.T) {
		if a, b := must(call(fresh(t), "random")), must(call(fresh(t), "random")); a == b {
			t.Errorf("two instances drew %d", a)
		}
	})
	t.Run("panics", func(t *testing.T) {
		_, err := call(fresh(t), "explode")
		if stack := wantFault(t, err, Trap, "panic: no such customer").Stack; !slices.Contains(stack, "main.explode") {
			t.Errorf("stack %q", stack)
		}
	})
	t.Run("runs out of memory", func(t *testing.T) {
		_, err := call(fresh(t), "hoard")
		wantFault(t, err, Limit, "memory limit of 32 MiB")
	})
	for _, name := range []string{"spin", "sleep"} {
		t.Run(name+" is stopped", func(t *testing.T) {
			in := fresh(t)
			in.SetTimeout(brief)
			_, err := call(in, name, uint64(time.Hour))
			wantFault(t, err, Timeout, brief.String())
		})
	}
}
