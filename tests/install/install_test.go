//go:build ci

// Package install tests each way to install the binary.
package install

import (
	"debug/elf"
	"debug/macho"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const version = "v0.0.7"

var allPlatforms = flag.Bool("all-platforms", false, "build and check all four archives")

func TestMain(m *testing.M) { harness.Main(m) }

// run runs a program in dir, with env added to the environment, and returns its output.
func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", strings.Join(command, " "), err, output, &stderr)
	}
	return string(output)
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// commandsUnder returns the blocks of commands in a section of the manual's page on installing.
func commandsUnder(t *testing.T, heading string) (blocks []string) {
	t.Helper()
	_, section, _ := strings.Cut(harness.ReadFile(t, harness.Root(), "docs", "install.md"), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range shellBlock.FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("the page has no commands under %q", heading)
	}
	return blocks
}

// redirect points commands at a place of the test's own. It fails if it cannot, so that they never reach a real one.
func redirect(t *testing.T, commands, from, to string) string {
	t.Helper()
	if !strings.Contains(commands, from) {
		t.Fatalf("%q is not in\n%s", from, commands)
	}
	return strings.ReplaceAll(commands, from, to)
}

func expectText(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, text := range want {
		if !strings.Contains(got, text) {
			t.Errorf("%q is not in\n%s", text, got)
		}
	}
}

// expectWorkingBinary uses binary in an empty folder, where it must find all that it needs in itself.
// An emulator may come before the binary.
func expectWorkingBinary(t *testing.T, binary ...string) {
	dir := t.TempDir()
	wasmstreams := func(env []string, args ...string) string { return run(t, dir, env, slices.Concat(binary, args)...) }
	alone := []string{"PATH=" + t.TempDir(), "HOME=" + t.TempDir(), "KAFKA_BROKERS="}
	expectText(t, wasmstreams(alone, "version"), "wasmstreams "+version+" ")
	wasmstreams(alone, "init", "shop")
	expectText(t, wasmstreams(alone, "run", "shop/pipeline.yaml", "--drain", "--tail", "revenue"),
		`"key":"US","value":{"orders":2,"revenue":165}`, `"key":"DE","value":{"orders":1,"revenue":80}`)

	for language, file := range map[string]string{"go": "go.mod", "rust": "src/lib.rs", "c": "wasmstreams.h", "assemblyscript": "index.ts"} {
		wasmstreams(alone, "plugin", "new", language, "--lang", language)
		_, err := os.Stat(filepath.Join(dir, language, "sdk", file))
		harness.Check(t, err)
	}
	expectText(t, wasmstreams([]string{"GOPROXY=off"}, "test", "shop", "go"), "3 passed, 0 failed")
}

