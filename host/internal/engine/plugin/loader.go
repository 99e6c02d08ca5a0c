// Package plugin is the host's side of the ABI (abi/README.md): it loads modules, hands them frames of records and
// answers their host calls. It also runs scripts, and modules that were built for Redpanda Data Transforms.
//
// A [Loader] compiles a module into a [Version], and [Version.Start] makes an [Instance] of it for one slot. Start
// reading at [Instance.Call], which passes a [Frame] to the guest and returns its [Reply]. hostcall.go lists the host
// calls.
package plugin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/script"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/toolchain"
	"github.com/wasmstreams/wasmstreams/plugins/builtin"
	"github.com/wasmstreams/wasmstreams/runtime"
)

// Loader compiles plugins. It is safe for concurrent use.
type Loader struct {
	redactor redactor
	engine   *runtime.Engine
	schemas  Schemas
	log      *slog.Logger

	mu           sync.Mutex
	stats        map[string]*Stats
	engines      map[engineKey]*sharedEngine
	scriptInputs map[string][]string
}

// NewLoader returns a Loader whose plugins look up schemas in schemas, which may be nil.
func NewLoader(schemas Schemas, log *slog.Logger) (*Loader, error) {
	engine, err := runtime.NewEngine(runtime.Config{CacheDir: compileCacheDir(), Funcs: append(hostCalls(), transformCalls()...)})
	if err != nil {
		return nil, err
	}
	if engine.Interprets() {
		log.Warn("Plugins are interpreted, which is many times slower; compiling needs arm64, or amd64 with SSE4.1, and a system that allows executable memory")
	}
	return &Loader{
		engine: engine, schemas: schemas, log: log,
		stats: map[string]*Stats{}, engines: map[engineKey]*sharedEngine{}, scriptInputs: map[string][]string{},
	}, nil
}

// compileCacheDir returns the folder for compiled code. It is outside the state directory, so that `run` can reuse what
// `check` and `test` have compiled.
func compileCacheDir() string {
	if dir, set := os.LookupEnv("WASMSTREAMS_CACHE_DIR"); set {
		return dir
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "wasmstreams", "compiled")
}

// Close ends the Loader. Versions and instances are closed by whoever holds them.
func (l *Loader) Close() error { return l.engine.Close() }

// Version is one compiled module of a plugin, with its settings.
type Version struct {
	Plugin config.Plugin
	// Digest is the module's SHA-256, in hexadecimal.
	Digest string
	Interface
	// Stats is shared by all versions of the plugin.
	Stats *Stats
	// Wasm is kept so that a swap can publish the version to roll back to.
	Wasm []byte

	// The next four fields are set by a swap or a deployment. Sequence is the version's number in the plugin's history,
	// and LastRebuild is the number of the last version that asked to rebuild the plugin's globals.
	Sequence, LastRebuild int64
	// NodeConfigs replaces the nodes' own configs, by Node.ID.
	NodeConfigs map[string]config.PluginConfig
	Probation   *Probation

	loader *Loader
	// For a script, module is its engine.
	module  *runtime.Module
	release func() error
	script  *script.Bundle
}

// Close frees the compiled code. Instances go on working until they are closed.
func (v *Version) Close() error { return v.release() }

// Load reads or builds the module of p, and compiles it. Its errors are config.Errors.
func (l *Loader) Load(ctx context.Context, p config.Plugin) (*Version, error) {
	return l.load(ctx, p, nil)
}

func (l *Loader) load(ctx context.Context, p config.Plugin, wasm []byte) (version *Version, err error) {
	if wasm == nil || p.Builtin != "" {
		wasm, err = l.Read(ctx, p)
	}
	if err == nil {
		version, err = l.Compile(p, wasm)
	}
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, config.Errors{{Pos: p.Pos, Message: fmt.Sprintf("plugin %q: %v", p.Name, err)}}
	}
	return version, nil
}

// Read returns the module of p, building it if it is source.
func (l *Loader) Read(ctx context.Context, p config.Plugin) ([]byte, error) {
	switch {
	case p.Source != "" && toolchain.IsScript(p.Source):
		return l.readScript(p.Source)
	case p.Source != "":
		l.log.Info("Building plugin", "plugin", p.Name, "source", p.Source)
		return toolchain.Build(ctx, p.Source)
	case p.Module != "":
		file, err := os.Open(p.Module)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		// Read at most one byte past the limit, which is enough for Compile to refuse the module.
		return io.ReadAll(io.LimitReader(file, p.Limits.ModuleBytes+1))
	}
	wasm, found := builtin.Module(p.Builtin)
	if !found {
		return nil, fmt.Errorf("this build has no built-in plugin %q", p.Builtin)
	}
	return wasm, nil
}

// Compile makes a version of p from wasm.
func (l *Loader) Compile(p config.Plugin, wasm []byte) (*Version, error) {
	if int64(len(wasm)) > p.Limits.ModuleBytes {
		return nil, fmt.Errorf("the module is larger than its limit of %d bytes; raise limits.module", p.Limits.ModuleBytes)
	}
	digest := Digest(wasm)
	if p.SHA256 != "" && !strings.EqualFold(p.SHA256, digest) {
		return nil, fmt.Errorf("the module has the digest %s, but sha256 pins %s; use the pinned module, or change sha256", digest, p.SHA256)
	}
	described, err := Describe(wasm)
	if err != nil {
		return nil, err
	}
	v := &Version{Plugin: p, Digest: digest, Interface: described, Stats: l.statsOf(p.Name), Wasm: wasm, loader: l}
	if v.script, err = script.Read(wasm); err != nil {
		return nil, err
	}
	if v.script != nil {
		v.module, v.release, err = l.acquireEngine(v.script.Engine, p.Limits)
	} else {
		v.module, err = l.engine.Compile(wasm, runtime.Limits{MemoryBytes: p.Limits.MemoryBytes, ModuleBytes: p.Limits.ModuleBytes, Parallel: isOurs(p, wasm)})
		v.release = v.module.Close
	}
	if err != nil {
		return nil, err
	}
	return v, nil
}

// isOurs reports whether wasm is the built-in module that p names, and not one swapped in for it.
func isOurs(p config.Plugin, wasm []byte) bool {
	own, found := builtin.Module(p.Builtin)
	return found && bytes.Equal(own, wasm)
}

// Digest is the SHA-256 of a module, in hexadecimal.
func Digest(wasm []byte) string {
	sum := sha256.Sum256(wasm)
	return hex.EncodeToString(sum[:])
}

func (l *Loader) statsOf(name string) *Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stats[name] == nil {
		l.stats[name] = &Stats{}
	}
	return l.stats[name]
}
