package logging

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	barInterval  = 100 * time.Millisecond
	lineInterval = 5 * time.Second
	barCells     = 24
)

// Progress reports on long work: as a bar on a terminal, and as periodic log
// lines elsewhere. It is safe for concurrent use.
type Progress struct {
	log   *slog.Logger
	title string
	total int64
	done  atomic.Int64

	stop     chan struct{}
	reporter sync.WaitGroup
}

// NewProgress starts reporting on total units of work. The caller must call Finish.
func NewProgress(log *slog.Logger, title string, total int64) *Progress {
	p := &Progress{log: log, title: title, total: total, stop: make(chan struct{})}
	if h, ok := log.Handler().(*handler); ok && h.out.width != nil && h.Enabled(context.Background(), slog.LevelInfo) {
		p.reporter.Go(func() {
			p.every(barInterval, func() { h.out.showBar(p.bar()) })
			h.out.showBar("")
		})
	} else {
		p.logLine()
		p.reporter.Go(func() { p.every(lineInterval, p.logLine) })
	}
	return p
}

// Set records how many units are done. It costs one atomic store.
func (p *Progress) Set(done int64) { p.done.Store(done) }

// Finish ends the report, and leaves it to the caller to log the outcome. Call it once.
func (p *Progress) Finish() {
	close(p.stop)
	p.reporter.Wait()
}

func (p *Progress) every(interval time.Duration, report func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-p.stop:
			return
		case <-ticker.C:
			report()
		}
	}
}

func (p *Progress) percent(done int64) int {
	if done >= p.total {
		return 100
	}
	return max(0, int(100*float64(done)/float64(p.total)))
}

func (p *Progress) logLine() {
	done := p.done.Load()
	p.log.Info(p.title, "done", done, "total", p.total, "percent", p.percent(done))
}

func (p *Progress) bar() string {
	done := p.done.Load()
	percent := p.percent(done)
	filled := strings.Repeat("=", percent*barCells/100)
	return fmt.Sprintf("%s [%-*s] %3d%% %d/%d", Printable(p.title), barCells, filled, percent, done, p.total)
}
