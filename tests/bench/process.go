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

func (p *process) awaitLog(text string) {
	var log []string
	for line := range p.lines {
		if log = append(log, line); strings.Contains(line, text) {
			return
		}
	}
	check(fmt.Errorf("%s ended before it logged %q:\n%s", p.cmd.Path, text, strings.Join(log, "\n")))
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

// memory reads a field of /proc/PID/status, in MiB.
func (p *process) memory(field string) float64 {
	_, after, found := strings.Cut(string(must(os.ReadFile(p.procFile("status")))), field+":")
	if !found {
		p.awaitLog("\x00")
	}
	return must(strconv.ParseFloat(strings.Fields(after)[0], 64)) / 1024
}

func (p *process) resetPeak() { check(os.WriteFile(p.procFile("clear_refs"), []byte("5"), 0)) }
