package plugin

import (
	"bytes"
	"errors"
	"strings"
	"sync"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/toolchain"
	"github.com/wasmstreams/wasmstreams/plugins/engines"
	"github.com/wasmstreams/wasmstreams/runtime"
)

const (
	// engineStackBytes is large because an interpreter's main function takes about 10 KiB of native stack for each
	// nested call in a script.
	engineStackBytes = 40 << 20
	// exportBacktrace names the export that returns the address of the script's backtrace: text with a line for each
	// call, ended by a zero byte.
	exportBacktrace  = "script_backtrace"
	maxBacktraceSize = 4096
)

type engineKey struct {
	name        string
	memoryBytes int64
}

// sharedEngine is a script engine that is compiled once for all the versions that use it, so swapping a script compiles
// nothing.
type sharedEngine struct {
	compile func() (*runtime.Module, error)
	users   int
}

// acquireEngine returns a compiled engine, which is freed once all who asked for it have called release.
func (l *Loader) acquireEngine(name string, limits config.Limits) (module *runtime.Module, release func() error, err error) {
	key := engineKey{name, limits.MemoryBytes}
	l.mu.Lock()
	shared := l.engines[key]
	if shared == nil {
		shared = &sharedEngine{compile: sync.OnceValues(func() (*runtime.Module, error) {
			wasm, err := engines.Module(name)
			if err != nil {
				return nil, err
			}
			return l.engine.Compile(wasm, runtime.Limits{MemoryBytes: key.memoryBytes, StackBytes: engineStackBytes, Parallel: true})
		})}
		l.engines[key] = shared
	}
	shared.users++
	l.mu.Unlock()

	module, err = shared.compile()
	release = sync.OnceValue(func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		shared.users--
		if shared.users > 0 {
			return nil
		}
		delete(l.engines, key)
		if module == nil {
			return nil
		}
		return module.Close()
	})
	if err != nil {
		return nil, nil, errors.Join(err, release())
	}
	return module, release, nil
}

func (l *Loader) readScript(source string) ([]byte, error) {
	bundle, err := toolchain.Bundle(source)
	l.mu.Lock()
	l.scriptInputs[source] = bundle.Inputs
	l.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return bundle.Module()
}

// ScriptInputs returns the files that were read when the script at source was last bundled.
func (l *Loader) ScriptInputs(source string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.scriptInputs[source]
}

// locate replaces the stack of a script's fault, which names the engine's functions, with the script's own lines.
func (in *Instance) locate(fault *Fault) {
	if in.Version.script == nil {
		return
	}
	fault.Stack = nil
	backtrace := in.guest.Func(exportBacktrace)
	if backtrace == nil {
		return
	}
	in.guest.SetTimeout(minStartTime)
	if backtrace.Call(in.stack[:]) != nil {
		return
	}
	memory := in.guest.Memory()
	text := memory[min(int(uint32(in.stack[0])), len(memory)):]
	text, _, _ = bytes.Cut(text[:min(len(text), maxBacktraceSize)], []byte{0})
	for line := range strings.Lines(string(text)) {
		fault.Stack = append(fault.Stack, guestText([]byte(strings.TrimSpace(line))))
	}
	if len(fault.Stack) > 0 {
		place, _, _ := strings.Cut(fault.Stack[0], " in ")
		fault.Message = place + ": " + fault.Message
	}
}
