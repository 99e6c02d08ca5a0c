// Package sdk tests the binary as an author of plugins uses it.
package sdk

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// printed is a record as the binary prints it.
type printed struct {
	Key   string
	Value json.RawMessage
}

func parseRecords(t *testing.T, lines string) (records []printed) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var record printed
		harness.Check(t, json.Unmarshal([]byte(line), &record))
		records = append(records, record)
	}
	return records
}

// project is a pipeline file on an embedded broker of its own.
type project struct {
	t             *testing.T
	config, state string
}

func newProject(t *testing.T, config string) project { return project{t, config, t.TempDir()} }

func (p project) print(command string, args ...string) []printed {
	p.t.Helper()
	args = append([]string{command, p.config, "--set", "state.dir=" + p.state, "--set", "bootstrap.servers=embedded"}, args...)
	return parseRecords(p.t, harness.Run(p.t, p.state, args...).ExpectExit(0).Stdout())
}

func (p project) drain(topic string) []printed {
	p.t.Helper()
	return p.print("run", "--drain", "--tail", topic)
}

// expectRecords compares records, written as "KEY VALUE", in any order.
func expectRecords(t *testing.T, records []printed, want ...string) {
	t.Helper()
	var got []string
	for _, record := range records {
		got = append(got, strings.TrimSpace(record.Key+" "+string(record.Value)))
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// latest keeps the last record of each key.
func latest(records []printed) (last []printed) {
	for _, record := range records {
		last = append(slices.DeleteFunc(last, func(r printed) bool { return r.Key == record.Key }), record)
	}
	return last
}

// runTool runs a program of a toolchain, which must succeed.
func runTool(t *testing.T, dir string, command ...string) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, output)
	}
}

// runWithoutTools runs the binary with nothing on its PATH.
func runWithoutTools(t *testing.T, dir string, args ...string) *harness.Process {
	t.Helper()
	cmd := harness.Command(t, dir, args...)
	cmd.Env = append(cmd.Environ(), "PATH="+t.TempDir(), "KAFKA_BROKERS=embedded")
	return harness.StartCommand(t, cmd)
}
