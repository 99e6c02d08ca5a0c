package swap

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// newFleet has a pipeline with no plugins.
func newFleet(cfg Config) *Fleet {
	file, _ := config.Parse("pipeline.yaml", []byte("settings: {application.id: a, bootstrap.servers: embedded}\nsources: {in: {topic: in}}"), nil)
	return New(cfg, &Pipeline{Config: file})
}

func mustAppend(t *testing.T, m *Fleet, r record) {
	t.Helper()
	if err := m.append(t.Context(), r); err != nil {
		t.Fatal(err)
	}
}

func TestACutoverFromADeletedTopicIsDropped(t *testing.T) {
	m := newFleet(Config{})
	cutover := task.Cutover{Plugin: "p", Sequence: 1, Offsets: map[string]int64{"in": 7}}
	if !m.Record(cutover, 0) || len(m.outbox) != 0 {
		t.Fatalf("the cut-over of an unknown version is kept: %v", m.outbox)
	}
	mustAppend(t, m, record{Plugin: "p", Sequence: 1, Version: &version{ID: "new"}})
	if m.Record(cutover, 0) || len(m.outbox) != 1 {
		t.Fatalf("the cut-over of the current version is not published: %v", m.outbox)
	}
}

func TestProbationOutlastsAStopUntilAnInstanceHasPassed(t *testing.T) {
	m := newFleet(Config{})
	old := &version{ID: "old", Origin: FromSwap, Time: time.Now().Add(-time.Hour), ProbationMillis: 1000, Earlier: []code{{}}}
	mustAppend(t, m, record{Plugin: "p", Sequence: 1, Version: old})
	b := m.ledger.of("p")
	for _, reported := range []State{Probation, Failed, Live} {
		mustAppend(t, m, record{Plugin: "p", Sequence: 1, Report: &InstanceReport{Process: "a", State: reported}})
		if got := b.unproven(b.current); got != (reported != Live) {
			t.Errorf("after a report of %s, unproven is %v", reported, got)
		}
	}
}

func TestTheNoteOfTheLastFilesHasAFormat(t *testing.T) {
	m := newFleet(Config{Dir: &state.Dir{Path: t.TempDir()}})
	read := func(text string) (string, error) {
		if err := os.WriteFile(filepath.Join(m.cfg.Dir.Path, filesName), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return m.lastFiles()
	}
	for text, want := range map[string]string{`{"format":1,"files":{".pipeline":"f"}}`: "f", `{"format":1,"files":{".pipeline":"f`: ""} {
		if files, err := read(text); err != nil || files != want {
			t.Errorf("%s: got %v, %v", text, files, err)
		}
	}
	if _, err := read(`{"format":2,"files":[]}`); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("a newer format: got %v", err)
	}
}

func TestATemplateIsFilledAsTheFileWas(t *testing.T) {
	t.Setenv("N", "10")
	cfg, err := config.Parse("pipeline.yaml", []byte(`
settings: {application.id: a, bootstrap.servers: embedded}
sources: {in: {topic: in}}
processors: {p: {from: in, plugin: p}}
plugins:
  p:
    builtin: jq
    config:
      number: ${N}
      deep: [{text: "${N}"}, "$${N} ${N}"]
`), nil)
	if err != nil {
		t.Fatal(err)
	}
	m, own := newFleet(Config{}).Current(), cfg.Plugins["p"].Config
	template, sources := templateOf(own), []config.PluginConfig{own}
	if want := `{"number":"${N}","deep":[{"text":"${N}"},"$${N} ${N}"]}`; template != want {
		t.Errorf("got %s, want %s", template, want)
	}
	if filled, err := m.fillTemplate(template, sources); err != nil || !bytes.Equal(filled.Document(), own.Document()) || templateOf(filled) != template {
		t.Errorf("filled as %q: %v", filled.Document(), err)
	}
	for _, foreign := range []string{`{"other":"${N}"}`, `{"number":"${N:-1}"}`} {
		if _, err := m.fillTemplate(foreign, sources); !errors.Is(err, errUnfilled) {
			t.Errorf("%s: got %v", foreign, err)
		}
	}
}

func TestAConfigTravelsUnchanged(t *testing.T) {
	m := newFleet(Config{}).Current()
	for _, span := range [][2]rune{{0, 0x100}, {0x2028, 0x2029}, {0xfeff, 0xfeff}, {0xfffd, 0x10000}} {
		for r := span[0]; r <= span[1]; r++ {
			written, _, err := config.ParsePluginTemplate("config", fmt.Appendf(nil, `a: "x \U%08x $${y}"`, r), nil)
			if err != nil {
				t.Fatal(err)
			}
			if read, err := m.fillTemplate(templateOf(written), nil); err != nil || !bytes.Equal(read.Document(), written.Document()) {
				t.Errorf("%U arrives as %q: %v", r, read.Document(), err)
			}
		}
	}
}

func TestAChangeThatAStopCutsShortIsToBeTriedElsewhere(t *testing.T) {
	f := newFleet(Config{})
	for started, want := range map[bool]Cause{true: Unfit, false: NotReady} {
		f.started = started
		if refusal, _ := errors.AsType[*Refusal](f.asRefusal(errors.New("client closed"))); refusal == nil || refusal.Cause != want {
			t.Errorf("with started %v, the answer is %v", started, refusal)
		}
		if err := f.asRefusal(errUndecided); !errors.Is(err, errUndecided) {
			t.Errorf("an undecided change is called %v", err)
		}
	}
}
