package swap

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// watchInterval is how often the files are polled, and how long they must stay unchanged before they are read.
const watchInterval = 200 * time.Millisecond

var errFilesMoved = errors.New("the files changed while they were read")

// Watcher rereads a pipeline's files on SIGHUP and, if watching is on, whenever they change.
//
// It polls the files, and follows symbolic links. So it notices a write, a rename and a redirected link alike, and
// works on mounts that send no file events.
type Watcher struct {
	// cfg is the file as it was last parsed, and says what else to watch.
	cfg     *config.Config
	sets    []string
	watch   bool
	hangups chan os.Signal
	// rereadable is false for a pipe.
	rereadable bool
	read       stamps
	// loader knows what each script imports. It is nil until Run.
	loader *plugin.Loader
}

// NewWatcher returns a Watcher for the files of cfg. Call it before the plugins are read, so that it misses no change.
// The argument sets is as for config.Load.
func NewWatcher(cfg *config.Config, sets []string, watch bool) *Watcher {
	w := &Watcher{cfg: cfg, sets: sets, watch: watch, hangups: make(chan os.Signal, 1)}
	signal.Notify(w.hangups, syscall.SIGHUP)
	info, err := os.Stat(cfg.Path)
	w.rereadable = err == nil && info.Mode().IsRegular()
	if watch {
		w.read = w.look()
	}
	return w
}

// Close gives SIGHUP its default meaning again.
func (w *Watcher) Close() error {
	signal.Stop(w.hangups)
	return nil
}

// Run hands changes to f until ctx ends.
func (w *Watcher) Run(ctx context.Context, f *Fleet) {
	w.loader = f.cfg.Loader
	var ticks <-chan time.Time
	if w.watch {
		ticks = time.Tick(watchInterval)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.hangups:
		case <-ticks:
			if w.look().equal(w.read) {
				continue
			}
		}
		err := errFilesMoved
		for errors.Is(err, errFilesMoved) && ctx.Err() == nil {
			err = w.reread(ctx, f)
		}
		if err != nil && ctx.Err() == nil {
			f.cfg.Log.Error("Refused the changed files, and going on as before", "error", err)
		}
	}
}

func (w *Watcher) reread(ctx context.Context, f *Fleet) error {
	if !w.rereadable {
		return fmt.Errorf("%s is not a file that can be read again", w.cfg.Path)
	}
	w.read = w.look()
	still := func() bool { return w.look().equal(w.read) }
	if topiclog.Sleep(ctx, watchInterval) != nil || !still() {
		return errFilesMoved
	}
	cfg, err := config.Load(w.cfg.Path, w.sets)
	if err != nil {
		return err
	}
	// If the file now names other modules, the check below fails, and the next try watches those modules.
	w.cfg = cfg
	if !still() {
		return errFilesMoved
	}
	return f.reload(ctx, cfg, still)
}

// stamps holds the FileInfo of each watched file that exists, by path.
type stamps map[string]fs.FileInfo

func (s stamps) equal(other stamps) bool {
	return maps.EqualFunc(s, other, func(a, b fs.FileInfo) bool {
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	})
}

func (s stamps) add(path string) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		s[path] = info
	}
}

func (w *Watcher) look() stamps {
	s := stamps{}
	s.add(w.cfg.Path)
	for _, p := range w.cfg.Plugins {
		if p.Module != "" {
			s.add(p.Module)
		} else if p.Source != "" {
			s.add(p.Source)
			s.addSource(p.Source, w.cfg.Settings.StateDir)
		}
		if w.loader != nil {
			for _, path := range w.loader.ScriptInputs(p.Source) {
				s.add(path)
			}
		}
	}
	return s
}

// addSource adds the source files under dir. It skips the files that editors, builds and this process write.
func (s stamps) addSource(dir, stateDir string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return nil
		}
		name, full := entry.Name(), filepath.Join(dir, path)
		hidden := strings.HasPrefix(name, ".")
		if entry.IsDir() && (hidden || name == "target" || name == "node_modules" || full == stateDir) {
			return fs.SkipDir
		}
		if !hidden && sourceExtensions[filepath.Ext(name)] {
			s.add(full)
		}
		return nil
	})
}

// sourceExtensions lists the kinds of file that are watched, so that a log or an output in a source folder starts no
// build.
var sourceExtensions = map[string]bool{
	".go": true, ".mod": true, ".sum": true, ".rs": true, ".toml": true, ".lock": true, ".c": true, ".h": true, ".ts": true,
	".js": true, ".py": true, ".cpp": true, ".cc": true, ".hpp": true, ".zig": true,
}
