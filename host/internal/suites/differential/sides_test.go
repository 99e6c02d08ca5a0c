//go:build ci

package differential

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/driver"
)

// results holds, for each input record, the outputs that it caused.
type results [][]string

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// output runs a program, which must succeed.
func output(t *testing.T, input string, args ...string) string {
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &log
	text, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%.2000s%s", args[0], err, text, &log)
	}
	return string(text)
}

// java gives every case to a program of testdata, in one JVM, and returns its line for each.
func java(t *testing.T, program string, cases []string) []string {
	dir := t.TempDir()
	output(t, "", "mvn", "--batch-mode", "--quiet", "--file", "testdata/pom.xml", "dependency:build-classpath", "-Dmdep.outputFile="+filepath.Join(dir, "classpath"))
	classpath, err := os.ReadFile(filepath.Join(dir, "classpath"))
	check(t, err)

	lines := terminated(output(t, strings.Join(cases, "\n"), "java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Djava.io.tmpdir="+dir, "-cp", string(classpath), "testdata/"+program, dir), "\n")
	if len(lines) != len(cases) {
		t.Fatalf("Kafka Streams answered %d of %d cases", len(lines), len(cases))
	}
	return lines
}

func kafkaStreams(t *testing.T, cases []string) (all []results) {
	for _, line := range java(t, "Reference.java", cases) {
		var steps results
		for _, step := range terminated(line, ";") {
			steps = append(steps, terminated(step, ","))
		}
		all = append(all, steps)
	}
	return all
}

func terminated(text, end string) []string {
	parts := strings.Split(text, end)
	return parts[:len(parts)-1]
}

func (o operation) processors() string {
	window := fmt.Sprintf("size: %dms, advance: %dms", o.a, o.b)
	switch o.kind {
	case "join":
		return fmt.Sprintf("p: {from: [left, right], plugin: join, stores: [s], config: "+
			"{left: left, right: right, type: %s, before: %dms, after: %dms, grace: %dms}}", o.mode, o.a, o.b, o.grace)
	case "table", "versioned":
		return fmt.Sprintf("t: {from: right, plugin: table, stores: [s]}, p: {from: left, plugin: lookup, stores: [s], config: "+
			"{into: right, tombstones: drop, missing: %s, as_of: %s}}",
			map[string]string{"inner": "drop", "left": "keep"}[o.mode], map[string]string{"table": "latest", "versioned": "record"}[o.kind])
	case "total":
		return "p: {from: left, plugin: aggregate, stores: [s], config: {fields: {count: count, sum: sum(n)}}}"
	case "tumbling", "unfiltered":
		window = fmt.Sprintf("size: %dms", o.a)
	case "sliding":
		window = fmt.Sprintf("size: %dms, sliding: true", o.a)
	case "session":
		window = fmt.Sprintf("gap: %dms", o.a)
	}
	return fmt.Sprintf("p: {from: left, plugin: aggregate, stores: [s], config: "+
		"{fields: {count: count, sum: sum(n)}, window: {%s, grace: %dms}, emit: %s}}", window, o.grace, o.mode)
}

// ours runs cases through the built-in plugins.
type ours struct {
	db        *state.DB
	pipelines map[operation]*app.Pipeline
}

var quiet = slog.New(slog.DiscardHandler)

func newOurs(t *testing.T) *ours {
	db, err := state.Open(nil, 64<<20, quiet)
	check(t, err)
	w := &ours{db, map[operation]*app.Pipeline{}}
	t.Cleanup(func() {
		for _, pipeline := range w.pipelines {
			check(t, pipeline.Close())
		}
		check(t, db.Close())
	})
	return w
}

func (w *ours) pipeline(t *testing.T, o operation) *app.Pipeline {
	if w.pipelines[o] == nil {
		sources := "left: {topic: left, value: json}"
		if o.hasTwoInputs() {
			sources += ", right: {topic: right, value: json}"
		}
		cfg, err := config.Parse("pipeline.yaml", fmt.Appendf(nil, "settings: {application.id: a, bootstrap.servers: embedded}\n"+
			"sources: {%s}\nprocessors: {%s}\nsinks: {out: {from: p, topic: out, value: json}}", sources, o.processors()), nil)
		check(t, err)
		w.pipelines[o], err = app.Load(t.Context(), cfg, quiet)
		check(t, err)
	}
	return w.pipelines[o]
}

func (w *ours) run(t *testing.T, o operation, records []record) (steps results) {
	d, err := driver.New(t.Context(), w.pipeline(t, o), w.db, 1)
	check(t, err)
	defer func() { check(t, d.Close()) }()
	for _, r := range records {
		input := &kgo.Record{Topic: r.topic, Timestamp: time.UnixMilli(r.time)}
		if r.key != null {
			input.Key = []byte(r.key)
		}
		if r.value != null {
			input.Value = []byte(`{"n":` + r.value + `}`)
		}
		seen := len(d.Records("out"))
		check(t, d.Write(input))
		check(t, d.Drain(t.Context()))
		var outputs []string
		for _, output := range d.Records("out")[seen:] {
			outputs = append(outputs, o.show(t, output))
		}
		steps = append(steps, outputs)
	}
	return steps
}

// show writes an output as Reference.java does.
func (o operation) show(t *testing.T, output *kgo.Record) string {
	type side struct{ N int64 }
	var v struct {
		N, Count, Sum int64
		Left, Right   *side
		Start         int64 `json:"window_start"`
		End           int64 `json:"window_end"`
	}
	if output.Value != nil {
		check(t, json.Unmarshal(output.Value, &v))
	}
	number := func(s *side) any {
		if s == nil {
			return null
		}
		return s.N
	}
	key, value := null, fmt.Sprintf("%d-%d=%d/%d", v.Start, v.End, v.Count, v.Sum)
	if output.Key != nil {
		key = string(output.Key)
	}
	switch {
	case output.Value == nil:
		value = fmt.Sprintf("%s-%s=null", output.Headers[0].Value, output.Headers[1].Value)
	case o.kind == "total":
		value = fmt.Sprintf("%d/%d", v.Count, v.Sum)
	case o.kind == "join":
		value = fmt.Sprintf("%v+%v", number(v.Left), number(v.Right))
	case o.hasTwoInputs():
		value = fmt.Sprintf("%d+%v", v.N, number(v.Right))
	}
	return fmt.Sprintf("%s %s @%d", key, value, output.Timestamp.UnixMilli())
}
