//go:build ci && linux

package chaos

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/failover/proxy"
	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const (
	apiToken = "a-token-for-the-campaign"
	// diskBytes leaves room beside the 128 MiB that an instance wants free.
	diskBytes = 512 << 20
)

// instance is a machine with a disk and a link to the brokers, on which processes run one after another.
type instance struct {
	*application
	name     string
	api      string
	stateDir string
	args     []string
	log      *os.File
	link     *proxy.Proxy

	mu      sync.Mutex
	process *harness.Process
	// mayExit is set while a fault, or the end of the run, accounts for the end of the process.
	mayExit bool
}

func (a *application) newInstance(name, pipeline string, settings []string) *instance {
	in := &instance{
		application: a, name: name, api: harness.Loopback(harness.FreePorts(a, 1)), stateDir: a.env.StateDir(name),
		log: a.appendTo("instance-" + name + ".log"), link: proxy.New(a, a.env.Brokers), args: []string{"run", pipeline}, mayExit: true,
	}
	harness.Check(a, os.Mkdir(in.stateDir, 0o755))
	own := []string{"state.dir=" + in.stateDir, "bootstrap.servers=" + in.link.Address, "application.server=" + in.api, "api.token=" + apiToken}
	for _, setting := range append(own, settings...) {
		in.args = append(in.args, "--set", setting)
	}
	return in
}

// mountDisk gives the instance a disk that can be filled.
func (in *instance) mountDisk() {
	if err := syscall.Mount("tmpfs", in.stateDir, "tmpfs", 0, fmt.Sprint("size=", diskBytes)); err != nil {
		in.Fatalf("mounting a tmpfs for the full disks: %v\n  run as root or under `unshare -rm`, or leave them out with -without disk", err)
	}
	in.Cleanup(func() {
		if err := syscall.Unmount(in.stateDir, syscall.MNT_DETACH); err != nil {
			in.Errorf("unmounting %s: %v", in.stateDir, err)
		}
	})
}

func (in *instance) start() {
	cmd := harness.Command(in, in.env.Dir, in.args...)
	cmd.Stderr = in.log
	process := harness.StartCommand(in, cmd)
	in.mu.Lock()
	in.process, in.mayExit = process, false
	in.mu.Unlock()
	in.await(func() error {
		if !strings.Contains(process.Log(), "Started") {
			return fmt.Errorf("instance %s has not started", in.name)
		}
		return nil
	})
}

// current returns the latest process, or nil.
func (in *instance) current() *harness.Process {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.process
}

// expectExit requires that the process still runs, and allows it to end from now on.
func (in *instance) expectExit() *harness.Process {
	in.requireAlive()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.mayExit = true
	return in.process
}

func (in *instance) requireAlive() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.mayExit && in.process.Exited() {
		in.Fatalf("instance %s has exited by itself:\n%s", in.name, lastLines(in.process.Log()))
	}
}

func lastLines(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return strings.Join(lines[max(0, len(lines)-5):], "\n")
}

func (in *instance) kill() { in.expectExit().Kill() }

func (in *instance) stop() {
	// An instance that cannot make its last commit gives up after this long, with the code 1.
	const grace = 20 * time.Second
	process, began := in.expectExit(), time.Now()
	process.Signal(syscall.SIGTERM)
	if code := process.Wait(); code != 0 && (code != 1 || time.Since(began) < grace) {
		in.Fatalf("instance %s has stopped with the code %d:\n%s", in.name, code, lastLines(process.Log()))
	}
}

// delete removes what matches a pattern within the state directory, and reports whether there was any.
func (in *instance) delete(pattern string) bool {
	paths, err := filepath.Glob(filepath.Join(in.stateDir, pattern))
	harness.Check(in, err)
	for _, path := range paths {
		harness.Check(in, os.RemoveAll(path))
	}
	return len(paths) > 0
}

// runsTasks asks the instance whether it has an active task that is running.
func (in *instance) runsTasks() bool {
	request, err := http.NewRequestWithContext(in.ctx, http.MethodGet, "http://"+in.api+"/v1/status", nil)
	harness.Check(in, err)
	request.Header.Set("Authorization", "Bearer "+apiToken)
	response, err := (&http.Client{Timeout: time.Second}).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	type task struct {
		Standby bool
		State   string
	}
	var status struct{ Tasks []task }
	return json.NewDecoder(response.Body).Decode(&status) == nil && slices.Contains(status.Tasks, task{State: "running"})
}

// logsFromNow returns a function that says whether the current process has logged a text since this call.
func (in *instance) logsFromNow() func(text string) bool {
	process := in.current()
	from := len(process.Log())
	return func(text string) bool { return strings.Contains(process.Log()[from:], text) }
}

// dumpGoroutines ends the process, with its stacks in its log.
func (in *instance) dumpGoroutines() {
	if process := in.current(); process != nil && !process.Exited() {
		_ = syscall.Kill(process.PID(), syscall.SIGQUIT)
		_ = syscall.Kill(process.PID(), syscall.SIGCONT)
	}
}
