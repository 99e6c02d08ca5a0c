//go:build ci && linux

package install

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const (
	countingPipeline = `
plugins: {count: {source: count.js}}
sources: {in: {topic: "{{in}}", value: json}}
processors: {counted: {from: in, plugin: count, stores: [counts]}}
sinks: {out: {from: counted, topic: "{{out}}", value: json}}`

	countingScript = `
export function process(record, ctx) {
  const counts = ctx.store("counts");
  record.value = (counts.get(record.key) ?? 0) + 1;
  counts.put(record.key, record.value);
  ctx.emit(record);
}`
)

// deploymentFile returns the text of a file in docs/deploy, and a function that gives the rest of the line after a prefix.
func deploymentFile(t *testing.T, name string) (text string, after func(prefix string) string) {
	text = harness.ReadFile(t, harness.Root(), "docs", "deploy", name)
	return text, func(prefix string) string {
		found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(prefix) + `(.*)`).FindStringSubmatch(text)
		if found == nil {
			t.Fatalf("no line of %s begins with %q", name, prefix)
		}
		return found[1]
	}
}

// expectWorkingService starts a service twice. It must reload, stop cleanly, keep its state and cache what it compiles.
func expectWorkingService(t *testing.T, root, cacheDir string, command func() *exec.Cmd) {
	env := harness.New(t)
	env.CreateTopics(2, "in", "out")
	harness.WriteFile(t, filepath.Join(root, "etc/wasmstreams/pipeline.yaml"), harness.ReadFile(t, env.Pipeline(countingPipeline)))
	script := harness.WriteFile(t, filepath.Join(root, "etc/wasmstreams/count.js"), countingScript)
	harness.Check(t, os.Chmod(filepath.Dir(script), 0o555))
	t.Cleanup(func() { harness.Check(t, os.Chmod(filepath.Dir(script), 0o755)) })

	service := harness.StartCommand(t, command())
	env.Produce("in", harness.Record("k", "{}"))
	env.WaitForRecords("out", 1)
	service.Stop()

	service = harness.StartCommand(t, command())
	env.Produce("in", harness.Record("k", "{}"))
	env.WaitForRecords("out", 2)
	harness.WriteFile(t, script, strings.Replace(countingScript, "+ 1", "+ 10", 1))
	service.Signal(syscall.SIGHUP)
	service.WaitForLog("Deployed")
	env.Produce("in", harness.Record("k", "{}"))
	harness.ExpectValues(t, env.WaitForRecords("out", 3), "1", "2", "12")
	service.Stop()

	if strings.Contains(service.Log(), "Restoring task") {
		t.Errorf("the second start did not find the state of the first:\n%s", service.Log())
	}
	if compiled, _ := os.ReadDir(cacheDir); len(compiled) == 0 {
		t.Errorf("nothing was cached in %s", cacheDir)
	}
}

// This needs no container engine. The command runs as process 1 of its own namespace, as the image's
// user, in a root that cannot be written and holds only the binary, the pipeline and the volume.
func TestTheContainersEntryPoint(t *testing.T) {
	const nonRoot = 65532
	_, after := deploymentFile(t, "Dockerfile")
	var entryPoint, arguments []string
	harness.Check(t, json.Unmarshal([]byte(after("ENTRYPOINT ")), &entryPoint))
	harness.Check(t, json.Unmarshal([]byte(after("CMD ")), &arguments))

	root := t.TempDir()
	binary := harness.WriteFile(t, filepath.Join(root, entryPoint[0]), harness.ReadFile(t, harness.Binary(t)))
	harness.Check(t, os.Chmod(binary, 0o555))
	for _, folder := range []string{after("VOLUME "), "/etc/wasmstreams"} {
		harness.Check(t, os.MkdirAll(filepath.Join(root, folder), 0o755))
	}
	harness.Check(t, os.Chmod(root, 0o555))
	t.Cleanup(func() { harness.Check(t, os.Chmod(root, 0o755)) })

	expectWorkingService(t, root, filepath.Join(root, after("ENV WASMSTREAMS_CACHE_DIR=")), func() *exec.Cmd {
		return &exec.Cmd{
			Path: entryPoint[0], Args: append(entryPoint, arguments...), Dir: "/", Env: []string{after("ENV ")},
			SysProcAttr: &syscall.SysProcAttr{
				Chroot: root, Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
				UidMappings: []syscall.SysProcIDMap{{ContainerID: nonRoot, HostID: os.Getuid(), Size: 1}},
				GidMappings: []syscall.SysProcIDMap{{ContainerID: nonRoot, HostID: os.Getgid(), Size: 1}},
			},
		}
	})
}

func TestTheSystemdUnit(t *testing.T) {
	unit, after := deploymentFile(t, "wasmstreams.service")
	root := t.TempDir()
	relocated := strings.NewReplacer("/usr/local/bin/wasmstreams", harness.Binary(t), "/etc/", root+"/etc/")

	// It reports a setting that it does not know, but still succeeds.
	file := harness.WriteFile(t, filepath.Join(root, "wasmstreams.service"), relocated.Replace(unit))
	if complaints, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", file).CombinedOutput(); err != nil || len(complaints) > 0 {
		t.Errorf("systemd-analyze verify: %v\n%s", err, complaints)
	}

	specifiers := strings.NewReplacer("%S", root+"/var/lib", "%C", root+"/var/cache")
	command := strings.Fields(specifiers.Replace(relocated.Replace(after("ExecStart="))))
	expectWorkingService(t, root, filepath.Join(root, "var/cache", after("CacheDirectory=")), func() *exec.Cmd {
		return &exec.Cmd{Path: command[0], Args: command, Dir: "/", Env: []string{specifiers.Replace(after("Environment="))}}
	})
}
