//go:build ci

package docs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// shell runs blocks one after another, each in the folder and with the
// variables that the one before left.
type shell struct {
	t             *testing.T
	home, session string
}

func (s shell) start(script string) *harness.Process {
	// setsid gives the commands a process group, by which to end them all.
	cmd := exec.Command("setsid", "bash", "-e", "-o", "pipefail", "-c", `source "$SESSION"`+"\n"+script)
	cmd.Dir = s.home
	cmd.Env = append(cmd.Environ(), "SESSION="+s.session)
	p := harness.StartCommand(s.t, cmd)
	s.t.Cleanup(func() {
		if !p.Exited() {
			_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
		}
	})
	return p
}

func (s shell) run(script string) *harness.Process {
	p := s.start(script + `{ export -p; printf 'cd %q\n' "$PWD"; } >"$SESSION"`)
	p.Wait()
	return p
}

// printed requires each line of want, in which … stands for any text.
func printed(p *harness.Process, want string) error {
	for line := range strings.Lines(want) {
		pattern := "(?m)^" + strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".*") + "$"
		if got := p.Stdout() + p.Log(); !regexp.MustCompile(pattern).MatchString(got) {
			return fmt.Errorf("no line is %q in\n%s", line, got)
		}
	}
	return nil
}

var onlyReads = regexp.MustCompile(`^wasmstreams (get|group describe) .*\n$`)

// The page's sh blocks are run. A text block is the output of the one before
// it, and a go block is part of the new plugin.
func TestFirstPipelineWorksAsWritten(t *testing.T) {
	tutorial, err := readPage("docs/first-pipeline.md")
	harness.Check(t, err)
	bin := t.TempDir()
	harness.Check(t, os.Symlink(harness.Binary(t), filepath.Join(bin, "wasmstreams")))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("KAFKA_BROKERS", "")
	sh := shell{t, t.TempDir(), harness.WriteFile(t, filepath.Join(t.TempDir(), "session"), "")}
	port := harness.FreePorts(t, 3)
	freePorts := strings.NewReplacer("9092", strconv.Itoa(port), "8484", strconv.Itoa(port+1), "8485", strconv.Itoa(port+2))

	var script string
	var last *harness.Process
	for _, b := range tutorial.blocks() {
		t.Log(b.place)
		switch text := freePorts.Replace(b.text); {
		case b.language == "sh" && strings.HasPrefix(text, "# In a terminal of its own"):
			if p := sh.start(text); strings.Contains(text, "wasmstreams broker") {
				p.WaitForStdout(strconv.Itoa(port))
			}
		case b.language == "sh" && strings.HasSuffix(text, "# exits 1\n"):
			script, last = text, sh.run(text).ExpectExit(1)
		case b.language == "sh":
			// A reader gives the instances time, which a test does by asking again.
			if script, last = text, sh.run(text); !onlyReads.MatchString(text) {
				last.ExpectExit(0)
			}
		case b.language == "text" && onlyReads.MatchString(script):
			harness.Eventually(t, func() error { return printed(sh.run(script), text) })
		case b.language == "text":
			harness.Check(t, printed(last, text))
		case b.language == "go":
			source := sh.run("cat main.go\n").ExpectExit(0).Stdout()
			if !strings.Contains(strings.Join(strings.Fields(source), " "), strings.Join(strings.Fields(text), " ")) {
				t.Errorf("%s is not in\n%s", b.place, source)
			}
		default:
			t.Fatalf("%s is a block that nothing checks", b.place)
		}
	}
}
