package swap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// reload deploys the instance's files if they have changed. It changes nothing unless still reports that the files were
// not modified while they were read.
func (f *Fleet) reload(ctx context.Context, cfg *config.Config, still func() bool) (err error) {
	var before *files
	f.update(func() { before = f.own })
	if names := config.ChangedSettings(before.config.SettingDigests(), cfg.SettingDigests()); len(names) > 0 {
		return fmt.Errorf("a change to settings.%s needs a restart", strings.Join(names, ", settings."))
	}
	// A setting keeps the value that the process started with, even if its ${…} now has another.
	cfg.Settings = before.config.Settings
	b, err := readBundle(ctx, f.cfg.Loader, cfg)
	if !still() {
		return errFilesMoved
	} else if err != nil {
		return err
	}
	changed := b.digest() != before.bundle.digest()
	if !changed && cfg.SameValues(before.config) {
		f.cfg.Log.Info("Reread the files, and nothing has changed")
		return nil
	}
	own := &files{cfg, b}
	f.update(func() { f.own = own })
	for err = errOvertaken; errors.Is(err, errOvertaken); {
		err = f.deployFiles(ctx, own, changed)
	}
	if err != nil {
		// The next reload must still see what has changed.
		f.update(func() { f.own = before })
		return err
	}
	f.saveFiles()
	return nil
}

func (f *Fleet) deployFiles(ctx context.Context, own *files, changed bool) error {
	live, newestFile, release, err := f.turn(ctx)
	if err != nil {
		return err
	}
	defer release()
	p := &proposal{Fleet: f, origin: FromReload, consent: f.cfg.Consent, over: live, file: own.bundle.digest()}
	b, running := own.bundle, f.Current()
	if isLive := live != nil && live.Code.Digest == p.file; isLive || !changed || p.file == newestFile {
		if isLive && p.file != newestFile {
			if err := f.append(ctx, record{Plugin: task.PipelineName, File: p.file}); err != nil {
				return err
			}
		}
		if live != nil && running.version.ID != live.ID || running.values.SameValues(own.config) {
			f.cfg.Log.Info("The fleet has had these files already, and stays on its deployment", "version", cmp.Or(live, running.version).Sequence)
			return nil
		}
		// Only the values of ${…} are new. Deploy the running pipeline again, so that each instance uses its current
		// values.
		b, p.file = running.bundle, ""
	}
	if p.next, err = f.open(ctx, b); err != nil {
		return err
	}
	if err := p.propose(ctx); err != nil {
		return err
	}
	for _, warning := range p.warnings() {
		f.cfg.Log.Warn(warning)
	}
	return nil
}