func TestGoInstallFromGit(t *testing.T) {
	dir := t.TempDir()
	repository := filepath.Join(dir, "wasmstreams.git")
	git := []string{"GIT_CONFIG_GLOBAL=" + filepath.Join(dir, "gitconfig"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file"}
	run(t, dir, git, "git", "init", "--bare", repository)
	// The tag is of the working tree, so that changes count before they are committed.
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--message", "Release"}, {"tag", version}} {
		run(t, harness.Root(), git, append([]string{"git", "--git-dir", repository, "--work-tree", ".",
			"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}

	// The dependencies come from the module cache, so nothing is fetched from outside.
	run(t, harness.Root(), nil, "go", "mod", "download")
	downloads := filepath.Join(strings.TrimSpace(run(t, dir, nil, "go", "env", "GOMODCACHE")), "cache", "download")
	gopath := filepath.Join(dir, "go")
	blocks := commandsUnder(t, "With Go")
	install, useMirror := blocks[0], redirect(t, blocks[1], "https://git.example.com/wasmstreams", "file://"+repository)
	run(t, dir, slices.Concat(git, []string{
		"GOPATH=" + gopath, "GOMODCACHE=" + filepath.Join(gopath, "pkg", "mod"), "GOBIN=" + filepath.Join(gopath, "bin"),
		"GOPROXY=file://" + downloads, "GONOPROXY=", "GOSUMDB=off",
		// These let it share compiled packages with the release, and let the test delete its cache.
		"CGO_ENABLED=0", "GOFLAGS=" + os.Getenv("GOFLAGS") + " -trimpath -modcacherw",
	}), "bash", "-e", "-c", useMirror+install)

	harness.Check(t, os.RemoveAll(repository))
	harness.Check(t, os.RemoveAll(filepath.Join(gopath, "pkg")))
	expectWorkingBinary(t, filepath.Join(gopath, "bin", "wasmstreams"))
}

func TestReleaseArchives(t *testing.T) {
	linux := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}
	darwin := map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64}
	platforms := "PLATFORMS="
	if !*allPlatforms {
		platforms += "linux/" + runtime.GOARCH
		linux, darwin = map[string]elf.Machine{runtime.GOARCH: linux[runtime.GOARCH]}, nil
	}
	dir := t.TempDir()
	run(t, dir, []string{platforms}, filepath.Join(harness.Root(), "release.sh"), version, "my release")
	dir = filepath.Join(dir, "my release")
	checked := run(t, dir, []string{"LC_ALL=C"}, "sha256sum", "--check", "--strict", "SHA256SUMS")

	unpack := func(platform string) (binary string) {
		name := "wasmstreams-" + version + "-" + platform
		expectText(t, checked, name+".tar.gz: OK")
		expectText(t, run(t, dir, nil, "tar", "-xvzf", name+".tar.gz"),
			"licenses/github.com/tetratelabs/wazero/LICENSE", "licenses/crates/serde-", "licenses/crates/fancy-regex-", "licenses/rust/COPYRIGHT",
			"licenses/engines/quickjs/quickjs-ng.txt", "licenses/engines/python/cpython.rst", "licenses/github.com/evanw/esbuild/LICENSE", "licenses/dagre/LICENSE")
		return filepath.Join(dir, name, "wasmstreams")
	}
	for arch, machine := range linux {
		file, err := elf.Open(unpack("linux-" + arch))
		harness.Check(t, err)
		dynamic := slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC })
		if file.Machine != machine || dynamic {
			t.Errorf("linux-%s is for %v, and dynamic is %t", arch, file.Machine, dynamic)
		}
		file.Close()
		if arch != runtime.GOARCH {
			emulator := map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"}[arch]
			expectWorkingBinary(t, emulator, unpack("linux-"+arch))
		}
	}
	for arch, cpu := range darwin {
		file, err := macho.Open(unpack("darwin-" + arch))
		harness.Check(t, err)
		// macOS has no static programs, so the most to ask is that it needs only the system.
		libraries, err := file.ImportedLibraries()
		harness.Check(t, err)
		foreign := slices.ContainsFunc(libraries, func(path string) bool {
			return !strings.HasPrefix(path, "/usr/lib/") && !strings.HasPrefix(path, "/System/")
		})
		if file.Cpu != cpu || foreign {
			t.Errorf("darwin-%s is for %v, and needs %s", arch, file.Cpu, libraries)
		}
		file.Close()
	}
	expectWorkingBinary(t, installFromArchive(t, dir))
}

// installFromArchive follows the manual with this machine's archive of a release, and returns the binary.
func installFromArchive(t *testing.T, release string) string {
	downloads, bin := t.TempDir(), t.TempDir()
	for _, name := range []string{"SHA256SUMS", "wasmstreams-" + version + "-" + runtime.GOOS + "-" + runtime.GOARCH + ".tar.gz"} {
		harness.Check(t, os.Symlink(filepath.Join(release, name), filepath.Join(downloads, name)))
	}
	commands := redirect(t, commandsUnder(t, "From an archive")[0], "/usr/local/bin", bin)
	run(t, downloads, nil, "bash", "-e", "-c", redirect(t, commands, "sudo ", ""))
	return filepath.Join(bin, "wasmstreams")
}

func TestReleaseRefusesBadArguments(t *testing.T) {
	dir := t.TempDir()
	harness.WriteFile(t, filepath.Join(dir, "used", "SHA256SUMS"), "")
	release := func(args ...string) *harness.Process {
		return harness.StartCommand(t, exec.Command(filepath.Join(harness.Root(), "release.sh"), args...))
	}
	release().ExpectExit(2, "usage:")
	release("1.2", dir).ExpectExit(2, "such as v1.2.3")
	release(version, filepath.Join(dir, "used")).ExpectExit(2, "is not empty")
}
