// Package tables tests table joins, the changes that follow a table's rows, and instalments, as a user runs them.
package tables

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// These need no broker.
func TestCases(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	harness.Check(t, os.CopyFS(dir, os.DirFS("testdata/cases")))
	harness.WriteFile(t, filepath.Join(dir, "probe.wasm"), harness.ReadFile(t, harness.GoPlugin(t, "testdata/probe")))
	if p := harness.Run(t, dir, "test", "."); p.Wait() != 0 {
		t.Error(p.Stdout(), p.Log())
	}
}

// app has the sources orders and customers, with four and three partitions, and the topic out.
type app struct {
	*harness.Env
	t        *testing.T
	pipeline string
}

const (
	orders    = "o: {from: orders, plugin: table, stores: [o]}"
	customers = "c: {from: customers, plugin: table, stores: [c]}"
	view      = "view: {from: [o, c], plugin: join, stores: [view], config: {left: o, right: c, foreign_key: customer}}"
)

func newApp(t *testing.T) *app {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(4, "orders")
	env.CreateTopics(3, "customers")
	env.CreateTopics(1, "out")
	return &app{Env: env, t: t}
}

// write gives the pipeline these sections and processors, of which the last feeds out.
func (a *app) write(sections string, processors ...string) {
	last, _, _ := strings.Cut(processors[len(processors)-1], ":")
	a.pipeline = a.Pipeline(fmt.Sprintf(`%s
sources:
  orders: {topic: "{{orders}}", key: json, value: json}
  customers: {topic: "{{customers}}", value: json}
processors:
  %s
sinks:
  out: {from: %s, topic: "{{out}}", key: json, value: json}
`, sections, strings.Join(processors, "\n  "), last))
}

func tombstone(key string) *kgo.Record { return &kgo.Record{Key: []byte(key)} }

// drainTo processes all input, after which out must hold these rows.
func (a *app) drainTo(want map[string]string) {
	a.t.Helper()
	a.Drain("a", a.pipeline)
	harness.Eventually(a.t, func() error {
		if got := harness.Latest(a.Read("out")); !maps.Equal(got, want) {
			return fmt.Errorf("the output has %v, want %v", got, want)
		}
		return nil
	})
}
