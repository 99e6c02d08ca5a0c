package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// process is a contender's process, watched through its log and /proc.
type process struct {
	cmd   *exec.Cmd
	stdin io.Writer
	lines chan string
}

func (b *bench) spawn(name string, args ...string) *process {
	p := &process{cmd: exec.CommandContext(b.ctx, name, args...), lines: make(chan string, 1<<16)}
	p.stdin = must(p.cmd.StdinPipe())
	stderr := must(p.cmd.StderrPipe())
	check(p.cmd.Start())
	b.cleanUps = append(b.cleanUps, p.kill)
	go func() {
		defer close(p.lines)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			p.lines <- lines.Text()
		}
	}()
	return p
}

// awaitLog returns what follows text on its line.
func (p *process) awaitLog(text string) string {
	var log []string
	for line := range p.lines {
		if _, rest, found := strings.Cut(line, text); found {
			return rest
		}
		log = append(log, line)
	}
	panic(failure{fmt.Errorf("%s ended before it logged %q:\n%s", p.cmd.Path, text, strings.Join(log, "\n"))})
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (p *process) procFile(name string) string {
	return fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, name)
}

// cpu is the user and system time of all threads so far.
func (p *process) cpu() time.Duration {
	const tick = 10 * time.Millisecond
	_, after, _ := strings.Cut(string(must(os.ReadFile(p.procFile("stat")))), ") ")
	fields := strings.Fields(after)
	return time.Duration(must(strconv.Atoi(fields[11]))+must(strconv.Atoi(fields[12]))) * tick
}

// status reads a size from /proc/PID/status, in MiB. A process that has ended has none.
func (p *process) status(field string) (mebibytes float64) {
	text, _ := os.ReadFile(p.procFile("status"))
	_, after, _ := strings.Cut(string(text), field+":")
	_, _ = fmt.Sscan(after, &mebibytes)
	return mebibytes / 1024
}

// memory is status for a process that must be running.
func (p *process) memory(field string) float64 {
	size := p.status(field)
	if size == 0 {
		p.awaitLog("the end of its job")
	}
	return size
}

// watchMemory samples the memory that is not files. Badger maps its files and
// RocksDB reads them, so only here would the kernel's page cache count as the process's.
func (p *process) watchMemory() (stop func() (peak float64)) {
	peak := make(chan float64)
	go func() {
		for highest := 0.0; ; {
			highest = max(highest, p.status("RssAnon"))
			select {
			case peak <- highest:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	return func() float64 { return <-peak }
}

func (p *process) resetPeak() { check(os.WriteFile(p.procFile("clear_refs"), []byte("5"), 0)) }
