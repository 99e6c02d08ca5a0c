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
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestPagesWorkAsWritten(t *testing.T) {
	t.Parallel()
	for _, path := range pagesToFollow {
		whole, err := readPage(path)
		harness.Check(t, err)
		for _, p := range independentParts(whole) {
			t.Run(strings.TrimPrefix(p.path, "docs/"), func(t *testing.T) {
				t.Parallel()
				newReader(t).follow(p.blocks())
			})
		}
	}
}

// independentParts cuts the cookbook into its recipes, each of which must work by itself.
func independentParts(p page) (parts []page) {
	if p.path != "docs/cookbook.md" {
		return []page{p}
	}
	for _, recipe := range strings.Split(string(p.source), "\n## ")[1:] {
		title, _, _ := strings.Cut(recipe, "\n")
		parts = append(parts, parsePage(p.path+", "+title, recipe))
	}
	return parts
}

// withoutToolchain takes the place of the command go. The harness has built the
// binary already, tests/install installs it, and a test must not start the tests.
const withoutToolchain = `go() {
  case "$1 $2" in
    "run ./cmd/wasmstreams") (cd "$CLONE" && wasmstreams "${@:3}" --set state.dir="$OLDPWD/example") ;;
    "install ./cmd/wasmstreams" | "test "*) ;;
    *) return 1 ;;
  esac
}
`

// reader has a shell, in which each command finds the folder and the variables
// that the one before left.
type reader struct {
	t                  *testing.T
	home, bin, session string
	freePorts          *strings.Replacer
	terminals          []*harness.Process
}

func newReader(t *testing.T) *reader {
	r := &reader{t: t, home: t.TempDir(), bin: t.TempDir()}
	r.session = harness.WriteFile(t, filepath.Join(t.TempDir(), "session"), "")
	harness.Check(t, os.Symlink(harness.Binary(t), filepath.Join(r.bin, "wasmstreams")))
	// A recipe asks the reader for a module that was built for Redpanda.
	harness.Check(t, os.Symlink(filepath.Join(harness.Root(), "tests/redpanda/testdata/sdk.wasm"), filepath.Join(r.home, "transform.wasm")))
	port := harness.FreePorts(t, 3)
	r.freePorts = strings.NewReplacer("9092", strconv.Itoa(port), "8484", strconv.Itoa(port+1), "8485", strconv.Itoa(port+2))
	return r
}

func (r *reader) follow(blocks []block) {
	var script string
	var last *harness.Process
	outputs := 0
	for _, b := range blocks {
		r.t.Log(b.place)
		switch text := r.freePorts.Replace(b.text); {
		case b.file != "":
			r.run(fmt.Sprintf("cat >%s <<'END_OF_FILE'\n%sEND_OF_FILE\n", b.file, text)).ExpectExit(0)
		case b.language == "sh" && strings.HasPrefix(text, "# In a terminal of its own"):
			r.openTerminal(text)
		case b.language == "sh" && strings.HasSuffix(text, "# exits 1\n"):
			script, last = text, r.run(text).ExpectExit(1)
		case b.language == "sh":
			if script, last = text, r.run(text); !r.mayBeEarly(script) {
				last.ExpectExit(0)
			}
		case b.language == "text":
			outputs++
			r.expectOutput(script, last, text)
		case b.language == "log":
			r.expectInATerminal(text)
		}
	}
	if outputs == 0 {
		r.t.Error("no block shows an output, so nothing was checked")
	}
}

func (r *reader) start(script string) *harness.Process {
	// setsid gives the commands a process group, by which to end them all.
	cmd := exec.Command("setsid", "bash", "-e", "-o", "pipefail", "-c", withoutToolchain+`source "$SESSION"`+"\n"+script)
	cmd.Dir = r.home
	cmd.Env = append(cmd.Environ(), "SESSION="+r.session, "CLONE="+harness.Root(),
		"PATH="+r.bin+":"+os.Getenv("PATH"), "KAFKA_BROKERS=", "GOMAXPROCS=2")
	p := harness.StartCommand(r.t, cmd)
	r.t.Cleanup(func() {
		if !p.Exited() {
			_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
		}
	})
	return p
}

func (r *reader) run(script string) *harness.Process {
	p := r.start(script + `{ export -p; printf 'cd %q\n' "$PWD"; } >"$SESSION"`)
	p.Wait()
	return p
}

func (r *reader) openTerminal(script string) {
	p := r.start(script)
	r.terminals = append(r.terminals, p)
	if strings.Contains(script, "wasmstreams broker") {
		p.WaitForStdout("127.0.0.1")
	} else if strings.Contains(script, "wasmstreams run") {
		p.WaitForLog("All tasks of the thread are running")
	}
}

var onlyReads = regexp.MustCompile(`^wasmstreams (get|scan|consume|history|group describe) .*\n$`)

// mayBeEarly reports whether script only asks for results that a running
// instance may not have yet. A reader gives it time, and a test asks again.
func (r *reader) mayBeEarly(script string) bool {
	return len(r.terminals) > 0 && onlyReads.MatchString(script)
}

func (r *reader) expectOutput(script string, p *harness.Process, want string) {
	if !r.mayBeEarly(script) {
		harness.Check(r.t, matchOutput(outputOf(p), want))
		return
	}
	harness.Eventually(r.t, func() error {
		err := matchOutput(outputOf(p), want)
		if err != nil {
			time.Sleep(500 * time.Millisecond)
			p = r.run(script)
		}
		return err
	})
}

func (r *reader) expectInATerminal(lines string) {
	harness.Eventually(r.t, func() error {
		var printed string
		for _, p := range r.terminals {
			printed += p.Stdout() + p.Log()
		}
		for line := range strings.Lines(lines) {
			if err := matchOutput(printed, "…\n"+line+"…\n"); err != nil {
				return err
			}
		}
		return nil
	})
}

// outputOf leaves out the log of a command that succeeded and printed something else.
func outputOf(p *harness.Process) string {
	if p.Wait() == 0 && p.Stdout() != "" {
		return p.Stdout()
	}
	return p.Stdout() + p.Log()
}

var spaces = regexp.MustCompile(` +`)

// matchOutput disregards the number of spaces, since a column is as wide as its widest cell.
func matchOutput(got, want string) error {
	var pattern string
	for line := range strings.Lines(spaces.ReplaceAllString(want, " ")) {
		if line == "…\n" {
			pattern += `(?:.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")
		}
	}
	if !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(spaces.ReplaceAllString(got, " ")) {
		return fmt.Errorf("the page shows\n%sbut the output is\n%s", want, got)
	}
	return nil
}

func TestWrongOutputIsFound(t *testing.T) {
	const got = "a  1\nb  2\n"
	for _, want := range []string{"a 1\nb 2\n", "a …\n…\n", "…\nb 2\n…\n"} {
		harness.Check(t, matchOutput(got, want))
	}
	for _, want := range []string{"a 1\n", "b 2\na 1\n", "a 1\nb 3\n", "a …2\n", "a 1\nb 2\nc 3\n", "a .\nb 2\n"} {
		expectComplaint(t, want, matchOutput(got, want), "the page shows")
	}
}
