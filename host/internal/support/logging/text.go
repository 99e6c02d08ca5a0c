package logging

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

const timeLayout = "2006-01-02T15:04:05.000Z07:00"

// textHandler writes "TIME LEVEL message  key=value". slog's own text handler
// formats and quotes the attributes.
type textHandler struct {
	attrs slog.Handler
	line  *textLine
}

// textLine is shared by a handler and all those derived from it.
type textLine struct {
	mu    sync.Mutex
	attrs bytes.Buffer
	w     io.Writer
}

// omitted stands in for the level and message, which textHandler writes itself.
const omitted = "\x00omitted"

func newTextHandler(w io.Writer) textHandler {
	line := &textLine{w: w}
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if _, isLevel := attr.Value.Any().(slog.Level); isLevel && attr.Key == slog.LevelKey || attr.Value.String() == omitted {
			return slog.Attr{}
		}
		return attr
	}}
	return textHandler{attrs: slog.NewTextHandler(&line.attrs, options), line: line}
}

func (h textHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h textHandler) Handle(ctx context.Context, record slog.Record) error {
	head := fmt.Sprintf("%s %-5s %s", record.Time.Format(timeLayout), levelName(record.Level), Printable(record.Message))
	record.Time, record.Message = time.Time{}, omitted

	h.line.mu.Lock()
	defer h.line.mu.Unlock()
	h.line.attrs.Reset()
	if err := h.attrs.Handle(ctx, record); err != nil {
		return err
	}
	if h.line.attrs.Len() > len("\n") {
		head += "  "
	}
	_, err := h.line.w.Write(append([]byte(head), h.line.attrs.Bytes()...))
	return err
}

func (h textHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return textHandler{h.attrs.WithAttrs(attrs), h.line}
}

func (h textHandler) WithGroup(name string) slog.Handler {
	return textHandler{h.attrs.WithGroup(name), h.line}
}

// Printable escapes whatever in text could start a new line or steer a terminal.
func Printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}
