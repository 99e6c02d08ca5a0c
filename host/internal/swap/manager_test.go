package swap

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/config"
	"github.com/wasmstreams/wasmstreams/host/internal/task"
)

func mustAppend(t *testing.T, m *Manager, r record) {
	t.Helper()
	if err := m.append(t.Context(), r); err != nil {
		t.Fatal(err)
	}
}

func TestACutoverFromADeletedTopicIsDropped(t *testing.T) {
	m := New(Config{})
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
	m := New(Config{})
	old := &version{ID: "old", Origin: FromSwap, Time: time.Now().Add(-time.Hour), ProbationMillis: 1000, Earlier: []code{{}}}
	mustAppend(t, m, record{Plugin: "p", Sequence: 1, Version: old})
	b := m.ledger.book("p")
	for _, state := range []State{Probation, Failed, Live} {
		mustAppend(t, m, record{Plugin: "p", Sequence: 1, Report: &InstanceReport{Process: "a", State: state}})
		if got := b.unproven(b.current); got != (state != Live) {
			t.Errorf("after a report of %s, unproven is %v", state, got)
		}
	}
}

func TestAConfigTravelsUnchanged(t *testing.T) {
	m := New(Config{Pipeline: &config.Config{}})
	for _, span := range [][2]rune{{0, 0x100}, {0x2028, 0x2029}, {0xfeff, 0xfeff}, {0xfffd, 0x10000}} {
		for r := span[0]; r <= span[1]; r++ {
			written, err := config.ParsePluginConfig("config", fmt.Appendf(nil, `a: "x \U%08x ${y}"`, r))
			if err != nil {
				t.Fatal(err)
			}
			if read, err := m.parseConfig(configText(written)); err != nil || !bytes.Equal(read.Document(), written.Document()) {
				t.Errorf("%U arrives as %q: %v", r, read.Document(), err)
			}
		}
	}
}
