package promises

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// application is a fixture's stored/pipeline.yaml, on some broker.
type application struct {
	*harness.Env
	t        *testing.T
	fixture  string
	stateDir string
	server   string
	// variables are NAME=VALUE.
	variables []string
}

func newApplication(t *testing.T, fixture string, env *harness.Env) *application {
	a := &application{Env: env, t: t, fixture: fixture, stateDir: env.StateDir("a"), server: harness.Loopback(harness.FreePorts(t, 1))}
	a.variables = []string{"APP=" + env.App, "BROKERS=" + env.Brokers, "STATE_DIR=" + a.stateDir, "SERVER=" + a.server}
	return a
}

// command starts a command, as in "plugin swap", with the pipeline as its first argument.
func (a *application) command(name string, args ...string) *harness.Process {
	a.t.Helper()
	return start(a.t, a.variables, slices.Concat(strings.Fields(name), []string{filepath.Join(a.fixture, "stored", "pipeline.yaml")}, args)...)
}

// serve returns once the instance is running its tasks.
func (a *application) serve() *harness.Process {
	a.t.Helper()
	p := a.command("run")
	harness.Eventually(a.t, func() error {
		if p.Exited() {
			a.t.Fatal("the instance has stopped")
		}
		response, err := http.Get("http://" + a.server + "/readyz")
		if err != nil {
			return err
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			return fmt.Errorf("/readyz says %s", response.Status)
		}
		return nil
	})
	return p
}

func (a *application) members() []member {
	var report struct{ Members []member }
	harness.Check(a.t, json.Unmarshal([]byte(a.command("group describe", "--json").ExpectExit(0).Stdout()), &report))
	return report.Members
}

func (a *application) history() []version {
	var report struct{ Versions []version }
	harness.Check(a.t, json.Unmarshal([]byte(a.command("plugin history", "--json").ExpectExit(0).Stdout()), &report))
	return report.Versions
}

// large is written … in fixtures. A value of this size has a form of its own on disk.
var large = strings.Repeat("x", 70<<10)

var wallTime = regexp.MustCompile(`,"wall_time":\d+`)

// expectToResume processes the input that was waiting, and compares what the
// topics named out-* gain with expected.txt.
func (a *application) expectToResume(r recording) {
	a.t.Helper()
	for _, command := range r.BeforeResuming {
		a.command(command[0], command[1:]...).ExpectExit(0)
	}
	a.command("run", "--drain").ExpectExit(0)
	var got strings.Builder
	for _, topic := range r.Topics {
		if !strings.HasPrefix(topic.Name, "out-") {
			continue
		}
		records := a.Read(topic.Name)
		// Tasks take turns, so only the records of one key have an order.
		slices.SortStableFunc(records, func(a, b *kgo.Record) int { return slices.Compare(a.Key, b.Key) })
		for _, record := range records {
			if record.Offset >= int64(len(topic.Partitions[record.Partition])) {
				value := strings.NewReplacer(a.App, "APP", large, "…").Replace(wallTime.ReplaceAllString(string(record.Value), ""))
				fmt.Fprintf(&got, "%s %q %d %s", topic.Name, record.Key, record.Timestamp.UnixMilli(), value)
				for _, header := range record.Headers {
					fmt.Fprintf(&got, " %s=%s", header.Key, header.Value)
				}
				got.WriteString("\n")
			}
		}
	}
	want := regexp.MustCompile(`(?m)^(#.*)?\n`).ReplaceAllString(harness.ReadFile(a.t, a.fixture, "stored", "expected.txt"), "")
	if got.String() != want {
		a.t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}
}
