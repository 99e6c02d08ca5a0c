package swap

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/external/schema"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// Bundle is a whole pipeline, with its modules, in the form that is sent to other instances. The plugins topic holds it
// as CBOR.
type Bundle struct {
	// Text is the pipeline file, as config.Config.Portable returns it.
	Text []byte `cbor:"pipeline"`
	// Modules holds the module of each plugin that is not built in, by the plugin's name.
	Modules map[string][]byte `cbor:"modules"`
}

// files is the pipeline file and the modules that this instance has read from its own disk.
type files struct {
	config *config.Config
	bundle Bundle
}

// BundleOf returns the Bundle of a pipeline file whose plugins are already loaded.
func BundleOf(cfg *config.Config, versions plugin.Versions) Bundle {
	b := Bundle{Text: cfg.Portable(), Modules: map[string][]byte{}}
	for name, version := range versions {
		if version.Plugin.Builtin == "" {
			b.Modules[name] = version.Wasm
		}
	}
	return b
}

// readBundle reads the modules that cfg names, and builds the plugins that are given as source code.
func readBundle(ctx context.Context, loader *plugin.Loader, cfg *config.Config) (b Bundle, err error) {
	b = Bundle{Text: cfg.Portable(), Modules: map[string][]byte{}}
	for _, name := range slices.Sorted(maps.Keys(cfg.Plugins)) {
		if p := cfg.Plugins[name]; p.Builtin == "" {
			if b.Modules[name], err = loader.Read(ctx, p); err != nil {
				return b, fmt.Errorf("plugin %q: %w", name, err)
			}
		}
	}
	return b, nil
}

// digest is the same for files that differ only in their settings, comments and layout.
func (b Bundle) digest() string {
	text := slices.Clone(b.Text)
	for _, name := range slices.Sorted(maps.Keys(b.Modules)) {
		text = fmt.Appendf(text, "%q %s\n", name, plugin.Digest(b.Modules[name]))
	}
	return plugin.Digest(text)
}

func (f *Fleet) uploadBundle(ctx context.Context, b Bundle) (upload, error) {
	data, err := cbor.Marshal(b)
	if err != nil {
		return upload{}, err
	}
	return f.versionLog.upload(ctx, data)
}

var errUnpublished = errors.New("it was started from files that differ from this instance's, while no other instance ran")

// fetch returns the bundle that c describes. It downloads the bundle only if this instance does not have it.
func (f *Fleet) fetch(ctx context.Context, c code) (b Bundle, err error) {
	f.mu.Lock()
	own, running := f.own, f.running
	f.mu.Unlock()
	switch {
	case c.Digest == running.digest:
		return running.bundle, nil
	case c.Digest == own.bundle.digest():
		return own.bundle, nil
	case c.Upload == upload{}:
		return b, errUnpublished
	}
	data, err := f.versionLog.download(ctx, c.Upload)
	if err != nil {
		return b, fmt.Errorf("%w: %w", errDownload, err)
	}
	if cbor.Unmarshal(data, &b) != nil || b.digest() != c.Digest {
		return b, fmt.Errorf("the pipeline in the topic does not have the digest %s", c.Digest)
	}
	return b, nil
}

// open loads b under the instance's own settings, secrets and pins.
func (f *Fleet) open(ctx context.Context, b Bundle) (*Manager, error) {
	f.mu.Lock()
	own := f.own
	f.mu.Unlock()
	// If b matches the instance's own file, use that file, so that errors give its line numbers.
	cfg := own.config
	if b.digest() != own.bundle.digest() {
		var err error
		if cfg, err = adopt(own.config, b); err != nil {
			return nil, err
		}
	}
	p, err := f.cfg.Host.Load(ctx, cfg, b.Modules)
	if err != nil {
		return nil, err
	}
	return f.newManager(p, BundleOf(cfg, p.Versions), own.config), nil
}

func adopt(own *config.Config, b Bundle) (*config.Config, error) {
	cfg, err := own.Adopt("(deployed pipeline)", b.Text)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(own.Plugins)) {
		if pin := own.Plugins[name].SHA256; pin != "" && cfg.Plugins[name].SHA256 != pin {
			return nil, fmt.Errorf("%w: that pins plugin %q by sha256; change the pin in the instances' files", config.ErrAhead, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Plugins)) {
		p := cfg.Plugins[name]
		if p.Builtin == "" && b.Modules[name] == nil {
			return nil, fmt.Errorf("plugin %q: its module was not sent", name)
		}
		if err := schema.CheckUploaded(p.Config, own.Plugins[name].Config); err != nil {
			return nil, fmt.Errorf("%w: plugin %q: %w", config.ErrAhead, name, err)
		}
	}
	return cfg, nil
}
