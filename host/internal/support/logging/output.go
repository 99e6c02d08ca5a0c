package logging

import (
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

const eraseLine = "\r\x1b[K"

// output keeps a progress bar below the log lines that share its terminal.
type output struct {
	// width is nil unless w is a terminal.
	width func() int

	mu  sync.Mutex
	w   io.Writer
	bar string
}

func terminalWidth(w io.Writer) func() int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func() int {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
		return 80
	}
}

func (o *output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bar == "" {
		return o.w.Write(line)
	}
	if _, err := io.WriteString(o.w, eraseLine+string(line)+o.bar); err != nil {
		return 0, err
	}
	return len(line), nil
}

// showBar replaces the bar; an empty one removes it.
func (o *output) showBar(bar string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// A bar that wraps could not be erased.
	if runes, room := []rune(bar), o.width()-1; len(runes) > room {
		bar = string(runes[:room])
	}
	if bar != o.bar {
		o.bar = bar
		_, _ = io.WriteString(o.w, eraseLine+bar)
	}
}
