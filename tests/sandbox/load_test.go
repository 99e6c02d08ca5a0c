package sandbox

import (
	"path/filepath"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// check starts `check` on a pipeline whose one plugin is module.
func check(t *testing.T, module string) *harness.Process {
	t.Helper()
	dir := t.TempDir()
	harness.WriteFile(t, filepath.Join(dir, "plugin.wasm"), module)
	harness.WriteFile(t, filepath.Join(dir, "pipeline.yaml"), `settings: {application.id: app, bootstrap.servers: "unused.invalid:9092"}
plugins:
  unruly: {module: plugin.wasm}
sources:
  in: {topic: in}
processors:
  acts: {from: in, plugin: unruly, stores: [counts]}
sinks:
  out: {from: acts, topic: out}
`)
	return harness.Start(t, dir, "check", "pipeline.yaml")
}

// refused is the exit code for a mistake in a pipeline.
const refused = 2

func TestRefusalsGiveTheCauseAndTheCure(t *testing.T) {
	t.Parallel()
	check(t, unruly(t)).ExpectExit(0)
	const fourLocals, twentyMillionLocals = "\x04\x01\x7f\x01\x7e\x01\x7d\x01\x7c", "\x01\x80\xda\xc4\x09\x7f\x01\x01\x01"
	for _, c := range []struct{ name, module, cause, cure string }{
		{"no Wasm", "#!/bin/sh\n", "is not WebAssembly", "name the .wasm file"},
		{"empty", "", "is not WebAssembly", "name the .wasm file"},
		{"text", "(module)", "its text form", "wat2wasm"},
		{"cut short", unruly(t)[:1000], "invalid WebAssembly", "rebuild"},
		{"component", "\x00asm\x0d\x00\x01\x00", "is a WebAssembly component", "build for wasm32-unknown-unknown or wasip1"},
		{"command", unrulyWith(t, "_START", "_start"), "is a command", "wasmstreams plugin build"},
		{"no plugin", "\x00asm\x01\x00\x00\x00", "does not export wasmstreams_abi_v1", "build it with an SDK"},
		{"newer ABI", unrulyWith(t, "_abi_v1", "_abi_v2"), "needs ABI version 2", "upgrade wasmstreams"},
		{"unknown import", unrulyWith(t, "store_put", "store_pot"), `unknown import "wasmstreams.store_pot"`, "check its spelling"},
		{"a call that dials", unrulyWith(t, "path_open", "sock_open"), `unknown import "wasi_snapshot_preview1.sock_open"`, "check its spelling"},
		{"import's signature", unrulyWith(t, "store_put", "store_get"), `"wasmstreams.store_get" has the wrong signature`, "declare it as (i32, i32, i32, i32, i32) -> i32"},
		{"export's signature", unrulyWith(t, "WS_HANDLE_ERROR", "ws_handle_error"), "ws_handle_error has the wrong signature", "declare it as (i32) -> i32"},
		{"reserved export", unrulyWith(t, "WS_INIT", "ws_inti"), `exports "ws_inti"`, "check its spelling"},
		{"millions of locals", unrulyWith(t, fourLocals, twentyMillionLocals), "locals in one function", "optimi"},
		{"exit while starting", unrulyWith(t, "start:calm", "start:exit"), "failed to start", "proc_exit(0)"},
		{"store call while starting", unrulyWith(t, "start:calm", "start:puts"), "failed to start", "only a processor may call this, from ws_process"},
	} {
		t.Run(c.name, func(t *testing.T) {
			check(t, c.module).ExpectExit(refused, "pipeline.yaml:", `plugin "unruly"`, c.cause, c.cure)
		})
	}
}

func TestHangingWhileStartingIsRefused(t *testing.T) {
	// They wait side by side, and while the other tests run.
	var checks []*harness.Process
	for _, change := range [][2]string{{"start:calm", "start:hang"}, {"_INITIALIZE", "_initialize"}, {"WS_INIT", "ws_init"}} {
		checks = append(checks, check(t, unrulyWith(t, change[0], change[1])))
	}
	t.Parallel()
	for _, process := range checks {
		process.ExpectExit(refused, `plugin "unruly": it failed to start`, "time limit of 5s")
	}
}
