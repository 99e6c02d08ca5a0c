package pipetest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// A file of test cases is read, or else refused with the places of its mistakes.
func FuzzCases(f *testing.F) {
	const pipeline = `settings: {application.id: a, bootstrap.servers: embedded}
stores: {s: {version: 2, migration: keep}}
sources: {in: {topic: in, value: json}}
processors: {t: {from: in, plugin: table, stores: [s]}}
sinks: {out: {from: t, topic: out, value: json}}`
	const seed = `tests:
  - name: n
    start: 2025-01-01T00:00:00Z
    given: {stores: {s: {version: 1, partition: 0, entries: {a: {n: 1}}, raw: {b: text}}}}
    steps:
      - {restart: true, advance: 1s, send: {in: [{key: k, value: 1, timestamp: 5, headers: {h: [a, b]}}, {base64: AA==}]}}
      - {expect: {out: [{raw: "1", partition: 0}]}, dead_letters: [{error: e}], stores: {s: {k: 1}}}`
	f.Add(seed)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "pipeline") || strings.Contains(text, "file") {
			t.Skip("could read any file")
		}
		path := filepath.Join(dir, "pipeline.test.yaml")
		if err := errors.Join(os.WriteFile(filepath.Join(dir, "pipeline.yaml"), []byte(pipeline), 0o600), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		_, err := Read(path, nil)
		if mistakes, _ := errors.AsType[config.Errors](err); err != nil && (len(mistakes) == 0 || text == seed) {
			t.Fatalf("got %#v", err)
		}
	})
}
