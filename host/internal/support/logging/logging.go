// Package logging writes the program's log and its progress bars.
package logging

import (
	"context"
	"io"
	"log/slog"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// New returns a logger with the format and levels of s.
func New(w io.Writer, s config.Settings) *slog.Logger {
	h := &handler{out: &output{w: w}, level: s.LogLevel, defaultLevel: s.LogLevel, levels: s.LogLevels}
	if s.LogFormat == "json" {
		h.format = slog.NewJSONHandler(h.out, &slog.HandlerOptions{ReplaceAttr: jsonAttr})
	} else {
		h.format = newTextHandler(h.out)
		h.out.width = terminalWidth(w)
	}
	return slog.New(h)
}

// Component returns log for the named part of the program, at that part's level.
func Component(log *slog.Logger, name string) *slog.Logger {
	parent, ok := log.Handler().(*handler)
	if !ok {
		return log.With("component", name)
	}
	h := *parent
	h.component, h.level = name, h.defaultLevel
	if level, ok := h.levels[name]; ok {
		h.level = level
	}
	return slog.New(&h)
}

// handler decides what is logged; format decides how it looks.
type handler struct {
	format              slog.Handler
	out                 *output
	level, defaultLevel slog.Level
	levels              map[string]slog.Level
	component           string
}

func (h *handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h *handler) Handle(ctx context.Context, record slog.Record) error {
	if h.component != "" {
		record = record.Clone()
		record.AddAttrs(slog.String("component", h.component))
	}
	return h.format.Handle(ctx, record)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.format = h.format.WithAttrs(attrs)
	return &h
}

func (h handler) WithGroup(name string) slog.Handler {
	h.format = h.format.WithGroup(name)
	return &h
}

func levelName(level slog.Level) string {
	if level <= config.LevelTrace {
		return "TRACE"
	}
	return level.String()
}

func jsonAttr(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() == slog.KindDuration {
		return slog.String(attr.Key, attr.Value.Duration().String())
	}
	if level, ok := attr.Value.Any().(slog.Level); ok {
		return slog.String(attr.Key, levelName(level))
	}
	return attr
}
