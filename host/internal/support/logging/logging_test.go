package logging

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

var timestamps = regexp.MustCompile(`\d{4}-\d\d-\d\dT\S+ `)

func expectText(t *testing.T, out *bytes.Buffer, want string) {
	t.Helper()
	if got := timestamps.ReplaceAllString(out.String(), ""); got != want {
		t.Fatalf("got\n%q\nwant\n%q", got, want)
	}
}

func TestUsersTextStaysOnItsLine(t *testing.T) {
	var out bytes.Buffer
	New(&out, config.Settings{}).Warn("Zoë said \"hi\"\nERROR \x1b[2J\xff", "key", "a b\n\u202e", "level", "high", "msg", "m")
	expectText(t, &out, `WARN  Zoë said "hi"\nERROR \x1b[2J\xff  key="a b\n\u202e" level=high msg=m`+"\n")
}

func TestComponentHasItsOwnLevel(t *testing.T) {
	var out bytes.Buffer
	log := New(&out, config.Settings{LogLevels: map[string]slog.Level{"task": config.LevelTrace, "kafka": slog.LevelError}})
	log.Debug("hidden")
	Component(log, "kafka").Warn("hidden")
	task := Component(log.With("thread", 1), "task")
	task.Log(context.Background(), config.LevelTrace, "Created")
	Component(task, "state").Debug("hidden")
	Component(task, "state").Info("Opened")
	log.Info("Plain")
	expectText(t, &out, "TRACE Created  thread=1 component=task\nINFO  Opened  thread=1 component=state\nINFO  Plain\n")
}

func TestJSON(t *testing.T) {
	var out bytes.Buffer
	log := New(&out, config.Settings{LogFormat: "json", LogLevel: config.LevelTrace})
	Component(log, "task").Log(context.Background(), config.LevelTrace, "a\nb", "took", 1500*time.Millisecond)
	var line struct{ Level, Msg, Took, Component string }
	if err := json.Unmarshal(out.Bytes(), &line); err != nil || line.Level != "TRACE" || line.Msg != "a\nb" || line.Took != "1.5s" || line.Component != "task" {
		t.Fatalf("got %s: %v", &out, err)
	}
}

func TestProgressLogsLinesOffATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		progress := NewProgress(New(&out, config.Settings{}), "Loading", 200)
		progress.Set(50)
		time.Sleep(lineInterval + time.Second)
		progress.Finish()
		expectText(t, &out, `INFO  Loading  done=0 total=200 percent=0
INFO  Loading  done=50 total=200 percent=25
`)
	})
}

func TestProgressBarStaysBelowLogLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		log := New(&out, config.Settings{})
		log.Handler().(*handler).out.width = func() int { return 80 }
		progress := NewProgress(log, "Loading", 4)
		progress.Set(1)
		time.Sleep(barInterval * 3 / 2)
		log.Info("Between")
		progress.Finish()
		bar := "Loading [======" + strings.Repeat(" ", 18) + "]  25% 1/4"
		expectText(t, &out, eraseLine+bar+eraseLine+"INFO  Between\n"+bar+eraseLine)
	})
}
